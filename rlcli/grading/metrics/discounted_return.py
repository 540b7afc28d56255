"""The greedy policy's value at the start, at the problem's γ."""

from rlcli.arrays import Array
from rlcli.grading.metrics.metric import Learnt, Metric


def measure(learnt: Learnt) -> Array:
    return learnt.problem.discounted_returns(learnt.policies)


METRIC = Metric(
    "discounted_return",
    "Discounted return of the greedy policy",
    "higher",
    measure,
    applies_to=lambda problem: problem.gamma < 1,
    # Where even the best policy never ends, only the discounted return can show progress.
    has_curve_on=lambda problem: problem.optimum_never_ends,
)
