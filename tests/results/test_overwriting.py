"""Nothing is lost: not a finished run to `--overwrite`, and not a user's file to any command."""

import errno
import os
import shutil
from itertools import count
from pathlib import Path

import pytest

import rlcli
from helpers import cli, csv_bytes, names, refused, stopping_after, sweep_of, write

SMALL = rlcli.McEs(episodes=50, seed=0, plots=False)
OTHER = rlcli.McEs(episodes=70, seed=1, plots=False)
BROKEN = rlcli.Td(env="toy_envs:Fragile-v0", env_arg={"breaks": True}, plots=False)
EARLIER = {"run": SMALL, "sweep": sweep_of(a=SMALL, b=SMALL)}
LATER = {"run": OTHER, "sweep": sweep_of(a=OTHER, c=OTHER)}


def files(folder):
    paths = [path for path in Path(folder).rglob("*") if path.name != ".lock"]
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in paths}


def test_overwrite_replaces_an_earlier_runs_files_and_nothing_else():
    rlcli.run(SMALL.model_copy(update={"plots": True, "plot_format": "svg"}), out="run")
    write("run/notes.csv", "mine")
    refused(SMALL, "not empty", "--overwrite", out="run")
    assert rlcli.run(rlcli.Solve(plots=False), out="run", overwrite=True).folder == Path("run")
    rlcli.run(rlcli.Solve(plots=False), out="clean")
    assert names("run") == names("clean") | {"notes.csv"}


def test_overwrite_spares_a_strangers_files_and_the_runs_own_inputs():
    Path("mine").mkdir()
    write("mine/policy.csv", "mine")
    refused(SMALL, "policy.csv is not from an earlier run", out="mine", overwrite=True)
    assert [path.name for path in Path("mine").iterdir()] == ["policy.csv"]
    rlcli.run(SMALL, out="run")
    refused(rlcli.Solve(policy="run"), "is an input", out="run", overwrite=True)
    assert rlcli.load("run").summary["episodes"] == 50


@pytest.mark.parametrize("earlier", EARLIER)
def test_an_overwrite_that_fails_leaves_the_earlier_run_as_it_was(earlier):
    rlcli.run(EARLIER[earlier], out="run")
    before = files("run")
    refused(BROKEN, "the simulator broke", out="run", overwrite=True)
    assert files("run") == before
    result = rlcli.run(sweep_of(a=OTHER, b=BROKEN), out="run", overwrite=True)
    assert "is kept" in result.summary["notes"][-1]
    assert files("run").items() > before.items()
    rlcli.run(OTHER, out="run", overwrite=True)
    assert not any(path.is_dir() for path in Path("run").iterdir())


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError(errno.ENOSPC, "No space left")])
@pytest.mark.parametrize("later", LATER)
@pytest.mark.parametrize("earlier", EARLIER)
def test_a_stopped_overwrite_keeps_the_earlier_run_and_can_be_resumed(earlier, later, error):
    rlcli.run(EARLIER[earlier], out="run")
    before = files("run")
    with pytest.raises((rlcli.Interrupted, rlcli.RunError)) as stop:
        rlcli.run(LATER[later], out="run", overwrite=True, progress=stopping_after(0, error))
    assert files("run").items() > before.items()
    assert rlcli.load("run").summary["episodes"] == 50
    assert rlcli.resume(stop.value.folder).folder == Path("run")
    rlcli.run(LATER[later], out="straight")
    assert csv_bytes("run") == csv_bytes("straight")
    assert files("run").keys() == files("straight").keys()


def test_a_crash_at_any_point_of_the_changeover_is_made_good_by_resume(monkeypatch):
    tiny = rlcli.Bandit(steps=2, runs=1, agent="ucb", seed=0, plots=False)
    later = sweep_of(a=tiny.model_copy(update={"steps": 3}))
    rlcli.run(sweep_of(a=tiny, b=tiny), out="earlier")
    rlcli.run(later, out="straight")
    rename = os.replace

    def crash_at(step):
        moves = count()

        def replace(source, target):
            if ".draft-" not in str(source) and next(moves) == step:
                raise SystemExit
            rename(source, target)

        return replace

    for step in count():
        shutil.copytree("earlier", folder := f"run{step}")
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", crash_at(step))
            try:
                rlcli.run(later, out=folder, overwrite=True)
                break
            except SystemExit:
                pass
        rlcli.resume(folder)
        assert csv_bytes(folder) == csv_bytes("straight")
        assert files(folder).keys() == files("straight").keys()
    assert step > 10


def test_a_file_put_in_the_way_of_an_overwrite_stops_it_until_it_is_moved():
    rlcli.run(rlcli.Solve(plots=False), out="run")
    with pytest.raises(rlcli.Interrupted):
        rlcli.run(OTHER, out="run", overwrite=True, progress=stopping_after(0))
    write("run/curve.csv", "mine")
    with pytest.raises(rlcli.RunError, match=r"curve\.csv"):
        rlcli.resume("run")
    assert rlcli.load("run").kind == "solution"
    Path("run/curve.csv").rename("run/mine.csv")
    assert rlcli.resume("run").summary["episodes"] == 70
    assert Path("run/mine.csv").read_text("utf-8") == "mine"


def test_report_leaves_a_users_figure_and_draws_the_rest():
    rlcli.run(rlcli.Solve(env="FrozenLake-v1", plots=False), out="run")
    write("run/policy.pdf", "mine")
    assert "policy.pdf" in cli("report", "run", "--plot-format", "pdf", code=1).stderr
    assert Path("run/policy.pdf").read_text("utf-8") == "mine"
    assert Path("run/values.pdf").read_bytes().startswith(b"%PDF")


def test_resume_leaves_a_users_files_even_under_a_name_that_the_run_once_used():
    lake = {"env": "FrozenLake-v1", "episodes": 50, "plot_format": "svg"}
    rlcli.run(rlcli.McEs(**lake), out="run")
    rlcli.resume("run", episodes=60, plots=False)
    write("run/policy.svg", "mine")
    (undrawn,) = rlcli.resume("run", episodes=70, plots=True).undrawn
    assert Path("run/policy.svg").read_text("utf-8") == "mine"
    assert "policy.svg" in undrawn

    with pytest.raises(rlcli.Interrupted):
        rlcli.run(SMALL, out="stopped", progress=stopping_after(0))
    write("stopped/values.csv", "mine")
    with pytest.raises(rlcli.RunError, match=r"values\.csv"):
        rlcli.resume("stopped")
    assert Path("stopped/values.csv").read_text("utf-8") == "mine"


@pytest.mark.parametrize("mine", ["001-a/policy.csv", "001-a/config.yaml", "001-a"])
def test_a_variant_replaces_no_file_of_a_users(mine):
    Path("run", mine).parent.mkdir(parents=True)
    write(f"run/{mine}", "mine")
    fragments = str(Path(mine)), "not from an earlier run"
    refused(sweep_of(a=SMALL), *fragments, out="run", overwrite=True)
    assert Path("run", mine).read_text("utf-8") == "mine"


def test_a_variant_replaces_no_run_that_was_not_the_sweeps():
    rlcli.run(OTHER, out="run/001-a")
    refused(sweep_of(a=SMALL), "not from an earlier run", out="run", overwrite=True)
