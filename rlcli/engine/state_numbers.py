"""Between a user's states and their numbers, in compiled code.

A state is a number or a tuple of them, nested or named. It is kept as a row of floats, and a hash
table finds its number from its parts.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import is_dataclass
from functools import reduce
from typing import Any, cast

import numba
import numpy as np
from numba.core import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numpy import float64, uint64

from rlcli.arrays import Array
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.streams import below, scrambled
from rlcli.envs.value_labels import parts_of

UNLISTED = -2


def _parts(typing_context: Any, state: Any) -> Any:
    def leaves(kind: Any, path: tuple[int, ...]) -> Iterator[tuple[Any, tuple[int, ...]]]:
        if isinstance(kind, types.containers.BaseTuple):
            for place, part in enumerate(kind):
                yield from leaves(part, (*path, place))
        else:
            yield kind, path

    whole = state.type if isinstance(state, types.misc.Optional) else state

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.cast(builder, arguments[0], state, whole)
        parts = [
            context.cast(builder, reduce(builder.extract_value, path, value), kind, types.float64)
            for kind, path in leaves(whole, ())
        ]
        return context.make_tuple(builder, signature.return_type, parts)

    count = len(list(leaves(whole, ())))
    return types.containers.UniTuple(types.float64, count)(state), generate


parts = cast(Callable[[Any], Any], intrinsic(_parts))
"""A state's parts, as one tuple of floats."""


def state_builder(states: Sequence[Hashable]) -> Callable[[Array], Any]:
    """For compiled code: from a row of parts to a state, of a type that holds any of `states`."""
    examples = {tuple(map(type, parts_of(state))): state for state in states}.values()
    whole = cpu_target.typing_context.unify_types(*map(numba.typeof, examples))

    def typed(typing_context: Any, row: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            data = context.make_array(row)(context, builder, arguments[0]).data
            places = iter(range(len(list(parts_of(states[0])))))

            def build(kind: Any) -> Any:
                if isinstance(kind, types.containers.BaseTuple):
                    return context.make_tuple(builder, kind, [build(part) for part in kind])
                address = builder.gep(data, [context.get_constant(types.intp, next(places))])
                return context.cast(builder, builder.load(address), types.float64, kind)

            return build(whole)

        return whole(row), generate

    return cast(Callable[[Array], Any], intrinsic(typed))


@inlined
def _slot_of(wanted: Any, rows: Array, slots: Array) -> uint64:
    """The slot that holds the state with these parts, or else the empty one that would."""
    bits = uint64(0)
    for part in wanted:
        bits = scrambled(bits + float64(part + 0.0).view(uint64))  # Adding 0 turns -0 into 0.
    slot = below(bits, len(slots))
    while slots[slot] != UNLISTED:
        row, same = rows[uint64(slots[slot])], len(wanted) == rows.shape[1]
        for place in range(min(len(wanted), len(row))):
            same &= row[place] == wanted[place]
        if same:
            break
        slot = (slot or uint64(len(slots))) - uint64(1)
    return slot


@inlined
def number_of(state: Any, rows: Array, slots: Array) -> int:
    """Its row, or UNLISTED."""
    return int(slots[_slot_of(parts(state), rows, slots)])


@kernel
def _fill(rows: Array, slots: Array) -> None:
    for number in range(len(rows)):
        slots[_slot_of(rows[number], rows, slots)] = number


def state_tables(states: Sequence[Hashable]) -> tuple[Array, Array] | None:
    """The rows and the slots, or None unless floats can hold each part exactly."""
    if any(is_dataclass(state) for state in states):
        return None
    listed = [tuple(parts_of(state)) for state in states]
    kinds = {type(part) for row in listed for part in row}
    if len(set(map(len, listed))) > 1 or not all(
        kind in (int, float, bool) or issubclass(kind, np.integer | np.floating) for kind in kinds
    ):
        return None
    rows, slots = np.array(listed, float), np.full(8 * len(listed), UNLISTED, np.int32)
    _fill(rows, slots)
    return (rows, slots) if (np.abs(rows) < 2**53).all() else None
