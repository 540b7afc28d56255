"""Real processes, stopped by real signals."""

import errno
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import rlcli
from helpers import (
    COMMAND,
    cli,
    csv_bytes,
    environment,
    needs_unix,
    start_cli,
    stopping_after,
    wait_until,
    write,
)
from rlcli.results import checkpoint

# The real command, with checkpoints every tenth of a second so that a test can wait for one.
HURRIED = (
    "import rlcli.running.runner as r, rlcli.cli.app as a; r.CHECKPOINT_SECONDS = 0.1; a.main()"
)
SWEEP = "command: mc-es\nseed: 1\nepisodes: 40M\nplots: false\nsweep: {gamma: [1, 0.9, 0.8]}"


def files_up_to(size):
    """A `preexec_fn` that stands in for a full disk."""
    import resource  # Windows has none.

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def start_hurried(*words):
    command = [sys.executable, "-c", HURRIED, *words, "--out", "run"]
    process = subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True)
    wait_until(lambda: list(Path("run").rglob("checkpoint.npz")) or process.poll() is not None)
    return process


@needs_unix
@pytest.mark.parametrize(
    ("stop", "code", "words"),
    [
        ("SIGINT", 130, "mc-es --episodes 100M --seed 1 --no-plots"),
        ("SIGTERM", 143, "mc-predict --episodes 200M --seed 1 --no-plots --jobs 1"),
        ("SIGKILL", -9, "bandit --steps 20k --seed 1 --no-plots --jobs 1"),
        ("SIGTERM", 143, "run sweep.yaml --jobs 1"),
    ],
)
def test_a_stopped_run_resumes_to_the_same_bytes(stop, code, words):
    write("sweep.yaml", SWEEP)
    process = start_hurried(*words.split())
    process.send_signal(signal.Signals[stop])
    message = process.communicate(timeout=30)[1]
    assert process.returncode == code
    assert not Path("run/summary.json").exists()
    assert "not finished" in cli("report", "run", code=2).stderr
    resume = "rlcli resume run" if stop == "SIGKILL" else message.split("Resume with: ")[1]
    cli(*shlex.split(resume)[1:])
    cli(*words.replace("--jobs 1", "").split(), "--out", "straight")
    assert csv_bytes("run") == csv_bytes("straight")


@needs_unix
def test_a_signal_saves_the_work_so_far_and_a_live_run_is_left_alone():
    rlcli.run(rlcli.McEs(episodes=1))  # so that the kernel is cached
    process = start_cli("mc-es", "--episodes", "1e12", "--out", "run")
    try:
        wait_until(Path("run/run.json").exists)
        assert "in progress" in cli("resume", "run", code=2).stderr
        assert "in progress" in cli("solve", "--out", "run", "--overwrite", code=2).stderr
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    finally:
        process.kill()
    states = checkpoint.load(Path("run/checkpoint.npz"), {"command": "mc-es"}).states
    done = int(states[0]["progress"]["episodes"][0])
    assert done > 0
    assert rlcli.resume("run", episodes=done, plots=False).curve["episodes"][-1] == done


@needs_unix
def test_a_full_disk_leaves_nothing_half_written():
    words = ["bandit", "--runs", "50", "--seed", "1", "--no-plots"]
    cli(*words, "--out", "straight")

    process = start_cli(*words, "--out", "run", preexec_fn=files_up_to(20_000))
    message = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert os.strerror(errno.EFBIG) in message
    assert "rlcli resume run" in message
    assert {path.name for path in Path("run").iterdir()} - {".lock"} == {"run.json", "config.yaml"}
    cli("resume", "run")
    assert csv_bytes("run") == csv_bytes("straight")


def test_launches_at_once_on_a_cold_cache_each_get_a_whole_folder(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(Path("cache").resolve()))
    words = ["solve", "--no-plots", "--quiet"]
    processes = [start_cli(*words) for _ in range(3)]
    assert [process.communicate()[1] for process in processes] == [""] * 3
    first, *others = map(csv_bytes, Path("outputs").iterdir())
    assert others == [first] * 2


def start_endless(**more):
    """A run that has had time to learn, in a process group of its own."""
    rlcli.run(rlcli.McEs(episodes=1))  # so that the kernel is cached
    words = [*COMMAND, "mc-es", "--episodes", "1e12", "--out", "run"]
    process = subprocess.Popen(words, env=environment(), start_new_session=True, **more)
    wait_until(Path("run/run.json").exists)
    return process


@needs_unix
def test_a_terminal_that_closes_saves_a_checkpoint():
    ours, theirs = os.openpty()
    process = start_endless(stdout=theirs, stderr=theirs)
    os.close(theirs)
    try:
        shown = b""
        while b" left" not in shown:
            shown += os.read(ours, 65536)
        os.close(ours)
        os.killpg(process.pid, signal.SIGHUP)
        assert process.wait(30) == 129
    finally:
        process.kill()
    assert Path("run/checkpoint.npz").exists()


@needs_unix
def test_nohup_is_honoured_and_no_helper_outlives_a_killed_run():
    process = start_endless(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    try:
        os.killpg(process.pid, signal.SIGHUP)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        helpers = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        pids = helpers.read_text("utf-8").split() if helpers.exists() else []
    finally:
        process.kill()
        process.wait()

    def has_ended(pid):
        with suppress(OSError):
            return ") Z " in Path(f"/proc/{pid}/stat").read_text("utf-8")
        return True

    wait_until(lambda: all(map(has_ended, pids)), 20)


@needs_unix
@pytest.mark.parametrize("module", ["typer", "pydantic", "numpy", "numba"])
def test_ctrl_c_during_imports_is_quiet_and_leaves_nothing(module):
    code = (
        "import os, runpy, signal, sys\n"
        "def hook(event, details, first=os.getpid()):\n"
        f"    if event == 'import' and details[0] == '{module}' and os.getpid() == first:\n"
        "        os.killpg(0, signal.SIGINT)\n"
        "sys.addaudithook(hook)\n"
        "runpy.run_module('rlcli', run_name='__main__')"
    )
    command = [sys.executable, "-c", code, "mc-es"]
    done = subprocess.run(command, capture_output=True, text=True, start_new_session=True)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
    assert not list(Path().iterdir())


@needs_unix
def test_resuming_is_not_offered_before_there_is_anything_to_resume():
    with pytest.raises(rlcli.Interrupted) as stop:
        rlcli.run(rlcli.McEs(), out="run", progress=stopping_after(-1))
    assert stop.value.folder is None
    assert not Path("run").exists()

    process = start_cli("solve", "--no-plots", "--out", "run", preexec_fn=files_up_to(50))
    message = process.communicate(timeout=60)[1]
    assert os.strerror(errno.EFBIG) in message
    assert "resume" not in message
    assert not Path("run").exists()


@needs_unix
def test_a_disk_too_full_for_the_figures_still_gets_the_tables():
    words = ["solve", "--env", "FrozenLake-v1", "--out", "run"]
    process = start_cli(*words, preexec_fn=files_up_to(8000))
    assert "policy.png" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert len(rlcli.load("run").values["value"]) == 16
