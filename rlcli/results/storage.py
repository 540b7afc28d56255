"""Writing files whole or not at all, and the CSV form of our own tables."""

import csv
import json
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.arrays import Array, Columns, row_count
from rlcli.errors import InputError
from rlcli.reading.cells import escape_formula, unescape_formula

DRAFT = ".draft-"
_ROWS_AT_ONCE = 10_000
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


def require_writable(folder: Path, flag: str) -> None:
    """Refuse a folder that is not writable, or could not be made."""
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    except OSError as error:
        raise InputError(f"{flag}: cannot write to {folder} ({error.strerror}).") from None
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        cause = "is not writable" if nearest.is_dir() else "is not a folder"
        raise InputError(f"{flag}: cannot write to {folder}: {nearest} {cause}. Choose another.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only once it is complete."""
    draft = path.with_name(DRAFT + secrets.token_hex(8))
    try:
        yield draft
        try:
            draft.replace(path)
        except PermissionError as error:  # Windows cannot replace a file that is open.
            cause = f"{error.strerror}. Close any program that has it open"
            raise PermissionError(error.errno, cause, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _type_of(column: Array) -> str:
    if column.dtype != object:
        return {"f": "float", "b": "bool", "U": "text"}.get(column.dtype.kind, "int")
    first = next((cell for cell in column if cell != ""), "")
    if isinstance(first, bool | np.bool_):
        return "bool"
    return "text" if isinstance(first, str) else "action"


def truth_column(cells: list[bool | None]) -> Array:
    """NumPy's booleans, or if any is unknown, Python's with "" for an empty cell."""
    if None in cells:
        return np.array(["" if cell is None else cell for cell in cells], object)
    return np.array(cells, bool)


def column_of(cells: list[Any], as_text: Callable[[Any], str]) -> Array:
    """Numbers or truth values if all the cells are, and otherwise text. None is an empty cell."""
    if all(type(cell) is int and abs(cell) < 2**63 for cell in cells):
        return np.array(cells)
    if all(
        cell is None or isinstance(cell, float) or (type(cell) is int and cell < 2**53)
        for cell in cells
    ):
        return np.array([np.nan if cell is None else cell for cell in cells], float)
    if all(cell is None or isinstance(cell, bool) for cell in cells):
        return truth_column(cells)
    return np.array(["" if cell is None else as_text(cell) for cell in cells], object)


def _quoted(label: str) -> str:
    label = escape_formula(label)
    return '"' + label.replace('"', '""') + '"' if _NEEDS_QUOTES.search(label) else label


def _cells(column: Array) -> list[str]:
    kind = _type_of(column)
    if kind == "float":
        cells, is_known = np.full(len(column), "", object), np.isfinite(column)
        cells[is_known] = list(map(repr, (column[is_known] + 0.0).tolist()))
        return list(cells.tolist())
    if kind == "bool":
        return [str(cell).lower() for cell in column.tolist()]
    if kind == "text":
        labels = column.tolist()
        quoted = {cell: _quoted(cell) for cell in set(labels) if isinstance(cell, str)}
        return [quoted[cell] if cell in quoted else str(cell) for cell in labels]
    return list(map(str, column.tolist()))


def _cells_of_each(columns: list[Array]) -> list[list[str]]:
    """Exact values stand in four columns, and are put into words once."""
    keys = [each.tobytes() if each.dtype == float else place for place, each in enumerate(columns)]
    cells = {key: _cells(column) for key, column in dict(zip(keys, columns, strict=True)).items()}
    return [cells[key] for key in keys]


def write_csv(path: Path, table: Columns) -> None:
    """By columns, which is twice as quick as `csv`: it would test each number for quotes."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(map(_quoted, table)) + "\n")
        for first in range(0, row_count(table), _ROWS_AT_ONCE):
            columns = _cells_of_each(
                [each[first : first + _ROWS_AT_ONCE] for each in table.values()]
            )
            file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")


def column_types(table: Columns) -> dict[str, str]:
    """An "action" column holds integers, and "" where there is no action."""
    return {name: _type_of(column) for name, column in table.items()}


def read_csv(path: Path, types: dict[str, str]) -> Columns:
    """A table that `write_csv` wrote. Raises ValueError if it is anything else."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    if list(map(unescape_formula, header)) != list(types):
        raise ValueError(f"{path.name} has other columns than it was written with")
    columns = zip(*rows, strict=True) if rows else [()] * len(types)
    table = {}
    for (name, kind), cells in zip(types.items(), columns, strict=True):
        if kind == "text":
            table[name] = np.array(list(map(unescape_formula, cells)), object)
        elif kind == "bool":
            table[name] = truth_column([json.loads(cell or "null") for cell in cells])
        elif kind == "action":
            table[name] = np.array([cell and int(cell) for cell in cells], object)
        else:
            table[name] = np.array(
                [cell or "nan" for cell in cells], float if kind == "float" else int
            )
    return table
