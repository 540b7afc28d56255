"""What `check --tolerance` holds a policy to.

The return within the time limit is not enough: it ignores γ, and a short limit makes it the same
for all policies. Nor is the tolerance, where all values are smaller than it.
"""

import numpy as np

from rlcli.algorithms.planning import evaluation
from rlcli.algorithms.planning.modified_policy_iteration import ROUNDING
from rlcli.arrays import Array
from rlcli.grading.problem import Problem

SMALL_STAKE, LARGEST_SHARE_LOST = 1.0, 0.5
"""Where the solved policy's rewards add up to no more than the first, the second may be lost."""


def _start_value(problem: Problem, policy: Array, reward: Array | None = None) -> float:
    """What `solve` maximises on this problem. `reward` (states, width) replaces the table's own."""
    table = problem.table
    if problem.is_finite_horizon:
        values = evaluation.values_within_limit(table, policy, reward)
    else:
        if problem.gamma == 1 and table.time_limit is not None:
            table = evaluation.ending_when_idle(table, policy)
        values = evaluation.state_values(table, policy, problem.gamma, reward, from_start=True)
    return evaluation.at_start(table, values)


def value_lost(problem: Problem, policy: Array) -> float:
    """At the start, and at the problem's γ. NaN if the policy never ends, and so has no value."""
    return _start_value(problem, problem.optimal_policy()) - _start_value(problem, policy)


def _can_end(problem: Problem, policy: Array) -> bool:
    table = problem.table
    endless = evaluation.cannot_end(table.graph(policy[table.observation]))
    return not endless[table.start > 0].all()


def hidden_failure(problem: Problem, policy: Array, lost: float) -> str | None:
    """Why a policy is bad although the value `lost` is a small number, or None."""
    table, best = problem.table, problem.optimal_policy()
    stake = _start_value(problem, best, table.expect(np.abs(table.reward)))
    if lost <= ROUNDING * stake:
        return None
    if 0 < stake <= SMALL_STAKE and lost > LARGEST_SHARE_LOST * stake:
        return (
            f"it loses {lost:.3g} at gamma {problem.gamma:g}, where the solved policy's rewards "
            f"come to only {stake:.3g}. No tolerance allows more than half of that"
        )
    if not problem.is_finite_horizon and not _can_end(problem, policy) and _can_end(problem, best):
        return "the policy never ends"
    return None
