"""The values of the next so many steps, for several policies side by side in vector registers.

A policy's values do not depend, even in their last bit, on which others are beside it.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from rlcli.arrays import Array, Record
from rlcli.engine.backups import OUTCOMES_PER_CALL, Model, model_of, outcomes_of
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.components import later_states_first
from rlcli.engine.intrinsics import loops_are_short, scratch_like
from rlcli.engine.lanes import add_product, copy_lanes, empty_lanes
from rlcli.engine.policy_rows import Policies, chance_of
from rlcli.envs.table import END, Table
from rlcli.waits import waiting

# Past so many outcomes, unused lanes would only crowd the cache. Past the second, any would.
_MOST_FOR_ONE, _MOST_FOR_SEVERAL = 20_000, 1_000_000
_SWEEPS_BETWEEN_CHECKS = 16


class Moves(NamedTuple):
    """Those that any of the policies makes. The ith state's are `first[i]:first[i + 1]`."""

    first: Array
    target: Array
    weight: Array  # lanes: the probability
    reward: Array  # lanes
    latest_to: Array  # These two are scratch: per state, and per move.
    is_made: Array


class Question(NamedTuple):
    model: Model
    observation: Array
    start: Array
    policies: Policies
    gamma: float
    states: Array  # those whose values are wanted, in the order of a sweep


@inlined
def _find_chances(policies: Policies, first: int, seen: int, action: int, taken: Record) -> bool:
    """Of this action, under a group of policies. Says whether any of them takes it."""
    is_taken = False
    for lane in range(len(taken.lanes)):
        number = min(first + lane, len(policies.actions) - 1)
        taken.lanes[lane] = chance = chance_of(policies, number, seen, action)
        is_taken |= chance > 0
    return is_taken


@kernel
def _look_to_the_end(question: Question, values: Array, at_start: Array) -> None:
    """Each state must lead only to those before it. `values` has a last place for the end."""
    model, nothing = question.model, scratch_like(values[0])
    taken, later, value = scratch_like(nothing), scratch_like(nothing), scratch_like(nothing)
    copy_lanes(values[END], nothing)
    for group in range(len(at_start)):
        first = group * len(taken.lanes)
        copy_lanes(at_start[group], nothing)
        for state in question.states:
            copy_lanes(value, nothing)
            for action in range(model.width):
                pair, seen = state * model.width + action, question.observation[state]
                if _find_chances(question.policies, first, seen, action, taken):
                    copy_lanes(later, nothing)
                    for outcome in outcomes_of(model, pair):
                        chance = question.gamma * model.probability[outcome]
                        add_product(later, chance, values[model.next_state[outcome]])
                    add_product(value, model.reward[pair], taken)
                    add_product(value, later, taken)
            copy_lanes(values[state], value)
            add_product(at_start[group], question.start[state], value)


@inlined
def _list_moves(question: Question, first_policy: int, moves: Moves) -> None:
    """A state has one move to each target, in an order that the policies have no part in."""
    model, policies, target, weight = question.model, question.policies, moves.target, moves.weight
    count, taken, nothing = uint64(0), scratch_like(weight[0]), scratch_like(weight[0])
    for place, state in enumerate(question.states):
        reward, seen, first = moves.reward[place], question.observation[state], count
        copy_lanes(reward, nothing)
        for action in range(model.width):
            pair = state * model.width + action
            is_taken = _find_chances(policies, first_policy, seen, action, taken)
            add_product(reward, model.reward[pair] if is_taken else 0.0, taken)
            for outcome in outcomes_of(model, pair):
                following = model.next_state[outcome]
                if following == END:
                    continue
                move = uint64(moves.latest_to[following])
                if not (first <= move < count and target[move] == following):
                    move, count = count, count + uint64(1)
                    target[move], moves.latest_to[following] = following, move
                    moves.is_made[move] = False
                    copy_lanes(weight[move], nothing)
                moves.is_made[move] |= is_taken
                add_product(weight[move], model.probability[outcome], taken)
        listed, count = count, first
        for kept in range(first, listed):
            target[count] = target[kept]
            copy_lanes(weight[count], weight[kept])
            count += uint64(moves.is_made[kept])
        moves.first[place + 1] = count


@inlined
def _sweep(moves: Moves, states: Array, later: Array, values: Array) -> None:
    loops_are_short()
    total = scratch_like(values[0])
    for place in range(uint64(len(states))):
        copy_lanes(total, moves.reward[place])
        for move in range(uint64(moves.first[place]), uint64(moves.first[place + uint64(1)])):
            add_product(total, moves.weight[move], later[moves.target[move]])
        copy_lanes(values[uint64(states[place])], total)


@inlined
def _are_the_same(states: Array, ours: Array, theirs: Array) -> bool:
    for state in states:
        for lane in range(len(ours[state].lanes)):
            if ours[state].lanes[lane] != theirs[state].lanes[lane]:
                return False
    return True


@kernel
def _look_further(
    question: Question, moves: Moves, values: Array, spare: Array, at_start: Array, sweeps: int
) -> bool:
    """Each row of `values` has a group of policies. Says if more sweeps would change nothing."""
    states, all_settled = question.states, True
    total, nothing = scratch_like(at_start[0]), scratch_like(at_start[0])
    for group in range(len(values)):
        _list_moves(question, group * len(at_start[0].lanes), moves)
        one, other, settled = values[group], spare, False
        for sweep in range(1, sweeps + 1):
            _sweep(moves, states, one, other)
            one, other = other, one
            settled = sweep % _SWEEPS_BETWEEN_CHECKS == 0 and _are_the_same(states, one, other)
            if settled:
                break
        all_settled &= settled
        copy_lanes(total, nothing)
        for state in states:
            copy_lanes(values[group, state], one[state])
            add_product(total, question.start[state], one[state])
        copy_lanes(at_start[group], total)
    return all_settled


class Ahead(NamedTuple):
    at_start: Array  # per policy
    values: Array  # per state, if there is just one policy


def _lanes_for(table: Table, policies: Policies) -> tuple[int, int]:
    """How many lanes, and how many groups of policies that makes."""
    count = len(policies.actions)
    most = _MOST_FOR_SEVERAL if count > 1 else _MOST_FOR_ONE
    lanes = 8 if len(table.probability) <= most else 1
    return lanes, -(-count // lanes)


def look_to_the_end(table: Table, policies: Policies, gamma: float, reward: Array | None) -> Ahead:
    """On a table with no loops, where one sweep does it all."""
    lanes, groups = _lanes_for(table, policies)
    values, at_start = empty_lanes(table.states + 1, lanes), empty_lanes(groups, lanes)
    model, order = model_of(table, reward), later_states_first(table)
    question = Question(model, table.observation, table.start, policies, gamma, order)
    _look_to_the_end(question, values, at_start)
    return Ahead(at_start["lanes"].ravel()[: len(policies.actions)], values["lanes"][:-1, 0].copy())


def look_ahead(
    table: Table, policies: Policies, reward: Array | None, states: Array, steps: int
) -> Ahead:
    """With no discount, and only for `states`, which must hold the starts and lead to no others."""
    (lanes, groups), outcomes = _lanes_for(table, policies), len(table.probability)
    moves = Moves(
        np.zeros(len(states) + 1, np.uint32),
        np.empty(outcomes, np.uint32),
        empty_lanes(outcomes, lanes),
        empty_lanes(len(states), lanes),
        np.zeros(table.states, np.uint32),
        np.empty(outcomes, bool),
    )
    values = empty_lanes(groups * table.states, lanes).reshape(groups, -1)
    spare, at_start = empty_lanes(table.states, lanes), empty_lanes(groups, lanes)
    values["lanes"] = at_start["lanes"] = 0
    model = model_of(table, reward)
    question = Question(model, table.observation, table.start, policies, 1.0, states)
    per_call = max(2 * _SWEEPS_BETWEEN_CHECKS, 4 * OUTCOMES_PER_CALL // (outcomes * groups))
    with waiting("Grading", steps, "steps") as wait:
        while wait.done < steps:
            sweeps = min(per_call, steps - wait.done)
            is_settled = _look_further(question, moves, values, spare, at_start, sweeps)
            wait.done = steps if is_settled else wait.done + sweeps
    return Ahead(
        at_start["lanes"].ravel()[: len(policies.actions)], values["lanes"][0, :, 0].copy()
    )
