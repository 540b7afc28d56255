"""Each measured metric in the registry reaches every file, and so does a new one."""

import numpy as np
import pytest

import rlcli
from helpers import mdp, read_rows, stopping_after, sweep_of
from rlcli.grading.metrics.metric import Metric
from rlcli.grading.metrics.registry import METRICS, measured

SMALL = {"episodes": 300, "runs": 2, "seed": 0, "plots": False}
LARGEST = Metric(
    "largest", "Largest value", "higher", lambda learnt: np.nanmax(learnt.values, axis=(1, 2))
)


def problems():
    """One whose episodes end, and one whose best policy goes on for ever."""
    endless = mdp([("s", "stay", "s", 1, 1), ("s", "go", "end", 1, 0)], "s", gamma=0.5)
    return [{"gamma": 0.9}, {"env": endless, "max_steps": 20}]


def assert_reaches_every_file(name):
    for number, problem in enumerate(problems()):
        variants = {each: rlcli.Td(step_size=each, **problem, **SMALL) for each in ("0.1", "0.5")}
        result = rlcli.run(sweep_of(**variants), out=f"{number}")
        standing = result.summary["variants"][0]
        run = f"{number}/{standing['folder']}"
        value, curve = rlcli.load(run).summary.get(name), read_rows(f"{run}/curve.csv")
        if value is not None and name in curve[0]:
            break
    assert np.mean([float(row[name]) for row in read_rows(f"{run}/runs.csv")]) == value
    assert float(curve[-1][name]) == standing[name] == value
    assert float(read_rows(f"{number}/comparison.csv")[0][name]) == value
    assert name in read_rows(f"{number}/curve.csv")[0]


@pytest.mark.parametrize("name", [metric.name for metric in measured()])
def test_a_metric_is_in_the_summary_the_runs_the_curve_and_a_comparison(name):
    assert_reaches_every_file(name)


def test_a_new_metric_needs_only_its_entry(monkeypatch):
    monkeypatch.setitem(METRICS, "largest", LARGEST)
    assert_reaches_every_file("largest")
    result = rlcli.run(rlcli.Td(episodes=300))
    assert result.summary["largest"] == np.nanmax(result.action_values["value"])
    assert "Largest value" in [axes.get_title() for axes in result.figures()["curve"].axes]


def test_a_checkpoint_from_before_a_metric_resumes(monkeypatch):
    settings = rlcli.Td(**SMALL)
    rlcli.run(settings, out="finished")
    with pytest.raises(rlcli.Interrupted):  # One of the two runs has had its final grade.
        rlcli.run(settings, out="stopped", jobs=1, progress=stopping_after(299))
    monkeypatch.setitem(METRICS, "largest", LARGEST)
    assert rlcli.resume("stopped").summary["largest"] == rlcli.run(settings).summary["largest"]

    longer = rlcli.resume("finished", episodes=3000).curve
    straight = rlcli.run(settings.model_copy(update={"episodes": 3000})).curve
    early = straight["episodes"] <= 300
    assert np.isnan(longer["largest"][early]).all()
    assert (longer["largest"] == straight["largest"])[~early].all()
    assert (longer["rmse"] == straight["rmse"]).all()
