"""The names of an environment's observations and actions, and finding them from text."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rlcli.arrays import Array, Columns, row_count
from rlcli.reading.cells import (
    as_label,
    decimal_mark,
    is_number,
    parse_integer,
    parse_number,
    respelt,
)

if TYPE_CHECKING:
    from rlcli.reading.sheet import Sheet

UNKNOWN, TERMINAL, BLANK = -1, -2, -3
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)|np\.(True|False)_")
Key = tuple[float | str | None, ...]


def _respelt(key: Key) -> Key:
    return tuple(respelt(part) if isinstance(part, str) else part for part in key)


@dataclass(frozen=True, eq=False)
class Labels:
    """Integer columns match any spelling of the number. Text matches as typed, or else respelt."""

    states: Columns  # a row per observation
    offered: Array  # (observations, width): each slot's index into `actions`, or -1
    actions: Array  # as the `action` column holds them
    action_names: Array
    terminal: frozenset[Key] = frozenset()  # states that users may list, but that have no action
    synonyms: dict[str, dict[str, int]] = field(default_factory=dict)  # by column

    @classmethod
    def numbered(cls, states: Columns, action_names: list[str], first_action: int = 0) -> Labels:
        """Labels where each state offers every action, and actions are integers."""
        count, width = row_count(states), len(action_names)
        offered = np.broadcast_to(np.arange(width), (count, width))
        return cls(states, offered, np.arange(width) + first_action, np.array(action_names, object))

    @cached_property
    def allowed(self) -> Array:
        return np.asarray(self.offered >= 0)

    def state_name(self, observation: int) -> str:
        return ",".join(str(column[observation]) for column in self.states.values())

    def action_name(self, observation: int, slot: int) -> str:
        return str(self.action_names[self.offered[observation, slot]])

    def state_columns(self, observations: Array) -> Columns:
        return {name: column[observations] for name, column in self.states.items()}

    def action_columns(self, observations: Array, slots: Array) -> Columns:
        """`action` and `action_name`, empty where the slot is negative."""
        index = self.offered[observations, slots]
        columns = {"action": self.actions[index], "action_name": self.action_names[index]}
        if (blank := slots < 0).any():
            return {
                name: np.where(blank, "", each.astype(object)) for name, each in columns.items()
            }
        return columns

    @cached_property
    def _state_index(self) -> dict[Key, int]:
        keys = zip(*(column.tolist() for column in self.states.values()), strict=True)
        return dict.fromkeys(self.terminal, TERMINAL) | {key: n for n, key in enumerate(keys)}

    def _read(self, column: str, cell: str) -> float | None:
        if column in self.states and self.states[column].dtype == float and is_number(cell):
            return parse_number(cell, decimal_mark(cell) or ".")
        return self.synonyms.get(column, {}).get(cell.strip().casefold(), parse_integer(cell))

    def _key(self, cells: tuple[str, ...]) -> Key:
        """One cell may hold all the parts, as in (13, 2, 1)."""
        if len(cells) == 1 and "np." in cells[0]:  # as str() writes NumPy's numbers
            cells = (_NUMPY_SCALAR.sub(lambda found: found[1] or found[2], cells[0]),)
        if len(cells) == 1 < len(self.states):
            cells = tuple(part.strip("' ") for part in cells[0].strip("()[] ").split(","))
        if len(cells) != len(self.states):
            return ()
        return tuple(
            as_label(cell) if column.dtype == object else self._read(name, cell)
            for cell, (name, column) in zip(cells, self.states.items(), strict=True)
        )

    def is_impossible(self, cells: tuple[str, ...]) -> bool:
        """Whether it is no state, though each of its parts is a whole number in range."""
        key = self._key(cells)
        return bool(key) and all(
            column.dtype.kind == "i" and part in among
            for part, column, among in zip(key, self.states.values(), self._ranges, strict=True)
        )

    @cached_property
    def _ranges(self) -> list[range]:
        """A loop over the parts of a state usually begins at 0."""
        parts = [part if part.dtype.kind == "i" else np.zeros(1) for part in self.states.values()]
        ends = [[int(each) for each in (min(part.min(), 0), part.max())] for part in parts]
        for key in self.terminal:
            for end, part in zip(ends, key, strict=False):
                end[1] = max(end[1], part) if isinstance(part, int) else end[1]
        return [range(low, high + 1) for low, high in ends]

    def find_state(self, cells: tuple[str, ...]) -> int:
        """An observation, UNKNOWN or TERMINAL."""
        key = self._key(cells)
        if key in self._state_index:
            return self._state_index[key]
        return self._respelt_states.get(_respelt(key), UNKNOWN)

    @cached_property
    def _respelt_states(self) -> dict[Key, int]:
        return {_respelt(key): state for key, state in self._state_index.items()}

    @cached_property
    def _action_index(self) -> dict[float | str | None, int]:
        index = {label: number for number, label in enumerate(self.actions.tolist())}
        if self.actions.dtype == object:
            return {respelt(label): number for label, number in index.items()} | index
        return {name.casefold(): n for n, name in enumerate(self.action_names)} | index

    def find_action(self, cell: str) -> int:
        """An index into `actions`, UNKNOWN or BLANK."""
        if not cell:
            return BLANK
        if self.actions.dtype == object:
            return self._action_index.get(cell, self._action_index.get(respelt(cell), UNKNOWN))
        number = self._read("action", cell)
        return self._action_index.get(cell.casefold() if number is None else number, UNKNOWN)

    def states_in(self, sheet: Sheet, columns: list[str], strangers: bool = False) -> Array:
        """Each row's observation or TERMINAL. A row that has neither is an error, or UNKNOWN."""
        codes, distinct = sheet.labels(columns)
        found = np.array([self.find_state(cells) for cells in distinct], np.int32)[codes]
        if not strangers:
            sheet.refuse(
                found == UNKNOWN,
                lambda row: f"unknown state '{','.join(distinct[codes[row]])}'. {self.state_form}",
            )
        return found

    @property
    def state_form(self) -> str:
        return f"A state is written {','.join(self.states)}, as in {self.state_name(0)}."

    def slots_in(self, sheet: Sheet, column: str, states: Array) -> Array:
        """Each row's action as a slot of its state, or BLANK. Rows with no state are BLANK."""
        codes, distinct = sheet.labels([column], may_be_empty=True)
        index = np.array([self.find_action(cell) for (cell,) in distinct], np.int32)[codes]
        index[states < 0] = BLANK
        slots = np.where(index == BLANK, BLANK, UNKNOWN).astype(np.int32)
        if (self.offered == np.arange(self.offered.shape[1])).all():
            slots = np.where(index < self.offered.shape[1], index, slots)
        else:
            for slot, offered in enumerate(self.offered.T):
                slots[(index >= 0) & (offered[np.maximum(states, 0)] == index)] = slot

        def explain(row: int) -> str:
            state = states[row]
            names = self.action_names[self.offered[state][self.allowed[state]]]
            return (
                f"state {self.state_name(state)} has no action '{distinct[codes[row]][0]}'. "
                f"It has: {', '.join(names[:20])}."
            )

        sheet.refuse(slots == UNKNOWN, explain)
        return slots
