"""Stepping through a table that is too large for the processor's cache.

A look-up in main memory takes as long as ten steps, so none should be waited for. The outcomes are
just those that `sampler.take` would give, and the learner sees nothing of what is done here.

- The outcome that replaces a used one is only owed at first, with its random bits in its place.
  Many debts are paid at once, which lets their look-ups overlap.
- Outcomes are drawn ahead, so the greedy path is known before it is taken. A scout runs along it,
  and brings each state's records into the cache.
"""

from numpy import float64, int64, uint32, uint64

from rlcli.arrays import Array
from rlcli.engine.environments import TableEnvironment
from rlcli.engine.episodes import FIRST
from rlcli.engine.intrinsics import prefetch, rarely
from rlcli.engine.lanes import copy_lanes
from rlcli.engine.sampler import DONE, drawn_by, prefetch_row
from rlcli.engine.streams import next_bits

LARGE_BYTES = 2**22
MOST_DEBTS = 512
_FEWEST_DEBTS = 32
_LEAD = 4  # steps, of the scout
_OWED = uint32(DONE - 1)


class LargeTableEnvironment(TableEnvironment):
    states: Array  # These two are the learner's, if it has them.
    last_seen: Array
    # These two are scratch. To lose them would cost a little time, and change nothing.
    debts: Array  # the rows that were used last
    likely_next: Array  # per state

    def _owe(self, row: uint32) -> None:
        slot, sampler, bits = self.world.upcoming[row], self.world.sampler, next_bits(self.stream)
        slot.row, slot.reward = _OWED, uint64(bits).view(float64)
        self.debts[uint64(self.cursor.debts)] = row
        self.cursor.debts += 1
        prefetch_row(sampler, row, bits)

    def _pay(self, row: uint32) -> None:
        slot = self.world.upcoming[row]
        if slot.row == _OWED:
            copy_lanes(slot, drawn_by(self.world.sampler, row, float64(slot.reward).view(uint64)))

    def _pay_all(self) -> None:
        upcoming, width = self.world.upcoming, uint32(self.cursor.width)
        rows, self.cursor.debts = self.debts[: self.cursor.debts], 0
        for row in rows:
            self._pay(row)
        for row in rows:
            state = min(uint32(row // width), uint32(self.cursor.terminal))
            if len(self.states):
                row = min(
                    uint32(state * width + self.states[state].greedy), uint32(len(upcoming) - 1)
                )
            self.likely_next[state] = upcoming[row].state

    def _scout(self) -> None:
        cursor = self.cursor
        first = cursor.scout * uint64(cursor.width)
        prefetch(self.states, cursor.scout)
        prefetch(self.world.sampler.rows, first)
        if cursor.visit == FIRST:
            prefetch(self.last_seen, first)
        for pair in (first, first + uint64(cursor.width - 1)):
            prefetch(self.world.upcoming, pair)
            prefetch(self.pairs, pair)
        cursor.scout = self.likely_next[cursor.scout]

    def _outcome(self, action: int) -> tuple[int, float, bool, bool]:
        cursor = self.cursor
        # Monte Carlo methods change their greedy actions only between episodes.
        if rarely(cursor.debts >= (_FEWEST_DEBTS if cursor.length == 0 else MOST_DEBTS)):
            self._pay_all()
        used = uint32(cursor.row + uint32(action))
        self._pay(used)
        slot = self.world.upcoming[used]
        row, seen, reward = slot.row, slot.state, slot.reward
        if rarely(seen != self.likely_next[cursor.state] or cursor.length == 0):
            cursor.scout = seen
            for _ in range(_LEAD):
                self._scout()
        self._scout()
        self._owe(used)
        cursor.row = row
        return int64(seen), reward, row == DONE, False  # type: ignore[return-value]
