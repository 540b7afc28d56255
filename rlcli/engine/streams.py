"""Random streams for kernels: NumPy's SFC64, with its state in a record."""

import math
from enum import IntEnum

import numpy as np
from numpy import int64, uint64

from rlcli.arrays import Array, Record
from rlcli.engine.compiling import inlined

STREAM = np.dtype([("a", "u8"), ("b", "u8"), ("c", "u8"), ("counter", "u8")], align=True)


class Purpose(IntEnum):
    """What a stream is for. The numbers are part of each seed, so they never change."""

    LEARNING = 0
    ENVIRONMENT = 1
    ROLLOUTS = 2
    ARM_MEANS = 3
    REWARD_NOISE = 4
    DRIFT = 5
    GLOBAL_RANDOM = 6


def seed_sequence(
    seed: int, purpose: Purpose, run: int, block: int = 0, *child: int
) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(int(purpose), run, block, *child))


def environment_seed(seed: int, purpose: Purpose, run: int, block: int = 0) -> int:
    """A plain integer, as Gymnasium's `reset` wants."""
    return int(seed_sequence(seed, purpose, run, block).generate_state(1, np.uint64)[0])


def new_stream(sequence: np.random.SeedSequence) -> Array:
    """A one-element array whose stream continues as `numpy.random.SFC64(sequence)` would."""
    state: Array = np.random.SFC64(sequence).state["state"]["state"]
    return state.view(STREAM)


@inlined
def copy_stream(source: Record, target: Record) -> Record:
    target.a, target.b, target.c, target.counter = source.a, source.b, source.c, source.counter
    return target


@inlined
def next_bits(stream: Record) -> uint64:
    a, b, c = stream.a, stream.b, stream.c
    bits: uint64 = a + b + stream.counter
    stream.counter += uint64(1)
    stream.a = b ^ (b >> uint64(11))
    stream.b = c + (c << uint64(3))
    stream.c = ((c << uint64(24)) | (c >> uint64(40))) + bits
    return bits


@inlined
def below(bits: uint64, count: int) -> uint64:
    """An integer in [0, count) from the high half of `bits`, which leaves the low half free."""
    return ((bits >> uint64(32)) * uint64(count)) >> uint64(32)


@inlined
def scrambled(bits: uint64) -> uint64:
    """A hash, whose high half is fit for `below`."""
    return (bits ^ (bits >> uint64(32))) * uint64(0x9E3779B97F4A7C15)


@inlined
def uniform(stream: Record) -> float:
    return float(int64(next_bits(stream) >> uint64(11))) * 2.0**-53


_TAIL = 3.6541528853610088


def _ziggurat_edges() -> Array:
    """Right edges of 256 layers of equal area under exp(-x²/2) (Marsaglia and Tsang, 2000)."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    while len(edges) < 256:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat_edges()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)


@inlined
def normal(stream: Record) -> float:
    while True:
        bits = next_bits(stream)
        layer = int64(bits & uint64(255))
        x: float = float(int64(bits) >> 11) * 2.0**-52 * _EDGES[layer]
        if abs(x) < _EDGES[layer + 1]:
            return x
        while layer == 0:
            excess = -math.log(1.0 - uniform(stream)) / _TAIL
            if -2.0 * math.log(1.0 - uniform(stream)) > excess * excess:
                return math.copysign(_TAIL + excess, x)
        height = _HEIGHTS[layer] + uniform(stream) * (_HEIGHTS[layer + 1] - _HEIGHTS[layer])
        if height < math.exp(-x * x / 2):
            return x


@inlined
def gamma_variate(stream: Record, shape: float) -> float:
    """Gamma(shape, 1) for shape >= 1, by Marsaglia and Tsang's squeeze."""
    d = shape - 1.0 / 3.0
    c = 1.0 / math.sqrt(9.0 * d)
    while True:
        x = normal(stream)
        root = 1.0 + c * x
        v = root * root * root
        u = uniform(stream)
        if v > 0.0 and (
            u < 1.0 - 0.0331 * (x * x) * (x * x)
            or math.log(u) < x * x / 2 + d * (1.0 - v + math.log(v))
        ):
            return d * v


@inlined
def _log_gamma_variate(stream: Record, shape: float) -> float:
    """For any shape. Below 1 the variate itself may be too small for a float."""
    return math.log(gamma_variate(stream, shape + 1.0)) + math.log(1.0 - uniform(stream)) / shape


@inlined
def beta_variate(stream: Record, a: float, b: float) -> float:
    if a < 1.0 or b < 1.0:
        return 1.0 / (1.0 + math.exp(_log_gamma_variate(stream, b) - _log_gamma_variate(stream, a)))
    wins = gamma_variate(stream, a)
    return wins / (wins + gamma_variate(stream, b))
