"""Runs that find their states as they go: how large their tables are, and reading them together."""

from dataclasses import replace

import numpy as np

from rlcli import limits
from rlcli.algorithms.policies import NO_ACTION
from rlcli.arrays import Array, State
from rlcli.engine.tally import Estimate
from rlcli.envs.met_states import labels_of
from rlcli.errors import InputError
from rlcli.experiments.control.grading import ControlGrader
from rlcli.experiments.control.setup import Setup
from rlcli.experiments.control.stepped import met_in
from rlcli.grading.problem import Problem
from rlcli.reading.labels import Labels

_FIRST_PAIRS = 2**16
_FEWER = "Use fewer --bins, --episodes or --runs, or wrap it so that it shows less."


def _most_rows(setup: Setup, runs: int) -> int:
    return min(limits.PAIRS, limits.RUNS_TIMES_PAIRS // runs) // len(setup.env.labels.actions)


def with_first_rows(setup: Setup, runs: int) -> Setup:
    discovery = setup.env.discovery
    if discovery is None or discovery.grid is None:
        return setup
    rows = min(_FIRST_PAIRS // len(setup.env.labels.actions), _most_rows(setup, runs))
    return replace(setup, rows=max(rows, 1))


def with_more_rows(setup: Setup, runs: int) -> Setup:
    """A learner may hold the states' numbers anywhere, so a run that outgrows its tables starts
    again with larger ones. It then meets the same states, in the same order."""
    if (most := _most_rows(setup, runs)) <= len(setup.allowed):
        raise InputError(f"--env: a run met more states than the limit of {most:,}. {_FEWER}")
    return replace(setup, rows=min(4 * len(setup.allowed), most))


def with_rows_to_spare(setup: Setup) -> Setup:
    """For playing a finished run again, with no need to start over."""
    return replace(setup, rows=_most_rows(setup, 1)) if setup.env.discovery else setup


def as_in(setup: Setup, state: State | None) -> Setup:
    """With as many rows as the tables of `state` have."""
    if setup.env.discovery is None or state is None:
        return setup
    listed, width = setup.env.labels.allowed.shape
    return replace(setup, rows=max(np.size(state.get("pairs", [])) // width - 1, listed))


def _with_labels(grader: ControlGrader, labels: Labels) -> Problem:
    return Problem(replace(grader.setup.env, labels=labels, files=()), grader.problem.gamma)


def grader_of_run(grader: ControlGrader, state: State) -> ControlGrader:
    """For states as that run numbers them."""
    if grader.setup.env.discovery is None:
        return grader
    met, (states, width) = met_in(state), as_in(grader.setup, state).allowed.shape
    choices = np.full(states, width)
    choices[met.numbers] = met.masks.sum(axis=1)
    offered = np.where(np.arange(width) < choices[:, None], np.arange(width), -1)
    labels = replace(grader.problem.labels, states={}, offered=offered)
    return ControlGrader(_with_labels(grader, labels), grader.setup, None, grader.is_linear)


class PooledGrader(ControlGrader):
    """For all the states that any of the runs has met, in order."""

    def __init__(self, grader: ControlGrader, states: list[State]) -> None:
        env, self.plain = grader.setup.env, grader
        assert env.discovery is not None
        labels, rows = labels_of(env.discovery, env.labels, list(map(met_in, states)))
        size = len(states) * labels.allowed.size
        limits.require_within(size, 5 * limits.RUNS_TIMES_PAIRS, "Runs × pairs met", _FEWER)
        self.rows = {id(state): own for state, own in zip(states, rows, strict=True)}
        super().__init__(_with_labels(grader, labels), grader.setup, None, grader.is_linear)

    def in_order(self, state: State, by_number: Array, blank: float = NO_ACTION) -> Array:
        whole = np.full((len(self.problem.allowed), *by_number.shape[1:]), blank, by_number.dtype)
        whole[self.rows[id(state)]] = by_number[met_in(state).numbers]
        return whole

    def estimates(self, states: list[State]) -> Estimate:
        each = [(state, grader_of_run(self.plain, state).estimates([state])) for state in states]
        values = np.stack([self.in_order(state, own.value[0], np.nan) for state, own in each])
        visits = np.sum([self.in_order(state, own.visits, 0) for state, own in each], axis=0)
        state, first = each[0]
        stderr, ess = self.in_order(state, first.stderr, np.nan), self.in_order(state, first.ess, 0)
        return Estimate(values, stderr, visits, ess)

    def preferred(self, state: State) -> Array | None:
        own = self.plain.preferred(state)
        return None if own is None else self.in_order(state, own, 0)
