"""The `q` of the built-in methods, which keeps each state's greedy action up to date."""

from numpy import int64, uint32, uint64

from rlcli import limits
from rlcli.arrays import Record
from rlcli.engine.action_values import ActionValues, improve
from rlcli.engine.driver import RUNNING
from rlcli.engine.episodes import EVERY
from rlcli.engine.objects import CompiledObject, MisuseError, whole
from rlcli.engine.tally import RADIX, add_sample, add_weighted

UNTRIED = -float("inf")
"""Where weighted means start. At 0, an untried action would beat each tried one that has a cost."""


class QTable(CompiledObject):
    table: ActionValues  # its last state is the one after termination
    cursor: Record
    stream: Record

    def _state(self, state: int) -> Record:
        if self.cursor.checked and not 0 <= state < len(self.table.states):
            raise MisuseError("there is no such state")
        return self.table.states[uint64(whole(state))]

    def _pair(self, state: int, action: int) -> uint64:
        if self.cursor.checked and not 0 <= action < self._state(state).choices:
            raise MisuseError("that state has no such action")
        return uint64(uint32(whole(state) * self.cursor.width + whole(action)))

    def _is_terminal(self, state: int) -> bool:
        """Our methods act only in the latest state, so for them this is dropped mid-episode."""
        may_be = self.cursor.checked or self.cursor.status != RUNNING
        return bool(may_be and state == self.cursor.terminal)

    def _require_sound(self, state: int, number: float) -> None:
        if self.cursor.checked and not abs(number) <= limits.LEARNT_MAGNITUDE:
            raise MisuseError("a value cannot be NaN, infinite or huge")
        if self.cursor.checked and self._is_terminal(state):
            raise MisuseError("the state after termination is always worth 0")

    def __getitem__(self, place: tuple[int, int]) -> float:
        state, action = place
        return float(self.table.pairs[self._pair(state, action)].value)

    def __setitem__(self, place: tuple[int, int], value: float) -> None:
        state, action = place
        self._require_sound(state, value)
        pair = self._pair(state, action)
        self.table.pairs[pair].value = value
        improve(self.table, self._state(state), pair, self.stream)  # type: ignore[arg-type]

    def greedy(self, state: int) -> int:
        return int64(self._state(state).greedy)  # type: ignore[return-value]

    def max(self, state: int) -> float:
        return 0.0 if self._is_terminal(whole(state)) else self[state, self.greedy(state)]

    def visits(self, state: int, action: int) -> float:
        return float(self.table.pairs[self._pair(state, action)].visits)


class AveragingTable(QTable):
    def add_return(self, state: int, action: int, g: float) -> None:
        self._require_sound(state, g)
        add_sample(self.table.pairs[self._pair(state, action)], g)


class EveryVisitTable(AveragingTable):
    def add_return(self, state: int, action: int, g: float) -> None:
        self._require_sound(state, g)
        entry = self.table.pairs[self._pair(state, action)]
        add_weighted(entry, g, 1.0, 0, self.cursor.episode, True)


class WeightingTable(QTable):
    def add_return(self, state: int, action: int, g: float, w: float) -> None:
        cursor = self.cursor
        if cursor.checked and not 0 <= w <= limits.LEARNT_MAGNITUDE:
            raise MisuseError("a weight cannot be negative, NaN or huge. See q.in_range")
        entry = self.table.pairs[self._pair(state, action)]
        add_weighted(entry, w * g, w, cursor.scale, cursor.episode, cursor.visit == EVERY)
        if not cursor.checked or entry.weight > 0:
            self[state, action] = entry.total / entry.weight

    def in_range(self, w: float) -> float:
        if w > RADIX:
            self.cursor.scale += 1
            return w / RADIX
        return w
