"""What a planning method keeps: a model of the last outcome of each pair.

The pairs that lead to a state are listed in a row, so that thousands can be read straight through.
A list that outgrows its room moves to the end, and when that is reached all are laid out afresh.
"""

import numpy as np
from numpy import int64, uint32, uint64

from rlcli.arrays import Array, Record
from rlcli.engine.intrinsics import rarely
from rlcli.engine.objects import CompiledObject, MisuseError, whole
from rlcli.engine.streams import below, next_bits

NONE = -1
_LEAST_ROOM = 4
MODEL_PAIR = np.dtype(
    [
        ("reward", "f8"),
        ("following", "i4"),  # NONE until the pair has been taken
        ("line", "u4"),  # where it is listed, among those that lead there
        ("taken", "i4"),  # at a state's ith pair: the ith action that was tried there
    ],
    align=True,
)
MODEL_STATE = np.dtype(
    [
        ("tried", "i4"),  # how many of its actions
        ("listed", "u4"),  # how many pairs lead here
        ("first", "u4"),  # of their lines
        ("room", "u4"),
        ("seen", "i4"),  # at the ith state: the ith one that was acted in
    ],
    align=True,
)
LINE = np.dtype([("state", "u4"), ("action", "u4"), ("reward", "f8")], align=True)
MODEL_COUNTS = np.dtype([("seen", "i8"), ("lines", "i8")], align=True)


def new_lines(pairs: int) -> Array:
    """Fresh lists take two lines for each pair at most, and so does one that has just moved."""
    return np.zeros(4 * pairs + _LEAST_ROOM, LINE)


def new_model_pairs(count: int) -> Array:
    return np.full(count, np.array((0.0, NONE, 0, 0), MODEL_PAIR))


class PairKeeper(CompiledObject):
    cursor: Record
    choices: Array  # per state

    def _pair(self, state: int, action: int) -> uint64:
        is_state = 0 <= state < len(self.choices) - 1
        if self.cursor.checked and not (is_state and 0 <= action < self.choices[state]):
            raise MisuseError("there is no such state and action")
        return uint64(uint32(whole(state) * self.cursor.width + whole(action)))

    def _parts(self, pair: int) -> tuple[int, int]:
        state = uint32(pair) // uint32(self.cursor.width)
        return int64(state), int64(pair - state * self.cursor.width)  # type: ignore[return-value]


class Model(PairKeeper):
    pairs: Array  # MODEL_PAIR
    states: Array  # MODEL_STATE
    lines: Array  # LINE
    counts: Record  # MODEL_COUNTS
    stream: Record

    def _require_state(self, state: int) -> None:
        if self.cursor.checked and not 0 <= state < len(self.states):
            raise MisuseError("there is no such state")

    def _note_first_try(self, state: int, action: int) -> None:
        here = self.states[state]
        if here.tried == 0:
            self.states[self.counts.seen].seen = state
            self.counts.seen += 1
        self.pairs[self._pair(state, here.tried)].taken = action
        here.tried += 1

    def _write_line(self, pair: int, line: int) -> None:
        entry, written = self.pairs[uint64(pair)], self.lines[uint64(line)]
        (written.state, written.action), written.reward = self._parts(pair), entry.reward
        entry.line = line

    def _pair_on(self, line: int) -> int:
        listed = self.lines[uint64(line)]
        return int(int64(listed.state * self.cursor.width + listed.action))

    def _lay_out_afresh(self) -> None:
        self.counts.lines = 0
        for each in self.states:
            each.first, each.room, each.listed = self.counts.lines, 2 * each.listed, 0
            self.counts.lines += each.room
        for pair, entry in enumerate(self.pairs):
            if entry.following != NONE:
                target = self.states[uint64(entry.following)]
                self._write_line(pair, int64(target.first + target.listed))  # type: ignore[arg-type]
                target.listed += 1

    def _make_room(self, target: Record) -> None:
        room = max(2 * target.listed, _LEAST_ROOM)
        if self.counts.lines + room > len(self.lines):
            self._lay_out_afresh()
        for place in range(target.listed):
            self._write_line(self._pair_on(target.first + place), self.counts.lines + place)
        target.first, target.room = self.counts.lines, room
        self.counts.lines += room

    def record(self, state: int, action: int, reward: float, following: int) -> None:
        self._require_state(whole(following))
        entry = self.pairs[self._pair(state, action)]
        if entry.following != following:
            target = self.states[uint64(following)]
            if rarely(target.listed == target.room):
                self._make_room(target)
            if entry.following == NONE:
                self._note_first_try(state, action)
            else:  # The last of its old list takes its line.
                old = self.states[uint64(entry.following)]
                old.listed -= 1
                self._write_line(self._pair_on(old.first + old.listed), entry.line)
            entry.following, entry.line = following, target.first + target.listed
            target.listed += 1
        line = self.lines[entry.line]
        line.state, line.action, line.reward, entry.reward = state, action, reward, reward

    def outcome(self, state: int, action: int) -> tuple[float, int]:
        entry = self.pairs[self._pair(state, action)]
        if self.cursor.checked and entry.following == NONE:
            raise MisuseError("that state and action have not been recorded")
        return entry.reward, int64(entry.following)  # type: ignore[return-value]

    def random_pair(self) -> tuple[int, int]:
        if self.cursor.checked and self.counts.seen == 0:
            raise MisuseError("nothing has been recorded yet")
        state = int64(self.states[below(next_bits(self.stream), self.counts.seen)].seen)
        place = below(next_bits(self.stream), self.states[uint64(state)].tried)
        action = self.pairs[uint64(state * self.cursor.width) + place].taken
        return state, int64(action)  # type: ignore[return-value]

    def find_predecessors(self, state: int) -> int:
        self._require_state(whole(state))
        target = self.states[uint64(state)]
        self.cursor.listed_from, self.cursor.listed = target.first, target.listed
        return int64(target.listed)  # type: ignore[return-value]

    def predecessor(self, index: int) -> tuple[int, int, float]:
        if self.cursor.checked and not 0 <= index < self.cursor.listed:
            raise MisuseError("there is no such predecessor. See model.find_predecessors")
        line = self.lines[uint64(self.cursor.listed_from + whole(index))]
        return int64(line.state), int64(line.action), line.reward  # type: ignore[return-value]
