import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rlcli
from helpers import names, needs_unix, read_rows, sweep_of, write
from rlcli.results import storage
from rlcli.results.folder import RunFolder

SMALL = rlcli.McEs(episodes=50, seed=0, plots=False)


def test_the_api_writes_nothing_unless_asked_and_loads_what_it_wrote():
    in_memory = rlcli.run(SMALL)
    assert not names(".")
    rlcli.run(SMALL, out="run")
    for name, table in rlcli.load("run").tables.items():
        for column, cells in table.items():
            original = in_memory.tables[name][column]
            np.testing.assert_array_equal(cells, original)


def test_a_folder_from_a_later_format_is_refused():
    rlcli.run(SMALL, out="run")
    write(
        "run/run.json",
        json.dumps(json.loads(Path("run/run.json").read_text("utf-8")) | {"format": 99}),
    )
    with pytest.raises(rlcli.InputError, match="Upgrade"):
        rlcli.load("run")


def test_a_table_that_was_cut_short_is_not_taken_for_whole():
    rlcli.run(SMALL, out="run")
    write(
        "run/values.csv", "".join(Path("run/values.csv").read_text("utf-8").splitlines(True)[:50])
    )
    with pytest.raises(rlcli.InputError, match="changed or lost"):
        rlcli.load("run")


def test_numpy_values_are_saved_as_plain_ones():
    rlcli.run(
        rlcli.Solve(env="FrozenLake-v1", env_arg={"success_rate": np.float64(0.5)}, plots=False),
        out="run",
    )
    assert rlcli.read_config("run/config.yaml").env_arg == {"success_rate": 0.5}


def assert_same_cells(loaded, original):
    assert loaded.dtype.kind == original.dtype.kind
    assert list(map(repr, loaded.tolist())) == list(map(repr, original.tolist()))


def test_each_type_of_column_in_a_comparison_loads_as_it_was():
    variants = {
        str(natural): rlcli.McEs(
            episodes=50, runs=3, seed=0, plots=False, env_arg={"natural": natural, "sab": False}
        )
        for natural in (True, False)
    }
    table = rlcli.run(sweep_of(**variants), out="run").tables["comparison"]
    for name, column in rlcli.load("run").tables["comparison"].items():
        assert_same_cells(column, table[name])
    assert table["env_arg.natural"].dtype == bool
    assert isinstance(table["within_noise"][1], bool)
    assert read_rows("run/comparison.csv")[1]["within_noise"] in ("true", "false")


@given(st.lists(st.text(st.sampled_from("a\r\n\x1b\x00\x85\u2028\t\",' =")), min_size=1), st.data())
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_label_and_type_survives_our_csv(labels, data):
    def column(cells, dtype):
        return np.array(data.draw(st.tuples(*[cells] * len(labels))), dtype)

    table = {
        f"name{labels[0]}": np.array(labels, object),
        "truth": column(st.booleans(), bool),
        "count": column(st.integers(-(2**63), 2**63 - 1), np.int64),
        "real": column(st.floats(allow_infinity=False).map(lambda real: real + 0.0), float),
        "action": column(st.integers(-9, 9) | st.just(""), object),
    }
    storage.write_csv(Path("table.csv"), table)
    for name, loaded in storage.read_csv(Path("table.csv"), storage.column_types(table)).items():
        assert_same_cells(loaded, table[name])


@needs_unix
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_disk_without_flock_is_used_and_still_keeps_runs_apart(code, monkeypatch):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", flock)
    rlcli.run(SMALL, out="run")
    with RunFolder.open(Path("run")), pytest.raises(rlcli.InputError, match="in use"):
        rlcli.resume("run", episodes=60)
    rlcli.run(sweep_of(a=SMALL), out="run", overwrite=True)
    assert rlcli.resume("run", episodes=60).summary["episodes"] == 60


def test_resume_draws_a_finished_run_when_asked_to():
    lake = rlcli.Solve(env="FrozenLake-v1", plots=False, plot_format="svg")
    rlcli.run(rlcli.Sweep([rlcli.Variant("a", lake)], variant_plots=True), out="run")
    rlcli.resume("run")
    assert not list(Path("run").rglob("*.svg"))
    rlcli.resume("run", plots=True)
    assert Path("run/comparison.svg").exists()
    assert Path("run/001-a/policy.svg").exists()
    rlcli.resume("run/001-a", plot_format="png")
    assert Path("run/001-a/policy.png").exists()
