"""Grading a policy against the exact optimum."""

from functools import cached_property

import numpy as np

from rlcli.algorithms.planning import evaluation
from rlcli.algorithms.policies import (
    NO_ACTION,
    average_under,
    deterministic_policy,
    greedy_actions,
    soften,
)
from rlcli.arrays import Array, Columns
from rlcli.engine.grades import count_marked, rmse
from rlcli.engine.policy_rows import Policies
from rlcli.grading.problem import Problem
from rlcli.summaries import Returns, SoftOptimum, include

TIE = 1e-9
NEVER_ENDS = (
    "There is no policy_return: the policy can reach states from which it never ends, and the "
    "environment has no time limit."
)


class Reference:
    """The optimal values, or the best ε-soft ones, as `sampling` meets the hidden states."""

    def __init__(self, problem: Problem, epsilon: float = 0.0, sampling: Array | None = None):
        table = problem.table
        self.problem, self.epsilon = problem, epsilon
        self.name = (
            f"best epsilon-soft values at epsilon {epsilon:g}" if epsilon else "optimal values"
        )
        self.solution = problem.solution(epsilon)
        self.values = evaluation.per_observation(table, self.solution.values, sampling)
        self.action_values = evaluation.per_observation(
            table, self.solution.action_values, sampling
        )
        best = np.fmax.reduce(self.action_values, axis=1, keepdims=True)
        self.gaps = best - self.action_values

    def rmse(self, action_values: Array) -> Array:
        return rmse(action_values, self.action_values)

    @cached_property
    def _is_wrong(self) -> Array:
        """For each observation and action, and in a last column for NO_ACTION."""
        is_worse = np.column_stack([self.gaps > TIE, np.ones(len(self.gaps), bool)])
        return np.asarray(is_worse & self.problem.reachable[:, None])

    def count_wrong(self, actions: Array) -> Array:
        """For each row of `actions`."""
        return count_marked(self._is_wrong, actions)

    def wrong(self, policy: Array, undecided: Array) -> Array:
        """Reachable observations with no action yet, or with any weight on a worse action."""
        return np.asarray((np.column_stack([policy > 0, undecided]) & self._is_wrong).any(axis=1))

    def mistakes(self, policy: Array, undecided: Array) -> Columns:
        """The wrong states, dearest first. Their costs add up to the value lost at the start."""
        problem, table = self.problem, self.problem.table
        played = soften(policy, problem.allowed, self.epsilon)
        lost = self.solution.values - average_under(
            played[table.observation], self.solution.action_values
        )
        visits = evaluation.expected_visits(table, played, problem.gamma)
        cost = np.bincount(table.observation, np.where(visits == 0, 0, visits * lost))
        gap = average_under(policy, self.gaps)
        wrong = np.flatnonzero(self.wrong(policy, undecided))
        wrong = wrong[np.lexsort((-gap[wrong], -np.nan_to_num(cost[wrong])))]
        worst = greedy_actions(np.where((policy > 0) & ~undecided[:, None], self.gaps, np.nan))
        taken = problem.labels.action_columns(wrong, worst[wrong])
        best = problem.labels.action_columns(wrong, self.solution.actions[wrong])
        return problem.labels.state_columns(wrong) | {
            "action_name": taken["action_name"],
            "best_action_name": best["action_name"],
            "gap": gap[wrong],
            "cost": cost[wrong],
        }

    def greedy_mistakes(self, actions: Array) -> Columns:
        policy = deterministic_policy(actions, self.problem.allowed)
        return self.mistakes(policy, actions == NO_ACTION)

    def soft_optimum(self) -> SoftOptimum:
        """How the best ε-soft policy compares with the optimal one."""
        problem = self.problem
        greedy = deterministic_policy(self.solution.actions, problem.allowed)
        differs = Reference(problem).wrong(greedy, np.zeros(len(greedy), bool))
        soft = soften(greedy, problem.allowed, self.epsilon)
        return {
            "soft_optimal_return": evaluation.policy_return(problem.table, soft),
            "soft_optimum_differs": int(differs.sum()),
            "soft_optimum_differs_at": list(
                map(problem.labels.state_name, np.flatnonzero(differs)[:20])
            ),
        }


def returns_of(problem: Problem, policy: Array) -> tuple[Returns, list[str]]:
    """A policy's exact returns beside the best, and any note that they need."""
    returns: Returns = {"policy_return": None}
    include(returns, problem.best_returns)
    if not problem.has_table:
        return returns, []
    earned, solved = evaluation.policy_return(problem.table, policy), returns["solved_return"]
    returns["policy_return"] = earned
    returns["loss"] = None if solved is None else solved - earned
    if problem.gamma < 1:
        returns["discounted_return"] = float(problem.discounted_returns(Policies.of(policy))[0])
    return returns, [*([NEVER_ENDS] if np.isnan(earned) else []), *problem.time_limit_notes]
