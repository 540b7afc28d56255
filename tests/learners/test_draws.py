"""Compiled draws from `random` and `np.random` are Python's and NumPy's own, bit for bit."""

import runpy

import numba
import numpy as np
import pytest

import rlcli
from helpers import write
from rlcli.engine.user_functions import checked_compiler
from rlcli.user_code import global_random

HEAD = "import random\nimport numpy as np\nfrom random import randint\n"
EVERY_DRAW = """\
ODDS = np.array([0.25, 0.0, 0.75])
def draw(n):
    return [
        random.random(), randint(-3, n), random.randrange(n), random.randrange(2, 10),
        random.randint(0, 2**40), random.choice([5, 7, 9]), random.choice(range(9, 0, -2)),
        len(random.choice(("a", "bb"))), random.uniform(0, n), random.randrange(0, 20, 3),
        np.random.random(), np.random.rand(), np.random.randint(n), np.random.randint(-1, 7),
        np.random.randint(2**40), np.random.choice(n), np.random.choice([2, 4, 8]),
        np.random.choice([-1, 1], p=[1 / 3, 2 / 3]), np.random.choice(3, p=ODDS),
        np.random.choice(ODDS), np.random.uniform(0, n), np.random.choice((1, 2), p=(1, 0)),
    ]
"""


def both_ways(text):
    function = runpy.run_path(write("draws.py", HEAD + text))["draw"]
    compiled = checked_compiler(f"draws{len(text)}", "python")(function)
    return function, numba.njit(lambda n: compiled(n))


def test_they_draw_the_same_and_leave_the_generators_in_the_same_state():
    plain, compiled = both_ways(EVERY_DRAW)
    counts = [1, 2, 3, 8, 9, 10, 2**30 + 1, 2**31 - 1, 2**31] * 60  # Enough for several refills.
    ours, theirs = (global_random.new_twisters(np.random.SeedSequence(0)) for _ in range(2))
    with global_random.in_compiled_code(ours):
        drawn = list(map(compiled, counts))
    with global_random.in_python(theirs):
        assert drawn == list(map(plain, counts))
    assert (ours["key"] == theirs["key"]).all()
    assert (ours["index"] == theirs["index"]).all()


def test_what_python_refuses_is_refused_when_compiled():
    calls = [
        "random.randint(1, 0)",
        "random.choice([1][1:])",
        "np.random.randint(0)",
        "np.random.choice([1, 2], p=[0.5, 0.4])",
        "np.random.choice([1, 2], p=[1.5, -0.5])",
        "np.random.choice([1, 2], p=[1.0])",
    ]
    cases = "".join(f"    if n == {n}:\n        return {call}\n" for n, call in enumerate(calls))
    for function in both_ways(f"def draw(n):\n{cases}    return 0"):
        for n in range(len(calls)):
            with pytest.raises((ValueError, IndexError)):
                function(n)


def test_a_draw_that_cannot_be_compiled_is_blamed_on_the_users_line():
    text = "states, actions, start = [0], [0], 0\ndef step(s, a):\n"
    text += "    return None, np.random.randint(0, 2.0)"
    result = rlcli.run(rlcli.McPredict(env=write("coin.py", HEAD + text), episodes=5))
    assert "cannot compile coin.py, line 6" in str(result.summary["notes"])
