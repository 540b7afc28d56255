"""Many curve points and many runs in one call of a learner's loop, with no return to Python.

At each point the agenda notes the run's counts, and keeps a copy of its values to be graded later,
with others. At a run's end it puts that run's arrays away, and the next one's in their place.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from rlcli.arrays import Array, Record
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.objects import CompiledObject

PLACE = np.dtype([("run", "i8"), ("point", "i8"), ("copies", "i8")], align=True)
NOTED = np.dtype(
    [("earned", "f8"), ("steps", "f8"), ("weight", "f8"), ("weighted_value", "f8")], align=True
)


class Watched(NamedTuple):
    """Views of a run's arrays, with a place for each pair, or for each state in prediction."""

    values: Array
    visits: Array
    initial: Array  # the value of an entry that has not been learnt. NaN if only visits can tell
    greedy: Array  # per state, if the learner's table keeps it
    weights: Array  # of `values`, to be added up at each point
    weighed: Array  # the places at which to do so


class Copies(NamedTuple):
    """What was learnt by some points of some runs."""

    values: Array  # (copies, entries)
    greedy: Array  # (copies, states)
    run: Array
    point: Array


class Agenda(CompiledObject):
    progress: Record
    place: Record  # PLACE
    episodes: int  # of each run
    points: Array  # episodes at each, and then a count that is never reached
    graded: Array  # per point
    watched: Watched
    noted: Array  # (runs, points) of NOTED
    copies: Copies
    in_play: Array  # all of the run's arrays, as words, where there are several runs
    stored: Array  # (runs, words)

    def next_stop(self) -> int:
        return int(self.points[self.place.point])


@kernel
def copy_learnt(values: Array, visits: Array, initial: Array, learnt: Array) -> None:
    """NaN where nothing has been learnt: the entry was never visited, and is as it began."""
    for entry in range(uint64(len(learnt))):
        value = values[entry]
        has_moved = (value < initial[entry]) | (value > initial[entry])
        learnt[entry] = value if (visits[entry] > 0) | has_moved else np.nan


@inlined
def _copy(source: Array, target: Array) -> None:
    for place in range(uint64(len(target))):
        target[place] = source[place]


@inlined
def _note(agenda: Agenda) -> None:
    place, watched, copies = agenda.place, agenda.watched, agenda.copies
    noted, weight, weighted_value = agenda.noted[place.run, place.point], 0.0, 0.0
    for entry in watched.weighed:
        weight += watched.weights[entry]
        weighted_value += watched.weights[entry] * watched.values[entry]
    noted.earned, noted.steps = agenda.progress.earned, agenda.progress.steps
    noted.weight, noted.weighted_value = weight, weighted_value
    if agenda.graded[place.point]:
        copy_learnt(watched.values, watched.visits, watched.initial, copies.values[place.copies])
        _copy(watched.greedy, copies.greedy[place.copies])
        copies.run[place.copies], copies.point[place.copies] = place.run, place.point
        place.copies += 1
    place.point += 1


@kernel
def move_on(agenda: Agenda, work: int) -> int:
    """Where the loop has stopped. Gives its new limit on `work`, or 0 if it is to return."""
    place, progress = agenda.place, agenda.progress
    is_at_a_point = progress.episodes == agenda.next_stop()
    if is_at_a_point:
        _note(agenda)
    if progress.episodes == agenda.episodes and place.run + 1 < len(agenda.stored):
        work -= progress.episodes + progress.steps
        _copy(agenda.in_play, agenda.stored[place.run])
        place.run, place.point = place.run + 1, 0
        _copy(agenda.stored[place.run], agenda.in_play)
    elif not is_at_a_point:
        return 0
    return work if place.copies < len(agenda.copies.run) else 0
