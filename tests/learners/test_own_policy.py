"""Users' own bandit policies: what they are given, and how their mistakes are told."""

import signal
import time
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

import rlcli
from helpers import (
    cli,
    cli_json,
    csv_bytes,
    needs_unix,
    refused,
    start_cli,
    stopping_after,
    wait_until,
    write,
)

SMALL = {"arms": "gaussian:1,2,1.5", "steps": 40, "runs": 5, "seed": 0, "plots": False}
OPTIMIST = """
def choose(estimates, pulls, step, rng, c=1.0):
    return (estimates + c / (1 + pulls) ** 0.5).argmax()
"""
KEEPS_A_DICT = """
import random
seen = {}

def choose(arms):
    untried = [arm for arm in range(arms) if arm not in seen]
    return random.choice(untried) if untried else max(seen, key=lambda arm: sum(seen[arm][-3:]))

def learn(arm, reward):
    seen.setdefault(arm, []).append(reward)
"""


def policy(source, name="mine.py"):
    return write(name, dedent(source).lstrip())


def run(agent, out=None, **settings):
    return rlcli.run(rlcli.Bandit(agent=agent, **SMALL | settings), out=out)


def regrets(agent, **settings):
    return run(agent, **settings).tables["runs"]["regret"].tolist()


def test_the_command_runs_a_file_beside_a_built_in_and_a_config_must_be_trusted():
    policy(OPTIMIST, "optimist.py")
    words = "bandit --agent optimist.py:c=2 --agent ucb --steps 40 --runs 5 --out run"
    summary = cli_json(*words.split())
    assert {each["agent"]: each["options"] for each in summary["agents"]} == {
        "optimist.py:c=2": {"c": 2},
        "ucb": {},
    }
    assert summary["compiled"]
    assert "--allow-import" in cli("run", "run/config.yaml", code=2).stderr
    rlcli.run(rlcli.read_config("run/config.yaml", allow_import=True), out="again")
    assert csv_bytes("again") == csv_bytes("run")


def test_options_count_and_an_edit_to_a_helper_is_seen():
    write("helper.py", "def favourite():\n    return 1\n")
    file = policy("""
        from helper import favourite

        def choose(K=0, word="plain"):
            return favourite() if word == "plain" else (0, 1, 2)[K]

        def last(arms):
            return arms - 1
    """)
    assert run(file).summary["compiled"]
    assert regrets([file, f"{file}:K=2,word=other", f"{file}:last"])[::5] == [0, 20, 20]
    write("helper.py", "def favourite():\n    return 0\n")
    assert regrets(file) == [40] * 5
    refused(rlcli.Bandit(agent=f"{file}:wrod=x"), "Did you mean 'word'")


def test_functions_come_through_the_api_and_share_arrays_and_options_by_name():
    def choose(totals: rlcli.PerArm, rng, lift=9.0):
        return rng.argmax(totals)

    def learn(arm, reward, totals, lift):
        totals[arm] += reward - lift

    arms = "gaussian:1,2,1.5,sd=0"
    agents = [rlcli.Agent(choose, learn, lift=3), rlcli.Agent(choose, learn, name="slow")]
    result = run(agents, "run", arms=arms, steps=260)
    assert result.tables["arms"]["pulls"][:3] == pytest.approx([60, 120, 80], abs=1)
    assert {each["agent"] for each in result.summary["agents"]} == {"choose:lift=3", "slow"}
    with pytest.raises(rlcli.InputError, match="came through the Python API"):
        rlcli.resume("run", steps=300)


def test_code_that_numba_refuses_runs_in_python_with_a_copy_for_each_run(monkeypatch):
    monkeypatch.setattr("rlcli.experiments.bandit.share._GROUP_RUNS", 2)
    file = policy(KEEPS_A_DICT)
    result = run([file, "ucb"], "straight", arms="gaussian:1,2,1.5,sd=0")
    assert result.tables["runs"]["regret"][:5].tolist() == [1.5] * 5
    assert [each["compiled"] for each in result.summary["agents"]] == [False, True]
    assert any("mine.py, line" in note for note in result.summary["notes"])


@pytest.mark.parametrize(
    "source",
    [KEEPS_A_DICT, "import numpy as np\ndef choose(arms):\n    return np.random.randint(arms)"],
    ids=["python", "compiled"],
)
def test_draws_from_the_global_generators_repeat_across_slices_and_resuming(source, monkeypatch):
    settings = rlcli.Bandit(agent=policy(source), **SMALL)
    rlcli.run(settings, out="straight")
    ticks = iter(range(10**9))
    clock = type("Clock", (), {"perf_counter": lambda: 0.15 * next(ticks)})
    monkeypatch.setattr("rlcli.experiments.bandit.experiment.time", clock)
    with pytest.raises(rlcli.Interrupted):
        rlcli.run(settings, out="cut", jobs=1, progress=stopping_after(50))
    rlcli.resume("cut", allow_import=True, jobs=1)
    assert csv_bytes("cut") == csv_bytes("straight")
    assert len(set(rlcli.load("cut").tables["runs"]["regret"])) > 1


def test_dividing_by_an_untried_arms_pulls_gives_infinity_as_in_numpy():
    file = policy("""
        def choose(pulls, ranking: "Ranking"):
            for count in pulls:
                ranking.add(1 / count)
            return ranking.best()
    """)
    result = run(file, steps=30)
    assert (result.tables["arms"]["pulls"].tolist(), result.summary["compiled"]) == ([10] * 3, True)


MISTAKES = {
    "no such arm": ("if step == 7:\n    return 3\nreturn 0", ["At step 7", "chose 3", "line 4"]),
    "negative": ("return -1", ["chose -1", "line 3"]),
    "a float": ("return estimates.max()", ["chose 0.0", "whole numbers", "line 3"]),
    "nothing": ("if step < 5:\n    return 0", ["At step 5", "chose None"]),
    "an index": ("x = 0\nreturn int(estimates[step] > x)", ["At step 3", "IndexError", "line 4"]),
    "our array": ("estimates[0] = 1\nreturn 0", ["read-only", "line 3"]),
    "NaN": ("return rng.argmax(estimates / 0)", ["no NaN", "line 3"]),
    "raising": ("assert step < 9, 'late'\nreturn 0", ["At step 9", "late", "line 3"]),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_told_at_its_own_line(name):
    body, fragments = MISTAKES[name]
    indented = "".join(f"    {line}\n" for line in body.splitlines())
    file = write("mine.py", f"# Mine.\ndef choose(estimates, step, rng):\n{indented}")
    refused(rlcli.Bandit(agent=file, **SMALL), "mine.py", *fragments)


def test_a_preference_that_is_not_a_number_is_traced_to_its_line():
    file = policy("""
        def choose():
            return 0

        def learn(step, liking: "Preferences"):
            liking[1] = float("nan") if step >= 12 else 1.0
            liking[0] += 1
    """)
    refused(rlcli.Bandit(agent=file, **SMALL), "At step 12", "preference to nan", "line 5")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def pick(): pass", "no function 'choose'"),
        ("def choose(values): pass", "nothing fills choose's parameter 'values'"),
        ("def choose(reward): pass", "nothing fills choose's parameter 'reward'"),
        ("def choose(**more): pass", "filled by name"),
        ("def choose(c=1): pass\ndef learn(c=2): pass", "different defaults"),
        ("def choose(estimates, p: 'Preferences'): pass", "take the place of the estimates"),
        ("def choose(): yield 0", "plain functions"),
        ("def choose(:", "line 1: not valid Python"),
    ],
)
def test_a_file_that_is_no_policy_is_refused(source, cause):
    refused(rlcli.Bandit(agent=policy(source)), cause)


@needs_unix
def test_ctrl_c_stops_a_loop_that_never_ends_beside_a_policy_in_plain_python():
    stuck = policy(
        "def choose(step):\n    while step > 0:\n        step += 0\n    return 0", "a.py"
    )
    words = ["bandit", "--agent", stuck, "--agent", policy(KEEPS_A_DICT), "--runs", 2]
    with start_cli(*words, "--no-plots", "--out", "run") as process:
        wait_until(Path("run/run.json").exists)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) in (130, -signal.SIGINT)


def test_argmax_in_compiled_code_is_numpys():
    def choose(step):
        rows = np.array(
            [
                [1.0, 3.0, 3.0],
                [2.0, np.nan, 5.0],
                [-np.inf, -np.inf, -np.inf],
                [0.0, 1.0, np.inf],
                [np.nan, 1.0, 2.0],
            ]
        )
        whole = rows[:1].argmax() + np.array([0, 0, 7]).argmax() - 3
        return rows[(step - 1) % 5].argmax() + whole

    result = run(choose, arms="gaussian:0,1,2,sd=0", steps=5, runs=1)
    assert (result.curve["reward"].tolist(), result.summary["compiled"]) == ([1, 1, 0, 2, 0], True)
