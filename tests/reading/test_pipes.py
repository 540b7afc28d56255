"""Tables that come through a pipe, which can be read only once."""

import gzip
import io
import os
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest

import rlcli
from helpers import COMMAND, csv_bytes, environment, mdp, needs_unix, write

pytestmark = needs_unix
POLICY = b"state,action\ns,good\n"


@contextmanager
def piped(data):
    """The name that a shell gives to <(...)."""
    source, sink = os.pipe()
    os.write(sink, data)
    os.close(sink)
    try:
        yield f"/dev/fd/{source}"
    finally:
        os.close(source)


@pytest.fixture
def env():
    return mdp([("s", "good", "end", 1, 3), ("s", "bad", "end", 1, 0)], "s")


def test_each_pipe_gives_its_own_log_gzipped_or_not():
    for reward, pack in ((1, bytes), (2, gzip.compress)):
        with piped(pack(b"action,reward,probability\na,%d,1" % reward)) as log:
            result = rlcli.run(rlcli.OffPolicy(log=log, target_policy="uniform"))
        assert result.summary["start_value"] == reward


def test_value_tables_and_arrays(env):
    np.save(array := io.BytesIO(), [3.5])
    for data in (b"state,value\ns,3.5", array.getvalue()):
        with piped(data) as file:
            result = rlcli.run(rlcli.Check(file=file, env=env, policy="optimal"))
        assert result.summary["rmse"] == 0.5


def test_one_pipe_serves_a_whole_sweep(env):
    config = write("c.yaml", f"command: solve\nenv: {env}\nsweep: {{gamma: [0.5, 1]}}")
    with piped(POLICY) as policy:
        result = rlcli.run(rlcli.read_config(config, policy=policy, plots=False))
    assert result.tables["comparison"]["policy_return"].tolist() == [3, 3]


def test_resume_needs_the_same_table_piped_in_again(env):
    def run(*words, data):
        return subprocess.run(
            [*COMMAND, *words], input=data, capture_output=True, env=environment()
        )

    words = ["mc-predict", "--env", env, "--policy", "/dev/stdin", "--no-plots", "--out", "run"]
    assert run(*words, "--episodes", "10", data=POLICY).returncode == 0
    before, longer = csv_bytes("run"), ["resume", "run", "--episodes", "20"]
    assert b"pipe the same table in again" in run(*longer, data=b"").stderr
    assert b"has changed" in run(*longer, data=POLICY.replace(b"good", b"bad")).stderr
    assert csv_bytes("run") == before
    assert run(*longer, data=POLICY).returncode == 0
    assert rlcli.load("run").values["visits"].tolist() == [20]
