"""Grading a prediction's estimates, and the tables that they make."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlcli.algorithms.planning import evaluation
from rlcli.arrays import Array, Columns, records
from rlcli.engine.grades import rmse
from rlcli.engine.tally import Estimate
from rlcli.experiments import grid, tables
from rlcli.experiments.prediction import advice
from rlcli.experiments.prediction.blocks import Estimates
from rlcli.experiments.prediction.estimators import Estimators, Replay, Sums
from rlcli.grading.bounds import NEVER_SEEN
from rlcli.grading.intervals import Bounds, Interval
from rlcli.grading.problem import Problem
from rlcli.grading.statistics import bands, summarise
from rlcli.reading.labels import Labels
from rlcli.results.result import NO_REWARD, rows_where
from rlcli.summaries import PredictionSummary, include

GRADES = ("value", "squared_error", "rmse", "ess")
POINT = np.dtype([("episodes", "i8")] + [(name, "f8") for name in GRADES])


class Exact(NamedTuple):
    values: Array
    action_values: Array
    start: float
    name: str

    @classmethod
    def of(cls, problem: Problem, target: Array, sampling: Array, within_limit: bool) -> "Exact":
        values, action_values = problem.policy_values(target, within_limit)
        return cls(
            evaluation.per_observation(problem.table, values, sampling),
            evaluation.per_observation(problem.table, action_values, sampling),
            evaluation.at_start(problem.table, values),
            problem.values_name("the policy's", within_limit),
        )

    @classmethod
    def for_a_log(cls, problem: Problem, target: Array, sampling: Array) -> "Exact":
        """A log's visits have any number of steps left, so a limit leaves only the start exact."""
        within_limit = problem.needs_the_limit(target)
        exact = cls.of(problem, target, sampling, within_limit)
        if not within_limit:
            return exact
        return cls(exact.values * np.nan, exact.action_values * np.nan, exact.start, exact.name)


class Findings(NamedTuple):
    summary: PredictionSummary
    tables: dict[str, Columns]
    notes: list[str]


class Run(NamedTuple):
    sums: Sums
    replay: Replay
    last: Array | None = None  # its last POINTs, if it was graded as it finished


def _together(runs: list[Run]) -> Run:
    """A mean of the runs' ratios would be as biased as each, so their sums are added instead."""
    sums = runs[0].sums.copy()
    for run in runs[1:]:
        sums.add(run.sums)
    return Run(sums, lambda: (episodes for run in runs for episodes in run.replay()))


@dataclass(frozen=True, eq=False)
class PredictionGrader:
    labels: Labels
    estimators: Estimators
    exact: Exact | None
    from_a_log: bool = False

    def _points(self, episodes: Array | int, values: Array, start: Array, ess: Array) -> Array:
        """POINTs shaped like `start`. `values` has a last axis for the states."""
        found = {"episodes": np.asarray(episodes), "value": start, "ess": ess}
        if self.exact is not None:
            # As in the book, an estimate that has no weight yet counts as 0.
            error = np.abs(np.where(np.isnan(start), 0, start) - self.exact.start)
            found["squared_error"] = np.square(np.minimum(error, 1e150))
            found["rmse"] = rmse(values, self.exact.values)
        return records(POINT, start.shape, found)

    def _grades(self, found: Estimate, episodes: int) -> tuple[float, ...]:
        """A POINT, from estimates that end with the states' and the start's."""
        values = found.value[-1 - len(self.labels.allowed) : -1]
        return tuple(self._points(episodes, values, found.value[-1], found.ess[-1]).item())

    def points_after(self, blocks: Estimates, episodes: Array) -> Array:
        """(runs, blocks, estimators) of POINT, where no estimator is a fit."""
        estimators, each = self.estimators, []
        for name in estimators.reported:
            start = estimators.read(name, Sums(blocks.starts), lambda: iter(()), slice(0, None))
            values = blocks.values[list(estimators.rules).index(name)]
            each.append(self._points(episodes, values, start.value, start.ess))
        return np.stack(each, axis=-1, dtype=POINT)

    def is_on_curve(self, name: str, episodes: int) -> bool:
        fit = self.estimators.fits.get(name)
        return fit is None or episodes in grid.log_grid(fit.points_per_decade)

    def point(self, run: Run, is_last: bool = False) -> list[tuple[float, ...]]:
        """A POINT for each estimator reported."""
        episodes = int(run.sums.counts[0])
        wanted = slice(self.estimators.target.size if self.exact else -1, None)
        return [
            self._grades(self.estimators.read(name, run.sums, run.replay, wanted), episodes)
            if is_last or self.is_on_curve(name, episodes)
            else (episodes, *[np.nan] * len(GRADES))
            for name in self.estimators.reported
        ]

    def _curves(self, points: Array) -> dict[str, Columns]:
        """`points` is (runs, points, estimators)."""
        runs, count, _ = points.shape
        flat = points.transpose(0, 2, 1).reshape(runs, -1)
        place = {
            "estimator": np.repeat(np.array(self.estimators.reported, object), count),
            "episodes": flat["episodes"][0],
        }
        graded = ~np.isnan(flat["ess"][0])
        place, flat = rows_where(place, graded), flat[:, graded]
        curves = {"curve": dict(place)}
        for name in GRADES:
            curves["curve"] |= bands(name, np.ascontiguousarray(flat[name]), skip_missing=True)
        curves |= tables.run_curves(place["episodes"], {name: flat[name] for name in GRADES})
        if "run_curves" in curves:
            curves["run_curves"]["estimator"] = np.tile(place["estimator"], runs)
        return curves

    def _estimates(
        self, runs: list[Run], bounds_for: Callable[[Bounds], Bounds]
    ) -> tuple[list[Estimate], Bounds]:
        """Each estimator's, from all the runs, and the bounds behind their intervals."""
        estimators = self.estimators
        if estimators.step_size:
            each = [estimators.read(estimators.reported[0], run.sums, run.replay) for run in runs]
            visits = np.sum([run.visits for run in each], axis=0)
            stacked = each[0]._replace(value=np.stack([run.value for run in each]), visits=visits)
            return [tables.pool(stacked, Bounds())], Bounds()
        sums, replay, _ = _together(runs)
        found = [estimators.read(name, sums, replay) for name in estimators.reported]
        seen = Bounds(*sums.extremes, known=False)
        # A checkpoint of format 1 kept no extremes.
        bounds = bounds_for(seen if seen.low <= seen.high else tables.likely_returns(found[0]))
        for place, name in enumerate(estimators.reported):
            is_a_mean = name in estimators.rules and estimators.rules[name].self_normalised
            add_intervals = tables.with_rough_intervals if is_a_mean else tables.with_interval
            found[place] = add_intervals(found[place], bounds)
        return found, bounds

    def findings(
        self, runs: list[Run], points: Array, bounds_for: Callable[[Bounds], Bounds]
    ) -> Findings:
        """What the runs and their curve `points` come to.

        `bounds_for` adds what is known of the returns to the extremes that were seen.
        """
        exact, estimators = self.exact, self.estimators
        target, episodes = estimators.target, int(runs[0].sums.counts[0])
        found, bounds = self._estimates(runs, bounds_for)
        last = [[self._grades(each, episodes) for each in found]]
        if len(runs) > 1:
            last = [
                self.point(run, True) if run.last is None else run.last.tolist() for run in runs
            ]
        points = points[:, points["episodes"][0, :, 0] < episodes]
        points = np.append(points, np.array(last, POINT)[:, None], axis=1)

        q = found[0].at(np.arange(target.size).reshape(target.shape))
        values = found[0].at(target.size + np.arange(len(target)))
        starts = _starts(found)
        assert starts.interval is not None
        low, high = starts.interval
        per_run = {name: points[name][:, -1, 0] for name in GRADES}
        per_run["start_value"] = per_run.pop("value")
        summary: PredictionSummary = {}
        include(summary, summarise(per_run))
        summary |= {
            "start_value": starts.value[0],
            "start_stderr": starts.stderr[0],
            "start_value_interval": Interval(low[0], high[0]).listed(),
            "exact_start_value": exact.start if exact else None,
            "reference": exact.name if exact else None,
            "rmse_of": "values",
            "compiled": estimators.compiled,
        }
        made = {
            "values": tables.value_table(self.labels, values, exact.values if exact else None),
            "action_values": tables.action_value_table(
                self.labels, q, exact.action_values if exact else None
            ),
            "policy": tables.policy_table(self.labels, target),
            "runs": {"run": np.arange(len(runs))} | per_run,
            **self._curves(points),
        }
        if estimators.off_policy:
            made["estimates"] = {
                "estimator": np.array(estimators.reported, object),
                "value": starts.value,
                "stderr": starts.stderr,
                "ess": starts.ess,
                "low": low,
                "high": high,
                "rmse": points["rmse"][:, -1].mean(axis=0),
                "unseen": np.asarray(starts.unseen),
            }
        notes = advice.on_width(estimators, starts, self.from_a_log)
        if starts.ess[0] > 0 and not np.nan_to_num(q.value).any():
            notes.append(NO_REWARD)
        notes += advice.assumptions(estimators) + ([] if bounds.known else [NEVER_SEEN])
        return Findings(summary, made, notes)


def _starts(found: list[Estimate]) -> Estimate:
    """The start's value, with a place for each estimator."""
    each = [one.at(np.array([-1])) for one in found]
    value, stderr, visits, ess, unseen = (
        np.hstack(column) for column in zip(*(one[:5] for one in each), strict=True)
    )
    low, high = np.hstack([np.array(one.interval) for one in each])
    return Estimate(value, stderr, visits, ess, unseen, (low, high))
