"""Learners against exact answers, at the sizes that people run."""

import numpy as np
import pytest

import rlcli
from helpers import (
    CONFIGS,
    assert_within_errors,
    random_mdp,
    reference,
    reference_pairs,
    slow_action_values,
    z_limit,
)
from rlcli.experiments.experiment import Budget
from rlcli.experiments.prediction.estimators import Sums
from rlcli.experiments.problems import Problems
from rlcli.results.result import groups
from rlcli.running.prepare import prepare
from rlcli.running.slices import Order, work_on


def plain_hands(table):
    """Soft 21 hides naturals, whose share depends on who plays."""
    return (table["player_sum"] < 21) | (table["usable_ace"] == 0)


def test_exploring_starts_lose_almost_nothing_over_50_runs():
    result = rlcli.run(rlcli.McEs(runs=50, seed=0))
    loss = -0.0431131 - result.tables["runs"]["policy_return"]
    assert np.median(loss) < 0.0001
    assert loss.max() < 0.001


def test_adaptive_starts_get_every_state_right():
    wrong = rlcli.run(rlcli.McEs(starts="adaptive", runs=40, seed=0)).tables["runs"]["wrong_states"]
    assert (wrong == 0).mean() >= 0.95


@pytest.mark.parametrize(
    ("settings", "prefix"),
    [(rlcli.McEs, "optimal"), (rlcli.OnPolicy, "soft_optimal"), (rlcli.OffPolicy, "optimal")],
)
def test_control_tables(settings, prefix):
    table = rlcli.run(settings(episodes="30M", seed=0)).action_values
    # Early, worse policies leave a bias that fades as 1/visits, which is within the slack.
    assert_within_errors(table, reference_pairs(prefix), plain_hands(table), fewest=480)


@pytest.mark.parametrize("visit", ["first", "every"])
def test_prediction_table(visit):
    table = rlcli.run(rlcli.McPredict(episodes="10M", visit=visit, seed=0)).values
    assert_within_errors(table, reference("stick20_value"), fewest=270)


@pytest.mark.parametrize("estimator", ["weighted", "ordinary"])
@pytest.mark.parametrize("epsilon", [0.1, 0.5])
def test_off_policy_tables(epsilon, estimator):
    settings = {"target_policy": "stick:20", "behavior_epsilon": epsilon, "estimator": estimator}
    result = rlcli.run(rlcli.OffPolicy(episodes="30M", seed=0, **settings))
    assert_within_errors(result.values, reference("stick20_value"), plain_hands(result.values), 270)
    assert_within_errors(result.values, result.values["exact"], fewest=270)
    assert_within_errors(result.action_values, result.action_values["exact"], fewest=500)


def test_prediction_on_the_lake_is_not_biased_by_its_time_limit():
    settings = {"env": "FrozenLake-v1", "gamma": 1, "policy": "optimal"}
    result = rlcli.run(rlcli.McPredict(episodes="200k", seed=0, **settings))
    assert result.summary["exact_start_value"] == pytest.approx(14 / 17)
    assert_within_errors(
        result.values, rlcli.run(rlcli.Solve(**settings)).values["value"], fewest=9
    )


@pytest.mark.parametrize("looping", [False, True])
@pytest.mark.parametrize("method", ["first", "every", "weighted"])
def test_intervals_cover_95_percent(method, looping):
    """With loops, a run's few entries move together, so it takes more runs to measure."""
    common = {"env": random_mdp(0, 1)[0], "episodes": 1000} if looping else {"episodes": 200_000}
    if method == "weighted":
        settings = rlcli.OffPolicy(target_policy="optimal", seed=0, **common)
    else:
        settings = rlcli.McPredict(visit=method, seed=0, **common)
    experiment, covered = prepare(settings, Problems()), []
    order = Order(range(1200 if looping else 30), None, Budget(seconds=600, threads=1))
    for state in work_on(experiment, order).states:
        assert state["counts"][0] == experiment.episodes
        estimators, exact = experiment.estimators, experiment.grader.exact
        found = estimators.read(
            estimators.reported[0], Sums(state["entries"], state["counts"]), None
        )
        found = found.at(slice(estimators.target.size, -1))
        inside = np.abs(found.value - exact.values) <= 1.96 * found.stderr + 1e-12
        covered += inside[found.ess >= 100].tolist()
    assert 0.93 < np.mean(covered) < 0.97


def test_example_5_4():
    result = rlcli.run(rlcli.read_config(CONFIGS / "book/figure-5.3.yaml", seed=0))
    weighted, ordinary = (
        rows["squared_error"] for rows in groups(result.curve, "estimator").values()
    )
    assert weighted[:3].mean() < ordinary[:3].mean() / 3
    estimates = result.tables["estimates"]
    assert (np.abs(estimates["value"] + 0.2772042) < z_limit(2) * estimates["stderr"]).all()
    assert estimates["stderr"].max() < 0.005


@pytest.mark.parametrize(
    ("name", "level"), [("frozen-lake", 0.72), ("cliff-walking", -13), ("taxi", 7.9)]
)
def test_shipped_configs_reach_their_levels(name, level):
    result = rlcli.run(rlcli.read_config(CONFIGS / f"{name}.yaml", runs=8, seed=0))
    assert (result.tables["runs"]["policy_return"] >= level).all()


@pytest.mark.parametrize("seed", range(3))
def test_predictors_on_random_mdps(seed):
    env, rows = random_mdp(seed, 0.8)
    common = {"env": env, "episodes": 100_000, "seed": seed}
    uniform = slow_action_values(rows, 0.8, np.mean)
    for visit in ("first", "every"):
        assert_within_errors(
            rlcli.run(rlcli.McPredict(visit=visit, **common)).action_values, uniform
        )
    for name in ("weighted", "ordinary", "per-decision", "discounting-aware"):
        settings = rlcli.OffPolicy(
            target_policy="optimal", behavior_epsilon=0.3, estimator=name, **common
        )
        assert_within_errors(rlcli.run(settings).action_values, slow_action_values(rows, 0.8, max))


def soft(values):
    return 0.7 * max(values) + 0.3 * np.mean(values)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("command", "options", "combine"),
    [
        (rlcli.McEs, {}, max),
        (rlcli.OffPolicy, {"behavior_epsilon": 0.3}, max),
        (rlcli.OnPolicy, {"epsilon": 0.3}, soft),
        (rlcli.Td, {"epsilon": 0.3, "step_size": 0.002, "method": "q-learning"}, max),
        (rlcli.Td, {"epsilon": 0.3, "step_size": 0.002, "method": "sarsa"}, soft),
        (rlcli.Td, {"epsilon": 0.3, "step_size": 0.002, "method": "expected-sarsa"}, soft),
    ],
)
def test_control_on_random_mdps(command, options, combine, seed):
    env, rows = random_mdp(seed, 0.8)
    table = rlcli.run(
        command(env=env, episodes=200_000, runs=12, seed=seed, **options)
    ).action_values
    exact = slow_action_values(rows, 0.8, combine)
    assert table["exact"] == pytest.approx(exact)
    # Student's t with 11 degrees of freedom passes 7 twice in 100,000.
    assert (np.abs(table["value"] - exact) < 7 * table["stderr"]).all()


def test_expected_sarsa_averages_over_a_boltzmann_policy():
    env, rows = random_mdp(0, 0.8)
    options = {"exploration": "boltzmann", "temperature": 2, "step_size": 0.002}
    settings = rlcli.Td(
        env=env, method="expected-sarsa", episodes="200k", runs=12, seed=0, **options
    )
    table = rlcli.run(settings).action_values
    exact = slow_action_values(rows, 0.8, lambda q: np.average(q, weights=np.exp(np.array(q) / 2)))
    assert (np.abs(table["value"] - exact) < 7 * table["stderr"]).all()


def test_sarsa_earns_more_than_q_learning_on_the_cliff():
    result = rlcli.run(rlcli.read_config(CONFIGS / "book/example-6.6.yaml", seed=0, runs=20))
    sarsa, q_learning = (
        rows["online_return"][50:] for rows in groups(result.curve, "variant").values()
    )
    assert -35 < sarsa.mean() < -20
    assert -60 < q_learning.mean() < -40


def test_the_costs_of_mistakes_add_up_to_the_return_lost():
    result = rlcli.run(rlcli.McEs(episodes=500, seed=0))
    mistakes, unvisited = result.tables["mistakes"], result.values["visits"] == 0
    assert len(mistakes["cost"]) == result.summary["wrong_states"] > unvisited.sum() > 0
    assert mistakes["cost"].sum() == pytest.approx(result.summary["loss"])
    assert np.isnan(result.values["value"][unvisited]).all()
    assert set(result.policy["action"][unvisited]) == {""}


def test_off_policy_intervals_hold_on_the_lake_and_uneven_weights_are_pointed_out():
    lake = {"env": "FrozenLake-v1", "target_policy": "optimal", "seed": 0}
    result = rlcli.run(rlcli.OffPolicy(**lake))
    table = result.values
    covered = (table["low"] <= table["exact"]) & (table["exact"] <= table["high"])
    assert covered[table["visits"] > 0].mean() > 0.8
    far = rlcli.OffPolicy(
        env="CliffWalking-v1",
        env_arg={"is_slippery": True},
        target_policy="optimal",
        behavior_epsilon=0.1,
        episodes=20_000,
        seed=0,
    )
    assert any("weights are uneven" in note for note in rlcli.run(far).summary["notes"])
