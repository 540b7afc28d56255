"""A run folder finds its inputs after either, or both, have been moved."""

import json
import shutil
from pathlib import Path

import pytest

import rlcli
from helpers import csv_bytes, mdp, stopping_after, sweep_of, write

ROWS = [("a", "go", "a", 0.5, 1), ("a", "go", "end", 0.5, 0), ("a", "stop", "end", 1, 0)]


@pytest.fixture(params=["run", "sweep", "track"])
def settings(request):
    Path("project/data").mkdir(parents=True)
    common = {"episodes": 40, "seed": 0, "plots": False}
    if request.param == "track":
        track = shutil.copy(Path(rlcli.__file__).parent / "envs/tracks/corner.txt", "project/data")
        return rlcli.Td(env="Racetrack", env_arg={"track": track}, **common)
    env = mdp(ROWS, "a", name="project/data/mdp.yaml")
    policy = write("project/data/uniform", "state,action\na,go\n")
    run = rlcli.McPredict(env=env, policy=policy, **common)
    return run if request.param == "run" else sweep_of(a=run, b=rlcli.McEs(env=env, **common))


@pytest.mark.parametrize(
    ("moved", "to", "folder"),
    [("project", "sent/on", "sent/on/outputs/run"), ("project/outputs/run", "alone", "alone")],
)
def test_a_moved_folder_reruns_and_resumes(settings, moved, to, folder):
    rlcli.run(settings, out="straight")
    with pytest.raises(rlcli.Interrupted):
        rlcli.run(settings, out="project/outputs/run", progress=stopping_after(0))
    for name in ("config.yaml", "run.json"):
        assert str(Path("project/data").resolve()) not in Path(
            "project/outputs/run", name
        ).read_text("utf-8")
    shutil.move(moved, to)
    rlcli.run(rlcli.read_config(f"{folder}/config.yaml"), out="again")
    rlcli.resume(folder)
    assert csv_bytes(folder) == csv_bytes("again") == csv_bytes("straight")
    assert rlcli.resume(folder, episodes=50).summary["episodes"] == 50


def test_a_copied_project_reads_its_own_inputs_and_a_lost_one_is_named():
    Path("first").mkdir()
    env = mdp(ROWS, "a", name="first/mdp.yaml")
    for overwrite in (False, True):
        rlcli.run(
            rlcli.McEs(env=env, episodes=9, plots=False), out="first/run", overwrite=overwrite
        )
    assert (
        json.loads(Path("first/run/run.json").read_text("utf-8"))["config"]["env"] == "../mdp.yaml"
    )
    shutil.copytree("first", "second")
    assert rlcli.load("second/run").config["env"] == str(Path("second/mdp.yaml").resolve())
    shutil.rmtree("first")
    Path("second/mdp.csv").unlink()
    with pytest.raises(rlcli.InputError, match=r"second[/\\]mdp\.csv, which is not there"):
        rlcli.resume("second/run", episodes=20)
