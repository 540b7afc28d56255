"""Reading a control run's memory, and grading it."""

from functools import cached_property

import numpy as np

from rlcli.algorithms import parts, policies
from rlcli.algorithms.options import ExplorationOptions
from rlcli.arrays import Array, Columns, State, joined, records
from rlcli.engine.action_values import STATE
from rlcli.engine.compiling import uncompiled
from rlcli.engine.episodes import EVERY
from rlcli.engine.exploration import level_at
from rlcli.engine.policy_rows import Policies
from rlcli.engine.tally import Estimate, estimate
from rlcli.experiments.control.curve_plan import learnt_values
from rlcli.experiments.control.setup import Setup
from rlcli.grading.metrics.metric import Learnt
from rlcli.grading.metrics.registry import measured
from rlcli.grading.problem import Problem
from rlcli.grading.reference import TIE, Reference

_FEW_RUNS = 50
_MOST_WRONG_PAIRS = 10_000  # They are added up at every point.
_AT_THE_END = [("soft_policy_return", "f8"), ("policy_return_interval", "f8", 2)]


class ControlGrader:
    grades_each_point = False

    def __init__(
        self,
        problem: Problem,
        setup: Setup,
        reference: Reference | None,
        is_linear: bool,
        runs: int = 1,
    ) -> None:
        """A curve that `is_linear` is there to show how the learner plays, so it counts more."""
        self.problem, self.setup, self.reference = problem, setup, reference
        self.metrics = [metric for metric in measured() if metric.applies_to(problem)]
        self.on_curve = [metric.name for metric in self.metrics if metric.has_curve_on(problem)]
        # An interval over few runs needs each grade's recent range, even if no curve shows it.
        self.traces_all = 1 < runs <= _FEW_RUNS
        grades = [(metric.name, "f8") for metric in self.metrics]
        self.is_linear, self.counted = is_linear, ["steps"] * is_linear
        # Monte Carlo methods count the returns that they use, and not each step.
        self.weighed = np.zeros(0, np.int64)
        if is_linear and reference and not setup.tallies_returns:
            wrong_pairs = np.flatnonzero(Reference(problem).gaps > TIE)
            if len(wrong_pairs) <= _MOST_WRONG_PAIRS:
                self.weighed, self.counted = wrong_pairs, [*self.counted, "wrong_actions"]
        counts = [(name, "f8") for name in ("earned", *self.counted)]
        self.point_type = np.dtype([("episodes", "i8"), *counts, *grades])
        self.final_type = np.dtype([*self.point_type.descr, *_AT_THE_END])

    @cached_property
    def initial(self) -> Array:
        """Per pair, and NaN for one that cannot be learnt without a visit."""
        problem, counts = self.problem, self.problem.allowed
        if problem.has_table:
            counts = counts & problem.reachable[:, None]
        return np.where(counts, self.setup.initial, np.nan).ravel()

    def _values(self, states: list[State]) -> Array:
        """(runs, states, actions), with NaN where nothing has been learnt."""
        return learnt_values(states, self.initial).reshape(-1, *self.problem.allowed.shape)

    def estimates(self, states: list[State]) -> Estimate:
        """Values have a first axis for the runs. Visits are totals, and errors the first run's."""
        values, shape = self._values(states), self.problem.allowed.shape
        visits = np.zeros(len(states[0]["pairs"]))
        for state in states:
            visits += state["pairs"]["visits"]
        visits = visits.reshape(-1, shape[1])[:-1].astype(np.int64)
        unknown = np.full(shape, np.nan)
        if not self.setup.tallies_returns:
            return Estimate(values, unknown, visits, visits.astype(float))
        is_weighted = self.setup.signature.has(parts.WeightedReturns)
        pairs = states[0]["pairs"].reshape(-1, shape[1])[:-1]
        tallied = estimate(pairs, plain=self.setup.visit != EVERY and not is_weighted)
        # Standard errors are those of the returns' means, which a step size may have left behind.
        slack = 0.01 * tallied.stderr + 1e-9 * np.abs(values[0])
        are_means = not (np.abs(values[0] - tallied.value) > slack).any()
        return Estimate(values, tallied.stderr if are_means else unknown, visits, tallied.ess)

    def preferred(self, state: State) -> Array | None:
        """The actions that the learner's own table holds to be greedy, which win ties."""
        return state["states"]["greedy"][:-1] if "states" in state else None

    def in_order(self, state: State, by_number: Array) -> Array:
        """From a run's own numbers for the states to the rows of the problem's labels."""
        return by_number

    def actions(self, state: State) -> Array:
        return policies.greedy_actions(self._values([state])[0], self.preferred(state))

    def counts(self, noted: Array) -> Columns:
        """From the agenda's notes of some points."""
        found = {
            "earned": noted["earned"],
            "steps": noted["steps"],
            "wrong_actions": noted["weight"],
        }
        return {name: found[name] for name in ("earned", *self.counted)}

    def _learnt(self, values: Array, greedy: Array) -> Learnt:
        values = values.reshape(-1, *self.problem.allowed.shape)
        actions = policies.greedy_actions(values, greedy if greedy.size else None)
        greedy_policies = policies.deterministic_policies(actions, self.problem.allowed)
        return Learnt(self.problem, values, greedy_policies, self.reference)

    def grades(self, values: Array, greedy: Array) -> Columns:
        """For the curve, from the agenda's copies."""
        learnt = self._learnt(values, greedy)
        return {
            metric.name: metric.measure(learnt)
            for metric in self.metrics
            if metric.measure and (self.traces_all or metric.name in self.on_curve)
        }

    def with_todays_metrics(self, state: State) -> State:
        """A saved state may predate a metric. Its curve starts late, and its end is regraded."""
        state, curve = dict(state), state.get("curve")
        if curve is not None and {"episodes", "earned"} <= set(saved := curve.dtype.names or ()):
            state["curve"] = np.zeros(curve.shape, self.point_type)
            for name in self.point_type.names or ():
                state["curve"][name] = curve[name] if name in saved else np.nan
        if "final" in state and state["final"].dtype.names not in (None, self.final_type.names):
            del state["final"]
        return state

    def finals(self, states: list[State]) -> Array:
        """A record of `final_type` for each of these finished runs."""
        progress, problem = joined(states, "progress"), self.problem
        found = {name: progress[name] for name in ("episodes", "earned", "steps")}
        if "wrong_actions" in self.counted:
            wrong = [state["pairs"]["visits"][self.weighed].sum() for state in states]
            found["wrong_actions"] = np.array(wrong)
        if problem.has_table:
            rows = np.zeros(0, STATE)  # unless the learner's `q` is one of our tables
            if "states" in states[0]:
                rows = joined(states, "states").reshape(len(states), -1)[:, :-1]
            learnt = self._learnt(self._values(states), rows["greedy"])
            found |= {each.name: each.measure(learnt) for each in self.metrics if each.measure}
            if (soft := self._soft_policies(learnt, rows, progress["episodes"][0])) is not None:
                found["soft_policy_return"] = problem.policy_returns(Policies.of(soft))
        return records(self.final_type, len(states), found)

    def _soft_policies(self, learnt: Learnt, rows: Array, episodes: int) -> Array | None:
        """The exploring policies that would play next, where they have probabilities."""
        setup, allowed = self.setup, self.problem.allowed
        if not setup.signature.has(parts.Exploration) or setup.signature.has(parts.Behavior):
            return None
        options = setup.options_of(ExplorationOptions)
        rule, level = options.exploration, uncompiled(level_at)(setup.schedule, int(episodes))
        if rate := options.falling:
            level = rate.at(episodes + 1 if rate.counts_episodes else rows["tries"][..., None])
        elif rule == "boltzmann":
            return policies.softmax_policy(np.nan_to_num(learnt.values), allowed, level)
        elif rule != "epsilon-greedy":
            return None
        return policies.soften(learnt.policies.probabilities(), allowed, level)
