"""Today's built-in methods beside those of an earlier commit, and users' own learners."""

import json
import os
import random
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import rlcli
from measure import HERE, against, cli, install, rate, seconds, side_by_side, table

RELEASE = "cd540c7"
# What that commit needs and this one does not.
_ITS_PACKAGES = ["ruamel.yaml", "clevercsv"]
_SERVER = """
import sys, time, rlcli

def rate(settings):
    summary = rlcli.run(settings, jobs=1).summary
    return summary["steps"] * summary["runs"] / summary["learn_seconds"]

def seconds(settings, jobs):
    began = time.perf_counter()
    rlcli.run(settings, jobs=jobs)
    return time.perf_counter() - began

for line in sys.stdin:
    print(eval(line), flush=True)
"""
_CASES = [
    "McEs(episodes='10M')",
    "McEs(episodes='10M', starts='adaptive')",
    "OnPolicy(episodes='10M')",
    "OffPolicy(episodes='10M')",
    "Td(episodes='10M', step_size=0.1)",
    "Td(episodes='10M', step_size=0.1, method='sarsa')",
    "Td(episodes='10M', step_size=0.1, method='expected-sarsa')",
    "McPredict(episodes='20M')",
    "OffPolicy(episodes='20M', target_policy='stick:20')",
    "McEs(env='Taxi-v4', episodes='1M', step_size=0.01)",
    "OnPolicy(env='Taxi-v4', episodes='1M', step_size=0.01)",
    "Td(env='Taxi-v4', episodes='1M', step_size=0.1)",
    "Td(env='FrozenLake8x8-v1', episodes='200k', step_size=0.1, method='sarsa')",
    "Td(env='Taxi-v4', episodes='300k', step_size=0.1, exploration='boltzmann')",
    "Td(env='Taxi-v4', episodes='300k', step_size=0.1, exploration='ucb')",
    *(
        f"Bandit(arms='testbed:10', agent='{agent}', runs=4000, steps=1000)"
        for agent in ("epsilon-greedy", "ucb", "boltzmann", "gradient", "thompson")
    ),
    "Bandit(arms='bernoulli:0.1,0.5,0.6', agent='kl-ucb', runs=500, steps=1000)",
]


def old_source() -> Path:
    """The first release, and what it needs, in a new folder."""
    subprocess.run(["git", "-C", HERE.parent, "archive", RELEASE, "-o", Path("old.tar").resolve()])
    with tarfile.open("old.tar") as archive:
        archive.extractall("old", filter="data")
    install("old", *_ITS_PACKAGES)
    return Path("old").resolve()


def server(source: Path = HERE.parent) -> Any:
    """A process that gives the value of each expression that it is sent."""
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    paths = os.environ | {"PYTHONPATH": str(source)}
    return subprocess.Popen([sys.executable, "-c", _SERVER], env=paths, **pipes)


def ask(process: Any, expression: str) -> Any:
    print(expression, file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def release() -> None:
    """Steps a second on one core, against the first release in the same run."""
    source = old_source()
    samples: dict[str, list[list[float]]] = {case: [] for case in _CASES}
    # Where a process's code and arrays happen to lie moves a rate by several per cent.
    for _ in range(3):
        with server() as new, server(source) as old:
            for case in _CASES:
                both = (partial(ask, each, f"rate(rlcli.{case})") for each in (new, old))
                samples[case].append(side_by_side(*both))
    table(
        ["Steps a second", "Now", RELEASE, "Ratio", "Target"],
        ([f"`{case}`", *against(*np.median(samples[case], axis=0), 0.95)] for case in _CASES),
    )


def learn(env: Any, q: Any, rng: Any, gamma: float, visits: rlcli.PerPair, epsilon: float = 0.1):
    """Q-learning with sample averages, as a user would write it."""
    state, over = env.reset(), False
    while not over:
        action = rng.integers(env.actions(state)) if rng.random() < epsilon else q[state].argmax()
        following, reward, terminated, truncated = env.step(action)
        visits[state, action] += 1
        target = reward + gamma * q[following].max()
        q[state, action] += (target - q[state, action]) / visits[state, action]
        state, over = following, terminated or truncated


class _OnGymnasium:
    """The least glue that lets `learn` run on Gymnasium, with no rlcli. It is its `rng` too."""

    random, integers = random.random, random.randrange

    def __init__(self, name: str) -> None:
        self.env, self.steps, self.numbers = gymnasium.make(name), 0, {}

    def reset(self) -> int:
        return self.numbers.setdefault(self.env.reset()[0], len(self.numbers))

    def actions(self, state: int) -> int:
        return self.env.action_space.n

    def step(self, action: int) -> tuple[int, float, bool, bool]:
        seen, reward, terminated, truncated, _ = self.env.step(action)
        self.steps += 1
        following = -1 if terminated else self.numbers.setdefault(seen, len(self.numbers))
        return following, reward, terminated, truncated


def _on_gymnasium(name: str) -> float:
    env = _OnGymnasium(name)
    q, visits = np.zeros((2, 1000, env.actions(0)))

    def play() -> None:
        while env.steps < 30_000:
            learn(env, q, env, 0.99, visits)

    elapsed = seconds(play)
    return env.steps / elapsed


def learners() -> None:
    """A user's learner: compiled, against the same function in Python on Gymnasium."""

    def rows() -> Iterator[list[str]]:
        for env, episodes in (
            ("Blackjack-v1", "5M"),
            ("Taxi-v4", "500k"),
            ("FrozenLake8x8-v1", "200k"),
        ):
            ours = partial(rate, rlcli.Learn(learner=learn, env=env, episodes=episodes), "steps")
            yield [env, *against(*side_by_side(ours, partial(_on_gymnasium, env), rounds=5), 300)]
        plain = rlcli.Learn(learner=learn, env="Taxi-v4", episodes=1000, compile=False)
        both = side_by_side(partial(rate, plain, "steps"), partial(_on_gymnasium, "Taxi-v4"))
        yield ["Taxi-v4, with `--no-compile`", *against(*both, 1)]

    table(["Steps a second", "rlcli", "On Gymnasium", "Ratio", "Target"], rows())
    subprocess.run(
        [sys.executable, "-m", "rlcli", "new", "mine.py"], check=True, capture_output=True
    )
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        cold, warm = (cli("learn", "mine.py", "--no-plots")[0] for _ in range(2))
        Path("mine.py").write_text(Path("mine.py").read_text().replace("0.1", "0.2"))
        edited = cli("learn", "mine.py", "--no-plots")[0]
        del os.environ["NUMBA_CACHE_DIR"]
    table(
        ["Measure", "Found", "Target"],
        [
            ["`rlcli learn mine.py --no-plots`, as a whole process", f"{warm:.2f} s", ""],
            ["Added by compiling it after an edit", f"{edited - warm:.1f} s", "3 s"],
            ["Added by compiling it and all else, on a cold cache", f"{cold - warm:.1f} s", "3 s"],
        ],
    )
