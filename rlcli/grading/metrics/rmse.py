"""The root mean squared error of learnt values."""

import numpy as np

from rlcli.arrays import Array
from rlcli.grading.metrics.metric import Learnt, Metric


def measure(learnt: Learnt) -> Array:
    if learnt.reference is None:
        return np.full(len(learnt.values), np.nan)
    return learnt.reference.rmse(learnt.values)


METRIC = Metric(
    "rmse",
    "RMSE against the exact values",
    "lower",
    measure,
    against_reference=True,
    log_scale=True,
)
