import numpy as np
import pytest
from scipy import stats

import rlcli
from helpers import mdp, write, z_limit
from rlcli.grading import bounds, intervals
from rlcli.grading.intervals import Bounds
from rlcli.grading.statistics import mean_and_error, paired_gap

LAKE = {"env": "FrozenLake-v1", "target_policy": "optimal"}


def of_counts(hits, count):
    share = hits / count
    return intervals.of_estimate(
        share, np.sqrt(share * (1 - share) / (count - 1)), count, Bounds(0, 1)
    )


def assert_covers(hits, least=0.95):
    assert np.mean(hits) > least - z_limit(1, 0.002) * np.sqrt(least * (1 - least) / len(hits))


@pytest.mark.parametrize("hits", [0, 150, 400])
def test_a_share_gets_wilsons_interval(hits):
    expected = stats.binomtest(hits, 400).proportion_ci(method="wilson")
    assert of_counts(np.array(hits), 400).listed() == pytest.approx(list(expected), abs=1e-5)


@pytest.mark.parametrize("count", [30, 100, 2000])
def test_rare_outcomes_are_covered_at_any_rate(count):
    """Counts are whole, so coverage swings with the rate. Wilson's alone falls to 84%."""
    hits = np.arange(count + 1)
    low, high = of_counts(hits, count)
    for rate in np.geomspace(0.01, 5, 200) / count:
        assert stats.binom.pmf(hits, count, rate)[(low <= rate) & (rate <= high)].sum() > 0.92


def test_only_an_exact_value_has_no_width():
    assert intervals.of_estimate(2.0, 0.0, 50, Bounds(2, 2)).listed() == [2, 2]
    assert intervals.of_estimate(2.0, 0.0, 50, Bounds(2, 2, known=False)).listed() is None
    assert intervals.of_mean(2.0, 0.0, 5).listed() is None
    assert intervals.of_mean(1.0, 0.0, 5000, Bounds(0, 1)).low == pytest.approx(5000 / 5003.8415)


def test_many_runs_or_no_bounds_give_students_interval():
    for runs, within in ((5, Bounds()), (1000, Bounds(-2000, 2000))):
        expected = stats.t.interval(0.95, runs - 1, 3.0, 0.5)
        assert intervals.of_mean(3.0, 0.5, runs, within).listed() == pytest.approx(expected, 0.02)


def test_few_runs_allow_for_a_disaster_that_none_met():
    rng = np.random.default_rng(0)
    regret = rng.normal(20, 2, (5, 4000)) + 1000 * (rng.random((5, 4000)) < 0.05)
    low, high = intervals.of_mean(*mean_and_error(regret), Bounds(0, 2000))
    assert_covers((low <= 70) & (high >= 70))


def test_a_curves_bounds_come_from_its_recent_points_or_the_last_that_varied():
    samples = np.array([[0.0, 5, 7, 7, 7], [1, 6, 7, 7, 7]])
    low, high, _ = bounds.of_curve(np.array([1, 10, 20, 40, 80]), samples)
    assert (low.tolist(), high.tolist()) == ([0, 5, 5, 5, 5], [1, 6, 7, 7, 7])


def test_a_ranking_of_equals_seldom_claims_a_difference():
    rng, quiet = np.random.default_rng(0), []
    for scores in rng.normal(size=(400, 20, 10)):
        best, *others = scores[np.argsort(scores.mean(axis=1))]
        quiet.append(all(paired_gap(other - best, 20)["within_noise"] for other in others))
    assert_covers(quiet)
    assert paired_gap(rng.normal(5, 1, 10), 20)["within_noise"] is False
    assert [paired_gap(np.ones(runs), 2)["within_noise"] for runs in (5, 6)] == [True, False]


def test_missing_weight_widens_the_interval_and_the_summary_says_what_would_help():
    settings = {"behavior_epsilon": 0.2, "episodes": 500, "runs": 4, **LAKE}
    runs = [rlcli.run(rlcli.OffPolicy(seed=seed, **settings)).summary for seed in range(25)]
    ends = np.array([run["start_value_interval"] for run in runs])
    assert_covers((ends[:, 0] <= 0.542026) & (ends[:, 1] >= 0.542026))
    assert all("--estimator model" in run["notes"][0] for run in runs)
    assert not rlcli.run(rlcli.OffPolicy(target_policy="stick:20", seed=0)).summary["notes"]


def test_a_grade_with_no_curve_allows_for_the_bad_runs_that_a_few_may_miss():
    def summary(runs, seed):
        given = {"env": "Gridworld", "episodes": 2000, "gamma": 0.99}
        return rlcli.run(rlcli.McEs(runs=runs, seed=seed, **given)).summary

    truth = summary(1000, 0)["discounted_return"]
    ends = [summary(4, seed)["discounted_return_interval"] for seed in range(1, 61)]
    assert_covers([low <= truth <= high for low, high in filter(None, ends)])


def test_several_runs_pool_their_weights_and_not_their_ratios():
    settings = rlcli.OffPolicy(episodes=50, runs=5, seed=0, **LAKE)
    pooled = rlcli.run(settings, save_episodes="log.csv").summary["start_value"]
    as_one = rlcli.run(rlcli.OffPolicy(log="log.csv", **LAKE)).summary["start_value"]
    assert pooled == pytest.approx(as_one)


def test_a_table_lends_its_rare_reward_to_the_bounds_and_a_log_says_that_it_cannot():
    env = mdp([("s", "go", "end", 1 - 1e-9, 1), ("s", "go", "end", 1e-9, -1000)], "s")
    summary = rlcli.run(rlcli.McPredict(env=env, episodes=100)).summary
    assert summary["start_value_interval"] == pytest.approx([1 - 1001 * 3.8415 / 103.8415, 1], 1e-4)
    assert bounds.NEVER_SEEN not in summary["notes"]
    log, only_a = (
        write("log.csv", "action,reward\nb,1\n" + "a,0\n" * 99),
        write("a.csv", "action\na"),
    )
    summary = rlcli.run(rlcli.OffPolicy(log=log, target_policy=only_a, probability=0.99)).summary
    assert summary["start_value_interval"] == pytest.approx([0, 3.8415 / 102.8415], 1e-3)
    assert bounds.NEVER_SEEN in summary["notes"]
