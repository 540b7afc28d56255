"""Faults that other Monte Carlo implementations have."""

import numpy as np
import pytest

import rlcli
from helpers import ALWAYS_LEFT, EXAMPLE_5_5, by_name, logged_episodes, mdp, refused, write, z_limit

ESTIMATORS = ["weighted", "ordinary", "per-decision", "discounting-aware"]


@pytest.mark.parametrize(("visit", "a"), [("first", 3), ("every", 2)])
def test_first_and_every_visit_differ_on_a_b_a(visit, a):
    log = write(
        "log.csv", "episode,state,action,reward,probability\n1,A,x,1,1\n1,B,x,1,1\n1,A,x,1,1"
    )
    result = rlcli.run(rlcli.OffPolicy(log=log, target_policy="uniform", visit=visit))
    assert by_name(result, "values") == {"A": a, "B": 2}


def test_exploring_starts_are_uniform_over_all_560_pairs():
    rlcli.run(rlcli.McEs(episodes=28_000, seed=0), save_episodes="log.csv")
    _, counts = np.unique(
        [each[0][:2] for each in logged_episodes("log.csv")[0]], axis=0, return_counts=True
    )
    assert len(counts) == 560
    assert abs(((counts - 50) ** 2 / 50).sum() - 559) < z_limit(1) * np.sqrt(2 * 559)


def test_adaptive_starts_leave_each_pair_a_share():
    visits = rlcli.run(rlcli.McEs(episodes="2M", starts="adaptive", seed=0)).action_values["visits"]
    share = 0.05 * 2e6 / 560
    assert visits.min() > share - z_limit(560) * np.sqrt(share)
    assert visits.max() > 30 * np.median(visits)


def test_the_greedy_action_of_an_epsilon_soft_policy_gets_its_share_of_epsilon_too():
    settings = rlcli.OffPolicy(
        target_policy="stick:20", behavior_epsilon=0.5, episodes=2000, seed=0
    )
    rlcli.run(settings, save_episodes="log.csv")
    chances = [step[3] for episode in logged_episodes("log.csv")[0] for step in episode]
    assert set(chances) == {0.75, 0.25}
    assert abs(chances.count(0.75) / len(chances) - 0.75) < z_limit(1) * np.sqrt(
        3 / 16 / len(chances)
    )


@pytest.mark.parametrize("command", [rlcli.OnPolicy, rlcli.Td])
def test_ties_break_at_random(command):
    env = mdp([("s", action, "end", 1, 0) for action in "abc"], "s")
    result = rlcli.run(command(env=env, epsilon=0, episodes=3000, seed=0))
    assert np.abs(result.action_values["visits"] - 1000).max() < z_limit(3) * np.sqrt(3000 * 2 / 9)
    assert "No reward was ever seen" in result.summary["notes"][0]


def test_boltzmann_and_ucb_explore_as_stated():
    env = mdp(
        [("s", name, "end", 1, pay) for name, pay in zip("abc", (1, 2, 1.5), strict=True)], "s"
    )

    def shares(**rule):
        return (
            rlcli.run(rlcli.OnPolicy(env=env, seed=0, **rule)).action_values["visits"]
            / rule["episodes"]
        )

    softmax = shares(exploration="boltzmann", episodes=1_000_000)
    assert softmax == pytest.approx([0.186, 0.506, 0.307], abs=0.0005 + z_limit(3) * 0.0005)
    assert shares(exploration="ucb", episodes=3) == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(("shape", "mean"), [("linear", 0.55), ("exponential", 0.9 / np.log(10))])
def test_epsilon_decays_over_the_stated_episodes_and_then_stays(shape, mean):
    env = mdp([("s", "good", "end", 1, 1), ("s", "bad", "end", 1, -1)], "s")
    decay = {"decay": shape, "decay_to": 0.1, "decay_episodes": 100_000}
    result = rlcli.run(rlcli.OnPolicy(env=env, epsilon=1, episodes=200_000, seed=0, **decay))
    expected = 100_000 * (mean + 0.1) / 2
    assert abs(result.action_values["visits"][1] - expected) < z_limit(1) * np.sqrt(expected)


def test_off_policy_control_reaches_the_cliffs_goal_by_default():
    result = rlcli.run(rlcli.OffPolicy(env="CliffWalking-v1", runs=8, seed=0))
    assert (result.tables["runs"]["policy_return"] >= -17).all()


def test_weighted_sampling_gives_exactly_1_on_example_5_5():
    result = rlcli.run(
        rlcli.OffPolicy(
            env=EXAMPLE_5_5,
            target_policy=ALWAYS_LEFT,
            behavior_policy="uniform",
            episodes=5000,
            seed=0,
        )
    )
    assert set(result.curve["value"][result.curve["ess"] > 0]) == {1.0}


def test_a_behavior_that_does_not_cover_the_target_is_refused_with_a_state():
    settings = rlcli.OffPolicy(target_policy="stick:20", behavior_policy="stick:17")
    refused(settings, "does not cover", "state 17,1,0", "'hit'")


def test_estimators_coincide_on_blackjack_where_they_should():
    settings = rlcli.OffPolicy(
        target_policy="stick:20", estimator=ESTIMATORS, episodes=5000, seed=0
    )
    weighted, ordinary, per_decision, aware = rlcli.run(settings).tables["estimates"]["value"]
    assert weighted != ordinary
    assert (per_decision, aware) == pytest.approx((ordinary, weighted))


@pytest.mark.parametrize("ratio", [8.0, 1 / 8])
@pytest.mark.parametrize("estimator", ["weighted", "discounting-aware"])
def test_weights_survive_episodes_that_no_float_could_hold(estimator, ratio):
    """Weights of 8 ** ±2000. The longer episode's is `ratio` times the other's."""
    target, chance = (1, 1 / 8) if ratio > 1 else (1 / 8, 1)
    rows = [f"{e},s,a,{e * (t == 0)},{chance}" for e in (1, 2) for t in range(1999 + e)]
    log = write("log.csv", "\n".join(["episode,state,action,reward,probability", *rows]))
    policy = write("policy.csv", f"state,action,probability\ns,a,{target}\ns,b,{1 - target}")
    settings = rlcli.OffPolicy(log=log, target_policy=policy, estimator=estimator, visit="first")
    expected = (1 + 2 * ratio) / (1 + ratio)
    result = rlcli.run(settings)
    assert (result.summary["start_value"], *result.values["value"]) == pytest.approx([expected] * 2)


def test_off_policy_control_survives_a_chain_whose_weight_overflows():
    names = [*map(str, range(1500)), "end"]
    env = mdp([(names[n], a, names[n + 1], 1, 1) for n in range(1500) for a in "ab"], "0")
    result = rlcli.run(rlcli.OffPolicy(env=env, episodes=3, max_steps=2000, seed=0))
    assert result.values["value"] == pytest.approx(np.arange(1500, 0, -1))


def test_td_bootstraps_at_the_time_limit():
    env = mdp([("s", "stay", "s", 1, 1)], "s", gamma=0.9, extra="time_limit: 3")
    for method in ("sarsa", "expected-sarsa", "q-learning"):
        result = rlcli.run(rlcli.Td(env=env, method=method, step_size=0.1, episodes=5000, seed=0))
        assert result.values["value"] == pytest.approx([10])
        assert (result.summary["cut_share"], result.summary["policy_return"]) == (1, 3)


@pytest.mark.parametrize("visit", ["first", "every"])
def test_prediction_is_unbiased_where_episodes_never_end(visit):
    env = mdp([("a", "go", "b", 1, 1), ("b", "go", "a", 1, 0)], "a", 0.9, extra="time_limit: 3")
    result = rlcli.run(rlcli.McPredict(env=env, visit=visit, episodes=50, seed=0))
    assert result.values["value"] == pytest.approx([1 / 0.19, 0.9 / 0.19], abs=1e-9)
    assert result.summary["cut_share"] == 1
