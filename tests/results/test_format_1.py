"""Folders that the first release wrote. `data/format-1/make.py` says how they were made."""

import csv
import json
import shutil
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest

import rlcli
from helpers import DATA, csv_bytes, read_rows, write
from rlcli import migrations
from rlcli.reading.yaml_tree import read_mapping

EXPECTED = json.loads((DATA / "format-1" / "expected.json").read_text("utf-8"))
FOLDERS = sorted((DATA / "format-1" / "project").glob("*/run.json"))
FINISHED = [path.parent.name for path in FOLDERS if path.with_name("summary.json").exists()]


@pytest.fixture
def project(monkeypatch):
    monkeypatch.setattr("rlcli.experiments.rollouts._STEPS", 1000)
    shutil.copytree(DATA / "format-1" / "project", ".", dirs_exist_ok=True)
    for path in [*Path().rglob("*.json"), *Path().rglob("*.yaml")]:
        write(path, path.read_text("utf-8").replace("/PROJECT", Path.cwd().as_posix()))


def number_or_text(cell):
    with suppress(ValueError):
        return float(cell)
    return cell


def assert_holds(folder, tables):
    """Later releases may add columns, and another processor may round differently.

    Format 1's intervals were too narrow, so today's differ.
    """
    for name, text in tables.items():
        expected, found = list(csv.DictReader(text.splitlines())), read_rows(Path(folder, name))
        for old, new in zip(expected, found, strict=True):
            kept = [name for name in old if not name.endswith(("low", "high", "within_noise"))]
            cells = {column: number_or_text(old[column]) for column in kept}
            assert {column: number_or_text(new[column]) for column in kept} == pytest.approx(cells)


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_folder_opens_and_redraws(project, name):
    before, result = csv_bytes(name), rlcli.report(name, plot_format="svg")
    assert {f"{table}.csv" for table in result.tables} == {key for key in before if "/" not in key}
    assert {path.stem for path in Path(name).glob("*.svg")} == result.figures().keys() != set()
    assert not result.undrawn
    assert csv_bytes(name) == before
    assert rlcli.load(name).config == result.config


@pytest.mark.parametrize("name", EXPECTED)
def test_a_folder_resumes_extends_and_reruns_to_the_first_releases_tables(project, name):
    then, tables, advances = EXPECTED[name]["then"], EXPECTED[name]["tables"], []
    rlcli.run(rlcli.read_config(f"{name}/config.yaml", allow_import=True, **then), out="again")
    assert_holds("again", tables)
    rlcli.resume(name, allow_import=True, progress=lambda *_: nullcontext(advances.append), **then)
    assert_holds(name, tables)
    if name not in FINISHED:
        assert 0 < advances[0] < sum(advances)


def test_truth_values_load_as_such(project):
    for _ in range(2):  # Redrawing rewrites the manifest in today's format.
        assert rlcli.load("sweep").tables["comparison"]["within_noise"].tolist() == ["", True]
        assert rlcli.load("report").tables["comparison"]["env_arg.is_slippery"].dtype == bool
        for name in ("sweep", "report"):
            rlcli.report(name, plot_format="svg")


def test_a_setting_added_later_takes_its_old_value_in_what_format_1_saved(project, monkeypatch):
    def upgraded(path):
        config = dict(read_mapping(Path(path), 10**6))
        migrations.upgrade_config(config, Path(path))
        return [run.get("added") for run in config.get("variants", [config])]

    rlcli.run(rlcli.McEs(episodes=1, plots=False), out="today")
    assert Path("today/config.yaml").read_text("utf-8").startswith("format: 2\n")
    monkeypatch.setitem(migrations.SETTINGS_ADDED, 2, {"mc-es": {"added": "old"}})
    assert upgraded(shutil.copy("adaptive/config.yaml", "copied.yaml")) == ["old"]
    assert upgraded("sweep/config.yaml") == ["old", "old"]
    assert upgraded(write("pinned.yaml", "format: 1\ncommand: mc-es")) == ["old"]
    assert rlcli.load("sweep/001-first").config["added"] == "old"
    assert upgraded("solve/config.yaml") == upgraded("today/config.yaml") == [None]
    assert upgraded(write("by-hand.yaml", "command: mc-es\nepisodes: 5")) == [None]
    assert "added" not in rlcli.load("today").config
    with pytest.raises(rlcli.InputError, match="Upgrade"):
        rlcli.read_config(write("later.yaml", "format: 99\ncommand: mc-es"))


def test_a_finished_run_of_format_1_opens_whole():
    shutil.copytree(DATA / "format-1" / "finished", "run")
    before, result = csv_bytes("run"), rlcli.report("run")
    assert {f"{name}.csv" for name in result.tables} == set(before)
    assert result.values["visits"].sum() == result.action_values["visits"].sum() > 0
    assert Path("run/policy.png").exists()
    assert rlcli.resume("run", episodes=1000).curve["episodes"][-1] == 1000


@pytest.mark.parametrize("kind", ["control", "prediction", "bandit"])
def test_a_checkpoint_of_format_1_is_taken_up_where_it_stopped(kind):
    shutil.copytree(DATA / "format-1" / kind, "run")
    advances = []

    def progress(total, unit):
        return nullcontext(advances.append)

    resumed = rlcli.resume("run", progress=progress)
    assert 0 < advances[0] < sum(advances)
    straight = rlcli.run(rlcli.read_config("run/config.yaml"))
    for name, cells in straight.tables["runs"].items():
        assert resumed.tables["runs"][name].tolist() == pytest.approx(cells.tolist(), nan_ok=True)
