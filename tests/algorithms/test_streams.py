import numba
import numpy as np
import pytest
from scipy import stats

from rlcli.engine.seeding import new_streams
from rlcli.engine.streams import (
    Purpose,
    gamma_variate,
    new_stream,
    next_bits,
    normal,
    seed_sequence,
)


@numba.njit
def fill(streams, bits, normals, gammas, shape):
    for index in range(len(bits)):
        bits[index] = next_bits(streams[0])
    for index in range(len(normals)):
        normals[index] = normal(streams[0])
    for index in range(len(gammas)):
        gammas[index] = gamma_variate(streams[0], shape)


def draws(bits=0, normals=0, gammas=0, shape=1.0):
    arrays = np.zeros(bits, np.uint64), np.zeros(normals), np.zeros(gammas)
    fill(new_stream(np.random.SeedSequence(0)), *arrays, shape)
    return arrays


def test_bits_are_numpys_sfc64():
    assert (draws(bits=1000)[0] == np.random.SFC64(0).random_raw(1000)).all()


def test_normals_fit_the_curve_out_into_the_tails():
    samples = draws(normals=10_000_000)[1]
    edges = np.array([-np.inf, *np.linspace(-4.2, 4.2, 85), np.inf])
    expected = np.diff(stats.norm.cdf(edges)) * len(samples)
    assert stats.chisquare(np.histogram(samples, edges)[0], expected).pvalue > 1e-4


@pytest.mark.parametrize("shape", [1.0, 2.5, 400.0])
def test_gamma_variates(shape):
    assert stats.kstest(draws(gammas=200_000, shape=shape)[2], stats.gamma(shape).cdf).pvalue > 1e-4


@pytest.mark.parametrize("seed", [0, 2**48 - 1, 2**130])
def test_streams_seeded_in_a_kernel_are_numpys(seed):
    runs, blocks = [0, 7, 99_999], [0, 5, 2**32 - 1, 2**32, 10**15]
    found = new_streams(seed, Purpose.ENVIRONMENT, runs, blocks)
    for row, run in zip(found, runs, strict=True):
        expected = [new_stream(seed_sequence(seed, Purpose.ENVIRONMENT, run, b)) for b in blocks]
        assert row.tobytes() == b"".join(each.tobytes() for each in expected)
