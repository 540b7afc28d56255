"""Calls at any depth must not each map a new chunk of the interpreter's stack."""

import sys

import pytest

from rlcli.stack import with_room_for_calls

CALLS = 2000


def _call_at_each_depth(depth):
    for _ in range(CALLS if depth else 0):
        _call_at_each_depth(0)
    if depth:
        _call_at_each_depth(depth - 1)


@pytest.mark.skipif(sys.platform != "linux", reason="counts one thread's page faults")
def test_a_loop_on_the_edge_of_a_chunk_maps_no_fresh_pages():
    import resource

    @with_room_for_calls
    def faults():
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        _call_at_each_depth(300)
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    assert faults() < CALLS  # One edge alone would cost a fault for each call.
