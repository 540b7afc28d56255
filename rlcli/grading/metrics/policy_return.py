"""What the greedy policy earns in an episode: undiscounted, and within any time limit."""

from rlcli.arrays import Array
from rlcli.grading.metrics.metric import Learnt, Metric


def measure(learnt: Learnt) -> Array:
    return learnt.problem.policy_returns(learnt.policies)


METRIC = Metric("policy_return", "Return of the greedy policy", "higher", measure)
