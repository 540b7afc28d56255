"""Exact values of a policy on a table (Sutton & Barto 4.1).

Policies here are (observations, width) arrays of probabilities. Values are per table state, and
NaN where none exists.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from rlcli.arrays import Array
from rlcli.engine.backups import OUTCOMES_PER_CALL, Model, back_up_pairs, backup, model_of
from rlcli.engine.compiling import kernel
from rlcli.engine.components import solve_by_components
from rlcli.engine.linear import TooLongError, solve_linear
from rlcli.engine.look_ahead import look_ahead, look_to_the_end
from rlcli.engine.policy_rows import Policies
from rlcli.envs.table import END, Table, hops
from rlcli.waits import waiting

_STEPS_BEFORE_SOLVING = 48


class NoValueError(ValueError):
    """A value that was asked for does not exist. `reason` reads on from the state's name."""

    def __init__(self, state: int, reason: str) -> None:
        super().__init__(state, reason)
        self.state, self.reason = state, reason


@kernel
def _look_ahead_by_best_action(
    model: Model, choices: Array, values: Array, spare: Array, steps: int
) -> bool:
    for _ in range(steps):
        for state in range(len(choices)):
            spare[state] = -np.inf
            for pair in range(state * model.width, state * model.width + choices[state]):
                spare[state] = max(spare[state], backup(model, pair, 1.0, values))
        settled = True
        for state in range(len(choices)):
            settled &= spare[state] == values[state]
            values[state] = spare[state]
        if settled:
            return True
    return False


def _best_within(table: Table, steps: int, reward: Array | None) -> tuple[Array, bool]:
    """The best values of so many `steps`, and whether more would change nothing."""
    values, spare, settled = np.zeros(table.states + 1), np.zeros(table.states), False
    model, per_call = model_of(table, reward), max(1, OUTCOMES_PER_CALL // len(table.probability))
    with waiting("Solving", steps, "steps") as wait:
        while wait.done < steps and not settled:
            count = min(per_call, steps - wait.done)
            settled = _look_ahead_by_best_action(model, table.choices, values, spare, count)
            wait.done += count
    return values[:-1], settled


def cannot_end(moves: Any) -> Array:
    """The states from which the graph `moves` has no path to the end."""
    return np.isinf(hops(moves.T, np.array([moves.shape[0] - 1])))[:-1]


def _values_with_loops(
    table: Table, policies: Policies, gamma: float, reward: Array | None, sources: Array
) -> Array:
    values, solved = solve_by_components(table, policies, gamma, reward, sources)
    for number in np.flatnonzero(~solved).tolist():
        taken = policies.probabilities(number)[table.observation]
        expected = (taken * (table.mean_reward if reward is None else reward)).sum(axis=1)
        states = np.flatnonzero(np.isfinite(values[number]))
        values[number, states] = solve_linear(table.graph(taken), states, gamma, expected[states])
    return values


def state_values(
    table: Table, policy: Array, gamma: float, reward: Array | None = None, from_start: bool = False
) -> Array:
    """V of `policy`, with no time limit. `reward` (states, width) replaces the table's own.

    With `from_start`, states that the policy never reaches may be left as NaN.
    """
    one = Policies.of(policy)
    if table.acyclic:
        return look_to_the_end(table, one, gamma, reward).values
    sources = np.flatnonzero(table.start) if from_start else np.arange(table.states)
    return np.asarray(_values_with_loops(table, one, gamma, reward, sources)[0])


def action_values(table: Table, values: Array, gamma: float) -> Array:
    """(states, width): Q from V, and NaN for actions that do not exist."""
    q = np.empty(table.allowed.shape)
    back_up_pairs(model_of(table), gamma, np.append(values, 0.0), q.ravel())
    return np.where(table.allowed, q, np.nan)


def at_start(table: Table, values: Array) -> float:
    starts = np.flatnonzero(table.start)
    return float((table.start[starts] * values[starts]).sum())


def start_values(table: Table, policies: Policies, gamma: float) -> Array:
    """Each policy's, with no time limit."""
    if table.acyclic:
        return look_to_the_end(table, policies, gamma, None).at_start
    starts = np.flatnonzero(table.start)
    values = _values_with_loops(table, policies, gamma, None, starts)
    return np.asarray((table.start[starts] * values.take(starts, axis=1)).sum(axis=1))


def policy_returns(table: Table, policies: Policies) -> Array:
    """Each policy's expected undiscounted return within the time limit. NaN if it may never end."""
    if table.time_limit is None:
        return start_values(table, policies, 1.0)
    states = np.flatnonzero(table.reachable)
    return look_ahead(table, policies, None, states, table.time_limit).at_start


def policy_return(table: Table, policy: Array) -> float:
    return float(policy_returns(table, Policies.of(policy))[0])


def values_within_limit(
    table: Table, policy: Array, reward: Array | None = None, elapsed: int = 0
) -> Array:
    """The undiscounted V of `policy`, once `elapsed` steps of the time limit are gone."""
    assert table.time_limit is not None
    states, steps = np.arange(table.states), table.time_limit - elapsed
    return look_ahead(table, Policies.of(policy), reward, states, steps).values


def best_values_within(table: Table, steps: int, reward: Array | None = None) -> Array:
    """The most that a policy which sees the clock can expect."""
    return _best_within(table, steps, reward)[0]


def ending_when_idle(table: Table, policy: Array) -> Table:
    """`table`, with episodes ended where `policy` will never be paid or charged again."""
    taken = policy[table.observation]
    paying = np.flatnonzero((taken * table.expect(np.abs(table.reward))).any(axis=1))
    is_busy = np.isfinite(hops(table.graph(taken).T, paying))[:-1]
    return replace(table, next_state=np.where(table.after(is_busy), table.next_state, END))


def weights_stay_in_range(table: Table, ratio: Array) -> bool:
    """Whether no episode's product of `ratio`s (observations, width) can pass 2 ** ±300."""
    with np.errstate(divide="ignore"):
        size = np.where(ratio > 0, np.abs(np.log2(ratio)), 0)[table.observation]
    if not size.any():
        return True
    largest, settled = _best_within(table, 300, size)
    return settled and bool(largest.max() < 300)


def traps(table: Table, policy: Array) -> Array:
    """The states that `policy` can reach, and from which it never ends."""
    if table.acyclic:
        return np.zeros(table.states, bool)
    taken = policy[table.observation]
    return np.asarray(cannot_end(table.graph(taken)) & table.reached(taken, table.start))


def require_an_end(table: Table, policy: Array, whose: str) -> None:
    if (trapped := traps(table, policy)).any():
        raise NoValueError(int(trapped.argmax()), f"{whose} never ends")


def mean_length(table: Table, policy: Array, gamma: float) -> float:
    """Steps per episode, with each step discounted by `gamma`."""
    each_step = np.ones((table.states, table.width))
    return at_start(table, state_values(table, policy, gamma, each_step, from_start=True))


def longest_mean_length(table: Table, steps: int) -> float:
    """The most that any policy's episodes average, if they are stopped after `steps`."""
    return at_start(table, best_values_within(table, steps, np.ones((table.states, table.width))))


def return_moments(table: Table, policy: Array, gamma: float) -> list[tuple[Array, Array]]:
    """E[G], E[G²] and E[G³], each from every state and from every pair."""
    moments: list[tuple[Array, Array]] = []
    for power in (1, 2, 3):
        # The terms of (R + γG')ⁿ other than the last act as the reward of a steeper discount.
        known = table.reward**power
        for lower, (values, _) in enumerate(moments, 1):
            term = table.reward ** (power - lower) * gamma**lower * table.after(values)
            known = known + math.comb(power, lower) * term
        reward = table.expect(known)
        values = state_values(table, policy, gamma**power, np.nan_to_num(reward))
        moments.append((values, reward + gamma**power * table.expect(table.after(values))))
    return moments


def expected_visits(table: Table, policy: Array, gamma: float) -> Array:
    """Discounted visits to each state in an episode. NaN if they are too many to count."""
    taken = policy[table.observation]
    flow = gamma * table.probability * taken.ravel()[table.pair]
    source, target = table.pair // table.width, table.next_state % (table.states + 1)
    present, visits = table.start, np.zeros(table.states)
    for _ in range(_STEPS_BEFORE_SOLVING):
        visits += present
        present = np.bincount(target, flow * present[source], table.states + 1)[:-1]
        if not present.any():
            return visits
    moves, reached = table.graph(taken), np.flatnonzero(table.reached(taken, table.start))
    if gamma == 1 and cannot_end(moves)[reached].any():
        return np.full(table.states, np.nan)
    try:
        visits[reached] = solve_linear(moves, reached, gamma, table.start[reached], transposed=True)
    except TooLongError:
        return np.full(table.states, np.nan)
    return visits


def per_observation(table: Table, per_state: Array, sampling: Array | None) -> Array:
    """Average over the states behind each observation, as often as `sampling` reaches each.

    Without `sampling`, an observation stands for its own state, and hidden ones are left out.
    """
    shown = per_state[: table.observations].copy()
    if sampling is None or table.states == table.observations:
        return shown
    visits = expected_visits(table, sampling, 1.0)
    together = np.bincount(table.observation, visits)
    for state in range(table.observations, table.states):
        seen = table.observation[state]
        if visits[state] > 0:
            shown[seen] += visits[state] / together[seen] * (per_state[state] - per_state[seen])
    return shown
