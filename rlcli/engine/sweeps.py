"""Solving V = r + γ P V by sweeps in place (Gauss-Seidel), until only rounding is left.

Most of the error is often one pattern, which fades as slowly as γⁿ. So a probe is swept beside the
values, with no reward. It comes to have that very pattern, and the best multiple of it is added to
them. Sweeps go from the last state to the first, since goals tend to be listed late.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from rlcli.arrays import Array
from rlcli.engine.backups import OUTCOMES_PER_CALL
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.intrinsics import loops_are_short

SETTLED = 1e-14
"""Of a state's own size, so that a value of 1e-30 gets as many digits as a value of 1."""
SWEPT = np.dtype([("value", "f8"), ("probe", "f8")], align=True)
_TINY = 1e-300
_AT_ONCE = 3  # sweeps, of which only the last is measured
_WORTH_ADDING = 0.3  # the share of the changes' squares that the probe must account for


class Chain(NamedTuple):
    """The moves from state s are `first[s]:first[s + 1]`."""

    first: Array  # uint32
    target: Array  # uint32
    weight: Array  # γ times the probability
    reward: Array  # per state


@inlined
def after_moves(chain: Chain, state: int | uint64, swept: Array) -> tuple[float, float]:
    """The state's next value and probe."""
    loops_are_short()
    value, probe = chain.reward[uint64(state)], 0.0
    for move in range(uint64(chain.first[uint64(state)]), uint64(chain.first[uint64(state + 1)])):
        target, weight = chain.target[move], chain.weight[move]
        value, probe = value + weight * swept[target].value, probe + weight * swept[target].probe
    return value, probe


def _sweep(chain: Chain, swept: Array, sweeps: int) -> bool:
    loops_are_short()
    states = uint64(len(chain.reward))
    for _ in range(0, sweeps, _AT_ONCE):
        for _ in range(_AT_ONCE - 1):
            for place in range(states):
                state = states - uint64(1) - place
                swept[state].value, swept[state].probe = after_moves(chain, state, swept)
        moving, changes, fading, overlap = False, 0.0, 0.0, 0.0
        for place in range(states):
            state = states - uint64(1) - place
            value, probe = after_moves(chain, state, swept)
            change, fade = value - swept[state].value, probe - swept[state].probe
            swept[state].value, swept[state].probe = value, probe
            changes, fading = changes + change * change, fading + fade * fade
            overlap += change * fade
            moving |= abs(change) > SETTLED * (abs(value) + abs(chain.reward[state])) + _TINY
        if not moving:
            return True
        if overlap * overlap > _WORTH_ADDING * changes * fading > 0:
            multiple = -overlap / fading
            for each in swept:
                each.value += multiple * each.probe
    return False


_sweep = kernel(_sweep, fastmath={"contract"})


def settle(chain: Chain, swept: Array, sweeps: int) -> bool:
    """Sweep at most so often, and say whether the values in `swept` have settled."""
    per_call = max(_AT_ONCE, OUTCOMES_PER_CALL // max(len(chain.weight), 1))
    calls = range(0, sweeps, per_call)
    return any(_sweep(chain, swept, min(per_call, sweeps - done)) for done in calls)
