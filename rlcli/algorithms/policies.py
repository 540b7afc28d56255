"""Policies as (observations, width) arrays of probabilities. Axes before those hold several."""

import numpy as np
from numpy import uint64

from rlcli.arrays import Array
from rlcli.engine.compiling import kernel
from rlcli.engine.intrinsics import loops_are_short, pick
from rlcli.engine.policy_rows import NO_ACTION as NO_ACTION
from rlcli.engine.policy_rows import Policies


def uniform_policy(allowed: Array) -> Array:
    return np.asarray(allowed / allowed.sum(axis=1, keepdims=True))


def deterministic_policies(actions: Array, allowed: Array) -> Policies:
    """One for each row of `actions`. A state whose action is NO_ACTION acts uniformly."""
    is_needed = (actions == NO_ACTION).any()
    uniform = (
        np.ascontiguousarray(uniform_policy(allowed)) if is_needed else np.zeros(allowed.shape)
    )
    return Policies(np.ascontiguousarray(actions, np.int64), uniform[None])


def deterministic_policy(actions: Array, allowed: Array) -> Array:
    return deterministic_policies(actions[None], allowed).probabilities(0)


def soften(policy: Array, allowed: Array, epsilon: float) -> Array:
    """The ε-soft form: a greedy action gets 1 - ε + ε / |A|, and each other one ε / |A|."""
    return (1 - epsilon) * policy + epsilon * uniform_policy(allowed)


def softmax_policy(values: Array, allowed: Array, temperature: float) -> Array:
    scores = np.where(allowed, values, -np.inf)
    with np.errstate(over="ignore"):
        weights = np.exp((scores - scores.max(axis=-1, keepdims=True)) / temperature)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


@kernel
def _find_greedy(values: Array, preferred: Array, actions: Array) -> None:
    loops_are_short()
    for state in range(uint64(len(values))):
        leader, best = NO_ACTION, -np.inf
        for action in range(values.shape[1]):
            value = values[state, uint64(action)]
            leader, best = pick(value > best, action, leader), value if value > best else best
        ties = (values[state, preferred[state]] == best) & (leader != NO_ACTION)
        actions[state] = pick(ties, np.int64(preferred[state]), leader)


def greedy_actions(values: Array, preferred: Array | None = None) -> Array:
    """The best action that has a value (is not NaN). `preferred` wins the ties that it is in."""
    actions = np.empty(values.shape[:-1], np.int64)
    preferred = np.zeros(actions.size, np.uint32) if preferred is None else preferred
    rows = np.ascontiguousarray(values, float).reshape(-1, values.shape[-1])
    _find_greedy(rows, np.ascontiguousarray(preferred, np.uint32).ravel(), actions.reshape(-1))
    return actions


def average_under(policy: Array, values: Array) -> Array:
    """Σ π(a | s) values(s, a), where actions that are never taken may be NaN."""
    return np.asarray(np.where(policy > 0, policy * values, 0).sum(axis=-1))
