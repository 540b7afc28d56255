"""A table of action values that keeps each state's greedy action at hand."""

from typing import NamedTuple

import numpy as np
from numpy import uint32

from rlcli.arrays import Array, Record
from rlcli.engine.compiling import inlined
from rlcli.engine.intrinsics import pick, rarely
from rlcli.engine.streams import below, next_bits

STATE = np.dtype(
    [
        ("first", "u4"),  # the pair of action 0
        ("choices", "u4"),
        ("greedy", "u4"),
        ("rival", "f8"),  # no other action's value is above this
        ("tries", "f8"),  # how often UCB, or an ε that falls, has chosen here
    ],
    align=True,
)
TRIAL = np.dtype([("tries", "f8"), ("uncertainty", "f8")], align=True)
_UNTRIED = 1e200  # above any value, but finite, so that a zero factor gives no NaN
_UNLESS_GREEDY = np.array([0.0, -np.inf])  # a look-up, since a branch would be mispredicted


class ActionValues(NamedTuple):
    """Q(s, a) is `pairs[states[s].first + a].value`. To a bandit agent each run is a state."""

    states: Array  # STATE
    pairs: Array  # records with `value` and `visits`
    trials: Array  # TRIAL per pair, for UCB
    behavior: Array  # probability per pair, for a fixed behavior policy
    scores: Array  # scratch, one per action


def new_states(choices: Array, width: int, greedy: Array) -> Array:
    states = np.zeros(len(choices), STATE)
    states["first"] = np.arange(len(choices)) * width
    states["choices"] = choices
    states["greedy"] = greedy
    states["rival"] = np.inf
    return states


def new_trials(pairs: int) -> Array:
    trials = np.zeros(pairs, TRIAL)
    trials["uncertainty"] = _UNTRIED
    return trials


class Ranking(NamedTuple):
    """The best action so far, its score, and the best score of any other."""

    action: int
    best: float
    rival: float


UNRANKED = Ranking(0, -np.inf, -np.inf)


@inlined
def rank(q: ActionValues, ranking: Ranking, action: int, score: float) -> Ranking:
    """Take in the next action's score. Actions must come in order."""
    q.scores[action] = score
    leader = pick(score > ranking.best, np.int64(action), np.int64(ranking.action))
    return Ranking(
        int(leader), max(ranking.best, score), max(ranking.rival, min(ranking.best, score))
    )


@inlined
def winner(q: ActionValues, state: Record, ranking: Ranking, stream: Record) -> uint32:
    """The action with the best score, drawn at random if there are several."""
    chosen = ranking.action
    if ranking.rival == ranking.best:
        ties = 0
        for action in range(state.choices):
            ties += q.scores[action] == ranking.best
        skip = np.int64(below(next_bits(stream), ties))
        while skip > 0:
            chosen += 1
            skip -= q.scores[chosen] == ranking.best
    return uint32(chosen)


@inlined
def improve(q: ActionValues, state: Record, pair: int, stream: Record) -> None:
    """π(s) ← argmax Q(s, ·) after `pair` has changed, with ties broken at random.

    The actions are scanned only when the greedy one is no longer above all its rivals.
    """
    greedy = state.first + state.greedy
    state.rival = max(state.rival, q.pairs[pair].value + _UNLESS_GREEDY[int(pair == greedy)])
    if rarely(q.pairs[greedy].value <= state.rival):
        ranking, first = UNRANKED, state.first
        for action in range(state.choices):
            ranking = rank(q, ranking, action, q.pairs[first + action].value)
        state.greedy, state.rival = winner(q, state, ranking, stream), ranking.rival
