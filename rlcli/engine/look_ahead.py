"""The values of the next so many steps, for several policies side by side in vector registers.

A policy's values do not depend, even in their last bit, on which others are beside it.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from rlcli.arrays import Array
from rlcli.engine.backups import OUTCOMES_PER_CALL, Model, model_of, outcomes_of
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.intrinsics import loops_are_short, scratch_like
from rlcli.engine.lanes import add_product, copy_lanes, empty_lanes
from rlcli.envs.table import END, Table
from rlcli.waits import waiting

# Past so many outcomes, unused lanes would only crowd the cache. Past the second, any would.
_MOST_FOR_ONE, _MOST_FOR_SEVERAL = 20_000, 1_000_000
_SWEEPS_BETWEEN_CHECKS = 16


class Moves(NamedTuple):
    """Those that any of the policies makes. The ith state's are `first[i]:first[i + 1]`."""

    first: Array
    target: Array
    weight: Array  # lanes: γ times the probability
    reward: Array  # lanes


@inlined
def _list_moves(
    model: Model, observation: Array, policies: Array, gamma: float, states: Array, moves: Moves
) -> None:
    count, taken, nothing = uint64(0), scratch_like(moves.reward[0]), scratch_like(moves.reward[0])
    for place, state in enumerate(states):
        reward = moves.reward[place]
        copy_lanes(reward, nothing)
        for action in range(uint64(model.width)):
            pair, is_taken = state * model.width + np.int64(action), False
            for lane in range(len(taken.lanes)):
                policy = policies[uint64(min(lane, len(policies) - 1))]
                taken.lanes[lane] = chance = policy[uint64(observation[state]), action]
                is_taken |= chance > 0
            if not is_taken:
                continue
            add_product(reward, model.reward[pair], taken)
            for outcome in outcomes_of(model, pair):
                if model.next_state[outcome] != END:
                    moves.target[count] = model.next_state[outcome]
                    copy_lanes(moves.weight[count], nothing)
                    add_product(moves.weight[count], gamma * model.probability[outcome], taken)
                    count += uint64(1)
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
    model: Model,
    observation: Array,
    policies: Array,
    gamma: float,
    states: Array,
    moves: Moves,
    one: Array,
    other: Array,
    values: Array,
    sweeps: int,
) -> bool:
    """`one` and `other` are room for lanes of values. Says if more sweeps would change nothing."""
    lanes, all_settled = len(one[0].lanes), True
    for first in range(0, len(policies), lanes):
        group, settled = values[first : first + lanes], False
        _list_moves(model, observation, policies[first : first + lanes], gamma, states, moves)
        for lane in range(lanes):
            for state in states:
                one[state].lanes[lane] = group[min(lane, len(group) - 1), state]
        for sweep in range(1, sweeps + 1):
            _sweep(moves, states, one, other)
            one, other = other, one
            if settled := sweep % _SWEEPS_BETWEEN_CHECKS == 0 and _are_the_same(states, one, other):
                break
        all_settled &= settled
        for lane in range(len(group)):
            for state in states:
                group[lane, state] = one[state].lanes[lane]
    return all_settled


def look_ahead(
    table: Table,
    policies: Array,
    gamma: float,
    reward: Array | None,
    states: Array,
    steps: int | None,
) -> Array:
    """(policies, states): the values of `states`, which must lead to no others, and 0 elsewhere.

    With no number of `steps`, each must lead only to those before it, and one sweep does it all.
    """
    outcomes, values = len(table.probability), np.zeros((len(policies), table.states))
    lanes = 8 if outcomes <= (_MOST_FOR_SEVERAL if len(policies) > 1 else _MOST_FOR_ONE) else 1
    first, target = np.zeros(len(states) + 1, np.uint32), np.empty(outcomes, np.uint32)
    moves = Moves(first, target, empty_lanes(outcomes, lanes), empty_lanes(len(states), lanes))
    one, other = empty_lanes(table.states, lanes), empty_lanes(table.states, lanes)
    problem = model_of(table, reward), table.observation, policies, gamma, states, moves
    if steps is None:
        _look_further(*problem, one, one, values, 1)
        return values
    per_call = max(2 * _SWEEPS_BETWEEN_CHECKS, 4 * OUTCOMES_PER_CALL // (outcomes * len(policies)))
    with waiting("Grading", steps, "steps") as wait:
        while wait.done < steps:
            if _look_further(*problem, one, other, values, min(per_call, steps - wait.done)):
                break
            wait.done += per_call
    return values
