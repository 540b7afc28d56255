"""Runs that are played and graded in batches give what they give one at a time."""

import numpy as np
import pytest

import rlcli
from helpers import assert_within_errors, csv_bytes, random_mdp
from rlcli.experiments.control.experiment import Controlling
from rlcli.experiments.experiment import Budget, Experiment
from rlcli.experiments.prediction.experiment import Prediction
from rlcli.experiments.problems import Problems
from rlcli.running.prepare import prepare

COMMON = {"runs": 19, "seed": 2**40, "plots": False}
CASES = {
    "mc-es": rlcli.McEs(episodes=333, **COMMON),
    "on-policy": rlcli.OnPolicy(env="FrozenLake-v1", episodes=100, **COMMON),
    "sarsa": rlcli.Td(env="CliffWalking-v1", method="sarsa", episodes=25, curve_every=2, **COMMON),
    "td-0": rlcli.Td(env="FrozenLake-v1", policy="uniform", episodes=45, curve_every=7, **COMMON),
    "mc-predict": rlcli.McPredict(episodes=333, **COMMON),
    "constant step": rlcli.McPredict(episodes=200, step_size="1/k", **COMMON),
    "off-policy": rlcli.OffPolicy(
        target_policy="stick:20", estimator=["ordinary", "weighted"], episodes=333, **COMMON
    ),
}


@pytest.mark.parametrize("settings", CASES.values(), ids=CASES)
def test_a_batch_changes_no_byte(settings, monkeypatch):
    monkeypatch.setattr("rlcli.experiments.control.curve_plan._ENTRIES_COPIED", 3000)
    begun, _ = prepare(settings, Problems()).begin(range(5), Budget(60, 1))
    assert len(begun) == 5
    rlcli.run(settings, out="together")
    for kind in (Controlling, Prediction):
        monkeypatch.setattr(kind, "begin", Experiment.begin)
    rlcli.run(settings, out="alone")
    assert csv_bytes("together") == csv_bytes("alone")


@pytest.mark.parametrize("case", ["mc-es", "on-policy", "mc-predict"])
def test_a_curves_point_is_the_grade_of_a_run_that_stops_there(case):
    curves = rlcli.run(CASES[case]).tables["run_curves"]
    short = rlcli.run(CASES[case].model_copy(update={"episodes": 63, "runs": 1}))
    table = short.values if case == "mc-predict" else short.action_values
    (point,) = np.flatnonzero((curves["run"] == 0) & (curves["episodes"] == 63))
    errors = table["value"] - table["exact"]
    assert curves["rmse"][point] == pytest.approx(np.sqrt(np.nanmean(errors**2)))
    if case != "mc-predict":
        assert curves["wrong_states"][point] == len(short.tables["mistakes"]["gap"])
        assert curves["policy_return"][point] == short.summary["policy_return"]


def test_a_batch_that_runs_out_of_time_goes_on_where_it_stopped():
    experiment = prepare(rlcli.McEs(episodes=300_000, **COMMON), Problems())
    *finished, stopped = experiment.begin(range(19), Budget(0.0, 1))[0]
    job = len(finished)
    assert experiment.done(job, stopped) < 300_000
    resumed, straight = (
        experiment.advance(job, each, Budget(60, 1))[0] for each in (stopped, None)
    )
    for name in ("pairs", "curve", "final"):
        assert resumed[name].tobytes() == straight[name].tobytes()


@pytest.mark.parametrize("command", [rlcli.Td, rlcli.McEs])
def test_a_large_tables_tricks_change_no_byte(command, monkeypatch):
    settings = command(env="FrozenLake8x8-v1", episodes=2000, runs=3, seed=0, plots=False)
    rlcli.run(settings, out="small")
    monkeypatch.setattr("rlcli.experiments.control.kit.LARGE_BYTES", 0)
    rlcli.run(settings.model_copy(update={"episodes": 777}), out="large")
    rlcli.resume("large", episodes=2000)
    assert csv_bytes("large") == csv_bytes("small")


def test_a_large_tables_episodes_are_played_in_a_pool_and_are_right(monkeypatch):
    monkeypatch.setattr("rlcli.experiments.prediction.blocks.LARGE_BYTES", 0)
    given = {"env": random_mdp(0, 0.9, ending=0.1)[0], "target_policy": "optimal"}
    settings = rlcli.OffPolicy(**given, episodes=20_001, seed=0)
    played = rlcli.run(settings, save_episodes="log.csv")
    assert_within_errors(played.values, played.values["exact"], fewest=4)
    logged = rlcli.run(rlcli.OffPolicy(**given, log="log.csv"))
    assert logged.values["value"] == pytest.approx(played.values["value"])
