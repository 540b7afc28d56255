"""The best values within a time limit, by backward induction, and a policy with no clock."""

from collections.abc import Iterator

import numpy as np

from rlcli.algorithms.planning.evaluation import (
    action_values,
    at_start,
    best_values_within,
    policy_return,
)
from rlcli.algorithms.planning.modified_policy_iteration import ROUNDING
from rlcli.algorithms.planning.solver import Solution
from rlcli.algorithms.policies import deterministic_policy
from rlcli.arrays import Array
from rlcli.engine.backups import OUTCOMES_PER_CALL, Model, backup, model_of
from rlcli.engine.compiling import kernel
from rlcli.envs.table import Table, hops
from rlcli.waits import waiting


@kernel
def _step_back(
    model: Model,
    choices: Array,
    values: Array,
    actions: Array,
    left_on_arrival: Array,
    actions_on_arrival: Array,
    done: int,
    until: int,
) -> None:
    """Row `left % 2` of `values` becomes the best values with `left` steps left, up to `until`.

    A tie keeps the action that was best with less time, which is the one that does not dawdle.
    """
    for left in range(done + 1, until + 1):
        later = values[(left - 1) % 2]
        for state in range(len(actions)):
            first = state * model.width
            best = backup(model, first + actions[state], 1.0, later)
            for action in range(choices[state]):
                value = backup(model, first + action, 1.0, later)
                if value > best + ROUNDING * abs(best):
                    best, actions[state] = value, action
            values[left % 2, state] = best
            if left == left_on_arrival[state]:
                actions_on_arrival[state] = actions[state]


def _candidates(table: Table, steps: int) -> Iterator[Array]:
    """Each state's best action with 1, 2, 4, ... steps left, and at its earliest arrival."""
    model, values = model_of(table), np.zeros((2, table.states + 1))
    actions, on_arrival = np.zeros((2, table.states), np.int64)
    arrival = hops(table.graph(table.allowed), np.flatnonzero(table.start))[:-1]
    left_on_arrival = np.maximum(steps - arrival, 1).astype(np.int64)
    per_call = max(1, OUTCOMES_PER_CALL // len(table.probability))
    solving = model, table.choices, values, actions, left_on_arrival, on_arrival
    with waiting("Choosing a policy", steps, "steps") as wait:
        while wait.done < steps:
            stop = min(max(2 * wait.done, 1), steps)
            while wait.done < stop:
                until = min(wait.done + per_call, stop)
                _step_back(*solving, wait.done, until)
                wait.done = until
            yield actions[: table.observations].copy()
    yield on_arrival[: table.observations]


def solve_within_limit(table: Table) -> Solution:
    """The values are those of a policy that sees the clock, with the whole time limit left.

    `actions` cannot see it. To find the best such policy is NP-hard, so this is the best of a few.
    """
    steps, allowed = table.time_limit, table.allowed[: table.observations]
    assert steps is not None
    q = action_values(table, best_values_within(table, steps - 1), 1.0)
    values = np.nanmax(q, axis=1)
    distinct = {actions.tobytes(): actions for actions in reversed([*_candidates(table, steps)])}
    optimum, most = at_start(table, values), -np.inf
    for actions in distinct.values():
        if (earned := policy_return(table, deterministic_policy(actions, allowed))) > most:
            best, most = actions, earned
        if most >= optimum - ROUNDING * abs(optimum):
            break
    return Solution(values, q, best)
