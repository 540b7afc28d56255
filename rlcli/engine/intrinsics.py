"""Things that hot loops need, and that Numba has no words for."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from rlcli.engine.compiling import regrouped

Value = TypeVar("Value")


def _on_the_stack(typing_context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = ir.ArrayType(ir.IntType(64), record.size // 8)
        return builder.bitcast(cgutils.alloca_once(builder, words, zfill=True), arguments[0].type)

    return record(record), generate


def _select(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_true(condition, if_true, if_true), generate


def _expect(typing_context: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bit = ir.IntType(1)
        hint = builder.module.declare_intrinsic(
            "llvm.expect", [bit], ir.FunctionType(bit, [bit] * 2)
        )
        return builder.call(hint, [arguments[0], bit(0)])

    return types.boolean(types.boolean), generate


def _marking_its_caller(attribute: str) -> Callable[[], None]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.function.attributes.add(attribute)
        return context.get_dummy_value()

    def mark(typing_context: Any) -> Any:
        return types.none(), generate

    return cast(Callable[[], None], intrinsic(mark))


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        word, address = ir.IntType(32), builder.gep(data, [arguments[1]])
        address = builder.bitcast(address, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, word(0), word(3), word(1)])  # to read, keep, and as data
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


def _call(typing_context: Any, address: Any, argument: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        function = builder.inttoptr(arguments[0], ir.FunctionType(word, [word]).as_pointer())
        return builder.call(function, arguments[1:])

    return types.int64(types.int64, types.int64), generate


def _call_python(typing_context: Any, address: Any, argument: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        api = context.get_python_api(builder)
        lock = api.gil_ensure()
        function = builder.inttoptr(arguments[0], api.pyobj)
        given = api.long_from_longlong(arguments[1])
        answer = api.call_function_objargs(function, [given])
        api.decref(given)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
            api.gil_release(lock)
            context.call_conv.return_exc(builder)
        number, reward, *flags = (api.tuple_getitem(answer, place) for place in range(4))
        outcome = [api.long_as_longlong(number), api.float_as_double(reward)]
        true = api.get_c_object("_Py_TrueStruct")
        outcome += [builder.icmp_unsigned("==", flag, true) for flag in flags]
        api.decref(answer)
        api.gil_release(lock)
        return context.make_tuple(builder, signature.return_type, outcome)

    outcome = types.containers.Tuple([types.int64, types.float64, types.boolean, types.boolean])
    return outcome(types.int64, types.int64), generate


step_in_python = cast(Callable[[int, int], tuple[int, float, bool, bool]], intrinsic(_call_python))
"""Call the Python function with this `id`, which must return exactly such a tuple, or raise.

It costs less than half of what a ctypes callback does.
"""

rarely = cast(Callable[[Any], bool], intrinsic(_expect))
"""The condition itself, with a hint to keep it a branch and its consequences out of the way."""

loops_are_short = _marking_its_caller("optsize")
"""Keep this function's loops rolled. To unroll one of a few turns costs more than the turns."""

never_inlined = _marking_its_caller("noinline")
"""Keep this function out of its callers, which seldom need it."""

prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))
"""Begin to bring an array's element into the cache. It is not read, so it need not exist."""

call_address = cast(Callable[[int, int], int], intrinsic(_call))
"""Call the C function at an address. A kernel that does so can still be kept on disk."""

scratch_like = cast(Callable[[Value], Value], intrinsic(_on_the_stack))
"""A zeroed record in the caller's frame. No array aliases it, so it stays in registers."""

pick = cast(Callable[[Any, Value, Value], Value], intrinsic(_select))
"""`a if condition else b` for integers, with no branch for the processor to guess at."""

_STEPS, _LOWEST = 32, -45.0
_POWERS = np.exp(-np.arange(1 - _LOWEST * _STEPS) / _STEPS)


@regrouped
def exp_of_negative(x: float) -> float:
    """exp(x) for x <= 0, to eleven digits or within 3e-20, without a call into the C library."""
    x = max(x, _LOWEST)
    step = np.int64(0.5 - x * _STEPS)
    rest = x + step / _STEPS
    series = 1.0 + rest * (1.0 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24))))
    return float(_POWERS[np.uint64(step)] * series)
