"""Rates of learning beside the peers'."""

import json
import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium

import rlcli
from measure import HERE, against, bare_loop, millions, rate, seconds, side_by_side, table
from numpy_bandits import pulls_per_second

HEADERS = ["rlcli", "Peer", "Ratio", "Target"]
POLICIES = ["epsilon-greedy", "ucb", "boltzmann", "gradient", "thompson", "kl-ucb"]


def c_baseline() -> None:
    """Blackjack episodes a second on one core, against card-by-card C."""
    compiler = ["cc", "-O3", "-march=native", HERE / "blackjack_cards.c", "-o", "cards"]
    subprocess.run(compiler, check=True)

    def baseline(mode: str) -> float:
        return float(subprocess.check_output(["./cards", mode, "30000000"]).split()[0])

    cases = [
        ("mc-es", rlcli.McEs(episodes="50M"), "control", 2.2),
        ("mc-es --starts adaptive", rlcli.McEs(episodes="50M", starts="adaptive"), "control", 1),
        ("on-policy", rlcli.OnPolicy(episodes="50M"), "control", 1.65),
        ("off-policy control", rlcli.OffPolicy(episodes="50M"), "control", 1.65),
        ("td", rlcli.Td(episodes="50M"), "control", 1),
        ("mc-predict", rlcli.McPredict(episodes="100M"), "predict", 3.3),
        (
            "off-policy prediction",
            rlcli.OffPolicy(episodes="100M", target_policy="stick:20"),
            "predict",
            3.3,
        ),
    ]
    table(
        ["Episodes a second, against C", *HEADERS],
        (
            [
                name,
                *against(
                    *side_by_side(partial(rate, settings), partial(baseline, mode), rounds=5),
                    target,
                ),
            ]
            for name, settings, mode, target in cases
        ),
    )


def _bandit(policy: str, arms: int, runs: int, steps: int) -> rlcli.Bandit:
    chances = ",".join(f"{random.random():.4f}" for _ in range(arms))
    spec = f"bernoulli:{chances}" if policy == "kl-ucb" else f"testbed:{arms}"
    return rlcli.Bandit(arms=spec, agent=[policy], runs=runs, steps=steps)


def bandits() -> None:
    """Pulls a second on one core: against NumPy across runs, and by arms and runs."""

    def versus(policy: str) -> list[str]:
        runs = 500 if policy == "kl-ucb" else 2000
        ours = partial(rate, _bandit(policy, 10, 4 * runs, 1000), "steps")
        both = side_by_side(ours, partial(pulls_per_second, policy, 10, runs, 1000), rounds=5)
        return [policy, *against(*both, {"epsilon-greedy": 4, "ucb": 3}.get(policy, 2))]

    table(["Pulls a second on 10 arms, against NumPy", *HEADERS], map(versus, POLICIES))
    sizes = [(3, 1, 2_000_000), (3, 2000, 1000), (10, 1, 2_000_000), (10, 2000, 1000)]
    sizes += [(1000, 1, 100_000), (1000, 32, 5000)]
    table(
        [
            "Pulls a second",
            *(f"{arms:,} arms, {runs:,} × {steps:,}" for arms, runs, steps in sizes),
        ],
        (
            [policy, *(millions(rate(_bandit(policy, *size), "steps")) for size in sizes)]
            for policy in POLICIES
        ),
    )


def _plain_control(episodes: int = 30_000) -> float:
    """On-policy Monte Carlo control on Blackjack, as it is usually written."""
    env = gymnasium.make("Blackjack-v1")
    q: Any = defaultdict(lambda: [0.0, 0.0])
    visits: Any = defaultdict(int)

    def learn() -> None:
        for _ in range(episodes):
            seen, ended, trail = env.reset()[0], False, []
            while not ended:
                action = (
                    random.randrange(2) if random.random() < 0.1 else int(q[seen][1] > q[seen][0])
                )
                trail.append((seen, action))
                seen, reward, ended, _, _ = env.step(action)
            for state, action in trail:
                visits[state, action] += 1
                q[state][action] += (reward - q[state][action]) / visits[state, action]

    return episodes / seconds(learn)


def python_path() -> None:
    """Environments stepped in Python, against a bare Gymnasium loop."""
    envs = [
        ("Taxi-v4", {"fickle_passenger": True}, 400),
        ("gymnasium.envs:Blackjack-v1", {}, 30_000),
    ]

    def rows() -> Iterator[list[str]]:
        for name, arguments, episodes in envs:
            for model, more in (
                (rlcli.OnPolicy, {"epsilon": 1}),
                (rlcli.Td, {"epsilon": 1}),
                (rlcli.McPredict, {"policy": "uniform"}),
            ):
                settings = model(env=name, env_arg=arguments, episodes=episodes, **more)
                both = side_by_side(
                    partial(rate, settings, "steps"),
                    partial(bare_loop, partial(gymnasium.make, name, **arguments), 60_000),
                )
                yield [f"{model.command} on {name}", *against(*both, 0.7)]

    table(["Steps a second, against a bare loop", *HEADERS], rows())


def frameworks() -> None:
    """Against Gymnasium, its JAX Blackjack and gymnax. JAX may use every core; rlcli uses one."""
    python = HERE.parent / ".venv-peers" / "bin" / "python"
    if not (python.parent / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", python.parent.parent], check=True)
        needs = HERE / "peer-requirements.txt"
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", needs], check=True)
        Path(python.parent / "installed").touch()
    jax_blackjack, gymnax = json.loads(subprocess.check_output([python, HERE / "jax_peers.py"]))

    def rows() -> Iterator[list[str]]:
        on_policy = rate(rlcli.OnPolicy(episodes="20M"))
        yield [
            "on-policy episodes, against a Gymnasium loop",
            *against(on_policy, _plain_control(), 2),
        ]
        predict = rate(rlcli.McPredict(episodes="50M"))
        yield ["mc-predict episodes, against JAX Blackjack", *against(predict, jax_blackjack, 2)]
        for env in ("FrozenLake8x8-v1", "Taxi-v4", "Racetrack"):
            for model in (rlcli.Td, rlcli.OnPolicy, rlcli.McPredict):
                steps = rate(model(env=env), "steps")
                yield [
                    f"{model.command} steps on {env}, against gymnax",
                    *against(steps, gymnax, 2),
                ]

    table(["Per second", *HEADERS], rows())
