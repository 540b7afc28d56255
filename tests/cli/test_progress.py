"""A wait that lasts says what it is for."""

import re

from helpers import mdp, start_cli, write


def first_line_with(words, *command):
    process = start_cli(*command)
    try:
        return next(line for line in process.stderr if words in line)
    finally:
        process.kill()
        process.communicate()


def test_solving_within_a_long_time_limit_counts_its_steps():
    rows = [(state, "go", (state + 1) % 500, 1, 1) for state in range(500)]
    env = mdp(rows, "0", extra="time_limit: 10000000")
    line = first_line_with("of 10M steps", "solve", "--env", env, "--no-plots")
    assert re.fullmatch(r"\[0:00:\d\d\] Solving: \S+ of 10M steps.*\n", line)


def test_a_slow_problem_file_counts_its_states():
    source = "import time\nstart, actions = 0, [0]\ndef outcomes(state, action):\n"
    env = write("slow.py", source + "    time.sleep(0.01)\n    yield 1, state + 1, 0\n")
    line = first_line_with("Listing", "solve", "--env", env, "--no-plots")
    assert re.fullmatch(r"\[0:00:\d\d\] Listing the outcomes: \d+ states\n", line)
