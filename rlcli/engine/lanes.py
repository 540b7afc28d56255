"""Records of several floats, which the processor works on at once. Numba has no word for these."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from rlcli.arrays import Array, Record

_CACHE_LINE = 64


def empty_lanes(count: int, lanes: int) -> Array:
    """Records with that many `lanes`, of which none straddles two lines of the cache."""
    raw = np.empty(count * lanes + _CACHE_LINE // 8)
    aligned = raw[-raw.ctypes.data % _CACHE_LINE // 8 :][: count * lanes]
    return aligned.view(np.dtype([("lanes", "f8", (lanes,))], align=True))


def _as_vector(builder: Any, kind: Any, record: Any) -> Any:
    return builder.bitcast(record, ir.VectorType(ir.DoubleType(), kind.size // 8).as_pointer())


def _copy(typing_context: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into, given = (_as_vector(builder, target, each) for each in arguments)
        builder.store(builder.load(given, align=8), into, align=8)
        return context.get_dummy_value()

    return types.none(target, target), generate


def _add_product(typing_context: Any, total: Any, factor: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def read(value: Any) -> Any:
            if value.type != ir.DoubleType():
                return builder.load(_as_vector(builder, total, value), align=8)
            vector = ir.VectorType(value.type, total.size // 8)(None)
            for lane in range(total.size // 8):
                vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
            return vector

        so_far, first, second = map(read, arguments)
        result = builder.fadd(so_far, builder.fmul(first, second))
        builder.store(result, _as_vector(builder, total, arguments[0]), align=8)
        return context.get_dummy_value()

    return types.none(total, factor, total), generate


copy_lanes = cast(Callable[[Record, Record], None], intrinsic(_copy))
"""The first record becomes the second."""

add_product = cast(Callable[[Record, Record | float, Record], None], intrinsic(_add_product))
"""Add the product of the last two to the first, lane by lane. A float stands in every lane."""
