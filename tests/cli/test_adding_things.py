"""The architecture page is true: each new thing is one file, and one line in a list."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import rlcli
from helpers import COMMAND, environment

METHOD = '''
from typing import Annotated
from rlcli.algorithms.method import method
from rlcli.algorithms.parts import ActionValues, Environment
from rlcli.fields import Real, described

@method(learns="optimal", cut="bootstrap")
def hopeful(
    env: Environment, q: ActionValues, bonus: Annotated[Real, described("X", "Hope.")] = 1.0
) -> None:
    """Learn the first reward, and a bonus."""
    state = env.reset()
    q[state, 0] = env.step(0)[1] + bonus
'''
POLICY = '''
def choose(arms: int, favourite: int = 0) -> int:
    """Always the same arm."""
    return favourite
'''
ESTIMATOR = '''
from rlcli.algorithms.estimators.backup import Later, backup

@backup(divide_by="weights")
def doubled(later: Later, reward: float, gamma: float) -> tuple[float, float]:
    """Twice the truth."""
    return 2 * reward * later.weight + gamma * later.total, later.weight
'''
METRIC = """
from rlcli.grading.metrics.metric import Metric

METRIC = Metric("top_value", "Top value", "higher", lambda learnt: learnt.values[:, 0, 0])
"""
ENVIRONMENT = """
import numpy as np
from rlcli.envs.environment import Environment
from rlcli.envs.table import END, build_table
from rlcli.reading.labels import Labels

def prize(arguments):
    table = build_table(
        state=np.array([0]), action=np.array([0]), probability=np.ones(1), start=np.ones(1),
        next_state=np.array([END]), reward=np.array([float(arguments["size"])]),
    )
    return Environment("Prize", Labels.numbered({"state": np.arange(1)}, ["take"]), table)
"""
ESTIMATORS = "algorithms/estimators"
# The new file and its text, the folder of its registry, the text to follow there, and the new line.
ADDED = [
    ("algorithms/td/hopeful", METHOD, "algorithms", '"td.sarsa",', '"hopeful": "td.hopeful",'),
    ("algorithms/bandits/loyal", POLICY, "algorithms/bandits", "POLICIES = [", '"loyal",'),
    (f"{ESTIMATORS}/doubled", ESTIMATOR, ESTIMATORS, 'weights",', '"doubled": "",'),
    ("grading/metrics/top_value", METRIC, "grading/metrics", "_MEASURED = [", '"top_value",'),
    ("envs/prize", ENVIRONMENT, "envs", "BUILT_IN = {", '"prize": "rlcli.envs.prize:prize",'),
]


def run(words):
    command = [*COMMAND, *words.split(), "--json", "--no-plots", "--no-compile"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment())
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_method_a_policy_an_estimator_a_metric_and_an_environment():
    copy = shutil.copytree(Path(rlcli.__file__).parent, Path("rlcli"))  # `-m` finds it first.
    for name, source, folder, anchor, line in ADDED:
        (copy / f"{name}.py").write_text(source, "utf-8")
        registry = copy / folder / "registry.py"
        before = registry.read_text("utf-8")
        registry.write_text(before.replace(anchor, f"{anchor}\n{line}", 1), "utf-8")

    prize = "--env Prize --env-arg size=3 --episodes 10"
    learnt = run(f"td --method hopeful --bonus 0.5 {prize}")
    assert (learnt["policy_return"], learnt["top_value"], learnt["rmse"]) == (3, 3.5, 0.5)
    estimated = run(f"off-policy --target-policy uniform --estimator doubled {prize}")
    assert estimated["start_value"] == 6
    played = run("bandit --arms bernoulli:0.2,0.9 --agent loyal:favourite=0 --runs 2 --steps 10")
    assert played["agents"][0]["regret"] == pytest.approx(7)
