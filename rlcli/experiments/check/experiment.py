"""`check`: is a user's own policy or value table right, or is its error just noise?"""

from pathlib import Path

import numpy as np

from rlcli.algorithms import policies
from rlcli.arrays import Array, Columns, State
from rlcli.config.exact_settings import Check
from rlcli.engine.grades import rmse
from rlcli.engine.tally import Estimate
from rlcli.errors import InputError
from rlcli.experiments import tables
from rlcli.experiments.check import noise
from rlcli.experiments.check.answers import Answers
from rlcli.experiments.experiment import Experiment
from rlcli.experiments.policy_specs import greedy_in, read_source, table_path
from rlcli.experiments.problems import resolve
from rlcli.grading import policy_verdict
from rlcli.grading.reference import TIE, returns_of
from rlcli.reading.held import code_name
from rlcli.reading.submission import Submission
from rlcli.results.result import Result
from rlcli.summaries import CheckSummary, include

LEAST_COVERAGE = 0.5
"""To pass, a value table must have values for this share of the states that its policy meets."""


class Checking(Experiment):
    def __init__(self, given: Check, answers: Answers) -> None:
        assert isinstance(given.file, str)
        problem, path = answers.problem, table_path(given.file)
        self.settings, self.problem, self.answers = resolve(given, problem), problem, answers
        found, inputs = read_source(given.file, answers.request)
        self.inputs = answers.inputs | inputs
        self.summary: CheckSummary = {
            "file": code_name(given.file) or path.name,
            "checked": found.kind,
            "read_as": found.form,
        }
        include(self.summary, problem.describe())
        self.tables: dict[str, Columns] = {}
        self.notes = list(found.notes)
        if found.kind == "policy":
            if given.policy is not None:
                raise InputError(
                    f"--policy says whose values a file holds, but {path} is a policy."
                )
            assert found.undecided is not None
            self._grade_policy(found.table, found.undecided)
            self.summary["value_loss"] = policy_verdict.value_lost(problem, found.table)
            # At γ < 1 a policy has a value although it never ends, and so has no return.
            larger = np.fmax if problem.gamma < 1 else np.maximum
            error = float(larger(*self._losses))
            self.tables["policy"] = tables.policy_table(problem.labels, found.table)
        else:
            error = self._grade_values(found, path)
        tolerance = given.tolerance
        failure = None if tolerance is None else self._failure(found, error, tolerance)
        passed = None if tolerance is None else failure is None
        self.summary |= {
            "error": error,
            "tolerance": tolerance,
            "passed": passed,
            "failure": failure,
        }

    @property
    def _losses(self) -> Array:
        """Of the return, and of the value at the problem's γ."""
        return np.array([self.summary["loss"], self.summary["value_loss"]], float)

    def _failure(self, found: Submission, error: float, tolerance: float) -> str | None:
        is_policy = found.kind == "policy"
        if np.isnan(error):
            return "the policy never ends" if is_policy else "it has no value to grade"
        if not is_policy and (coverage := self.summary["coverage"] or 0) < LEAST_COVERAGE:
            return f"it has values for only {coverage:.0%} of the states that the policy meets"
        if error > tolerance + TIE:
            beyond = f"beyond the tolerance of {tolerance:g}"
            if is_policy and not error <= self._losses[0] + TIE:
                return (
                    f"it loses {error:.3g} of the value at gamma {self.problem.gamma:g}, {beyond}"
                )
            return f"{error:.3g} is {beyond}"
        if is_policy:
            return policy_verdict.hidden_failure(self.problem, found.table, self._losses[1])
        return None

    def _grade_policy(self, policy: Array, undecided: Array) -> None:
        problem = self.problem
        returns, notes = returns_of(problem, policy)
        name = problem.values_name("optimal", problem.is_finite_horizon)
        include(self.summary, returns)
        self.summary["reference"] = name
        if not problem.is_finite_horizon:  # There, which action is right depends on the clock.
            reference = self.answers.reference
            self.summary["wrong_states"] = int(reference.wrong(policy, undecided).sum())
            self.tables["mistakes"] = reference.mistakes(policy, undecided)
        self.notes += notes
        if blank := (undecided & problem.reachable).sum():
            self.notes.append(f"{blank} states have no action in the file, and act uniformly.")

    def _grade_values(self, found: Submission, path: Path) -> float:
        problem, labels, given = self.problem, self.problem.labels, self.answers.given
        per_pair = found.kind == "action-values"
        if given is not None:
            returns, notes = returns_of(problem, given.probabilities)
            include(self.summary, returns)
            self.notes += [*given.notes, *notes]
        elif per_pair:
            actions = greedy_in(found)
            greedy = policies.deterministic_policy(actions, problem.allowed)
            self._grade_policy(greedy, actions == policies.NO_ACTION)
            self.tables["policy"] = tables.greedy_table(labels, actions)
        else:
            raise InputError(f"{path} holds state values. Say whose: --policy optimal, for one.")
        answer = self.answers.exact
        policy, sampling, within_limit = answer.policy, answer.sampling, answer.within_limit
        self.summary["reference"] = answer.name
        exact = answer.action_values if per_pair else answer.values

        # Entries that no episode can reach have values in the table, but no learner has seen them.
        judged = problem.allowed & problem.reachable[:, None] if per_pair else problem.reachable
        values = np.where(judged, found.table, np.nan)
        off = noise.Errors(np.full(values.shape, np.nan), False)
        if not within_limit and not (found.stderr is None and found.visits is None):
            off = noise.standard_errors_off(problem, found._replace(table=values), policy, sampling)
        include(self.summary, verdict := noise.verdict(off))
        self.notes += noise.notes_on(found, verdict, within_limit)
        has_value = np.asarray(~np.isnan(values.reshape(len(values), -1)).all(axis=1))
        self.summary["coverage"] = has_value[answer.met].mean()
        unknown = np.full(values.shape, np.nan)
        counts = [unknown if column is None else column for column in (found.stderr, found.visits)]
        build = tables.action_value_table if per_pair else tables.value_table
        full = build(labels, Estimate(values, counts[0], counts[1], unknown), exact)
        self.tables["action_values" if per_pair else "values"] = full

        errors = full | {"error": full["value"] - full["exact"]}
        errors["z"] = off.z[problem.allowed] if per_pair else off.z
        size = np.abs(errors["error"])
        worst = np.lexsort((-size, -np.nan_to_num(errors["z"])))
        worst = worst[size[worst] > TIE]
        self.tables["errors"] = {name: column[worst] for name, column in errors.items()}
        error = float(rmse(values, exact))
        self.summary |= {"rmse": error, "max_error": np.fmax.reduce(size)}
        if missing := (judged & np.isnan(values)).sum():
            self.notes.append(f"{missing} of {judged.sum()} entries have no value in the file.")
        return error

    def result(self, states: list[State]) -> Result:
        layout = self.problem.env.layout
        return Result.of(
            "check", self.settings.saved(), self.summary, self.tables, self.notes, layout
        )
