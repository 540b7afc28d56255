"""What every estimator in the registry must do, and the fits against plain twins."""

import sys
from collections import defaultdict

import numpy as np
import pytest

import rlcli
from helpers import (
    by_name,
    cli,
    csv_bytes,
    logged_episodes,
    mdp,
    random_mdp,
    read_rows,
    refused,
    write,
    z_limit,
)
from rlcli.algorithms.estimators.registry import ESTIMATORS, load
from rlcli.algorithms.monte_carlo.prediction import prediction

every_estimator = pytest.mark.parametrize("name", ESTIMATORS)


def looping(name, **more):
    settings = {"target_policy": "optimal", "behavior_epsilon": 0.4, "episodes": 300, "seed": 0}
    return rlcli.OffPolicy(
        env=random_mdp(1, 0.9)[0], estimator=name, plots=False, **settings | more
    )


def test_help_names_each_estimator():
    shown = cli("off-policy", "--help", COLUMNS="1000").stdout
    assert all(f"{name} ({about})" in shown for name, about in ESTIMATORS.items())


@every_estimator
def test_it_finds_the_exact_values(name):
    result = rlcli.run(looping(name, episodes=30_000))
    for table in (result.values, result.action_values):
        assert (np.abs(table["value"] - table["exact"]) < z_limit(20) * table["stderr"]).all()
        assert (table["low"] < table["value"]).all() and (table["value"] < table["high"]).all()
    assert np.isfinite(result.curve["value"][-3:]).all()
    assert result.curve["value"][-1] == result.summary["start_value"]


@every_estimator
def test_its_standard_error_is_its_spread(name, monkeypatch):
    monkeypatch.setattr("rlcli.experiments.grid.log_grid", lambda *_: [600, 6000])  # No curve.
    result = rlcli.run(looping(name, episodes=600, runs=100))
    ratio = result.tables["runs"]["start_value"].std() / (10 * result.summary["start_stderr"])
    assert abs(ratio - 1) < z_limit(len(ESTIMATORS), 0.01) / np.sqrt(2 * 100)


@every_estimator
def test_a_log_an_extension_and_company_change_nothing(name):
    straight = rlcli.run(looping(name), out="straight", save_episodes="log.csv")
    rlcli.run(looping(name, episodes=137), out="extended")
    rlcli.resume("extended", episodes=300)
    assert csv_bytes("extended") == csv_bytes("straight")
    env, together = straight.config["env"], [name, *sorted(ESTIMATORS.keys() - {name})]
    logged = rlcli.OffPolicy(log="log.csv", env=env, target_policy="optimal", estimator=together)
    for column in ("value", "stderr"):
        expected = pytest.approx(straight.action_values[column], nan_ok=True)
        assert rlcli.run(logged).action_values[column] == expected


def steps_through(function, settings):
    """Whether a debugger would see `function`, after checking that the results are the same."""
    seen, plain = set(), settings.model_copy(update={"compile": False})
    rlcli.run(plain.model_copy(update={"episodes": 1}))  # Compiling would be slow to watch.
    sys.setprofile(lambda frame, *_: seen.add(frame.f_code))
    try:
        rlcli.run(plain, out="plain")
    finally:
        sys.setprofile(None)
    rlcli.run(settings, out="compiled")
    assert csv_bytes("plain") == csv_bytes("compiled")
    return function.__code__ in seen


@every_estimator
def test_a_debugger_can_step_through_it(name):
    assert steps_through(load(name).function, looping(name, episodes=60))


@pytest.mark.parametrize("more", [{}, {"env": "FrozenLake-v1"}, {"step_size": 0.2}])
def test_a_debugger_can_step_through_prediction(more):
    assert steps_through(prediction, rlcli.McPredict(episodes=150, seed=0, plots=False, **more))


def plain_model(episodes, policy, gamma):
    outcomes = defaultdict(list)
    for steps in episodes:
        for t, (state, action, reward, _) in enumerate(steps):
            outcomes[state, action].append(
                (reward, steps[t + 1][0] if t + 1 < len(steps) else None)
            )
    v, q = defaultdict(float), defaultdict(float)
    for _ in range(300):
        q |= {pair: np.mean([r + gamma * v[s] for r, s in seen]) for pair, seen in outcomes.items()}
        v |= {state: q[state, action] for state, action in policy.items()}
    return v, q


def test_the_fits_match_plain_twins():
    settings = looping(["model", "doubly-robust"], episodes=200)
    result = rlcli.run(settings, out="run", save_episodes="log.csv")
    (episodes, _), rows = logged_episodes("log.csv"), read_rows("run/policy.csv")
    policy = {row["state"]: row["action"] for row in rows}
    v, q = plain_model(episodes, policy, 0.9)
    assert by_name(result, "action_values") == pytest.approx(dict(q))

    halves, returns = [plain_model(episodes[first::2], policy, 0.9) for first in (1, 0)], []
    for number, steps in enumerate(episodes):
        (v, q), g = halves[number % 2], 0.0
        for state, action, reward, chance in reversed(steps):
            g = v[state] + (action == policy[state]) / chance * (
                reward + 0.9 * g - q[state, action]
            )
        returns.append(g)
    found = result.tables["estimates"]
    assert found["value"][1] == pytest.approx(np.mean(returns))
    assert found["stderr"][1] == pytest.approx(np.std(returns, ddof=1) / np.sqrt(200))


def test_random_probes_give_the_models_errors_where_pairs_are_many(monkeypatch):
    settings = rlcli.OffPolicy(target_policy="stick:20", estimator="model", episodes="50k", seed=0)
    rough = rlcli.run(settings).values["stderr"]
    monkeypatch.setattr("rlcli.algorithms.planning.fitted_values._PROBES", (1000, 1000))
    ratio = rough / rlcli.run(settings).values["stderr"]
    assert 0 < np.nanmax(np.abs(ratio - 1)) < z_limit(280) / np.sqrt(2 * 256)


def test_the_models_interval_allows_for_an_action_never_tried():
    rows = "s,a,1,0.999\ns,a,3,0.999\n" * 500
    log = write("log.csv", "state,action,reward,probability\n" + rows)
    policy = write("p.csv", "state,action,probability\ns,a,0.8\ns,b,0.2")
    result = rlcli.run(rlcli.OffPolicy(log=log, target_policy=policy, estimator="model"))
    low, high = result.summary["start_value_interval"]
    assert low < 0.8 * 2 + 0.2 * 1 < result.summary["start_value"] == pytest.approx(2)
    assert high > 0.8 * 2 + 0.2 * 3
    assert any("assumes" in note for note in result.summary["notes"])


def test_a_model_with_no_way_out_gives_no_value():
    log = write("log.csv", "episode,state,action,reward\n0,s,stay,1\n0,s,leave,0")
    policy = write("p.csv", "state,action\ns,stay")
    settings = rlcli.OffPolicy(log=log, target_policy=policy, estimator="model", probability=0.5)
    assert rlcli.run(settings).summary["start_value"] is None


def test_an_episode_that_the_sampler_cuts_does_not_end_in_the_model():
    env = mdp([("s", "stay", "s", 1, 1)], "s", gamma=0.9)
    settings = rlcli.OffPolicy(env=env, target_policy="uniform", estimator="model", episodes=3)
    assert rlcli.run(settings).summary["start_value"] == pytest.approx(10)
    endless = {"env": mdp([("s", "stay", "s", 1, 1)], "s", extra="time_limit: 5")}
    refused(settings.model_copy(update=endless), "the time left")
