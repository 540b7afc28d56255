"""Stand-ins for the usual calls to `random` and `np.random`, in users' compiled code.

Each draws just what the original does. Numba cannot compile `choice` from a list, and is slower at
the others. Any other call is left to Numba.
"""

import random
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numba.core import compiler_machinery, errors, ir, ir_utils, types
from numba.extending import overload
from numpy import int64

from rlcli.engine.compiling import INLINED, inlined
from rlcli.engine.twisters import (
    WIDEST,
    below_as_numpy,
    below_as_python,
    numpys_twister,
    pythons_twister,
    uniform,
)

_WITH_LISTS = INLINED | {"_nrt": True}
_NUMPYS_SLACK = float(np.sqrt(np.finfo(float).eps))


@inlined
def _random() -> float:
    return uniform(pythons_twister())


@inlined
def _randrange(start: int, stop: int) -> int64:
    count = int64(stop) - int64(start)
    if 0 < count < WIDEST:
        return int64(start) + below_as_python(count)
    return int64(random.randrange(start, stop))


@inlined
def _randrange_from_zero(stop: int) -> int64:
    return _randrange(0, stop)


@inlined
def _randint(low: int, high: int) -> int64:
    return _randrange(low, high + 1)


def _option(options: Any, place: int64) -> Any:
    return options[place]


@overload(_option, jit_options=_WITH_LISTS)  # type: ignore[untyped-decorator]
def _compiled_option(options: Any, place: int64) -> Any:
    def of_a_range(options: Any, place: int64) -> Any:
        return options.start + place * options.step

    return of_a_range if isinstance(options, types.iterators.RangeType) else _option


@numba.njit(**_WITH_LISTS)  # type: ignore[untyped-decorator]
def _choice(options: Any) -> Any:
    return _option(options, _randrange(0, len(options)))


@inlined
def _numpy_random() -> float:
    return uniform(numpys_twister())


@inlined
def _numpy_randint(low: int, high: int) -> int64:
    count = int64(high) - int64(low)
    if 0 < count < WIDEST:
        return int64(low) + below_as_numpy(count)
    return int64(np.random.randint(low, high))


@inlined
def _numpy_randint_from_zero(high: int) -> int64:
    return _numpy_randint(0, high)


@numba.njit(**_WITH_LISTS)  # type: ignore[untyped-decorator]
def _place(count: int, p: Any) -> int64:
    if p is None:
        return _numpy_randint(0, count)
    total, least = 0.0, 0.0
    for chance in p:
        total, least = total + chance, min(least, chance)
    if len(p) != count or least < 0 or not abs(total - 1) <= _NUMPYS_SLACK:
        raise ValueError("p must have a probability for each option, and they must sum to 1")
    drawn, so_far, passed = _numpy_random(), 0.0, int64(0)
    for chance in p:
        so_far += chance
        passed += so_far / total <= drawn
    return passed


def _numpy_choice(options: Any, p: Any = None) -> Any:
    return np.random.choice(options, p=p)


@overload(_numpy_choice, jit_options=_WITH_LISTS)  # type: ignore[untyped-decorator]
def _compiled_numpy_choice(options: Any, p: Any = None) -> Any:
    def below_a_number(options: Any, p: Any = None) -> Any:
        return _place(options, p)

    def among_numbers(options: Any, p: Any = None) -> Any:
        return _option(options, _place(len(options), p))

    if getattr(p, "dtype", None) == types.float32:
        return None  # NumPy allows these more slack.
    if isinstance(options, types.Integer):
        return below_a_number
    holds_numbers = isinstance(getattr(options, "dtype", None), types.Number | types.Boolean)
    return among_numbers if holds_numbers and getattr(options, "ndim", 1) == 1 else None


_STAND_INS: dict[tuple[Any, ...], Any] = {
    # The function, how many arguments are given by place, and the names of any others.
    (random.random, 0): _random,
    (random.randrange, 1): _randrange_from_zero,
    (random.randrange, 2): _randrange,
    (random.randint, 2): _randint,
    (random.choice, 1): _choice,
    (np.random.random, 0): _numpy_random,
    (np.random.rand, 0): _numpy_random,
    (np.random.randint, 1): _numpy_randint_from_zero,
    (np.random.randint, 2): _numpy_randint,
    (np.random.choice, 1): _numpy_choice,
    (np.random.choice, 1, "p"): _numpy_choice,
}


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class QuickDraws(compiler_machinery.FunctionPass):  # type: ignore[misc]
    """Puts each stand-in in the place of its original."""

    _name = "rlcli_quick_draws"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        for block in code.blocks.values():
            named = {each.target.name: each for each in block.find_insts(ir.Assign)}
            for call in block.find_exprs("call"):
                if call.vararg or call.varkwarg or not call.func.is_temp:
                    continue
                # Most calls are of something else, which may not even be known yet.
                with suppress(errors.ConstantInferenceError, KeyError, TypeError):
                    called = code.infer_constant(call.func), len(call.args), *dict(call.kws)
                    named[call.func.name].value = ir.Global("draw", _STAND_INS[called], call.loc)
        code._definitions = ir_utils.build_definitions(code.blocks)
        return True
