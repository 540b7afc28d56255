"""A real Dask scheduler and two workers, all on loopback."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from distributed import Client, get_task_stream
from distributed.protocol import pickle

import rlcli
from helpers import (
    CONFIGS,
    INVENTORY,
    csv_bytes,
    needs_unix,
    refused,
    start_cli,
    sweep_of,
    wait_until,
    write,
)
from rlcli.cli.new import write_copy
from rlcli.experiments.experiment import Experiment

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
OWN_LEARNER = """
from rule import towards

def learn(env, q, rng):
    state, action = env.reset(), rng.integers(2)
    _, reward, _, _ = env.step(action)
    q[state, action] = towards(q[state, action], reward)
"""


class Cluster:
    def __init__(self):
        Path("elsewhere").mkdir()
        self.processes = []

    def start(self, *words, **variables):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": "elsewhere"}
        command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
        self.processes.append(subprocess.Popen(command, env=os.environ | variables, **quiet))
        return self.processes[-1]

    def start_scheduler(self):
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", "where.json")
        details = Path("elsewhere/where.json")
        wait_until(lambda: details.exists() and details.read_text("utf-8").endswith("}"))
        self.address = json.loads(details.read_text("utf-8"))["address"]

    def start_worker(self, **variables):
        return self.start("worker", self.address, "--nthreads", "1", "--no-nanny", **variables)


@pytest.fixture
def dask():
    """A scheduler with no workers yet."""
    cluster = Cluster()
    try:
        cluster.start_scheduler()
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(dask):
    workers = [dask.start_worker() for _ in range(2)]
    with Client(dask.address) as client:
        client.wait_for_workers(2, timeout=60)
        yield dask.address, client, workers[0]


def test_a_cluster_gives_the_same_bytes_even_if_a_worker_dies(cluster):
    address, client, worker = cluster
    policy = write("p.csv", "state,action\n" + "".join(f"stock {n},order 0\n" for n in range(7)))
    helper = write("rule.py", "def towards(old, new):\n    return old + 0.1 * (new - old)\n")
    learner = write("learner.py", OWN_LEARNER)
    common = {"seed": 0, "plots": False}
    write_copy(Path("mine.py"), "epsilon-greedy")
    agents = ["mine.py:epsilon=1/n", "ucb", "boltzmann"]
    sweep = rlcli.Sweep(
        [
            rlcli.Variant("control", rlcli.McEs(episodes="10M", runs=12, **common)),
            rlcli.Variant("prediction", rlcli.McPredict(env=INVENTORY, policy=policy, **common)),
            rlcli.Variant("bandit", rlcli.Bandit(runs=200, agent=agents, **common)),
            rlcli.Variant("own", rlcli.Learn(learner=learner, episodes=1000, runs=2, **common)),
        ]
    )
    rlcli.run(sweep, out="local", jobs=1)
    busy_at_death = []

    @contextmanager
    def kill_a_worker_midway(total, unit):
        def advanced(amount):
            if amount and not busy_at_death:
                for file in (policy, learner, helper, "mine.py"):
                    Path(file).unlink()  # Workers share no disk, so they must not need it.
                busy_at_death.append(sum(map(len, client.processing().values())))
                worker.kill()

        yield advanced

    rlcli.run(sweep, out="remote", scheduler=address, progress=kill_a_worker_midway)
    assert busy_at_death[0] >= 2
    assert len(client.nthreads()) == 1
    assert csv_bytes("remote") == csv_bytes("local")


@pytest.mark.parametrize(
    ("address", "fragment"), [("nonsense://127.0.0.1", "reach"), ("tls://{}", "certificates")]
)
def test_a_bad_address_is_refused_before_a_folder_is_made(address, fragment):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        address = address.format(f"127.0.0.1:{ours.getsockname()[1]}")
        refused(rlcli.McEs(), "--scheduler", fragment, scheduler=address, out="run")
    assert not Path("run").exists()


@needs_unix
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGTERM"])
def test_a_run_says_that_it_waits_for_workers_and_outlasts_its_scheduler(dask, stop):
    words = ["mc-es", "--episodes", "50", "--no-plots", "--out", "run"]
    process = start_cli(*words, "--scheduler", dask.address)
    try:
        assert select.select([process.stderr], [], [], 30)[0]
        assert "no workers" in process.stderr.readline()
        dask.scheduler.send_signal(signal.Signals[stop])
        message = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == 1
    assert message.count("\n") == 2, message
    error, advice = message.splitlines()
    assert "scheduler" in error
    assert advice.startswith("Resume with: rlcli resume run")
    assert rlcli.resume("run").summary["episodes"] == 50


@pytest.mark.parametrize("other", ["rlcli", "numba"])
def test_a_worker_with_other_code_is_given_no_work(dask, other):
    if other == "rlcli":
        shutil.copytree(Path(rlcli.__file__).parent, "code/rlcli")
        write("code/rlcli/limits.py", Path("code/rlcli/limits.py").read_text("utf-8") + "EDIT = 1")
    else:
        Path("code").mkdir()
        write("code/sitecustomize.py", "import numba; numba.__version__ += '.1'")
    dask.start_worker(PYTHONPATH=str(Path("code").resolve()))
    with pytest.raises(rlcli.RunError, match=r"the worker at .* Install the same"):
        rlcli.run(sweep_of(a=rlcli.McEs(episodes=50)), scheduler=dask.address)


def test_problems_in_python_and_their_grades_are_the_same_on_a_cluster(cluster):
    car = "import gymnasium\ndef make():\n    return gymnasium.make('MountainCar-v0')"
    for name, problem in {
        "step": {"env": str(CONFIGS / "mdp" / "easy21_step.py"), "episodes": 2000, "runs": 2},
        "class": {"env": write("car.py", car), "bins": 200, "episodes": 5},
    }.items():
        settings = rlcli.Td(**problem, seed=0, plots=False)
        rlcli.run(settings, out=f"{name}-here")
        rlcli.run(settings, out=f"{name}-there", scheduler=cluster[0])
        assert csv_bytes(f"{name}-there") == csv_bytes(f"{name}-here")


def test_an_experiment_is_sent_once_and_both_workers_share_its_slices(cluster, monkeypatch):
    address, client, _ = cluster
    sent = []

    def noting(thing, dumps=pickle.dumps, **more):
        sent.extend([thing] * isinstance(thing, Experiment))
        return dumps(thing, **more)

    monkeypatch.setattr(pickle, "dumps", noting)
    with get_task_stream(client) as stream:
        rlcli.run(rlcli.McEs(episodes=1000, runs=12), scheduler=address)
    slices = [task for task in stream.data if task["key"].startswith("slice_of_work")]
    assert len(sent) == 1
    assert len(slices) > 2
    assert len({task["worker"] for task in slices}) == 2
