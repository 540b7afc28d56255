"""Arrays, tables and the records that kernels read."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE = 64

Array: TypeAlias = NDArray[Any]
# One element of a structured array. Compiled code reads its fields as attributes.
Record: TypeAlias = Any
# A learner's whole memory, as a checkpoint stores it.
State: TypeAlias = dict[str, Array]
# A table, by column. NaN and "" are empty cells.
Columns: TypeAlias = dict[str, Array]


def row_count(table: Columns) -> int:
    return len(next(iter(table.values())))


def joined(states: list[State], name: str) -> Array:
    """Each state's array of that name, end to end. NumPy's own joining is slow on records."""
    dtype = states[0][name].dtype
    return np.frombuffer(bytearray().join(state[name].tobytes() for state in states), dtype)


def records(dtype: np.dtype, shape: int | tuple[int, ...], columns: Columns) -> Array:
    """With those of the `columns` that `dtype` has, and NaN in its other fields."""
    made = np.empty(shape, dtype)
    for name in dtype.names or ():
        made[name] = columns.get(name, np.nan)
    return made


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """It begins on a line of the processor's cache, so that a small row lies on just one."""
    size = math.prod(shape) * dtype.itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, offset=-raw.ctypes.data % _CACHE_LINE)


def aligned_copy(array: Array) -> Array:
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def any_in_row(marks: Array) -> Array:
    """As `marks.any(axis=1)`, which is several times slower on short rows."""
    return np.asarray(np.einsum("ra->r", marks))
