"""Where a control run's curve has its points, and the agenda that takes a learner through them."""

from typing import NamedTuple

import numpy as np

from rlcli import limits
from rlcli.arrays import Array, State
from rlcli.engine.agenda import NOTED, PLACE, Agenda, Copies, Watched, copy_learnt
from rlcli.engine.objects import by_reference
from rlcli.experiments import grid

_ENTRIES_COPIED = 2**18  # before they are graded, which keeps them in the processor's cache


class CurvePlan(NamedTuple):
    episodes: int
    points: Array
    graded: Array  # per point
    initial: Array  # These two are as in `Watched`.
    weighed: Array


NO_CURVE = CurvePlan(-1, np.zeros(0, np.int64), np.zeros(0, bool), np.zeros(0), np.zeros(0, int))


def curve_points(episodes: int, per_decade: int, every: int | None) -> tuple[Array, Array]:
    """The points, and which to grade: of evenly spaced ones, the first after each of the grid's."""
    marks = np.array(grid.log_grid(per_decade))
    points = marks[marks <= episodes] if every is None else np.arange(every, episodes + 1, every)
    return points, np.diff(np.searchsorted(marks, points, "right"), prepend=0) > 0


def _values_and_visits(state: State) -> tuple[Array, Array]:
    """Views, with an entry for each pair, or for each state in prediction."""
    if "v" in state:
        return state["v"], state["visits"]
    values = state["q"].ravel() if "q" in state else state["pairs"]["value"]
    return values, state["pairs"]["visits"]


def learnt_values(states: list[State], initial: Array) -> Array:
    """(runs, entries), as the agenda copies them."""
    learnt = np.empty((len(states), len(initial)))
    for row, state in zip(learnt, states, strict=True):
        copy_learnt(*_values_and_visits(state), initial, row)
    return learnt


def agenda_for(plan: CurvePlan, state: State, in_play: Array, stored: Array) -> Agenda:
    """For the points that `state` has not yet passed. `stored` has a row for each run."""
    first = np.searchsorted(plan.points, state["progress"]["episodes"][0], "right")
    points, graded, runs = plan.points[first:], plan.graded[first:], len(stored)
    values, visits = _values_and_visits(state)
    greedy = state["states"]["greedy"] if "states" in state else np.zeros(0, np.uint32)
    weights = state.get("starts", visits)
    entries = len(plan.initial)
    room = max(1, min(runs * graded.sum(), _ENTRIES_COPIED // max(entries, 1)))
    copied = np.empty((room, entries)), np.empty((room, max(len(greedy) - 1, 0)), np.uint32)
    return Agenda(
        by_reference(state["progress"]),
        by_reference(np.zeros(1, PLACE)),
        plan.episodes,
        np.append(points, 2 * limits.COUNT),
        graded,
        Watched(values, visits, plan.initial, greedy, weights, plan.weighed),
        np.empty((runs, len(points)), NOTED),
        Copies(*copied, np.empty(room, np.int64), np.empty(room, np.int64)),
        in_play,
        stored,
    )
