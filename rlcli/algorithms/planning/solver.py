"""Exact optimal values, fast: modified policy iteration, until only rounding is left.

Where that is slow to settle, it takes turns with solving the policy's linear equations.

At γ = 1 the optimum is taken over policies that end. The search begins with one that does, and
changes an action only for a strictly better one, so a tie never sends it walking in circles.
"""

from typing import NamedTuple

import numpy as np

from rlcli.algorithms.planning.evaluation import (
    NoValueError,
    action_values,
    at_start,
    best_values_within,
    cannot_end,
    state_values,
)
from rlcli.algorithms.planning.modified_policy_iteration import ROUNDING, approach_optimum
from rlcli.algorithms.policies import deterministic_policy, soften
from rlcli.arrays import Array
from rlcli.envs.table import Table, hops
from rlcli.waits import waiting

_RARE = 1e-9  # an outcome this unlikely may add less than rounding to an action's value
_GAMMA_FOR_SWEEPS = 0.9999
_IDLE_ROUNDS = 3  # whose gains may be rounding alone, which could swap tied actions for ever


class Solution(NamedTuple):
    values: Array  # (states,)
    action_values: Array  # (states, width)
    actions: Array  # (observations,)


def _shortest_ways_out(table: Table) -> Array:
    """Actions that end the episode for certain, from each state where any can."""
    usable = table.allowed
    while True:
        distance = hops(table.graph(usable).T, np.array([table.states]))[:-1]
        safe = usable & (table.expect(table.after(np.isinf(distance))) == 0)
        if (trapped := np.isinf(distance) & table.reachable).any():
            raise NoValueError(int(trapped.argmax()), "no policy ever ends")
        if (safe == usable).all():
            break
        usable = safe
    closer = table.expect(table.after(distance) < distance[table.pair // table.width])
    return np.asarray((closer * usable).argmax(axis=1))


def _undo_endless_changes(
    table: Table, values: Array, earlier: Array, actions: Array, before: Array
) -> Array:
    """A change that stops an episode from ending is an unbounded loop, or else rounding.

    Returns the states that lead to such a loop, where the start is not among them.
    """
    from scipy.sparse.csgraph import connected_components

    moves = table.graph(deterministic_policy(actions, table.allowed))
    stuck = cannot_end(moves) & np.isfinite(values)
    if not stuck.any():
        return np.asarray(stuck)
    _, component = connected_components(moves, connection="strong")
    source, target = (component[nodes] for nodes in moves.nonzero())
    looping = stuck & ~np.isin(component[:-1], source[source != target])
    gain = action_values(table, values, 1.0)[np.arange(table.states), actions] - values
    # The loop itself has raised `values`, so its gain is mainly measured against `earlier` ones.
    noise = np.fmax(1e-9 * np.abs(earlier), 1e-13 * np.abs(values))[looping].max(initial=0)
    unbounded = looping & (gain > noise)
    if (unbounded & table.reachable).any():
        state = int((unbounded & table.reachable).argmax())
        raise NoValueError(state, "a policy can loop and earn without bound")
    actions[stuck] = before[stuck]
    return np.isfinite(hops(table.graph(table.allowed).T, np.flatnonzero(unbounded)))[:-1]


def _require_no_hidden_gain(table: Table, values: Array, q: Array, actions: Array) -> None:
    """Actions that tie may form a loop which waits for a rare, better outcome.

    The wait gains too little in one step to be seen, so policy iteration would pass it over.
    """
    rare = table.probability < _RARE
    if not rare.any():
        return
    slack = ROUNDING * np.nanmax(np.abs(values))
    waiting = q >= values[:, None] - slack
    while True:
        can_wait_on = table.after(waiting.any(axis=1)) > 0
        leaving = waiting & (table.expect(~rare & ~can_wait_on) > 0)
        if not leaving.any():
            break
        waiting &= ~leaving
    surprise = table.reward + table.after(values) - values[table.pair // table.width]
    gain = table.expect(np.where(rare, surprise, 0))
    gain -= gain[np.arange(table.states), actions][:, None]
    hidden = (waiting & (gain > slack * table.expect(rare))).any(axis=1) & table.reachable
    if hidden.any():
        reason = "the best action turns on a probability too close to 0 to compute with"
        raise NoValueError(int(hidden.argmax()), reason)


def _has_gained(earlier: Array, values: Array) -> bool:
    """By more than rounding. A value far from any reward is tiny, and has its own measure."""
    size = np.abs(values) if np.nanmin(values) >= 0 else np.nanmax(np.abs(values))
    return bool((values - earlier > ROUNDING * size).any())


@waiting("Solving")
def solve(table: Table, gamma: float, epsilon: float = 0.0) -> Solution:
    """The optimal values, or with `epsilon` those of the best ε-soft policy.

    A hidden state must share its best action with the state whose observation it shows.
    """
    may_loop, shown = gamma == 1 and not table.acyclic, table.observations
    allowed, valueless = table.allowed[:shown], np.zeros(table.states, bool)
    # Values that barely move may yet be far off, if episodes can be very long.
    trusts_sweeps = gamma <= _GAMMA_FOR_SWEEPS or table.acyclic

    def evaluate(actions: Array) -> Array:
        policy = soften(deterministic_policy(actions[:shown], allowed), allowed, epsilon)
        return np.where(valueless, np.nan, state_values(table, policy, gamma))

    if may_loop and epsilon > 0:
        solve(table, gamma)  # Exploration would end an unbounded loop, and so hide it.
    actions = _shortest_ways_out(table) if may_loop else np.zeros(table.states, np.int64)
    if trusts_sweeps:
        values, q = approach_optimum(table, gamma, epsilon, actions, exact=None)
        if q is not None:
            return Solution(values, q, actions[:shown])
    highest = values = evaluate(actions)
    idle_rounds = 0
    while idle_rounds < _IDLE_ROUNDS:
        before = actions.copy()
        swept, _ = approach_optimum(table, gamma, epsilon, actions, exact=values)
        if may_loop and epsilon == 0:
            valueless |= _undo_endless_changes(table, swept, values, actions, before)
        if (actions == before).all():
            break
        values = evaluate(actions)
        idle_rounds += not _has_gained(highest, values)
        highest = np.fmax(highest, values)
    values[valueless] = np.nan
    q = action_values(table, values, gamma)
    if may_loop and epsilon == 0:
        _require_no_hidden_gain(table, values, q, actions)
    return Solution(values, q, actions[:shown])


def optimal_return(table: Table) -> float:
    """The most that `policy_return` can be. NaN if there is no such bound."""
    if table.time_limit is not None:
        return at_start(table, best_values_within(table, table.time_limit))
    try:
        return at_start(table, solve(table, 1.0).values)
    except NoValueError:
        return np.nan
