"""The loops behind the metrics and the tables, for many points of many runs at once."""

import numpy as np
from numpy import uint64

from rlcli.arrays import Array
from rlcli.engine.compiling import kernel


def _root_mean_squares(values: Array, exact: Array, errors: Array) -> None:
    for row in range(len(values)):
        total, count = 0.0, 0.0
        for entry in range(uint64(len(exact))):
            error = values[row, entry] - exact[entry]
            total += error * error if error == error else 0.0
            count += error == error
        errors[row] = np.sqrt(total / count)


_root_mean_squares = kernel(_root_mean_squares, fastmath={"reassoc"})


def rmse(values: Array, exact: Array) -> Array:
    """Over the entries that have both, for `values` shaped like `exact` or with axes before it."""
    errors = np.empty(values.shape[: values.ndim - exact.ndim])
    rows = np.ascontiguousarray(values, float).reshape(errors.size, exact.size)
    _root_mean_squares(rows, np.ascontiguousarray(exact, float).ravel(), errors.reshape(-1))
    return errors


@kernel
def _count_marked(marked: Array, actions: Array, counts: Array) -> None:
    for row in range(len(actions)):
        count = 0
        for state in range(uint64(len(marked))):
            count += marked[state, actions[row, state]]
        counts[row] = count


def count_marked(marked: Array, actions: Array) -> Array:
    """For each row of `actions` (rows, states), the states whose action is `marked` there."""
    counts = np.empty(len(actions))
    _count_marked(marked, actions, counts)
    return counts


def mean_where_known(values: Array, weights: Array) -> Array:
    """Over the last axis of `values` (runs, states, actions), leaving out those that are NaN."""
    total, weight = np.zeros((2, *values.shape[:-1]))
    for action in np.flatnonzero(weights.any(axis=0)):
        counts = ~np.isnan(values[..., action]) & (weights[:, action] > 0)
        total += np.where(counts, values[..., action], 0) * weights[:, action]
        weight += counts * weights[:, action]
    return np.asarray(total / np.where(weight > 0, weight, np.nan))
