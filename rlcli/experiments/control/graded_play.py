"""Playing runs on for a slice, and grading what their agenda has copied on the way."""

from __future__ import annotations

import time
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from rlcli.arrays import Columns, State, records
from rlcli.experiments.control.grading import ControlGrader
from rlcli.experiments.control.run import ControlRun

if TYPE_CHECKING:
    from rlcli.experiments.control.value_grading import ValueGrader

_BYTES_PER_STATE_MET = 4_000  # Numbering one again takes as long as copying so many.


class GradedPlay:
    def __init__(self, run: ControlRun, grader: ControlGrader | ValueGrader) -> None:
        self.run, self.agenda, self.grader = run, run.agenda, grader
        self.grades: Columns = defaultdict(lambda: np.full(run.agenda.noted.shape, np.nan))

    def play_for(self, seconds: float) -> float:
        """Or until all the runs have ended. Gives the seconds of that which were learning."""
        run, learning = self.run, 0.0
        # A slice copies the state, so a large one needs longer slices to be worth it.
        size = run.size + _BYTES_PER_STATE_MET * len(run.state.get("met_keys", ()))
        deadline = time.perf_counter() + seconds + run.patience * size
        while True:
            began = time.perf_counter()
            run.learn_towards(self.agenda.episodes)
            learning += (ended := time.perf_counter()) - began
            if run.is_finished or ended > deadline:
                self._grade_copies()
                return learning
            if run.is_full:
                self._grade_copies()

    def _grade_copies(self) -> None:
        self.run.require_sound()
        if count := int(self.agenda.place["copies"]):
            values, greedy, runs, points = (each[:count] for each in self.agenda.copies)
            for name, found in self.grader.grades(values, greedy).items():
                self.grades[name][runs, points] = found
            self.agenda.place["copies"] = 0

    def states(self, with_finals: bool) -> list[State]:
        """Of each run that has begun, with the new points of its curve."""
        states, agenda = self.run.snapshots(), self.agenda
        with np.errstate(all="ignore"):  # The notes of points not yet reached hold anything.
            columns = {"episodes": agenda.points[:-1]} | self.grader.counts(agenda.noted)
        curves = records(self.grader.point_type, agenda.noted.shape, columns | self.grades)
        for state, curve in zip(states, curves, strict=False):
            reached = curve[: agenda.place["point"]] if state is states[-1] else curve
            state["curve"] = np.append(state["curve"], reached) if "curve" in state else reached
        finished = states if self.run.is_finished else states[:-1]
        if finished and with_finals:
            for state, final in zip(finished, self.grader.finals(finished)[:, None], strict=True):
                state["final"] = final
        return states
