"""Grading a learner that estimates a fixed policy's state values, as TD prediction does."""

import numpy as np

from rlcli.arrays import Array, Columns, State, joined, records
from rlcli.config.control_settings import Control
from rlcli.engine.grades import rmse
from rlcli.engine.tally import Estimate
from rlcli.errors import InputError
from rlcli.experiments import tables
from rlcli.experiments.control.curve_plan import learnt_values
from rlcli.experiments.control.setup import Setup
from rlcli.experiments.prediction.grading import Exact
from rlcli.grading import bounds
from rlcli.grading.intervals import Bounds
from rlcli.grading.problem import Problem
from rlcli.grading.reference import returns_of
from rlcli.grading.statistics import bands, summarise
from rlcli.results.result import NO_REWARD, Result
from rlcli.summaries import LearnerSummary, PredictionSummary, include

_GRADES = ("value", "squared_error", "rmse")


class ValueGrader:
    grades_each_point = True  # since that needs no solving
    point_type = final_type = np.dtype(
        [("episodes", "i8"), *((name, "f8") for name in (*_GRADES, "rmse_of_all"))]
    )

    def __init__(self, problem: Problem, setup: Setup) -> None:
        assert setup.behavior is not None
        self.problem, self.setup, self.policy, self.exact = problem, setup, setup.behavior, None
        self.initial = np.full(len(problem.allowed), float(setup.initial))
        self.weighed = np.arange(len(problem.allowed))
        if problem.needs_the_limit(self.policy):
            raise InputError(
                "This policy has values only within the time limit, and TD, which cannot see the "
                "clock, would grow without bound. Use mc-predict, or a lower --gamma."
            )
        if problem.has_table:
            self.exact = Exact.of(problem, self.policy, self.policy, within_limit=False)

    def _start(self, weight: Array, weighted_value: Array) -> Columns:
        """The mean of the values of the states that episodes began in."""
        start = weighted_value / np.where(weight > 0, weight, np.nan)
        exact = self.exact.start if self.exact else np.nan
        return {"value": start, "squared_error": (start - exact) ** 2}

    def counts(self, noted: Array) -> Columns:
        return self._start(noted["weight"], noted["weighted_value"])

    def grades(self, values: Array, greedy: Array | None = None) -> Columns:
        if self.exact is None:
            return {}
        # A state not yet visited counts here at its initial value, as in the book's studies.
        of_all = np.where(np.isnan(values), self.setup.initial, values)
        exact = np.where(self.problem.reachable, self.exact.values, np.nan)
        return {"rmse": rmse(values, self.exact.values), "rmse_of_all": rmse(of_all, exact)}

    def finals(self, states: list[State]) -> Array:
        starts, v = (joined(states, name).reshape(len(states), -1) for name in ("starts", "v"))
        found = self._start(starts.sum(axis=1), np.cumsum(starts * v, axis=1)[:, -1])
        found |= self.grades(learnt_values(states, self.initial))
        found["episodes"] = joined(states, "progress")["episodes"]
        return records(self.final_type, len(states), found)

    def with_todays_metrics(self, state: State) -> State:
        return state

    def _curves(self, states: list[State]) -> dict[str, Columns]:
        points = np.column_stack(
            [joined(states, name).reshape(len(states), -1) for name in ("curve", "final")]
        )
        points = points[:, np.unique(points["episodes"][0], return_index=True)[1]]
        curve = {"episodes": points["episodes"][0]}
        for name in _GRADES:
            curve |= bands(
                name, points[name], bounds=bounds.of_curve(curve["episodes"], points[name])
            )
        each = tables.run_curves(curve["episodes"], {name: points[name] for name in _GRADES})
        return {"curve": curve, **each}

    def result(
        self, settings: Control, states: list[State], about: LearnerSummary, remarks: list[str]
    ) -> Result:
        problem, exact = self.problem, self.exact
        unknown = np.full(len(problem.allowed), np.nan)
        visits = joined(states, "visits").reshape(len(states), -1).sum(axis=0)[:-1].astype(np.int64)
        each = Estimate(learnt_values(states, self.initial), unknown, visits, visits)
        values = tables.pool(each, Bounds())
        finals, progress = joined(states, "final"), joined(states, "progress")
        runs = {"start_value": finals["value"], **{name: finals[name] for name in _GRADES[1:]}}
        runs |= {"cut_share": progress["cut"] / progress["episodes"], "steps": progress["steps"]}
        if settings.curve_every and exact and len(states[0]["curve"]):
            runs["mean_rmse"] = (
                joined(states, "curve")["rmse_of_all"].reshape(len(states), -1).mean(axis=1)
            )
        returns, notes = returns_of(problem, self.policy)
        summary: PredictionSummary = {
            "seed": settings.seed,
            "episodes": settings.episodes,
            "runs": settings.runs,
            "exact_start_value": exact.start if exact else None,
            "reference": exact.name if exact else None,
            "rmse_of": "values",
        }
        include(summary, about, problem.describe(), summarise(runs), returns)
        found = {
            "values": tables.value_table(problem.labels, values, exact.values if exact else None),
            "policy": tables.policy_table(problem.labels, self.policy),
            "runs": {"run": np.arange(len(states))} | runs,
            **self._curves(states),
            **tables.paths_of(problem.env, self.policy),
        }
        notes += [] if np.nan_to_num(values.value).any() else [NO_REWARD]
        layout = problem.env.layout
        return Result.of("prediction", settings.saved(), summary, found, notes + remarks, layout)
