"""States with one numeric part, laid along it. Any other small parts tell the series apart."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rlcli.arrays import Array, Columns
from rlcli.envs.geometry import Parts, numeric
from rlcli.results.result import Result, rows_where
from rlcli.views.plane import levels_of, panel_title, split_into_panels, states_of, worded

_MOST_SERIES, _MOST_DRAWN = 8, 4_000


@dataclass(frozen=True)
class NumberLine:
    parts: Parts
    part: str
    levels: Array
    held: list[dict[str, object]]  # for each series, the other parts' values

    @property
    def _stride(self) -> int:
        """A figure is not so many pixels wide, and to draw them all would take seconds."""
        return -(-len(self.levels) // _MOST_DRAWN)

    @property
    def title(self) -> str:
        return worded(self.part) + f" (one in {self._stride} is drawn)" * (self._stride > 1)

    def series(self, table: Columns) -> Iterator[tuple[str, Array, Columns]]:
        """Each one's name, its numbers in order, and its rows of `table` in that order."""
        parts = self.parts.of(table)
        x = parts[self.part]
        drawn = np.isin(x, self.levels[:: self._stride]) & np.isfinite(x)
        for holds in self.held:
            own = np.all([drawn, *(parts[name] == at for name, at in holds.items())], axis=0)
            rows = np.flatnonzero(own)[np.argsort(x[own], kind="stable")]
            yield panel_title(holds), x[rows], rows_where(table, rows)


def number_line_of(result: Result) -> NumberLine | None:
    if result.layout["kind"] != "general":
        return None
    states = states_of(result)
    splitter = Parts(states)
    parts = splitter.of(states)
    if len(names := numeric(parts)) != 1:
        return None
    along = parts.pop(names[0])
    held, left_over = split_into_panels(parts, _MOST_SERIES)
    return None if left_over else NumberLine(splitter, names[0], levels_of(along), held)


def state_names(result: Result, table: Columns) -> list[str]:
    cells = (table[name].tolist() for name in result.summary["state_columns"])
    return [",".join(map(str, row)) for row in zip(*cells, strict=True)]


def is_wrong(result: Result, table: Columns) -> Array:
    """For each row of `table`: whether its state is among the result's mistakes."""
    mistakes = result.tables.get("mistakes")
    mistaken = set(state_names(result, mistakes)) if mistakes else set()
    return np.array([name in mistaken for name in state_names(result, table)], bool)


def in_order(result: Result, table: Columns) -> Columns:
    """`table` sorted by its states, where those are numbers that were written as text."""
    splitter = Parts({name: table[name] for name in result.summary["state_columns"]})
    if not all(splitter.numbers.values()):
        return table
    return rows_where(table, np.lexsort(list(splitter.of(table).values())[::-1]))
