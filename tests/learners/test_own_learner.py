"""A user's learner gets all that ours get."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import rlcli
from helpers import (
    COMMAND,
    INVENTORY,
    cli,
    cli_json,
    csv_bytes,
    environment,
    mdp,
    random_mdp,
    refused,
    slow_action_values,
    write,
)
from rlcli.cli.new import write_copy

SMALL = {"env": INVENTORY, "episodes": 300, "seed": 0, "plots": False}
PLAY = """
    state, over = env.reset(), False
    while not over:
        action = {choose}
        following, reward, terminated, truncated = env.step(action)
        {update}
        state, over = following, terminated or truncated
"""
UPDATE = "q[state, action] += 0.1 * (reward + gamma * q[following].max() - q[state, action])"


def learner(top="", choose="rng.integers(env.actions(state))", update=UPDATE, more=""):
    head = f"{top}\ndef learn(env, q, rng, gamma{more}):"
    return write("mine.py", head + PLAY.format(choose=choose, update=update))


def learnt(file, **more):
    return rlcli.run(rlcli.Learn(learner=file, **SMALL | more))


def same_values(one, other):
    return np.array_equal(one.action_values["value"], other.action_values["value"], equal_nan=True)


def test_the_starter_learns_the_optimal_values_and_draws_its_figures():
    env, rows = random_mdp(0, 0.5)
    assert "rlcli learn mine.py" in cli("new", "mine.py").stdout
    words = ["--env", env, "--option", "epsilon=1", "--episodes", "200k", "--runs", 12]
    assert "learn mine.py on mdp.yaml" in cli("learn", "mine.py", *words, "--out", "run").stdout
    result = rlcli.load("run")
    table = result.action_values
    # Student's t with 11 degrees of freedom passes 7 twice in 100,000.
    assert (np.abs(table["value"] - slow_action_values(rows, 0.5, max)) < 7 * table["stderr"]).all()
    assert table["visits"].sum() == result.tables["runs"]["steps"].sum()
    assert (result.summary["compiled"], result.config["option"]) == (True, {"epsilon": 1})
    assert {"policy.png", "curve.png"} <= {path.name for path in Path("run").iterdir()}
    assert "exists" in cli("new", "mine.py", "--from", "sarsa", code=2).stderr


def test_parameters_are_filled_by_name_in_any_order():
    text = """
from __future__ import annotations
import numpy as np
import rlcli

def other(episode, seen: rlcli.PerState, q, *, env, taken: rlcli.PerPair, by=2, sizes=(1, 3)):
    state = env.reset()
    assert q.shape == taken.shape == (3, 2) and seen.shape == (3,)
    assert q[1, 1] == -np.inf and env.actions(1) == 1 and q[2].max() == 0
    assert env.step(0)[0] == 1 and env.step(0)[0] == 2
    seen[state] += by
    q[0, 0], q[1, 0] = seen[state], episode * sizes[1]
"""
    env = mdp([("a", "x", "b", 1, 0), ("a", "y", "b", 1, 0), ("b", "x", "end", 1, 0)], "a")
    for compiled in (True, False):
        file = write("mine.py", text) + ":other"
        result = learnt(file, env=env, option={"by": 0.5}, compile=compiled)
        assert result.summary["compiled"] == compiled
        assert result.action_values["value"] == pytest.approx([150, np.nan, 897], nan_ok=True)


def test_a_function_and_plain_python_give_what_the_compiled_file_gives():
    write_copy(Path("mine.py"), None)
    space = {}
    exec(Path("mine.py").read_text("utf-8"), space)
    compiled, function = learnt("mine.py"), learnt(space["learn"])
    assert function.summary["compiled"]
    assert same_values(compiled, function)
    assert same_values(compiled, learnt("mine.py", compile=False))
    rlcli.run(rlcli.Learn(learner=space["learn"], **SMALL), out="run")
    with pytest.raises(rlcli.InputError, match="cannot be resumed"):
        rlcli.resume("run", episodes=999, allow_import=True)


def test_an_edit_to_any_helper_or_constant_is_seen():
    Path("tools").mkdir()
    write("tools/sizes.py", "import numba\nSIZE = 1.0\n@numba.njit\ndef scaled(x): return x * 2")
    write("helper.py", "from tools import sizes\ndef value(): return sizes.scaled(sizes.SIZE) + 0")
    file = learner("import helper\nSHIFT = 0", update="q[state, action] = helper.value() + SHIFT")

    def value():
        result = learnt(file, episodes=3)
        assert result.summary["compiled"]
        return np.nanmax(result.action_values["value"])

    found = [value()]
    edits = [("tools/sizes.py", "1.0", "3.0"), ("tools/sizes.py", "* 2", "* 4")]
    for name, old, new in [*edits, ("helper.py", "+ 0", "+ 1"), (file, "T = 0", "T = 7")]:
        write(name, Path(name).read_text("utf-8").replace(old, new))
        found.append(value())
    assert found == [2, 6, 12, 13, 20]
    rlcli.run(rlcli.Learn(learner=file, **SMALL), out="run")
    write("tools/sizes.py", "SIZE = 2")
    with pytest.raises(rlcli.InputError, match=r"sizes\.py has changed"):
        rlcli.resume("run", episodes=999, allow_import=True)


def test_compiled_code_is_kept_between_processes():
    def cached():
        cli("learn", learner(), "--episodes", 5, "--no-plots", NUMBA_CACHE_DIR="cache")
        return {path: path.stat().st_mtime_ns for path in Path("cache/rlcli").iterdir()}

    first = cached()
    assert any("user" in path.name for path in first)
    assert cached() == first


MEAN = "q[state, action] = sum(returns[state, action]) / len(returns[state, action])"
UNCOMPILABLE = {
    "a dict of lists": (
        "import collections\nreturns = collections.defaultdict(list)",
        f"returns[state, action].append(reward); {MEAN}",
    ),
    "a class": (
        "class Count:\n    n = 0\n    def add(self): Count.n += 1; return Count.n\ncount = Count()",
        "q[state, action] = count.add()",
    ),
    "a global array": ("import numpy\nN = numpy.zeros(9)", "N[state] += 1; q[state, 0] = N[state]"),
    "SciPy": ("from scipy import special", "q[state, action] += special.expit(reward)"),
    "a generator of its own": (
        "import numpy as np\nown = np.random.default_rng()",
        "q[state, action] += own.random() + np.random.default_rng().random()",
    ),
}


@pytest.mark.parametrize("kind", UNCOMPILABLE)
def test_what_numba_cannot_take_runs_in_python_and_each_run_keeps_its_own(kind):
    top, update = UNCOMPILABLE[kind]
    file, small = learner(top, update=update), SMALL | {"episodes": 30, "runs": 2}
    result = rlcli.run(rlcli.Learn(learner=file, **small), out="straight")
    line = top.count("\n") + 7
    assert not result.summary["compiled"]
    assert f"mine.py, line {line}: {update[:30]}" in " ".join(result.summary["notes"])
    rlcli.run(rlcli.Learn(learner=file, **small | {"episodes": 11}), out="extended")
    rlcli.resume("extended", episodes=30, allow_import=True)
    assert csv_bytes("extended") == csv_bytes("straight")
    alone = rlcli.run(rlcli.Learn(learner=file, **small | {"runs": 1}))
    assert alone.summary["rmse"] == result.tables["runs"]["rmse"][0]
    with np.load("straight/checkpoint.npz") as stored:
        assert all(stored[name].size == 0 for name in stored if name.endswith("memory"))


def test_the_line_that_stops_a_helper_from_compiling_is_named():
    top = "import json\ndef helper(x):\n    y = x + 1\n    return len(json.dumps(y))"
    notes = learnt(learner(top, update="q[state, action] = helper(state)")).summary["notes"]
    assert any("line 4: return len(json.dumps(y))" in note for note in notes)


@pytest.mark.parametrize("compiled", [True, False])
def test_draws_from_the_global_generators_repeat_and_leave_the_callers_alone(compiled):
    top = "import random\nimport numpy as np\nfrom numpy.random import rand"
    update = "q[state, action] += np.random.normal() + random.gauss(0, 1) + rand()"
    file = learner(top, "np.random.randint(env.actions(state))", update)
    common = SMALL | {"runs": 2, "compile": compiled}
    np.random.seed(1)
    result = rlcli.run(rlcli.Learn(learner=file, **common), out="straight")
    assert np.random.rand() == np.random.RandomState(1).rand()
    assert result.summary["compiled"] == compiled
    assert len(set(result.tables["runs"]["rmse"])) == 2
    rlcli.run(rlcli.Learn(learner=file, **common | {"episodes": 77}), out="extended", jobs=1)
    rlcli.resume("extended", episodes=300, allow_import=True)
    assert csv_bytes("extended") == csv_bytes("straight")


def test_a_stepped_environment():
    stepped = {"env": "toy_envs:Corridor-v0", "gamma": 1, "episodes": 500}
    result = learnt(learner(), **stepped)
    assert result.summary["compiled"]
    assert result.values["value"][:3] == pytest.approx([-3, -2, -1])
    assert same_values(result, learnt("mine.py", compile=False, **stepped))
    broken = rlcli.Learn(learner="mine.py", env="toy_envs:Fragile-v0", env_arg={"breaks": True})
    refused(broken, "--env", "the simulator broke")


def test_a_sweep_beside_ours_needs_leave_to_import_and_moves_with_its_project():
    Path("project").mkdir()
    write_copy(Path("project/mine.py"), None)
    text = "env: Taxi-v4\nepisodes: 300\nruns: 3\nplots: false\nvariants:\n"
    text += "  - {name: ours, command: td}\n  - {name: mine, command: learn, learner: mine.py}\n"
    config = write("project/sweep.yaml", text + "sweep: {option.epsilon: [0.1, 0.5]}")
    assert "--allow-import" in cli("run", config, code=2).stderr
    summary = cli_json("run", config, "--allow-import", "--out", "project/run")
    epsilons = {each["variant"]: each["settings"]["option.epsilon"] for each in summary["variants"]}
    assert epsilons["mine, epsilon=0.5"] == 0.5
    Path("project").rename("moved")
    assert "--allow-import" in cli("resume", "moved/run", "--episodes", 400, code=2).stderr
    assert rlcli.resume("moved/run", episodes=400, allow_import=True).summary["episodes"] == 400


@pytest.mark.parametrize("words", [["learn", "mine.py"], ["td", "--method", "sarsa"]])
def test_a_debugger_can_stop_in_a_learner(words):
    write_copy(Path("mine.py"), "sarsa")
    file = "mine.py" if words[0] == "learn" else "rlcli/algorithms/td/sarsa.py"
    lines = Path("mine.py").read_text("utf-8").splitlines()
    line = 1 + ["alpha =" in each for each in lines].index(True)
    done = subprocess.run(
        [COMMAND[0], "-m", "pdb", *COMMAND[1:], *words, "--no-compile", "--no-plots"],
        input=f"break {file}:{line}\ncontinue\np ('seen', q.visits(state, action))\nquit\nquit\n",
        capture_output=True,
        text=True,
        env=environment(),
        timeout=90,
    )
    assert "('seen', 1.0)" in done.stdout


def test_disabling_the_jit_points_to_our_flag():
    done = cli("mc-es", "--episodes", 5, code=2, NUMBA_DISABLE_JIT="1")
    assert "--no-compile" in done.stderr
    summary = json.loads(cli("mc-es", "--episodes", 5, "--no-compile", "--json").stdout)
    assert summary["compiled"] is False
