"""The priority queue of prioritized sweeping, which is pushed to far more often than it is popped.

So it is a tournament, and not a heap: each pair has a fixed place, and each group of places sends
its highest priority up to the next level. Most pushes go no further. Ties go to the first pair.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import int64, uint64

from rlcli.arrays import Array
from rlcli.engine.compiling import inlined
from rlcli.engine.intrinsics import loops_are_short, rarely
from rlcli.engine.objects import MisuseError
from rlcli.engine.planning import PairKeeper

_GROUP = uint64(8)
ABSENT = -np.inf


def level_starts(pairs: int) -> Array:
    """Where each level begins, and then where the last ends. That one has just the winner."""
    sizes = [pairs]
    while len(sizes) < 3 or sizes[-1] > 1:
        sizes[-1] += -sizes[-1] % int(_GROUP)
        sizes.append(sizes[-1] // int(_GROUP))
    return np.cumsum([0, *sizes]).astype(np.uint64)


@inlined
def _higher(one: float, other: float) -> float:
    """One instruction, where `max` takes several to allow for NaN."""
    return one if one > other else other


@inlined
def _highest_of_eight(priorities: Array, first: uint64) -> float:
    """In three rounds, and not seven."""
    group = priorities[first:]
    left = _higher(_higher(group[0], group[1]), _higher(group[2], group[3]))
    return _higher(left, _higher(_higher(group[4], group[5]), _higher(group[6], group[7])))


class Queue(PairKeeper):
    priorities: Array  # level after level
    starts: Array
    second: Array  # These two are the levels above the pairs' own.
    third: Array

    def is_empty(self) -> bool:
        return bool(self.priorities[uint64(len(self.priorities) - 1)] == ABSENT)

    def push(self, state: int, action: int, priority: float) -> None:
        if self.cursor.checked and not priority > ABSENT:
            raise MisuseError("a priority must be a number")
        place, priorities = self._pair(state, action), self.priorities
        priorities[place] = _higher(priorities[place], priority)
        self.second[place // _GROUP] = _higher(self.second[place // _GROUP], priority)
        place //= _GROUP * _GROUP
        if rarely(priority > self.third[place]):
            loops_are_short()
            for level in range(2, len(self.starts) - 1):
                above = self.starts[level] + place
                priorities[above] = _higher(priorities[above], priority)
                place //= _GROUP

    def pop(self) -> tuple[int, int]:
        if self.cursor.checked and self.is_empty():
            raise MisuseError("the queue is empty")
        priorities, levels, place = self.priorities, len(self.starts) - 2, uint64(0)
        highest = priorities[self.starts[levels]]
        for level in range(levels - 1, -1, -1):
            group, winners = self.starts[level] + place * _GROUP, uint64(0)
            for member in range(_GROUP):
                winners |= uint64(priorities[group + member] == highest) << member
            place = place * _GROUP + trailing_zeros(winners)
        pair, highest = place, ABSENT
        for level in range(levels):
            # The rest of the group need not wait for what the level below has found.
            priorities[self.starts[level] + place] = ABSENT
            rest = _highest_of_eight(priorities, self.starts[level] + place // _GROUP * _GROUP)
            priorities[self.starts[level] + place] = highest
            place, highest = place // _GROUP, _higher(rest, highest)
        priorities[self.starts[levels]] = highest
        return self._parts(int64(pair))  # type: ignore[arg-type]
