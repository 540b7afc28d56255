"""What the book's three iterative methods share: their reports, and the greedy step."""

from typing import NamedTuple

import numpy as np

from rlcli.algorithms.planning.evaluation import cannot_end
from rlcli.algorithms.policies import deterministic_policy
from rlcli.arrays import Array, any_in_row
from rlcli.engine.backups import Model, backup, model_of
from rlcli.engine.compiling import kernel
from rlcli.envs.table import Table, hops

# A gap may be rounding alone if it is under these shares of the state's value, and of the largest.
_TIE, _NOISE = 1e-10, 1e-14


class Iteration(NamedTuple):
    """Where a method stands. Each yields one before it begins, and one after each iteration."""

    values: Array  # (states,)
    residual: float  # the book's Δ: the largest change in a value
    is_final: bool
    policy: Array | None = None  # (observations, width), if it keeps one


@kernel
def _mark_best(
    model: Model, choices: Array, gamma: float, values: Array, noise: float, q: Array, best: Array
) -> None:
    for state in range(len(best)):
        highest = -np.inf
        for action in range(choices[state]):
            q[action] = backup(model, state * model.width + action, gamma, values)
            highest = q[action] if q[action] > highest else highest
        least = highest - _TIE * abs(highest) - noise
        for action in range(choices[state]):
            best[state, action] = q[action] >= least or highest == -np.inf


def best_actions(table: Table, values: Array, gamma: float) -> Array:
    """(observations, width): the actions that are greedy on `values`, with all their ties."""
    best, q = np.zeros((table.observations, table.width), bool), np.empty(table.width)
    noise = _NOISE * np.fmax.reduce(np.abs(values))
    _mark_best(model_of(table), table.choices, gamma, np.append(values, 0.0), noise, q, best)
    return best


def keeps(policy: Array, best: Array) -> Array:
    """(observations, 1): where the one action of `policy` is among the `best`."""
    return np.asarray(any_in_row(best & (policy == 1))[:, None])


def break_ties(table: Table, best: Array, gamma: float, old: Array | None = None) -> Array:
    """A policy of `best` actions: those of `old`, else the first, unless that never ends.

    With no discount, a step that leads nowhere can tie with one that leads to the goal.
    """
    policy = deterministic_policy(best.argmax(axis=1), best)
    if old is not None:
        policy = np.where(keeps(old, best), old, policy)
    if gamma < 1 or table.acyclic:
        return policy
    stuck = cannot_end(table.graph(policy[table.observation]))[: table.observations]
    if stuck.any():
        distance = hops(table.graph(best[table.observation]).T, np.array([table.states]))[:-1]
        nearing = table.expect(table.after(distance) < distance[table.pair // table.width])
        chances = np.where(best, nearing[: table.observations], -1)
        policy[stuck] = deterministic_policy(chances.argmax(axis=1), best)[stuck]
    return policy
