"""Episodes that can open with any state and action: uniformly, or where in doubt."""

import numpy as np
from numpy import int64, uint32

from rlcli.arrays import Array, Record
from rlcli.engine.action_values import ActionValues
from rlcli.engine.compiling import inlined
from rlcli.engine.environments import Environment, SimulatedEnvironment, TableEnvironment
from rlcli.engine.intrinsics import pick
from rlcli.engine.lanes import copy_lanes
from rlcli.engine.large_tables import LargeTableEnvironment
from rlcli.engine.streams import below, next_bits
from rlcli.engine.tally import FEWEST_SAMPLES

_START = np.dtype([("state", "u4"), ("pair", "u4"), ("row", "u4"), ("action", "u4")], align=True)
DOUBT = 3.3
"""An action is in doubt while the greedy one leads it by fewer standard errors than this."""
FOCUS = 0.95
"""The share of adaptive starts that go to pairs in doubt. The rest stay uniform."""


def list_starts(allowed: Array) -> Array:
    """The pairs marked in `allowed` (states, width)."""
    pairs = np.flatnonzero(allowed)
    starts = np.zeros(len(pairs), _START)
    starts["pair"], starts["state"] = pairs, pairs // allowed.shape[1]
    starts["action"] = pairs % allowed.shape[1]
    starts["row"] = pairs - starts["action"]
    return starts


class UniformStarts(Environment):
    stream: Record
    starts: Array
    next_start: Record  # like outcomes, starts are drawn one use ahead

    def _draw_start(self) -> uint32:
        return uint32(below(next_bits(self.stream), len(self.starts)))

    def reset_anywhere(self) -> tuple[int, int]:
        self._begin()
        cursor, upcoming = self.cursor, self.next_start
        cursor.state, cursor.row = upcoming.state, upcoming.row
        action = upcoming.action
        copy_lanes(upcoming, self.starts[self._draw_start()])
        return int64(cursor.state), int64(action)  # type: ignore[return-value]


@inlined
def _squared_error(entry: Record) -> float:
    mean = entry.total / entry.visits
    return float(max(entry.squares / entry.visits - mean * mean, 0.0) / entry.visits)


class AdaptiveStarts(UniformStarts):
    """Treats each state as a best-arm problem, and starts where the choice is still open."""

    q: ActionValues
    doubtful: Array  # how many of `starts` are in doubt, and then their places

    def _list_doubtful(self) -> None:
        q, count, listed = self.q, 0, -1
        for place in range(len(self.starts)):
            start = self.starts[place]
            state = q.states[start.state]
            best = state.first + state.greedy
            if start.pair == best:
                continue
            leader, rival = q.pairs[best], q.pairs[start.pair]
            gap, noise = leader.value - rival.value, _squared_error(leader) + _squared_error(rival)
            if min(leader.visits, rival.visits) < FEWEST_SAMPLES or gap * gap < DOUBT**2 * noise:
                count += 1
                self.doubtful[count] = place
                if start.state != listed:
                    count, listed = count + 1, start.state
                    self.doubtful[count] = place - start.pair + best
        self.doubtful[0] = count

    def _draw_start(self) -> uint32:
        # The list costs a pass over the pairs, so it lasts for a few episodes per pair.
        if uint32(self.cursor.episode) % uint32(4 * len(self.starts)) == 0:
            self._list_doubtful()
        bits, in_doubt = next_bits(self.stream), self.doubtful[0]
        focused = (uint32(bits) < uint32(FOCUS * 2**32)) & (in_doubt > 0)
        anywhere = uint32(below(bits, len(self.starts)))
        return pick(focused, self.doubtful[uint32(1) + below(bits, in_doubt)], anywhere)


class UniformTable(UniformStarts, TableEnvironment):
    pass


class AdaptiveTable(AdaptiveStarts, TableEnvironment):
    pass


class UniformLargeTable(UniformStarts, LargeTableEnvironment):
    pass


class AdaptiveLargeTable(AdaptiveStarts, LargeTableEnvironment):
    pass


class UniformSimulated(UniformStarts, SimulatedEnvironment):
    pass


class AdaptiveSimulated(AdaptiveStarts, SimulatedEnvironment):
    pass


WITH_STARTS: dict[tuple[str, type[Environment]], type[Environment]] = {
    ("uniform", TableEnvironment): UniformTable,
    ("adaptive", TableEnvironment): AdaptiveTable,
    ("uniform", LargeTableEnvironment): UniformLargeTable,
    ("adaptive", LargeTableEnvironment): AdaptiveLargeTable,
    ("uniform", SimulatedEnvironment): UniformSimulated,
    ("adaptive", SimulatedEnvironment): AdaptiveSimulated,
}
