"""Many short runs, as papers and the book use, by the wall time of `rlcli.run` with its grading."""

import random
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import rlcli
from measure import against, seconds, side_by_side, table
from release import ask, old_source, server

# Each has its step size spelt out, since the first release had other defaults.
CASES = [
    "McEs(runs=1000, episodes=10_000)",
    "McPredict(runs=1000, episodes=10_000)",
    "Td(env='CliffWalking-v1', method='sarsa', step_size=0.1, runs=200, episodes=500)",
    "Td(env='Taxi-v4', step_size=0.1, runs=100, episodes=2000)",
]
_SECONDS = "seconds(rlcli.{}, jobs=1)"
_CURVE = "rlcli.run(rlcli.{}.model_copy(update={{'seed': {}}})).curve['rmse'].tolist()"


def _settings(case: str) -> Any:
    return eval(f"rlcli.{case}")


def _speed_up(settings: Any, rounds: int) -> list[str]:
    rlcli.run(settings.model_copy(update={"episodes": 1, "steps": 1}))
    timers = [partial(seconds, partial(rlcli.run, settings, jobs=jobs)) for jobs in (1, 2)]
    one, two = side_by_side(*timers, rounds=rounds)
    return [f"{one:.3g}", f"{two:.3g}", *against(one, two, 1.8)[2:]]


def many_runs() -> None:
    """Seconds on one core beside the first release, and how far their curves of `rmse` differ."""

    def rows() -> Iterator[list[str]]:
        with server() as new, server(old_source()) as old:
            for case in CASES:
                curve = _CURVE.format(case, random.getrandbits(32))
                differs = np.abs(np.subtract(ask(new, curve), ask(old, curve))).max()
                timers = (partial(ask, each, _SECONDS.format(case)) for each in (new, old))
                now, before = side_by_side(*timers, rounds=5)
                verdict = against(before, now, 10)[2:]
                yield [f"`{case}`", f"{now:.3f}", f"{before:.2f}", *verdict, f"{differs:.0e}"]

    table(["Seconds", "Now", "cd540c7", "Ratio", "Target", "Curves differ by"], rows())


def uncompiled(env: Any, q: Any, rng: Any, gamma: float) -> None:
    """Q-learning, with a call that Numba cannot compile."""
    state, over = env.reset(), time.time() < 0
    while not over:
        action = rng.integers(env.actions(state)) if rng.random() < 0.1 else q[state].argmax()
        following, reward, terminated, truncated = env.step(action)
        q[state, action] += 0.1 * (reward + gamma * q[following].max() - q[state, action])
        state, over = following, terminated or truncated


def cores() -> None:
    """Two workers against one, by the wall time of `rlcli.run`."""
    fickle = {"env": "Taxi-v4", "env_arg": {"fickle_passenger": True}}
    cases = {
        **{f"`{case}`": (_settings(case), 15) for case in CASES},
        "100 runs of `mc-es`, 1M episodes each": (rlcli.McEs(runs=100, episodes="1M"), 3),
        "One `mc-predict` of 300M episodes": (rlcli.McPredict(episodes="300M"), 3),
        "`bandit`, 30,000 runs": (rlcli.Bandit(runs=30_000), 3),
    }
    for runs in (6, 20):
        stepped = rlcli.Td(**fickle, runs=runs, episodes=1500)
        plain = rlcli.Learn(learner=uncompiled, env="Taxi-v4", runs=runs, episodes=15_000)
        cases[f"{runs} runs of `td` on a stepped Taxi"] = stepped, 1
        cases[f"{runs} runs of an uncompiled learner"] = plain, 1
    rows = ([name, *_speed_up(*case)] for name, case in cases.items())
    table(["Seconds", "One core", "Two", "Ratio", "Target"], rows)
