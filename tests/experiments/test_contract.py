"""Each command on each kind of environment writes the same, sound files."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import rlcli
from helpers import CONFIGS, EXAMPLE_5_5, INVENTORY, csv_bytes, read_rows, refused
from rlcli.views.figures.drawing import build, names

TABLES = {
    "blackjack": {},
    "lake": {"env": "FrozenLake-v1", "env_arg": {"desc": ["SFF", "FHG"]}},
    "cliff": {"env": "CliffWalking-v1", "env_arg": {"is_slippery": True}},
    "taxi": {"env": "Taxi-v4"},
    "racetrack": {"env": "Racetrack"},
    "inventory": {"env": INVENTORY},
    "example-5.5": {"env": EXAMPLE_5_5},
}
STEPPED = {
    "fickle": {"env": "Taxi-v4", "env_arg": {"fickle_passenger": True, "max_episode_steps": 5}},
    "corridor": {"env": "toy_envs:GridCorridor-v0"},
}
SMALL = {"episodes": 12, "seed": 0}
COMMANDS = {
    "solve": (rlcli.Solve, {}),
    "mc-es": (rlcli.McEs, SMALL),
    "mc-predict": (rlcli.McPredict, SMALL),
    "on-policy": (rlcli.OnPolicy, SMALL),
    "off-policy control": (rlcli.OffPolicy, SMALL),
    "off-policy prediction": (rlcli.OffPolicy, SMALL | {"target_policy": "uniform"}),
    "td": (rlcli.Td, SMALL),
}


@pytest.fixture(autouse=True)
def short_rollouts(monkeypatch):
    monkeypatch.setattr("rlcli.experiments.rollouts._STEPS", 1000)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("env", TABLES | STEPPED)
def test_contract(env, command):
    model, options = COMMANDS[command]
    settings = model(plots=False, **(TABLES | STEPPED)[env], **options)
    if env in STEPPED and command in ("solve", "mc-es"):
        refused(settings, "stepped in Python", out="run")
        assert not Path("run").exists()
        return
    result = rlcli.run(settings, out="run")
    summary = json.loads(Path("run/summary.json").read_text("utf-8"), parse_constant=pytest.fail)
    assert summary == result.summary
    assert {"format", "seed", "episodes", "learn_seconds", "versions", "rmse"} <= summary.keys()
    states, numbers = (
        summary["state_columns"],
        ["value", "stderr", "visits", "exact", "low", "high"],
    )
    assert list(read_rows("run/values.csv")[0]) == [*states, *numbers]
    assert list(read_rows("run/action_values.csv")[0]) == [*states, "action", *numbers]
    assert list(read_rows("run/policy.csv")[0])[: len(states) + 2] == [
        *states,
        "action",
        "action_name",
    ]
    for table in (result.values, result.action_values):
        assert np.isnan(table["value"][table["visits"] == 0]).all()
        assert np.isnan(table["exact"]).all() == (env in STEPPED)
    if command != "solve":
        assert result.curve["episodes"][-1] == summary["episodes"] == 12
    if env in STEPPED:
        low, high = summary["policy_return_interval"] or (-np.inf, np.inf)
        assert low <= summary["policy_return"] <= high
    elif summary["policy_return"] is None:
        assert any("never ends" in note for note in summary["notes"])
    else:
        assert summary["policy_return"] <= summary["optimal_return"] + 1e-9
        checked = rlcli.run(rlcli.Check(file="run/policy.csv", **TABLES[env])).summary
        assert checked["policy_return"] == pytest.approx(summary["policy_return"])
    rlcli.run(rlcli.read_config("run/config.yaml", allow_import=True), out="again")
    assert csv_bytes("again") == csv_bytes("run")


@pytest.mark.parametrize(
    "path",
    [*sorted(CONFIGS.glob("*.yaml")), *sorted(CONFIGS.glob("book/*.yaml"))],
    ids=lambda path: path.stem,
)
def test_each_shipped_config_runs_and_draws_what_it_promises(path):
    text = path.read_text("utf-8")
    size = {"runs": 2} | ({"steps": 20} if "command: bandit" in text else {"episodes": 40})
    size = {} if "command: solve" in text else size
    result = rlcli.run(rlcli.read_config(path.stem, plots=False, **size), out="run")
    assert not result.summary.get("failed")
    owners = [result, *map(rlcli.load, Path("run").glob("001*"))][: 1 + ("variant_plots" in text)]
    drawn = {name: owner for owner in owners for name in names(owner)}
    for name in re.findall(r"(\w+)\.png", text):
        assert build(drawn[name], name).axes
