"""How well the default settings learn, and how fast each TD method runs."""

import csv
import random
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import rlcli
from measure import CONFIGS, millions, rate, table
from rlcli.algorithms.registry import METHODS_OF
from rlcli.algorithms.td import prioritized_sweeping

BUILT_IN: dict[str, dict[str, Any]] = {
    "FrozenLake-v1": {"env": "FrozenLake-v1"},
    "FrozenLake8x8-v1": {"env": "FrozenLake8x8-v1"},
    "CliffWalking-v1": {"env": "CliffWalking-v1"},
    "The slippery cliff": {"env": "CliffWalking-v1", "env_arg": {"is_slippery": True}},
    "Taxi-v4": {"env": "Taxi-v4"},
    "Racetrack": {"env": "Racetrack"},
    "The inventory": {"env": str(CONFIGS / "mdp" / "inventory.yaml")},
}
METHODS = {
    "td": rlcli.Td,
    "tree backup": partial(rlcli.OffPolicy, estimator="tree-backup"),
    "mc-es": rlcli.McEs,
    "on-policy": rlcli.OnPolicy,
}
Rows = Iterable[tuple[Any, ...]]


def random_mdp(rng: np.random.Generator, states: int = 120) -> Rows:
    """Four actions with three outcomes each, and a small chance of ending at each step."""
    for state, action in np.ndindex(states, 4):
        reward = rng.normal()
        for chance in 0.98 * rng.dirichlet(np.ones(3)):
            yield state, action, rng.integers(states), chance, reward
        yield state, action, "end", 0.02, reward


def muddy_field(rng: np.random.Generator, side: int = 12) -> Rows:
    """Cross a grid whose cells each have their own cost. One move in five slips."""
    costs, moves = rng.uniform(0.2, 3, (side, side)), [(0, 1), (1, 0), (0, -1), (-1, 0)]
    for row, column, action, way in np.ndindex(side, side, 4, 4):
        cell = np.clip(np.add((row, column), moves[way]), 0, side - 1)
        following = "end" if cell.min() == side - 1 else cell[0] * side + cell[1]
        chance = 0.8 if way == action else 0.2 / 3
        yield row * side + column, action, following, chance, -costs[*cell]


def queue(rng: np.random.Generator, room: int = 30) -> Rows:
    """Choose how fast to serve. Speed costs, waiting costs, and there is no end."""
    arrival, prices = rng.uniform(0.3, 0.5), np.sort(rng.uniform(0, 8, 3))
    for waiting, speed, comes, goes in np.ndindex(room + 1, 3, 2, 2):
        service = (0.2, 0.5, 0.8)[speed]
        chance = (arrival if comes else 1 - arrival) * (service if goes else 1 - service)
        following = min(max(waiting + comes - goes, 0), room)
        yield waiting, speed, following, chance, -waiting - prices[speed]


def machine(rng: np.random.Generator, ages: int = 40) -> Rows:
    """Run a machine that wears and earns less, repair it in part, or replace it."""
    wear, repair, price = rng.uniform(0.3, 0.7), rng.uniform(10, 20), rng.uniform(30, 50)
    for age in range(ages):
        earned = 10 * (1 - age / ages)
        yield age, "run", min(age + 2, ages - 1), wear, earned
        yield age, "run", age, 1 - wear, earned
        yield age, "repair", age // 2, 1, -repair
        yield age, "replace", 0, 1, -price


def journey(rng: np.random.Generator, days: int = 12, towns: int = 15) -> Rows:
    """Each day, take one of three roads, each of which has a toll and forks."""
    for day, town, road in np.ndindex(days, towns, 3):
        toll, fork = rng.uniform(1, 5), rng.uniform(0.5, 1)
        for chance in (fork, 1 - fork):
            following = (day + 1) * towns + rng.integers(towns) if day + 1 < days else "end"
            yield day * towns + town, road, following, chance, -toll


def fishery(rng: np.random.Generator, room: int = 50) -> Rows:
    """Catch a share of a stock that grows back, in good years and bad. State 0 is a full sea."""
    growth = rng.uniform(0.3, 0.6)
    for missing, tenths, year in np.ndindex(room, 5, 3):
        left = (room - missing) * (1 - tenths / 10)
        grown = left + growth * left * (1 - left / room) * (0.5, 1, 1.5)[year]
        following = room - min(max(round(grown), 1), room)
        yield missing, tenths, following, 1 / 3, room - missing - left


# Each is drawn anew. The default step was chosen with problems of the first kinds in view.
TUNED_ON, NOT_TUNED_ON = (random_mdp, muddy_field, queue), (machine, journey, fishery)


def _saved(make: Callable[[np.random.Generator], Rows]) -> dict[str, Any]:
    name = make.__name__
    with Path(f"{name}.csv").open("w", newline="") as file:
        header = ("state", "action", "next_state", "probability", "reward")
        csv.writer(file).writerows([header, *make(np.random.default_rng())])
    Path(f"{name}.yaml").write_text(f"start: 0\nterminal: [end]\ntransitions: {name}.csv\n")
    return {"env": f"{name}.yaml"}


def value_lost(settings: Any) -> tuple[float, float, float]:
    """The share of the optimal value that is lost, the policy's return, and the seconds taken."""
    began = time.perf_counter()
    summary = rlcli.run(settings).summary
    earned = summary.get("discounted_return", summary["policy_return"])
    best = summary.get("solved_discounted_return", summary["solved_return"])
    lost = np.inf if earned is None else (best - earned) / abs(best)
    return lost, summary["policy_return"] or -np.inf, time.perf_counter() - began


def defaults() -> None:
    """The optimal value lost with default settings: the median of five seeds, and the slowest."""
    drawn = {
        f"A {make.__name__.replace('_', ' ')}{note}": _saved(make)
        for note, kinds in (("", TUNED_ON), (", not tuned on", NOT_TUNED_ON))
        for make in kinds
    }

    def cell(name: str, problem: dict[str, Any]) -> str:
        rlcli.run(METHODS[name](**problem, episodes=1))  # so that nothing is left to compile
        lost, earned, seconds = zip(
            *(value_lost(METHODS[name](**problem)) for _ in range(5)), strict=True
        )
        is_shown = name == "on-policy" and np.isfinite(median(earned))
        shown = f" (return {median(earned):.3g})" if is_shown else ""
        return f"{abs(median(lost)):.2%}{shown}, {max(seconds):.1f} s"

    table(
        ["Value lost, and seconds", *METHODS],
        (
            [name, *(cell(each, problem) for each in METHODS)]
            for name, problem in (BUILT_IN | drawn).items()
        ),
    )


def _sweeping_updates(env: str, episodes: str) -> float:
    """A second. A copy of the method counts them, since its queue may run dry."""
    source = Path(prioritized_sweeping.__file__).read_text("utf-8")
    source = source.replace("queue: Queue,", "queue: Queue, made: PerState,")
    source = source.replace("queue.pop()", "queue.pop(); made[0] += 1")
    Path("counted.py").write_text(f"from rlcli import PerState\n{source}", "utf-8")
    given = {"env": env, "episodes": episodes, "seed": random.getrandbits(32), "plots": False}
    counted = rlcli.Learn(learner="counted.py:prioritized_sweeping", **given)
    rlcli.run(counted, out="counted", overwrite=True)
    with np.load("counted/checkpoint.npz") as saved:
        updates = saved["0/own.made"][0, 0]
    timed = rlcli.Td(method="prioritized-sweeping", **given)
    return updates / median(rlcli.run(timed, jobs=1).summary["learn_seconds"] for _ in range(3))


def td_methods() -> None:
    """Steps a second on one core. Past the one-step methods, each step makes several updates."""
    sizes = {
        "Blackjack-v1": "2M",
        "FrozenLake8x8-v1": "30k",
        "Taxi-v4": "100k",
        "Racetrack": "100k",
    }

    def rows() -> Iterator[list[str]]:
        for name in METHODS_OF["td"]:
            each = (rlcli.Td(method=name, env=env, episodes=size) for env, size in sizes.items())
            yield [name, *(millions(rate(settings, "steps")) for settings in each)]
        each = (METHODS["tree backup"](env=env, episodes=size) for env, size in sizes.items())
        yield ["tree-backup", *(millions(rate(settings, "steps")) for settings in each)]
        updates = (millions(_sweeping_updates(*size)) for size in sizes.items())
        yield ["prioritized-sweeping, in updates", *updates]

    table(["Steps a second", *sizes], rows())
