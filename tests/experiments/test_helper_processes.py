"""Work that steps in Python is shared among real helper processes, and is none the different."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from gymnasium.envs.toy_text.taxi import TaxiEnv

import rlcli
from helpers import csv_bytes, environment, needs_unix, refused, start_cli, wait_until, write
from rlcli.running import helpers
from rlcli.running.workers import usable_cores

pytestmark = pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
COMMON = {"runs": 4, "seed": 0, "plots": False}
TAXI = rlcli.Td(env="Taxi-v4", env_arg={"fickle_passenger": True}, episodes=15, **COMMON)
# It notes each process that it has played in.
LEARNER = """
import os, time
from pathlib import Path

def learn(env, q, rng, episode):
    Path(f"{os.getpid()}.pid").touch()
    print("what it prints must not reach the answers")
    state, action = env.reset(), rng.integers(2)
    q[state, action] += env.step(action)[1]
    MORE
"""


@pytest.fixture
def answers(monkeypatch):
    """Has the work wait for the helpers, so that small runs reach them. Gives their futures."""
    start, futures = helpers.Helpers.start_if_worth_it, []

    def start_and_wait(self, *arguments):
        start(self, *arguments)
        wait_until(lambda: all(helper._ready.done() for helper in self._started))

    from rlcli.running.helper import Helper

    def noted(*arguments, submit=Helper.submit):
        futures.append(submit(*arguments))
        return futures[-1]

    monkeypatch.setattr(helpers, "_SECONDS_WORTH_IT", -1)
    monkeypatch.setattr(helpers.Helpers, "start_if_worth_it", start_and_wait)
    monkeypatch.setattr(Helper, "submit", noted)
    monkeypatch.setattr("rlcli.experiments.rollouts._EPISODES", (20, 20))
    return futures


def learner(more="pass", episodes=30):
    file = write("mine.py", LEARNER.replace("MORE", more))
    return rlcli.Learn(learner=file, episodes=episodes, compile=False, **COMMON)


def processes():
    return {int(path.stem) for path in Path().glob("*.pid")}


def test_an_uncompiled_learner_and_a_stepped_environment_give_the_same_bytes(answers, capsys):
    stepped = rlcli.McPredict(env="gymnasium.envs:Blackjack-v1", episodes=200, **COMMON)
    sweep = rlcli.Sweep([rlcli.Variant("own", learner()), rlcli.Variant("stepped", stepped)])
    rlcli.run(sweep, out="helped", jobs=2)
    assert len(processes() - {os.getpid()}) == 2
    assert capsys.readouterr().out.count("what it prints") == 4 * 30
    assert not any(future.exception() for future in answers)
    rlcli.run(sweep, out="alone", jobs=1)
    assert csv_bytes("helped") == csv_bytes("alone")


def test_an_environment_that_was_patched_here_is_played_here(answers, monkeypatch):
    def pay_double(self, action, step=TaxiEnv.step):
        seen, reward, *rest = step(self, action)
        return seen, 2 * reward, *rest

    monkeypatch.setattr(TaxiEnv, "step", pay_double)
    rlcli.run(TAXI, out="helped", jobs=2)
    assert answers
    assert all(future.exception() for future in answers)
    rlcli.run(TAXI, out="alone", jobs=1)
    assert csv_bytes("helped") == csv_bytes("alone")


def test_a_fault_is_told_at_the_users_line_and_a_helper_that_dies_loses_nothing(answers):
    refused(learner("1 / (episode - 20)"), "episode 20", "ZeroDivisionError", "line 10", jobs=2)
    dying = learner(f"os.getpid() == {os.getpid()} or os._exit(1)")
    assert rlcli.run(dying, jobs=2).summary["runs"] == 4


def test_a_script_with_no_guard_is_run_once():
    script = "import rlcli; print('begun'); rlcli.run(rlcli.Learn(learner='mine.py', episodes=150, "
    learner("time.sleep(0.005)")
    write("script.py", script + "runs=4, compile=False), jobs=2)")
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, env=environment())
    assert (done.returncode, (done.stdout + done.stderr).count(b"begun")) == (0, 1)
    assert len(processes()) > 1


@needs_unix
def test_helpers_end_with_a_killed_run_even_in_an_endless_loop():
    learner(f"while os.getppid() != {os.getpid()}: pass")
    quiet = write("mine.py", Path("mine.py").read_text().replace("print(", "str("))
    process = start_cli("learn", quiet, "--no-compile", "--runs", 4, "--episodes", "1e9")
    wait_until(lambda: len(processes() - {process.pid}) == 2)
    process.kill()
    process.communicate(timeout=30)  # Its stderr stays open for as long as any helper lives.
    assert process.returncode == -9
