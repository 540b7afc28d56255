"""Arrays per observation and pair, as the tables of a run folder."""

import numpy as np

from rlcli.algorithms.policies import NO_ACTION
from rlcli.arrays import Array, Columns
from rlcli.engine.tally import FEWEST_SAMPLES, Estimate
from rlcli.envs.environment import Environment
from rlcli.grading import intervals
from rlcli.grading.intervals import Bounds
from rlcli.grading.statistics import mean_and_error
from rlcli.reading.labels import Labels

RUN_CURVES = 100


def with_interval(estimate: Estimate, bounds: Bounds) -> Estimate:
    """`bounds` are those of one return."""
    value, stderr, _, ess, unseen, _ = estimate
    return estimate._replace(interval=intervals.of_estimate(value, stderr, ess, bounds, unseen))


def with_rough_intervals(estimate: Estimate, bounds: Bounds) -> Estimate:
    """Also where uneven weights leave too few samples for a standard error.

    That takes a weighted mean, which keeps within the bounds, and enough visits to have seen them.
    """
    value, stderr, visits, ess, unseen, _ = estimate
    usual = intervals.of_estimate(value, stderr, ess, bounds, unseen)
    rough = intervals.of_few(value, ess, bounds, unseen)
    low, high = np.where(np.isnan(stderr) & (visits >= FEWEST_SAMPLES), rough, usual)
    return estimate._replace(interval=(low, high))


def likely_returns(estimate: Estimate) -> Bounds:
    """Where returns were not kept: two standard deviations around each value."""
    deviation = np.nan_to_num(estimate.stderr * np.sqrt(estimate.ess))
    return Bounds.seen_in(
        np.stack([estimate.value - 2 * deviation, estimate.value + 2 * deviation])
    )


def pool(runs: Estimate, bounds: Bounds) -> Estimate:
    """The mean of the runs that have an estimate. Only `runs.value` has a first axis for them.

    One run's interval rests on its own standard errors, and that of several on their spread.
    """
    if len(runs.value) == 1:
        return with_interval(runs._replace(value=runs.value[0]), bounds)
    mean, stderr, count = mean_and_error(runs.value, skip_missing=True)
    return Estimate(
        mean, stderr, runs.visits, runs.ess, 0.0, intervals.of_mean(mean, stderr, count)
    )


def exactly(values: Array) -> Estimate:
    """Values that were computed, and not sampled."""
    unknown = np.full(values.shape, np.nan)
    return Estimate(values, unknown, unknown, unknown, interval=(values, values))


def _value_columns(estimate: Estimate, exact: Array | None, keep: Array) -> Columns:
    unknown = np.full(keep.shape, np.nan)
    low, high = estimate.interval or (unknown, unknown)
    return {
        "value": estimate.value[keep],
        "stderr": estimate.stderr[keep],
        "visits": estimate.visits[keep],
        "exact": (unknown if exact is None else exact)[keep],
        "low": low[keep],
        "high": high[keep],
    }


def value_table(labels: Labels, estimate: Estimate, exact: Array | None) -> Columns:
    return labels.states | _value_columns(estimate, exact, np.ones(len(labels.allowed), bool))


def action_value_table(labels: Labels, estimate: Estimate, exact: Array | None) -> Columns:
    states, slots = np.nonzero(labels.allowed)
    return (
        labels.state_columns(states)
        | {"action": labels.action_columns(states, slots)["action"]}
        | _value_columns(estimate, exact, labels.allowed)
    )


def greedy_table(labels: Labels, slots: Array) -> Columns:
    return labels.states | labels.action_columns(np.arange(len(slots)), slots)


def policy_table(labels: Labels, policy: Array) -> Columns:
    if (policy.max(axis=1) == 1).all():
        return greedy_table(labels, policy.argmax(axis=1))
    states, slots = np.nonzero(policy)
    actions = labels.action_columns(states, slots)
    return labels.state_columns(states) | actions | {"probability": policy[states, slots]}


def run_curves(episodes: Array, curves: dict[str, Array]) -> dict[str, Columns]:
    """The `run_curves` table, from arrays of (runs, points), where the runs are few enough."""
    runs = len(next(iter(curves.values())))
    if not 1 < runs <= RUN_CURVES:
        return {}
    place = {"run": np.repeat(np.arange(runs), len(episodes)), "episodes": np.tile(episodes, runs)}
    return {"run_curves": place | {name: each.ravel() for name, each in curves.items()}}


def paths_of(env: Environment, policy: Array) -> dict[str, Columns]:
    """The `trajectories` table, where the environment has one and the policy is not random."""
    certain = policy.max(axis=1) == 1
    if env.trace is None or not certain.any():
        return {}
    return {"trajectories": env.trace(np.where(certain, policy.argmax(axis=1), NO_ACTION))}
