"""An environment at a discount, with its exact answers worked out once."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from rlcli.algorithms.planning import evaluation, solver
from rlcli.algorithms.planning.modified_policy_iteration import ROUNDING
from rlcli.algorithms.policies import average_under, deterministic_policy
from rlcli.arrays import Array
from rlcli.engine.policy_rows import Policies
from rlcli.envs.environment import Environment
from rlcli.envs.table import Table
from rlcli.errors import InputError
from rlcli.reading.files import fingerprint
from rlcli.summaries import AboutProblem, BestReturns


class Problem:
    def __init__(self, env: Environment, gamma: float) -> None:
        self.env, self.gamma = env, gamma
        self.labels, self.allowed = env.labels, env.labels.allowed
        self.inputs = {str(path): fingerprint(path) for path in env.files}
        self._solutions: dict[float, solver.Solution] = {}

    @property
    def has_table(self) -> bool:
        return self.env.table is not None

    @property
    def table(self) -> Table:
        assert self.env.table is not None
        return self.env.table

    def showing(self, states: Array) -> Array:
        """The observations of the table states marked in `states`."""
        return np.bincount(self.table.observation, states) > 0

    @cached_property
    def reachable(self) -> Array:
        return self.showing(self.table.reachable)

    def reached_by(self, policy: Array) -> Array:
        return self.showing(self.table.reached(policy[self.table.observation], self.table.start))

    def require_table(self, purpose: str, instead: str) -> None:
        if not self.has_table:
            raise InputError(
                f"{purpose} needs the environment's table, but {self.env.name} is "
                f"{self.env.description}. Use {instead}."
            )

    @contextmanager
    def naming_states(self, consequence: str | None = None) -> Iterator[None]:
        """Word a missing value for the user."""
        try:
            yield
        except evaluation.NoValueError as error:
            state = self.labels.state_name(self.table.observation[error.state])
            consequence = consequence or (
                f"there is no value at gamma {self.gamma:g}. Use a lower --gamma, or give "
                "episodes a way to end from there (in an MDP file, see 'terminal')"
            )
            raise InputError(f"From state {state}, {error.reason}, so {consequence}.") from None

    @property
    def _may_need_its_limit(self) -> bool:
        return self.gamma == 1 and self.has_table and self.table.time_limit is not None

    @cached_property
    def is_finite_horizon(self) -> bool:
        """Whether optimal values exist only within the time limit. Otherwise they ignore it."""
        if self._may_need_its_limit:
            try:
                self._solutions[0.0] = solver.solve(self.table, self.gamma)
            except evaluation.NoValueError:
                from rlcli.algorithms.planning.finite_horizon import solve_within_limit

                self._solutions[0.0] = solve_within_limit(self.table)
                return True
        return False

    def needs_the_limit(self, policy: Array) -> bool:
        """Whether the values of `policy` exist only within the time limit."""
        return self._may_need_its_limit and bool(evaluation.traps(self.table, policy).any())

    def values_name(self, whose: str, within_limit: bool) -> str:
        """The summary's `reference`."""
        return f"{whose} values" + (f" with {self._limit} left" if within_limit else "")

    @property
    def _limit(self) -> str:
        return f"{self.table.time_limit:,} step{'s' * (self.table.time_limit != 1)}"

    def solution(self, epsilon: float = 0.0) -> solver.Solution:
        if self.is_finite_horizon:
            assert epsilon == 0
        elif epsilon not in self._solutions:
            with self.naming_states():
                self._solutions[epsilon] = solver.solve(self.table, self.gamma, epsilon)
        return self._solutions[epsilon]

    def optimal_policy(self) -> Array:
        return deterministic_policy(self.solution().actions, self.allowed)

    def policy_values(self, policy: Array, within_limit: bool) -> tuple[Array, Array]:
        """V and Q, per table state. `within_limit` gives those with the whole time limit left."""
        if within_limit:
            later = evaluation.values_within_limit(self.table, policy, elapsed=1)
            q = evaluation.action_values(self.table, later, 1.0)
            return average_under(policy[self.table.observation], q), q
        if self.gamma == 1:
            with self.naming_states():
                evaluation.require_an_end(self.table, policy, "the policy")
        values = evaluation.state_values(self.table, policy, self.gamma)
        return values, evaluation.action_values(self.table, values, self.gamma)

    def policy_returns(self, policies: Policies) -> Array:
        """Undiscounted, and within any time limit. NaN for a policy that may never end."""
        return evaluation.policy_returns(self.table, policies)

    def discounted_returns(self, policies: Policies) -> Array:
        return evaluation.start_values(self.table, policies, self.gamma)

    @cached_property
    def best_returns(self) -> BestReturns:
        """What a policy's return is measured against."""
        unknown: BestReturns = {"solved_return": None, "optimal_return": None}
        if not self.has_table:
            return unknown
        try:
            solved = evaluation.policy_return(self.table, self.optimal_policy())
        except InputError:  # A given policy may have values where the optimum has none.
            return unknown
        same_question = self.gamma == 1 and self.table.time_limit is None
        best = solved if same_question else solver.optimal_return(self.table)
        returns: BestReturns = {"solved_return": solved, "optimal_return": best}
        if self.gamma < 1:
            values = self.solution().values
            returns["solved_discounted_return"] = evaluation.at_start(self.table, values)
        return returns

    @property
    def optimum_never_ends(self) -> bool:
        solved = self.best_returns["solved_return"]
        return solved is not None and math.isnan(solved)

    def _limit_hides_all(self) -> bool:
        """Whether the best and the worst policy earn the same within the time limit."""
        table = self.table
        if table.time_limit is None or (table.choices[table.reachable] == 1).all():
            return False
        most, most_lost = (
            evaluation.at_start(table, evaluation.best_values_within(table, table.time_limit, pay))
            for pay in (table.mean_reward, -table.mean_reward)
        )
        unit = min(1.0, np.abs(table.reward).max())
        return bool(most + most_lost <= 1e-9 * unit + ROUNDING * abs(most))

    @cached_property
    def time_limit_notes(self) -> tuple[str, ...]:
        """What a reader of this problem's returns must know."""
        notes = []
        if self.has_table and self._limit_hides_all():
            notes.append(
                f"The time limit of {self._limit} leaves every policy the same return, so the "
                "return cannot tell a good policy from a bad one. Raise it (--env-arg "
                "max_episode_steps=N, or time_limit in an MDP file), or judge by the values."
            )
        if self.is_finite_horizon:
            notes.append(
                f"At gamma 1 this problem has optimal values only within its limit of "
                f"{self._limit}, so policies are graded by their return in that time."
            )
            solved, best = self.best_returns["solved_return"], self.best_returns["optimal_return"]
            if solved is not None and best is not None and not math.isclose(solved, best):
                notes.append(
                    f"The optimal return, {best:.7g}, is that of a policy that sees the clock. The "
                    "policy that solve writes has one action for each state. It is the best such "
                    f"policy that was found, and earns {solved:.7g}."
                )
        return tuple(notes)

    def describe(self) -> AboutProblem:
        return {
            "env": self.env.name,
            "rules": self.env.description,
            "gamma": self.gamma,
            "time_limit": self.env.time_limit,
            "finite_horizon": self.is_finite_horizon,
            "states": len(self.allowed),
            "reachable_states": int(self.reachable.sum()) if self.has_table else None,
            "state_columns": list(self.labels.states),
        }
