"""The reachable states in which the greedy action is not a best one, or there is none yet."""

import numpy as np

from rlcli.arrays import Array
from rlcli.grading.metrics.metric import Learnt, Metric


def measure(learnt: Learnt) -> Array:
    if learnt.reference is None:
        return np.full(len(learnt.values), np.nan)
    return learnt.reference.count_wrong(learnt.policies.actions)


METRIC = Metric(
    "wrong_states",
    "Wrong states",
    "lower",
    measure,
    against_reference=True,
    is_count=True,
    log_scale=True,
)
