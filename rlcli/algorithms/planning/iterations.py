"""What the book's three iterative methods share: their reports, and the greedy step."""

from typing import NamedTuple

import numpy as np

from rlcli.algorithms.planning.evaluation import action_values, cannot_end
from rlcli.algorithms.policies import deterministic_policy
from rlcli.arrays import Array
from rlcli.envs.table import Table, hops

# A gap may be rounding alone if it is under these shares of the state's value, and of the largest.
_TIE, _NOISE = 1e-10, 1e-14


class Iteration(NamedTuple):
    """Where a method stands. Each yields one before it begins, and one after each iteration."""

    values: Array  # (states,)
    residual: float  # the book's Δ: the largest change in a value
    is_final: bool
    policy: Array | None = None  # (observations, width), if it keeps one


def best_actions(table: Table, values: Array, gamma: float) -> Array:
    """(observations, width): the actions that are greedy on `values`, with all their ties."""
    allowed = table.allowed[: table.observations]
    q = action_values(table, values, gamma)[: table.observations]
    best = np.fmax.reduce(q, axis=1, keepdims=True)
    slack = _TIE * np.abs(best) + _NOISE * np.fmax.reduce(np.abs(values))
    tied = (q >= best - slack) | np.isnan(best)
    return np.asarray(tied & allowed)


def keeps(policy: Array, best: Array) -> Array:
    """(observations, 1): where the one action of `policy` is among the `best`."""
    return np.asarray((best & (policy == 1)).any(axis=1, keepdims=True))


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
