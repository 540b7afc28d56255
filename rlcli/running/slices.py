"""A slice of an experiment's work, and doing it: in a thread, a helper process or a Dask worker."""

import threading
import time
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

from rlcli.arrays import State
from rlcli.experiments.experiment import Budget, Experiment
from rlcli.stack import with_room_for_calls

# Threads that step in Python would only fight over the interpreter, and Dask may give us several.
_ONE_AT_A_TIME = threading.Lock()


class Order(NamedTuple):
    jobs: Sequence[int]  # new ones, or else the one that has come as far as `state`
    state: State | None
    budget: Budget


class Slice(NamedTuple):
    states: list[State]  # of the order's first jobs. The rest have not begun
    began: float
    ended: float
    learning: float  # seconds of sampling and updates


@with_room_for_calls
def work_on(experiment: Experiment, order: Order) -> Slice:
    jobs, state, budget = order
    with _ONE_AT_A_TIME if experiment.steps_in_python else nullcontext():
        began = time.time()
        if state is not None:
            state, learning = experiment.advance(jobs[0], state, budget)
            return Slice([state], began, time.time(), learning)
        states: list[State] = []
        learning, left = 0.0, budget.seconds
        while len(states) < len(jobs) and left > 0:
            more, seconds = experiment.begin(jobs[len(states) :], budget._replace(seconds=left))
            states, learning = states + more, learning + seconds
            left = began + budget.seconds - time.time()
        return Slice(states, began, time.time(), learning)
