"""`check` on several files."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import rlcli
from helpers import cli, names, read_rows, refused, stopping_after, write
from rlcli.algorithms.planning import solver

LAKE = {"env": "FrozenLake-v1", "plots": False}


@pytest.fixture
def files():
    Path("class").mkdir()
    q = rlcli.run(rlcli.Solve(**LAKE)).action_values["value"].reshape(16, 4)
    np.save("class/ada.npy", q)
    np.savetxt("class/bob.txt", np.zeros(16))
    write("class/=cy.csv", "state,action\n0,sideways")
    return [str(Path("class", name)) for name in ("ada.npy", "=cy.csv", "bob.txt")]


def test_a_bad_file_stops_no_other_and_sets_the_exit_code(files):
    words = "--env", "FrozenLake-v1", "--no-plots"
    shown = cli("check", *files, "gone.csv", *words, "--tolerance", 0.01, "--out", "run", code=1)
    assert "2 of 4 files were read, and 1 passed" in shown.stdout
    ada, cy, bob, gone = rows = read_rows("run/grades.csv")
    assert list(ada)[:6] == ["file", "loss", "rmse", "wrong_states", "passed", "error"]
    assert [row["passed"] for row in rows] == ["true", "false", "false", "false"]
    assert "row 2: state 0 has no action 'sideways'" in cy["error"]
    assert "no such file" in gone["error"]
    alone = rlcli.run(rlcli.Check(file=files[2], **LAKE)).summary
    assert (float(bob["loss"]), bob["wrong_states"]) == (alone["loss"], str(alone["wrong_states"]))
    assert "Failed" in Path("run", bob["folder"], "feedback.txt").read_text("utf-8")
    assert "mistakes.csv" in names(Path("run", bob["folder"]))
    assert rlcli.load("run").tables["grades"]["file"].tolist() == [*files, "gone.csv"]
    cli("check", files[0], files[2], *words)
    assert "sideways" in cli("check", *files, *words, "--quiet", code=1).stderr


def test_the_problem_is_solved_once(files, monkeypatch):
    calls, solve = [], solver.solve
    monkeypatch.setattr(solver, "solve", lambda *given: calls.append(1) or solve(*given))
    rlcli.run(rlcli.Check(file=files, **LAKE))
    assert len(calls) == 1


def test_a_fault_of_the_command_is_no_files_fault(files):
    refused(rlcli.Check(file=files, policy="absent.csv", **LAKE), "absent.csv", out="run")
    assert not Path("run").exists()


def test_a_gradebook_is_resumed_and_replaced(files):
    settings = rlcli.Check(file=files, **LAKE)
    with pytest.raises(rlcli.Interrupted):
        rlcli.run(settings, out="run", progress=stopping_after(0))
    assert rlcli.resume("run").summary["grades"] == rlcli.run(settings, out="b").summary["grades"]
    rlcli.run(rlcli.Check(file=files[:2], **LAKE), out="run", overwrite=True)
    assert [path.name for path in Path("run").glob("0*")] == ["001-ada.npy"]


def test_memory_does_not_grow_by_a_table_for_each_file():
    def peak(count):
        for number in range(count):
            np.save(f"{number}.npy", np.random.default_rng(number).random((500, 6)))
        settings = rlcli.Check(file=[f"{n}.npy" for n in range(count)], env="Taxi-v4")
        tracemalloc.start()
        rlcli.run(settings)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(2)
    assert peak(42) - peak(2) < 40 * 500 * 6 * 8 / 4
