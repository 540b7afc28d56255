"""Iterative policy evaluation (Sutton & Barto 4.1)."""

from collections.abc import Iterator

import numpy as np

from rlcli.algorithms.planning.iterations import Iteration
from rlcli.arrays import Array
from rlcli.engine.backups import Model, backup, model_of
from rlcli.engine.compiling import kernel
from rlcli.envs.table import Table


@kernel
def _sweep_by_policy(
    model: Model, policy: Array, gamma: float, states: Array, old: Array, values: Array
) -> float:
    delta = 0.0
    for state in states:
        expected = 0.0
        for action in range(model.width):
            chance = policy[state, action]
            if chance > 0:
                expected += chance * backup(model, state * model.width + action, gamma, old)
        delta = max(delta, abs(expected - old[state]))
        values[state] = expected
    return delta


def policy_evaluation(
    table: Table, gamma: float, policy: Array, initial: Array, theta: float, in_place: bool
) -> Iterator[Iteration]:
    """V(s) ← Σ π(a | s) Σ p(s′, r | s, a) [r + γ V(s′)], until no value moves by `theta`.

    A state whose `initial` value is NaN has none, and is left out.
    """
    model, states = model_of(table), np.flatnonzero(~np.isnan(initial))
    chances = policy[table.observation]
    values, delta = np.append(initial, 0.0), np.nan  # The last is the terminal state's.
    while True:
        yield Iteration(values[:-1].copy(), delta, is_final=delta < theta)
        old = values if in_place else values.copy()
        delta = _sweep_by_policy(model, chances, gamma, states, old, values)
