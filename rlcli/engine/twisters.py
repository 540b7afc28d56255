"""Drawing from the Mersenne Twisters that compiled code has for `random` and `np.random`.

The draws are those of Numba, Python and NumPy, bit for bit, so all of them can be mixed. These take
about half the time, mostly since the processor need not guess whether a word will be rejected.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.cpython import randomimpl
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import intrinsic
from numpy import int64, uint32, uint64

from rlcli.engine.compiling import inlined
from rlcli.engine.intrinsics import never_inlined, pick, rarely

Twister = Any
"""A pointer to the count of words used, which the words follow."""

_WORDS, _OFFSET = 624, 397
_TRIED_AT_ONCE = 3
WIDEST = 2**31
"""The most integers to draw among."""


def _twister_of(module: str) -> Any:
    def typed(typing_context: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = randomimpl.get_state_ptr(context, builder, module)
            # So that it is looked up once, outside any loop. llvmlite has no word for these two.
            set.update(address.callee.attributes, ["speculatable", "willreturn"])
            return builder.bitcast(address, ir.IntType(32).as_pointer())

        return types.misc.CPointer(types.uint32)(), generate

    return intrinsic(typed)


pythons_twister, numpys_twister = _twister_of("py"), _twister_of("np")


@inlined
def _twisted(word: Any, following: Any, far: Any) -> Any:
    joined = uint32((word & uint32(0x80000000)) | (following & uint32(0x7FFFFFFF)))
    return uint32(far ^ (joined >> uint32(1)) ^ ((joined & uint32(1)) * uint32(0x9908B0DF)))


@partial(inlined, forceinline=False)
def _refill(twister: Twister) -> None:
    """In three stretches, each of which the compiler can vectorise."""
    never_inlined()
    turn = _WORDS - _OFFSET
    for at in range(1, turn + 1):
        twister[at] = _twisted(twister[at], twister[at + 1], twister[at + _OFFSET])
    for at in range(turn + 1, _WORDS):
        twister[at] = _twisted(twister[at], twister[at + 1], twister[at - turn])
    twister[_WORDS] = _twisted(twister[_WORDS], twister[1], twister[_OFFSET])
    twister[0] = 0


@inlined
def _tempered(word: Any) -> int64:
    word = uint32(word ^ (word >> uint32(11)))
    word = uint32(word ^ ((word << uint32(7)) & uint32(0x9D2C5680)))
    word = uint32(word ^ ((word << uint32(15)) & uint32(0xEFC60000)))
    return int64(word ^ (word >> uint32(18)))


@inlined
def _next_word(twister: Twister) -> int64:
    if rarely(twister[0] >= _WORDS):
        _refill(twister)
    twister[0] += 1
    return _tempered(twister[twister[0]])


@inlined
def uniform(twister: Twister) -> float:
    high = _next_word(twister) >> 5
    return float((high << 26 | _next_word(twister) >> 6) * 2.0**-53)


@inlined
def _first_below(twister: Twister, count: int64, shift: int, mask: int) -> int64:
    """Cut each word down by `shift` and `mask`, until one is below `count`."""
    used, drawn = int64(twister[0]), int64(count)
    if not rarely(used > _WORDS - _TRIED_AT_ONCE):
        taken = int64(_TRIED_AT_ONCE)
        for ahead in range(_TRIED_AT_ONCE, 0, -1):
            tried = _tempered(twister[used + ahead]) >> shift & mask
            drawn = pick(tried < count, tried, drawn)
            taken = pick(tried < count, int64(ahead), taken)
        twister[0] = used + taken
    while rarely(drawn >= count):
        drawn = _next_word(twister) >> shift & mask
    return drawn


@inlined
def _bit_length(number: int64) -> int:
    return 64 - int(int64(leading_zeros(uint64(number))))


@inlined
def below_as_python(count: int64) -> int64:
    return _first_below(pythons_twister(), count, 32 - _bit_length(count), -1)


@inlined
def below_as_numpy(count: int64) -> int64:
    if count == 1:
        return int64(0)
    return _first_below(numpys_twister(), count, 0, (1 << _bit_length(count - 1)) - 1)
