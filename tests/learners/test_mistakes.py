"""A learner's mistakes end in a short error at its own line, compiled or not."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import rlcli
from helpers import INVENTORY, cli, environment, needs_unix, refused, start_cli, wait_until, write

# Each mistake is on line 7, and is first made in episode 40.
FILE = """import numpy as np
from rlcli import ActionValues, PerState, Trajectory
def learn(env, q{kind}, rng, episode, own: PerState, steps: Trajectory):
    state = env.reset()
    while True:
        if episode == 40:
            {line}
        state, reward, terminated, truncated = env.step(0)
        if terminated or truncated:
            break
"""
MISTAKES = {
    "q[state, 99] = 1": "IndexError",
    "own[state + 10**9] += 1": "IndexError",
    "q[np.array([0, 10**9])] = 1": "IndexError",
    "env.step(99)": "step was given 99, but this state has no such action",
    "env.step(-1)": "no such action",
    "env.step(own[state])": "whole numbers",
    "[env.step(0) for _ in range(9999)]": "the episode is over",
    "env.reset()": "reset once",
    "env.actions(10**9)": "no such state",
    "rng.integers(0)": "number of choices",
    "q[state, 0] = own[0] / own[1]": "to nan",
    "q[state, 0] = 1e200": "to 1e+200",
    "q[state, 0] = 1 / (episode - 40)": "ZeroDivisionError",
    "raise ValueError(f'oh {state}')": "ValueError: oh",
    "raise SystemExit": "SystemExit",
    "q[state, 0] = missing": "NameError",
    "learn(env, q, rng, episode, own, steps)": "reset once",
}
ON_OUR_TABLE = {
    "q[state, 7] = 1": "no such action",
    "q[-1, 0] += 1": "no such state",
    "q[state, 0] = np.nan": "cannot be NaN",
    "q[state, 0] = q[state].max()": "q[state, action]",
    "q[state, 0] = steps[3][2]": "no such step",
    "[steps.append(state, 0, 0.0) for _ in range(9999)]": "more steps",
}


def settings(line, kind="", **more):
    file = write("mine.py", FILE.format(line=line, kind=kind))
    return rlcli.Learn(learner=file, env=INVENTORY, episodes=90, seed=0, plots=False, **more)


@pytest.mark.parametrize("line", [*MISTAKES, *ON_OUR_TABLE])
def test_each_mistake_is_named_with_its_line(line):
    kind = ": ActionValues" if line in ON_OUR_TABLE else ""
    place = "line 4" if line.startswith("learn") else f"mine.py, line 7: {line}"
    for compiled in (True, False):
        wrong = settings(line, kind, compile=compiled)
        refused(wrong, "In episode 40,", (MISTAKES | ON_OUR_TABLE)[line], place)


def test_the_command_prints_one_line():
    settings("env.step(99)")
    assert len(cli("learn", "mine.py", "--env", INVENTORY, code=2).stderr.splitlines()) == 1


def test_numpys_division_by_zero_is_no_mistake():
    """An untried action's bonus is infinite, in the usual way of writing UCB."""
    result = rlcli.run(settings("q[0, 0] = min(1 / own[0], 5.0)"))
    assert result.summary["compiled"]
    assert result.action_values["value"][0] == 5


@pytest.mark.parametrize(
    ("text", "options", "fragments"),
    [
        ("def learn(env:", {}, ["mine.py, line 1", "not valid Python"]),
        ("x = 1\nimport no_such_module", {}, ["ModuleNotFoundError", "line 2"]),
        ("def lern(env): pass", {}, ["no function 'learn'", "Did you mean 'lern'"]),
        ("learn = 3", {}, ["plain function"]),
        ("def learn(env): yield", {}, ["plain function"]),
        ("def learn(env, visits): pass", {}, ["'visits'", "PerPair", "line 1"]),
        ("def learn(env): env.step(0)", {}, ["env.reset() first"]),
        ("def learn(epsilon=0.1): pass", {"epsilom": 1}, ["Did you mean 'epsilon'"]),
        ("def learn(epsilon=0.1): pass", {"epsilon": "lots"}, ["epsilon", "not a number"]),
        ("import rlcli\ndef learn(q, pi: rlcli.Exploration): pass", {}, ["q: ActionValues"]),
        ("import sys\nlog = open('log', 'w')\ndef learn(): log.write('')", {}, ["be copied"]),
        ("def down(n): return down(n + 1)\ndef learn(): down(0)", {}, ["RecursionError"]),
    ],
)
def test_files_that_cannot_be_run(text, options, fragments):
    refused(rlcli.Learn(learner=write("mine.py", text), option=options, episodes=3), *fragments)


def test_a_learner_that_leaves_q_alone_is_told_so():
    text = "def learn(env):\n    env.reset()\n    env.step(0)"
    summary = rlcli.run(rlcli.Learn(learner=write("mine.py", text), episodes=99, seed=0)).summary
    assert "It is q that is graded" in summary["notes"][0]


ENDLESS = "def learn(env, episode):\n    print('looping')\n    while episode >= 0:\n        pass"


@needs_unix
@pytest.mark.parametrize("flag", ["--compile", "--no-compile"])
def test_ctrl_c_stops_a_loop_that_never_ends(flag):
    process = start_cli("learn", write("mine.py", ENDLESS), flag, "--no-plots")
    try:
        assert process.stderr.readline() == "looping\n"
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in process.communicate(timeout=30)[1]
        assert process.returncode == 130
    finally:
        process.kill()


@needs_unix
def test_ctrl_c_leaves_no_thread_looping_in_a_python_session():
    script = f"""
import rlcli
try:
    rlcli.run(rlcli.Learn(learner={write("mine.py", ENDLESS)!r}))
except KeyboardInterrupt:
    print(rlcli.run(rlcli.McEs(episodes=7)).summary["episodes"])
"""
    with Path("printed").open("w") as printed:
        process = subprocess.Popen(
            [sys.executable, "-uc", script], stdout=printed, env=environment()
        )
    try:
        wait_until(lambda: "looping" in Path("printed").read_text("utf-8"))
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0  # Python would wait for such a thread for ever.
    finally:
        process.kill()
    assert Path("printed").read_text("utf-8").split() == ["looping", "7"]
