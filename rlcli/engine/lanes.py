"""Working on several of a record's fields at once, which Numba has no words for."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from rlcli.arrays import Array, Record, aligned_empty


def empty_lanes(count: int, lanes: int) -> Array:
    return aligned_empty((count,), np.dtype([("lanes", "f8", (lanes,))], align=True))


def _as_vector(builder: Any, kind: Any, record: Any) -> Any:
    return builder.bitcast(record, ir.VectorType(ir.DoubleType(), kind.size // 8).as_pointer())


def _copy(typing_context: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tail = cgutils.pointer_add(builder, arguments[1], source.size - target.size)
        into, given = (_as_vector(builder, target, each) for each in (arguments[0], tail))
        builder.store(builder.load(given, align=8), into, align=8)
        return context.get_dummy_value()

    return (types.none(target, source), generate) if source.size >= target.size else None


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


def _add_to_two(typing_context: Any, record: Any, field: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        both = ir.VectorType(ir.DoubleType(), 2)(None)
        for lane, value in enumerate(arguments[2:]):
            both = builder.insert_element(both, value, ir.IntType(32)(lane))
        offset = record.offset(field.literal_value)
        place = cgutils.get_record_member(builder, arguments[0], offset, both.type)
        builder.store(builder.fadd(builder.load(place, align=8), both), place, align=8)
        return context.get_dummy_value()

    return types.none(record, field, types.float64, types.float64), generate


add_to_two = cast(
    Callable[[Record, str, float, float], None], intrinsic(prefer_literal=True)(_add_to_two)
)
"""Add to the named field of any record, and to the one after it."""

copy_lanes = cast(Callable[[Record, Record], None], intrinsic(_copy))
"""The first record becomes the second, or the end of the second if that is longer."""

add_product = cast(Callable[[Record, Record | float, Record], None], intrinsic(_add_product))
"""Add the product of the last two to the first, lane by lane. A float stands in every lane."""
