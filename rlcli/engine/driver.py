"""The one loop that calls a learner, episode after episode, on a table or a stepped environment."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rlcli.arrays import Record
from rlcli.engine.agenda import Agenda, move_on
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.exploration import Schedule, level_at
from rlcli.engine.intrinsics import scratch_like
from rlcli.engine.objects import CompiledObject, sharing
from rlcli.engine.streams import copy_stream

PROGRESS = np.dtype(
    [
        ("episodes", "i8"),
        ("steps", "i8"),
        ("cut", "i8"),  # episodes that did not reach their end
        ("earned", "f8"),  # all reward so far, undiscounted
    ],
    align=True,
)
UNSTARTED, RUNNING, TERMINATED, TRUNCATED = range(4)
# The episode in play, which all of a learner's objects share. It ends with the `Switches`.
CURSOR = np.dtype(
    [
        ("episode", "i8"),
        ("status", "i8"),
        ("state", "u4"),
        ("row", "u4"),  # the sampler's, which tells hidden states apart
        ("length", "i8"),
        ("earned", "f8"),
        ("level", "f8"),  # ε, the temperature or c, for this episode
        ("stored", "i8"),  # steps in the trajectory
        ("traced", "i8"),  # eligibility traces
        ("scale", "i8"),  # of the importance weight
        ("listed", "i8"),  # predecessors that were last asked for
        ("listed_from", "i8"),
        ("debts", "i8"),  # These two are for large tables.
        ("scout", "u8"),
        ("width", "i8"),  # the most actions that a state has
        ("terminal", "i8"),  # the state after termination
        ("visit", "i8"),
        ("counts_visits", "i8"),
        ("checked", "i8"),
        ("keeps_gil", "i8"),
        ("skips_updates", "i8"),
    ],
    align=True,
)


class Switches(NamedTuple):
    """Constants of a run. A kernel is built for each set, so testing them costs nothing."""

    visit: int  # ONCE, FIRST or EVERY
    counts_visits: bool  # whether each step counts as a visit, or only each return tallied
    checked: bool  # whether to distrust the learner's states and actions
    keeps_gil: bool = False  # which spares taking it again for each step in Python
    skips_updates: bool = False  # Then no update can be counted on to break ties afresh.


class Run(CompiledObject):
    progress: Record
    stream: Record
    cursor: Record
    schedule: Schedule

    def is_short_of(self, episodes: int, work: int) -> bool:
        progress = self.progress
        return bool(progress.episodes < episodes and progress.episodes + progress.steps < work)

    def begin_episode(self) -> int:
        cursor = self.cursor
        cursor.episode, cursor.status = self.progress.episodes, UNSTARTED
        cursor.earned, cursor.length, cursor.stored, cursor.traced, cursor.scale = 0.0, 0, 0, 0, 0
        cursor.level = level_at(self.schedule, cursor.episode)
        return int(cursor.episode)

    def end_episode(self) -> None:
        progress, cursor = self.progress, self.cursor
        progress.episodes += 1
        progress.steps += cursor.length
        progress.cut += cursor.status != TERMINATED
        progress.earned += cursor.earned


Arguments: TypeAlias = tuple[Any, ...]
# Takes the run, its agenda, the learner's arguments before and after `episode`, and where to stop:
# at so many episodes, or at so many episodes and steps together.
Play: TypeAlias = Callable[[Run, Agenda, Arguments, Arguments, int, int], None]


def _episode_loop(learn: Callable[..., Any], takes_episode: bool) -> Callable[..., None]:
    taken = int(takes_episode)

    def loop(run: Run, before: Arguments, after: Arguments, episodes: int, work: int) -> None:
        while run.is_short_of(episodes, work):
            episode = run.begin_episode()
            learn(*(before + (episode,)[:taken] + after))
            run.end_episode()

    return loop


def python_loop(learn: Callable[..., Any], takes_episode: bool) -> Play:
    """As plain Python, which a debugger can step through."""
    loop = _episode_loop(learn, takes_episode)

    def play(
        run: Run, agenda: Agenda, before: Arguments, after: Arguments, episodes: int, work: int
    ) -> None:
        while work > 0:
            loop(run, before, after, min(episodes, agenda.next_stop()), work)
            work = move_on(agenda, work)

    return play


def compiled_loop(
    learn: Callable[..., Any], takes_episode: bool, switches: Switches, allocates: bool
) -> Play:
    """The same loop around a compiled `learn`, with the stream and the cursor in registers."""
    loop = inlined(_episode_loop(learn, takes_episode), _nrt=allocates)
    visit, counts_visits, checked, keeps_gil, skips_updates = switches

    def play(
        saved: Run, agenda: Agenda, before: Arguments, after: Arguments, episodes: int, work: int
    ) -> None:
        stream, cursor = scratch_like(saved.stream), scratch_like(saved.cursor)
        cursor.visit, cursor.counts_visits, cursor.checked = visit, counts_visits, checked
        cursor.keeps_gil, cursor.skips_updates = keeps_gil, skips_updates
        cursor.width, cursor.terminal = saved.cursor.width, saved.cursor.terminal
        run, first, rest = sharing((saved, before, after), (stream, cursor))
        while work > 0:
            copy_stream(saved.stream, stream)
            loop(run, first, rest, min(episodes, agenda.next_stop()), work)
            copy_stream(stream, saved.stream)
            work = move_on(agenda, work)

    return kernel(play, _nrt=allocates, nogil=not keeps_gil)
