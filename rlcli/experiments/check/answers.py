"""What the files of one `check` are graded against, worked out once however many there are."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from rlcli.algorithms.planning import evaluation
from rlcli.arrays import Array
from rlcli.config.exact_settings import Check
from rlcli.experiments.policy_specs import load_policy, request_for
from rlcli.grading.problem import Problem
from rlcli.grading.reference import Reference
from rlcli.reading.cells import column_key


class ExactValues(NamedTuple):
    name: str
    policy: Array
    sampling: Array | None  # how hidden states are met, where that is not as the optimum meets them
    within_limit: bool
    values: Array
    action_values: Array
    met: Array  # the observations that the policy reaches


class Answers:
    """Making it refuses whatever is wrong with the command, as opposed to with a file."""

    def __init__(self, settings: Check, problem: Problem) -> None:
        problem.require_table("check", "mc-predict --policy FILE, which samples its return")
        self.problem, self._spec, self.inputs = problem, settings.policy, dict(problem.inputs)
        self.request = replace(
            request_for(problem.labels, problem),
            kind=settings.kind,
            holds_values=settings.policy is not None,
            columns={column_key(role): name for role, name in settings.column.items()},
            actions=tuple(settings.actions.split(",")) if settings.actions else (),
        )
        self.given = None
        if settings.policy is None:
            problem.solution()  # With no optimum there is nothing to grade by, and this says why.
        else:
            self.given = load_policy(settings.policy, "--policy", problem)
            self.inputs |= self.given.inputs

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.problem)

    @cached_property
    def exact(self) -> ExactValues:
        problem, spec = self.problem, self._spec
        sampling = self.given.probabilities if self.given else None
        policy = problem.optimal_policy() if sampling is None else sampling
        # Optimal values within a limit are those of a policy with a clock, which `policy` lacks.
        if spec is None or (spec.lower() == "optimal" and problem.is_finite_horizon):
            whose, within_limit = "optimal", problem.is_finite_horizon
            by_state = problem.solution()[:2]
        else:
            whose, within_limit = "the policy's", problem.needs_the_limit(policy)
            by_state = problem.policy_values(policy, within_limit)
        values, q = (evaluation.per_observation(problem.table, each, sampling) for each in by_state)
        name = problem.values_name(whose, within_limit)
        return ExactValues(
            name, policy, sampling, within_limit, values, q, problem.reached_by(policy)
        )
