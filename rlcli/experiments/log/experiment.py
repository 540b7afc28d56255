"""`off-policy --log`: what a policy would have earned, from episodes that someone else played."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from rlcli.algorithms.planning.fitted_model import NO_COUNTS, add_counts
from rlcli.algorithms.policies import uniform_policy
from rlcli.arrays import Array, State
from rlcli.config.control_settings import OffPolicyBase
from rlcli.engine.episodes import STEP, Episodes, visit_rule
from rlcli.experiments import grid
from rlcli.experiments.experiment import Experiment, with_defaults
from rlcli.experiments.log.diagnostics import diagnose
from rlcli.experiments.log.matching import Matched, match
from rlcli.experiments.prediction.estimators import Estimators
from rlcli.experiments.prediction.grading import POINT, Exact, PredictionGrader, Run
from rlcli.grading import bounds
from rlcli.grading.intervals import Bounds
from rlcli.grading.problem import Problem
from rlcli.grading.reference import returns_of
from rlcli.grading.statistics import mean_return
from rlcli.reading.files import fingerprint
from rlcli.reading.log_file import Log, read_log
from rlcli.results.result import Result
from rlcli.summaries import LogSummary, include
from rlcli.waits import Wait, waiting

_EPISODES_AT_ONCE = 2**16
_ESTIMATED = (
    "The probabilities are the actions' shares in each state. That assumes one logging policy, "
    "which never changed and looked at nothing but the state. If it used anything else that bears "
    "on the reward, the estimates are biased, and the log cannot show it."
)


def _batches(
    log: Log, matched: Matched, pair: Array, estimators: Estimators, total: int
) -> Iterator[Episodes]:
    """The first `total` episodes. A batch ends at each point of the curve."""
    first, marker = 0, estimators.marker()
    while first < total:
        end = min(grid.next_point(first), total, first + _EPISODES_AT_ONCE)
        edges = log.edges[first : end + 1]
        rows = log.order[edges[0] : edges[-1]]
        steps = np.zeros(len(rows), STEP)
        steps["state"], steps["pair"] = matched.state[rows], pair[rows]
        steps["reward"], steps["probability"] = log.reward[rows], log.probability[rows]
        steps["episode"] = np.repeat(np.arange(end - first), np.diff(edges))
        marker.mark_visits(steps, first, len(steps))
        yield Episodes(steps, log.cut[first:end], first)
        first = end


def _learn(
    log: Log, matched: Matched, pair: Array, grader: PredictionGrader, wait: Wait
) -> tuple[Run, Array, float]:
    """What was learnt, its curve, and the seconds that this took."""
    estimators, total = grader.estimators, len(log.cut)
    batches, sums = partial(_batches, log, matched, pair, estimators), estimators.no_sums()
    estimators.learn(estimators.no_sums(), next(batches(1)))  # Compile, untimed.
    points, counted, began = [], [], time.perf_counter()
    for episodes in batches(total):
        # Adding up counts of steps is slow, so they wait until a fit is to be made.
        sums.halves = NO_COUNTS, NO_COUNTS
        estimators.learn(sums, episodes)
        counted.append(sums.halves)
        wait.done = done = int(sums.counts[0])
        if done == total or any(grader.is_on_curve(name, done) for name in estimators.fits):
            even, odd = (add_counts(*half) for half in zip(*counted, strict=True))
            counted = [(even, odd)]
            sums.halves = even, odd
        if done == grid.next_point(episodes.earlier) < total:
            points.append(grader.point(Run(sums, partial(batches, done))))
    curve = np.array(points, POINT).reshape(1, -1, len(estimators.reported))
    return Run(sums, partial(batches, total)), curve, time.perf_counter() - began


def _logged_returns(log: Log, gamma: float) -> Array:
    rewards = log.reward[log.order]
    if gamma < 1:
        rewards *= gamma ** (
            np.arange(len(rewards)) - np.repeat(log.edges[:-1], np.diff(log.edges))
        )
    return np.add.reduceat(rewards, log.edges[:-1])


def _logged_policy(matched: Matched, pair: Array) -> Array:
    """Each action's share of its state's rows."""
    allowed = matched.labels.allowed
    counts = np.bincount(pair, minlength=allowed.size).reshape(allowed.shape)
    return uniform_policy(np.where(counts.any(axis=1, keepdims=True), counts, allowed))


class Logged(Experiment):
    """All the work is done in setting up, since that is where a bad row shows."""

    def __init__(self, given: OffPolicyBase, problem: Problem | None) -> None:
        assert given.log is not None and given.target_policy is not None
        settings = with_defaults(given, {"gamma": problem.gamma if problem else 1.0})
        assert settings.gamma is not None
        env_columns = list(problem.labels.states) if problem else []
        chance = 1.0 if given.probability == "estimate" else given.probability
        log = read_log(Path(given.log), given.column, env_columns, chance)
        matched = match(log, given.target_policy, problem)
        labels, target = matched.labels, matched.target.probabilities
        self.settings = settings
        self.inputs = {given.log: fingerprint(Path(given.log))} | matched.target.inputs
        pair = matched.state * target.shape[1] + matched.slot

        exact, notes = None, []
        if given.probability == "estimate":
            log.probability = _logged_policy(matched, pair).ravel()[pair]
            notes.append(_ESTIMATED)
        summary: LogSummary = {
            "episodes": len(log.cut),
            "steps": len(pair),
            "log": Path(given.log).name,
            "gamma": settings.gamma,
            "state_columns": list(labels.states),
            "policy_return": None,
        }
        if problem is not None:
            self.inputs |= problem.inputs
            returns, on_returns = returns_of(problem, target)
            notes += on_returns
            include(summary, problem.describe(), returns)
            if problem.has_table:
                exact = Exact.for_a_log(problem, target, _logged_policy(matched, pair))
        names, visit = list(settings.estimator), visit_rule(given.visit, False)
        estimators = Estimators(names, labels.allowed, target, settings.gamma, visit, given.compile)
        grader = PredictionGrader(labels, estimators, exact, from_a_log=True)
        with waiting("Estimating", len(log.cut), "episodes") as wait:
            run, points, seconds = _learn(log, matched, pair, grader, wait)
        table = problem.env.table if problem else None

        def bounds_for(seen: Bounds) -> Bounds:
            """A log need not keep to the environment that it is graded by."""
            known = bounds.of_returns(table, estimators.gamma, seen)
            return known.including(seen._replace(known=True))

        findings = grader.findings([run], points, bounds_for)
        estimates = findings.tables["estimates"]
        include(summary, findings.summary, log.describe())
        summary["cut_share"] = log.cut.mean()
        earned = _logged_returns(log, settings.gamma)
        summary["log_return"], interval = mean_return(earned)
        summary["log_return_interval"] = interval.listed()
        include(summary, diagnose(log, matched, pair, estimates["ess"][0], estimators.first_weighs))
        if not summary["answerable"]:
            summary |= {"start_stderr": None, "start_value_interval": None}
            estimates["stderr"] = estimates["value"] * np.nan
            for name in ("estimates", "values", "action_values"):
                made = findings.tables[name]
                made |= dict.fromkeys(["low", "high"], made["value"] * np.nan)
        if log.cut.any():
            notes.append(
                f"{100 * log.cut.mean():.3g}% of the episodes were truncated, so these are "
                "estimates of the time-limited return."
            )
        cards = {"kind": "blackjack" if labels.synonyms else "general"}
        layout = problem.env.layout if problem else cards
        notes = [*matched.target.notes, *notes, *findings.notes]
        self._result = Result.of("log", settings.saved(), summary, findings.tables, notes, layout)
        self._result.summary["learn_seconds"] = seconds

    def result(self, states: list[State]) -> Result:
        return self._result
