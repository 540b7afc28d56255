"""Action selection in control.

Each rule takes the action values, a state, its level (ε, the temperature or c) and a stream. It
returns an action and the probability with which it was chosen.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy import uint32

from rlcli.arrays import Array, Record
from rlcli.engine.action_values import UNRANKED, ActionValues, rank, winner
from rlcli.engine.compiling import inlined, regrouped
from rlcli.engine.intrinsics import exp_of_negative, pick
from rlcli.engine.streams import below, next_bits, uniform

Choice: TypeAlias = tuple[uint32, float]
_AS_FLOAT = np.array([0.0, 1.0])  # a look-up, since a product with a bool becomes a branch


class Schedule(NamedTuple):
    """A level that moves from `initial` to `final` over `length` episodes or steps."""

    initial: float
    final: float
    length: int = 0
    exponential: bool = False


@inlined
def level_at(schedule: Schedule, time: int) -> float:
    if time >= schedule.length:
        return schedule.final
    done = time / schedule.length
    if schedule.exponential:
        return schedule.initial * math.exp(done * math.log(schedule.final / schedule.initial))
    return schedule.initial + done * (schedule.final - schedule.initial)


@inlined
def epsilon_greedy(q: ActionValues, state: Record, epsilon: float, stream: Record) -> Choice:
    bits = next_bits(stream)
    explores = np.int64(uint32(bits)) < np.int64(epsilon * 2.0**32)
    any_action = uint32(below(bits, state.choices))
    action = pick(explores, any_action, state.greedy)
    is_greedy = _AS_FLOAT[int(action == state.greedy)]
    return action, epsilon / state.choices + (1.0 - epsilon) * is_greedy


@regrouped
def softmax_weights(q: ActionValues, state: Record, temperature: float) -> float:
    """Fill `q.scores` with exp(Q / τ), shifted so that none overflows, and return their sum."""
    first, coldness = state.first, min(1.0 / temperature, 1e300)
    best, total = -np.inf, 0.0
    for action in range(state.choices):
        best = max(best, q.pairs[first + action].value)
    for action in range(state.choices):
        weight = exp_of_negative((q.pairs[first + action].value - best) * coldness)
        q.scores[action] = weight
        total += weight
    return total


@inlined
def in_proportion(weights: Array, first: int, count: int, total: float, stream: Record) -> Choice:
    mark = uniform(stream) * total
    action, running = 0, 0.0
    for index in range(count - 1):
        running += weights[uint32(first + index)]
        action += running <= mark
    return uint32(action), weights[uint32(first + action)] / total


@inlined
def boltzmann(q: ActionValues, state: Record, temperature: float, stream: Record) -> Choice:
    total = softmax_weights(q, state, temperature)
    return in_proportion(q.scores, 0, state.choices, total, stream)


@inlined
def fixed(q: ActionValues, state: Record, level: float, stream: Record) -> Choice:
    return in_proportion(q.behavior, state.first, state.choices, 1.0, stream)


@inlined
def bonus_scale(c: float, time: float) -> float:
    """c √ln t, kept above zero so that untried actions go first even at t = 1."""
    return max(c * math.sqrt(math.log(time)), 1e-100)


@inlined
def highest_bound(q: ActionValues, state: Record, scale: float, stream: Record) -> Choice:
    """argmax Q(a) + scale / √N(a). N counts choices, so it moves within an episode too."""
    ranking, first = UNRANKED, state.first
    for action in range(state.choices):
        bound = q.pairs[first + action].value + scale * q.trials[first + action].uncertainty
        ranking = rank(q, ranking, action, bound)
    chosen = winner(q, state, ranking, stream)
    trial = q.trials[first + chosen]
    trial.tries += 1.0
    trial.uncertainty = 1.0 / math.sqrt(trial.tries)
    return chosen, 1.0


@inlined
def ucb(q: ActionValues, state: Record, c: float, stream: Record) -> Choice:
    """Upper confidence bounds (Sutton & Barto 2.7), with a clock for each state."""
    state.tries += 1.0
    return highest_bound(q, state, bonus_scale(c, state.tries), stream)
