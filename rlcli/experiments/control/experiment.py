"""A control command as an experiment: its runs, in slices, graded at each curve point."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import numpy as np

from rlcli.algorithms import parts
from rlcli.algorithms.options import StepSizeOptions
from rlcli.arrays import Array, State, records
from rlcli.config.control_settings import Control
from rlcli.engine.episodes import STEP
from rlcli.engine.tally import ENTRY
from rlcli.envs.met_states import OutOfRoomError
from rlcli.envs.sample import sample_of_steps
from rlcli.experiments import grid
from rlcli.experiments.control import discovered, fitted, stepped
from rlcli.experiments.control.curve_plan import CurvePlan, curve_points
from rlcli.experiments.control.graded_play import GradedPlay
from rlcli.experiments.control.grading import ControlGrader
from rlcli.experiments.control.kit import kind_of_table
from rlcli.experiments.control.learner import learner_of
from rlcli.experiments.control.resolving import Resolved
from rlcli.experiments.control.result import control_result
from rlcli.experiments.control.run import BuiltIn
from rlcli.experiments.experiment import Budget, Experiment
from rlcli.experiments.problems import compiling_notes, steps_in_python, stopping_for
from rlcli.experiments.saved_state import (
    MEMORY,
    Layout,
    PlayAgainError,
    Slot,
    has_lost_its_memory,
    layout_of,
)
from rlcli.grading.problem import Problem
from rlcli.results.result import Result
from rlcli.summaries import LearnerSummary

if TYPE_CHECKING:
    from rlcli.experiments.control.value_grading import ValueGrader


class Controlling(Experiment):
    settings: Control

    def __init__(self, given: Control, problem: Problem) -> None:
        learner = learner_of(given)
        resolved = Resolved(given, learner.method, problem)
        self.settings, self.problem = resolved.settings, problem
        self.setup = discovered.with_first_rows(resolved.setup, given.runs)
        self.inputs = problem.inputs | learner.inputs | resolved.inputs
        self.jobs, self.episodes = given.runs, resolved.episodes
        grid.require_few_points(self.episodes, given.curve_every, given.runs)
        outcomes = len(problem.table.probability) if problem.has_table else 0
        self.grader: ControlGrader | ValueGrader
        if self.setup.signature.has(parts.StateValues):
            from rlcli.experiments.control import value_grading

            self.grader = value_grading.ValueGrader(problem, self.setup)
        else:
            is_linear = given.curve_every is not None
            self.grader = ControlGrader(
                problem, self.setup, resolved.reference(), is_linear, given.runs
            )
        per_decade, grader = grid.points_per_decade(outcomes), self.grader
        points, graded = curve_points(self.episodes, per_decade, given.curve_every)
        graded = (graded | grader.grades_each_point) & problem.has_table
        self.plan = CurvePlan(self.episodes, points, graded, grader.initial, grader.weighed)
        self.plays_rollouts = not problem.has_table and isinstance(self.grader, ControlGrader)

        self.code, self.notes = learner.code, resolved.notes
        self.about: LearnerSummary = {"learner": learner.name} if learner.name else {}
        if self.code.compiled and not isinstance(self.code, BuiltIn):
            self.code.try_to_compile(self.setup)
            self.notes += self.code.remarks("The learner")
        self.can_replay = isinstance(self.code, BuiltIn) and self.setup.signature.has(parts.Visits)
        self.can_replay &= self.setup.rows is None  # A log's rows are written from `labels`.
        if self.setup.signature.has(parts.StepSize):
            self.about["step_size"] = self.setup.options_of(StepSizeOptions).step_size
        self.about["compiled"] = self.code.compiled
        self._layouts: dict[int | None, Layout] = {}
        self.steps_in_python = not self.code.compiled or steps_in_python(self.setup.env)
        self.notes += compiling_notes(self.setup.env)

    def size(self, job: int) -> int:
        return self.episodes + fitted.WORK * self.plays_rollouts

    def done(self, job: int, state: State) -> int:
        """A run is not done until it has had its final grade."""
        if "final" in state and state["final"]["episodes"][0] == self.episodes:
            return self.size(job)
        return min(self.reached(state) + fitted.work_done(state, self.episodes), self.size(job) - 1)

    def reached(self, state: State) -> int:
        return 0 if has_lost_its_memory(state) else int(state["progress"]["episodes"][0])

    def advance(self, job: int, state: State | None, budget: Budget) -> tuple[State, float]:
        if state is not None and has_lost_its_memory(state):
            state = None
        if (
            self.plays_rollouts
            and state
            and self.reached(state) == self.episodes
            and "step_counts" in state
        ):
            assert isinstance(self.grader, ControlGrader)
            state, deadline = dict(state), time.perf_counter() + budget.seconds
            fitted.play_on(discovered.grader_of_run(self.grader, state), state, job, deadline)
            return state, 0.0
        (state,), seconds = self._learn([job], state, budget)
        return state, seconds

    def begin(self, jobs: Sequence[int], budget: Budget) -> tuple[list[State], float]:
        return self._learn(jobs, None, budget)

    def _learn(
        self, jobs: Sequence[int], state: State | None, budget: Budget
    ) -> tuple[list[State], float]:
        setup = discovered.as_in(self.setup, state)
        while True:
            try:
                play = GradedPlay(self.code.open(setup, jobs, state, self.plan), self.grader)
                learning = play.play_for(budget.seconds)
                return play.states(with_finals=not self.plays_rollouts), learning
            except PlayAgainError:
                continue
            except OutOfRoomError:
                if not isinstance(self.grader, ControlGrader):
                    raise  # Prediction has a value for each listed state, and no more.
                setup, state = discovered.with_more_rows(setup, self.jobs), None

    def state_layout(self, job: int, state: State) -> Layout:
        growing = {
            "curve": Slot(self.grader.point_type, (None,)),
            MEMORY: Slot(np.uint8, (0,), optional=True),
        }
        if not self.problem.has_table:
            growing |= stepped.layout(self.problem.env) | fitted.LAYOUT
        growing["final"] = Slot(self.grader.final_type, (1,), optional=True)
        setup = discovered.as_in(self.setup, state)
        if setup.rows not in self._layouts:
            self._layouts[setup.rows] = layout_of(self.code.open(setup, [0], None).state)
        return self._layouts[setup.rows] | growing

    def in_main_thread(self, job: int) -> bool:
        return not self.code.compiled

    def from_store(self, state: State) -> State:
        if (kept := kind_of_table(self.setup)) and state.get("pairs", np.zeros(0)).dtype == ENTRY:
            # Format 1 kept all the sums, whether or not the method used them.
            pairs, entry = state["pairs"], kept[1]
            fields = {name: pairs[name] for name in entry.names or ()}
            state = state | {"pairs": records(entry, pairs.shape, fields)}
        return self.grader.with_todays_metrics(state)

    def sample_of_steps(self, steps: int | None = None) -> list[str]:
        return sample_of_steps(self.setup.env, steps)

    def stopping(self) -> AbstractContextManager[None] | None:
        return self.code.stopping() or stopping_for(self.setup.env)

    def replay(self, run: int) -> Iterator[tuple[Array, Array]]:
        setup = discovered.with_rows_to_spare(self.setup)
        again, allowed = self.code.open(setup, [run], None), self.problem.allowed
        met = again.kit.link.met if again.kit.link else None
        while again.episodes < self.episodes:
            _, steps, cut, _ = again.progress.item()
            again.learn_towards(again.episodes + 1)
            taken = again.kit.trajectory.steps[: again.progress["steps"] - steps]
            played = np.zeros(len(taken), STEP)
            for name in ("state", "reward", "probability"):
                played[name] = taken[name]
            played["pair"] = taken["state"] * allowed.shape[1] + taken["action"]
            if self.setup.starts is not None:
                played["probability"][0] = 1 / allowed[taken["state"][0]].sum()
            if met is not None:
                played["pair"] = met.listed_pairs(played["pair"])
                played["state"] = played["pair"] // allowed.shape[1]
            yield played, np.array([again.progress["cut"] > cut])

    def result(self, states: list[State]) -> Result:
        if not isinstance(self.grader, ControlGrader):
            return self.grader.result(self.settings, states, self.about, self.notes)
        grader = self.grader
        if self.problem.env.discovery is not None:
            grader = discovered.PooledGrader(grader, states)
        return control_result(self.settings, grader, states, self.about, self.notes)
