"""`solve --method` and `--iterations`: dynamic programming, graded at each iteration."""

import time
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from rlcli import limits
from rlcli.algorithms.planning import evaluation
from rlcli.algorithms.planning.iterations import Iteration, best_actions, break_ties
from rlcli.algorithms.planning.policy_evaluation import policy_evaluation
from rlcli.algorithms.planning.policy_iteration import policy_iteration
from rlcli.algorithms.planning.value_iteration import value_iteration
from rlcli.algorithms.policies import deterministic_policy, uniform_policy
from rlcli.arrays import Array, Columns, State, any_in_row
from rlcli.config.exact_settings import Solve
from rlcli.engine.grades import rmse
from rlcli.engine.policy_rows import Policies
from rlcli.errors import InputError
from rlcli.experiments.grid import log_grid, points_per_decade
from rlcli.experiments.solve import Answer, Solving
from rlcli.grading.problem import Problem
from rlcli.results.result import Result
from rlcli.summaries import SolutionSummary
from rlcli.waits import Wait, waiting

_KEPT = (0, 1, 2, 3, 4, 10, 32, 100, 320, 1000)  # with the last: those in iterations.csv
_MOST_PAIRS_KEPT = 100_000
_ALL_GRADED = 10_000_000  # outcomes times iterations. Past it, losses are log-spaced.
_THETA = 1e-12


class Point(NamedTuple):
    """A row of curve.csv."""

    iteration: int
    residual: float
    policy_changes: float
    loss: float
    value_loss: float
    rmse: float
    seconds: float


class Planning(Solving):
    settings: Solve

    def __init__(self, settings: Solve, problem: Problem) -> None:
        super().__init__(settings, problem)
        self.method = settings.iterates_by
        self.settings = self.settings.model_copy(update={"method": self.method})
        if self.exact.within_limit and (self.method == "policy-iteration" or settings.in_place):
            raise InputError(
                "At gamma 1 this problem has values only within its time limit, which neither "
                "policy iteration nor --in-place can see. Lower --gamma, or use value-iteration."
            )
        if self.method == "policy-iteration" and self.given is not None:
            with problem.naming_states("policy iteration cannot begin from it at gamma 1"):
                if (trapped := self._trapped_by(self.given)).any():
                    raise evaluation.NoValueError(int(trapped.argmax()), "the policy never ends")

    def _trapped_by(self, policy: Array) -> Array:
        """The states that have no value under `policy`, for want of an end or a discount."""
        table = self.problem.table
        if self.problem.gamma < 1 or table.acyclic:
            return np.zeros(table.states, bool)
        endless = evaluation.cannot_end(table.graph(policy[table.observation]))
        return np.asarray(endless & table.reachable)

    def _first_policy(self) -> Array:
        if self.given is not None:
            return self.given
        allowed = self.problem.allowed
        first_actions = deterministic_policy(np.zeros(len(allowed), int), allowed)
        return uniform_policy(allowed) if self._trapped_by(first_actions).any() else first_actions

    def exact_answer(self, settings: Solve) -> Answer:
        """K sweeps have values even where the sweeps have no limit."""
        try:
            return super().exact_answer(settings)
        except InputError:
            if settings.iterations is None or settings.method == "policy-iteration":
                raise
        unknown = np.full(self.problem.table.allowed.shape, np.nan)
        return Answer(unknown[:, 0], unknown)

    def _begin(self) -> Iterator[Iteration]:
        table, gamma, settings = self.problem.table, self.problem.gamma, self.settings
        if self.method == "policy-iteration":
            return policy_iteration(table, gamma, self._first_policy())
        # A state out of reach may have no value. It would keep the others from ever settling.
        valueless = np.isnan(self.exact.values)
        initial = np.where(valueless & ~valueless.all(), np.nan, 0.0)
        theta = settings.theta or _THETA * (np.abs(table.reward).max() or 1.0)
        if self.given is None:
            return value_iteration(table, gamma, initial, theta, settings.in_place)
        return policy_evaluation(table, gamma, self.given, initial, theta, settings.in_place)

    def _iterations(self) -> Iterator[tuple[int, Iteration, float, bool]]:
        """Each with its number, the method's own seconds so far, and whether it is the last."""
        most = limits.CURVE_POINTS if self.settings.iterations is None else self.settings.iterations
        if self.exact.within_limit:
            most = min(most, self.problem.table.time_limit or most)
        rehearsal = self._begin()  # Loading compiled code is no part of the method's time.
        next(rehearsal), next(rehearsal)
        method, seconds = self._begin(), 0.0
        for number in count():
            began = time.perf_counter()
            iteration = next(method)
            seconds += time.perf_counter() - began
            is_last = iteration.is_final or number == most
            yield number, iteration, seconds, is_last
            if is_last:
                return

    def _losses(self, policy: Array) -> tuple[float, float]:
        """The return that `policy` loses, and the value at γ."""
        problem, solved = self.problem, self.problem.best_returns["solved_return"]
        if solved is None:
            return np.nan, np.nan
        loss = (
            solved if np.isnan(solved) else solved - evaluation.policy_return(problem.table, policy)
        )
        if problem.is_finite_horizon or (problem.gamma == 1 and problem.table.time_limit is None):
            return loss, loss
        best = evaluation.at_start(problem.table, problem.solution().values)
        return loss, best - problem.discounted_returns(Policies.of(policy))[0]

    def _snapshot(self, number: int, values: Array, shown: Array) -> Columns:
        """A row for each action in `shown`, with its state's value."""
        labels, (states, slots) = self.problem.labels, np.nonzero(shown)
        columns = {"iteration": np.full(len(states), number)} | labels.state_columns(states)
        return columns | {"value": values[states]} | labels.action_columns(states, slots)

    def _follow(self, wait: Wait) -> tuple[Iteration, Array, list[Point], list[Columns]]:
        """The last iteration and its policy, the curve, and a few iterations in full."""
        table, gamma = self.problem.table, self.problem.gamma
        spaced = set(log_grid(points_per_decade(table.allowed.size)))
        points, snapshots = [], []
        shown = policy = np.zeros(self.problem.allowed.shape)
        losses: tuple[float, float] | None = None
        for number, iteration, seconds, is_last in self._iterations():
            wait.done = number
            values, was_shown, before = iteration.values, shown, policy
            if iteration.policy is not None:
                shown = policy = iteration.policy
            elif ((shown := best_actions(table, values, gamma)) != was_shown).any():
                # Against a clock, the action that was best with fewer steps is the quicker one.
                policy = break_ties(table, shown, gamma, before if table.time_limit else None)
            if changes := any_in_row(policy != before).sum():
                losses = None
            is_due = is_last or number in spaced or number * len(table.reward) < _ALL_GRADED
            if losses is None and is_due:
                losses = self._losses(policy)
            error = float(rmse(values[table.reachable], self.exact.values[table.reachable]))
            counts = number, iteration.residual, changes if number else np.nan
            points.append(Point(*counts, *(losses or (np.nan, np.nan)), error, seconds))
            if (number in _KEPT or is_last) and table.allowed.size <= _MOST_PAIRS_KEPT:
                snapshots.append(self._snapshot(number, values, shown))
        return iteration, policy, points, snapshots

    def _remarks(self, last: Iteration, point: Point) -> list[str]:
        settings, exact = self.settings, self.exact
        if np.isnan(exact.values).all():
            return ["These values have no limit at gamma 1, so there are no exact ones to compare."]
        if not last.is_final and settings.iterations is None and not exact.within_limit:
            return [f"It had not converged by {point.iteration:,} iterations, which is the most."]
        if last.is_final and point.rmse > 1e-6 * np.nanmax(np.abs(exact.values)):
            causes = "Values can creep by less than --theta in a sweep" + (
                ", and at gamma 1 the exact ones are of policies that end."
                if self.problem.gamma == 1
                else "."
            )
            return [f"It settled away from the exact values. {causes}"]
        return []

    def result(self, states: list[State]) -> Result:
        table, gamma = self.problem.table, self.problem.gamma
        with waiting("Iterating", self.settings.iterations, "iterations") as wait:
            last, greedy, points, snapshots = self._follow(wait)
        policy = greedy if self.evaluated is None else self.evaluated
        q = evaluation.action_values(table, last.values, gamma)
        final = points[-1]
        summary: SolutionSummary = {
            "iterations": final.iteration,
            "converged": bool(last.is_final),
            "residual": final.residual,
            "start_value": evaluation.at_start(table, last.values),
            "rmse": final.rmse,
            "rmse_of": "values",
            "learn_seconds": final.seconds,
        }
        found = {
            "curve": dict(zip(Point._fields, map(np.array, zip(*points, strict=True)), strict=True))
        }
        if snapshots:
            found["iterations"] = {
                name: np.concatenate([each[name] for each in snapshots]) for name in snapshots[0]
            }
        self.notes += self._remarks(last, final)
        return self.report(Answer(last.values, q), policy, summary, found)
