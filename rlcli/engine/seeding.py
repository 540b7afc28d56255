"""The streams of many runs and blocks at once, just as `new_stream(seed_sequence(...))` makes them.

NumPy takes as long to seed one stream as a kernel takes to play a few thousand episodes.
"""

from collections.abc import Sequence

import numpy as np
from numpy import uint32, uint64

from rlcli.arrays import Array
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.streams import STREAM, Purpose, new_stream, next_bits, seed_sequence

# SeedSequence has one hash for taking words into its pool, and one for giving them out.
_IN_START, _IN_FACTOR = 0x43B0D7E5, 0x931E8875
_OUT_START, _OUT_FACTOR = 0x8B51F9DD, 0x58F38DED
_KEEP, _TAKE = 0xCA01F9DD, 0x4973F715
_POOL = 4
_DISCARDED = 12


@inlined
def _folded(word: uint32) -> uint32:
    return uint32(uint32(word) ^ (uint32(word) >> uint32(16)))


@inlined
def _take_in(pool: Array, number: int, key: uint32) -> uint32:
    """Each 32 bits of `number` go into each word of the pool. Returns the hash's next key."""
    for shift in range(0, 64 if number >> 32 else 32, 32):
        for place in range(_POOL):
            word, key = uint32(number >> shift) ^ key, uint32(key * uint32(_IN_FACTOR))
            hashed = _folded(uint32(word) * key)
            pool[place] = _folded(uint32(_KEEP) * pool[place] - uint32(_TAKE) * hashed)
    return key


@kernel
def _seed(shared: Array, key: uint32, runs: Array, blocks: Array, pool: Array, out: Array) -> None:
    for row, run in enumerate(runs):
        for column, block in enumerate(blocks):
            for place in range(_POOL):
                pool[place] = shared[place]
            _take_in(pool, block, _take_in(pool, run, key))
            stream, out_key = out[row, column], uint32(_OUT_START)
            for place in range(6):  # Three words of 64 bits, each with its low half first.
                word = pool[place % _POOL] ^ out_key
                out_key = uint32(out_key * uint32(_OUT_FACTOR))
                if place % 2 == 0:
                    stream.a, stream.b, stream.c = stream.b, stream.c, uint64(0)
                stream.c |= uint64(_folded(uint32(word) * out_key)) << uint64(32 * (place % 2))
            stream.counter = 1
            for _ in range(_DISCARDED):
                next_bits(stream)


def new_streams(seed: int, purpose: Purpose, runs: Sequence[int], blocks: Sequence[int]) -> Array:
    """(runs, blocks) of STREAM."""
    if len(runs) * len(blocks) == 1:  # Loading the kernel would take longer.
        return new_stream(seed_sequence(seed, purpose, runs[0], blocks[0]))[None]
    shared = np.random.SeedSequence(seed, spawn_key=(int(purpose),)).pool
    words_so_far = max(_POOL, -(-seed.bit_length() // 32)) + 1
    key = uint32(_IN_START * pow(_IN_FACTOR, _POOL * words_so_far, 2**32) % 2**32)
    streams = np.zeros((len(runs), len(blocks)), STREAM)
    _seed(shared, key, np.array(runs), np.array(blocks), shared.copy(), streams)
    return streams
