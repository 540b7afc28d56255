"""A Python file with `step(state, action)`, compiled where Numba can take it."""

import random

import numpy as np
import pytest

import rlcli
from helpers import assert_within_errors, by_name, csv_bytes, refused, write, z_limit

RULES = """\
import random
import numpy as np
gamma, columns, actions = 1, ["total", "bonus"], ["stop", "roll"]
states = [(total, bonus) for total in range(12) for bonus in (0, 1)]
"""
STEP = (
    RULES
    + """\
def start():
    return 0, np.random.randint(2)

def die():
    return random.randint(1, 4)

def step(state, action):
    total, bonus = state
    if action == "stop":
        return None, total + bonus
    total += die()
    return (total, bonus) if total < 12 else None, 0
"""
)
OUTCOMES = (
    RULES
    + """\
start = [(0, 0), (0, 1)]
def outcomes(state, action):
    total, bonus = state
    for roll in range(1, 5):
        if action == "stop":
            yield 1 / 4, None, total + bonus
        else:
            yield 1 / 4, (total + roll, bonus) if total + roll < 12 else None, 0
"""
)
IN_PYTHON = STEP.replace("random.randint(1, 4)", "random.choice([1, 2, 3, 4, {}][:4])")
OWN_GENERATOR = STEP.replace("random.randint(1, 4)", "own.integers(1, 5)") + (
    "own = np.random.default_rng(0)"
)
WITH_MEMORY = STEP.replace("random.randint(1, 4)", "deck.append(deck.pop(0)) or deck[0]") + (
    "deck = [1, 2, 3, 4, 4, 2, 3]"
)


def exact(**settings):
    return rlcli.run(rlcli.Solve(env=write("exact.py", OUTCOMES), **settings))


def is_slow(result):
    return any("plain Python" in note for note in result.summary["notes"])


@pytest.mark.parametrize("starts", ["uniform", "adaptive"])
def test_exploring_starts_find_the_optimum(starts):
    settings = rlcli.McEs(env=write("dice.py", STEP), episodes="400k", seed=0, starts=starts)
    result, best = rlcli.run(settings), exact()
    assert not is_slow(result)
    assert by_name(result, "policy", "action_name") == by_name(best, "policy", "action_name")
    low, high = result.summary["policy_return_interval"]
    error = result.summary["policy_return"] - best.summary["optimal_return"]
    assert abs(error) < z_limit(2) * (high - low) / 4


@pytest.mark.parametrize("text", [STEP, IN_PYTHON], ids=["compiled", "python"])
def test_prediction_agrees_with_the_exact_values(text):
    result = rlcli.run(rlcli.McPredict(env=write("dice.py", text), episodes="100k", seed=0))
    assert_within_errors(result.values, exact(policy="uniform").values["value"], fewest=20)
    assert is_slow(result) == (text == IN_PYTHON)
    assert ("dice.py, line 9" in str(result.summary["notes"])) == (text == IN_PYTHON)


@pytest.mark.usefixtures("short_rollouts")
def test_plain_python_gives_the_same_as_compiled():
    settings = {"env": write("dice.py", STEP), "episodes": 300, "seed": 0, "plots": False}
    rlcli.run(rlcli.Td(**settings), out="compiled")
    rlcli.run(rlcli.Td(**settings, compile=False), out="plain")
    assert csv_bytes("compiled") == csv_bytes("plain")


@pytest.mark.parametrize("command", [rlcli.McEs, rlcli.McPredict])
@pytest.mark.parametrize(
    "text", [STEP, OWN_GENERATOR, WITH_MEMORY], ids=["compiled", "generator", "memory"]
)
@pytest.mark.usefixtures("short_rollouts")
def test_runs_repeat_whatever_it_draws_from(command, text):
    settings, before = {"env": write("dice.py", text), "plots": False, "runs": 2}, random.getstate()
    straight = rlcli.run(command(**settings, episodes=700, seed=1), out="straight")
    rlcli.run(command(**settings, episodes=333, seed=1), out="extended", jobs=1)
    rlcli.resume("extended", episodes=700, allow_import=True, jobs=2)
    assert csv_bytes("straight") == csv_bytes("extended")
    assert np.nanmax(straight.values["stderr"]) > 0  # The two runs differ.
    assert random.getstate() == before


def test_it_can_start_in_one_state_and_keep_a_time_limit():
    env = write("dice.py", STEP + "time_limit = 1")
    result = rlcli.run(rlcli.McPredict(env=env, start="3,1", episodes=100))
    assert by_name(result, "values", "visits")["3,1"] == result.values["visits"].sum() == 100


def test_an_edit_or_an_argument_is_compiled_afresh():
    def earned(text, **arguments):
        settings = rlcli.McPredict(env=write("one.py", text), env_arg=arguments, episodes=5)
        return rlcli.run(settings).summary["policy_return"]

    text = "states, actions, start = [0], [0], 0\ndef step(s, a, pay=1):\n    return None, pay"
    assert [earned(text), earned(text + " + 1"), earned(text, pay=5)] == [1, 2, 5]


@pytest.mark.parametrize(
    ("first", "second", "compiles"),
    [
        ("0", "-0.5", True),
        ("Cell((1, 2), True)", "Cell((1, 2), False)", True),
        ("'a'", "'b'", False),
    ],
)
def test_states_of_other_shapes_and_actions_by_state(first, second, compiles):
    text = f"""\
from collections import namedtuple
Cell = namedtuple("Cell", "place lit")
FIRST, SECOND = states = [{first}, {second}]
start, gamma = {{FIRST: 1}}, 1
def actions(state):
    return [(0, 1), (2, 3)] if state == FIRST else []
def step(state, action):
    return SECOND, action[1] + (state == FIRST)
"""
    result = rlcli.run(rlcli.McPredict(env=write("mine.py", text), episodes=50, seed=0))
    assert result.action_values["value"].tolist() == [2, 4]
    assert is_slow(result) != compiles


@pytest.mark.parametrize(
    ("old", "new", "fragments"),
    [
        ("total < 12", "total < 13", ["'roll'", "next state (12, ", "not in states", "line 11"]),
        ("(total, bonus) if", "[total, bonus] if", ["in state (0, ", "'roll'", "not hashable"]),
        ("total + bonus", "1 / total", ["in state (0, ", "'stop'", "ZeroDivision", "line 14"]),
        ("None, total + bonus", "None, 0, True", ["'stop'", "(next state or None, reward)"]),
        ("return 0, np", "return 12, np", ["start gave (12, ", "not in states", "line 5"]),
        ("states =", "all_states =", ["needs 'states'"]),
    ],
)
def test_a_bad_definition_names_the_state_the_action_and_the_line(old, new, fragments):
    refused(rlcli.McEs(env=write("dice.py", STEP.replace(old, new)), seed=0), *fragments)


@pytest.mark.parametrize(
    ("mistake", "fragments"),
    [
        ("return (99, 0), 0", ["(99, 0) is not in states", "line 11"]),
        ("return None, np.nan", ["the reward nan", "line 11"]),
        ("return None, np.ones(2)[total]", ["IndexError", "line 14"]),
    ],
)
def test_a_mistake_that_only_compiled_code_meets_is_named_too(mistake, fragments):
    rare = f"    if total == 20 and action == 'roll':\n        {mistake}\n    if action"
    text = STEP.replace("    if action", rare) + "states.append((20, 0))"
    refused(
        rlcli.McEs(env=write("dice.py", text)), "in state (20, 0) with action 'roll'", *fragments
    )
