"""Runs of one of our methods: their memory, and playing them on."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.algorithms.method import Plain
from rlcli.arrays import State, aligned_copy
from rlcli.engine.compiling import bound, inlined
from rlcli.engine.driver import Play, Switches, compiled_loop, python_loop
from rlcli.engine.helpers import with_compiled_helpers
from rlcli.engine.objects import MisuseError
from rlcli.engine.step_counts import STEPS_PER_CALL
from rlcli.errors import InputError
from rlcli.experiments.control.builders import BUILDERS
from rlcli.experiments.control.curve_plan import NO_CURVE, CurvePlan, agenda_for
from rlcli.experiments.control.kit import Kit
from rlcli.experiments.control.setup import Setup

_SECONDS_PER_CALL = 0.02
_BYTES_AT_ONCE = 2**24


def _arguments(kit: Kit, defaults: dict[str, object]) -> tuple[tuple[object, ...], ...]:
    """The learner's, before and after `episode`."""
    before: list[object] = []
    after: list[object] = []
    side = before
    for name, part in kit.setup.signature.takes.items():
        if part is Plain.EPISODE:
            side = after
        else:
            side.append(defaults[name] if part is Plain.DEFAULT else BUILDERS[part](kit, name))
    return tuple(before), tuple(after)


class ControlRun:
    """Works on its own copy of `saved`. Its kernel is ready by the time it has been built.

    Several new `runs` on a table take turns in the same arrays, as many of them as there is room
    for. `state`, `episodes` and `snapshot` are then about the one in play.
    """

    patience = 3e-9  # seconds of work that make a byte of the state worth copying

    def __init__(
        self,
        setup: Setup,
        runs: Sequence[int],
        saved: State | None,
        plan: CurvePlan,
        play: Play,
        checked: bool,
        defaults: dict[str, object] | None = None,
    ) -> None:
        self.state = {name: aligned_copy(array) for name, array in (saved or {}).items()}
        self.kit = Kit(setup, runs[0], self.state, setup.switches(checked))
        arguments = _arguments(self.kit, defaults or {})
        self.size = sum(array.nbytes for array in self.state.values())
        runs = runs[: max(1, _BYTES_AT_ONCE // self.size)]
        words = np.zeros((1, 0), np.uint64)
        if len(runs) > 1:
            words = self._take_turns(runs)
            # The first kit has shown which arrays a run needs. This one is built on their new home.
            self.kit = Kit(setup, runs[0], self.state, setup.switches(checked))
            arguments = _arguments(self.kit, defaults or {})
        elif saved is None:
            self.kit.draw_beginnings(runs, {name: own[None] for name, own in self.state.items()})
        self.progress = self.state["progress"][0]
        self.agenda = agenda_for(plan, self.state, words[-1], words[: len(runs)])
        self._play = bound(play, self.kit.run, self.agenda, *arguments)
        self._stride = 64

    def _take_turns(self, runs: Sequence[int]) -> Any:
        """Give each run a row of words for all its arrays, and move `state` to one more row."""
        blank = self.state
        row = np.dtype([(name, own.dtype, own.shape) for name, own in blank.items()], align=True)
        rows = np.empty(len(runs) + 1, row)
        words = rows.view(np.uint64).reshape(len(rows), -1)
        self.state = {name: rows[name][-1] for name in blank}
        for name, array in blank.items():
            self.state[name][...] = array
        words[:-1] = words[-1]
        self._stacked = {name: rows[name][:-1] for name in blank}
        self.kit.draw_beginnings(runs, self._stacked)
        words[-1] = words[0]
        return words

    @property
    def is_finished(self) -> bool:
        return self.episodes == self.agenda.episodes

    @property
    def is_full(self) -> bool:
        """Whether the agenda's copies must be graded before play can go on."""
        return bool(self.agenda.place["copies"] == len(self.agenda.copies.run))

    @property
    def episodes(self) -> int:
        return int(self.progress["episodes"])

    def learn_towards(self, episodes: int) -> None:
        """Play for a moment, and never past `episodes`."""
        began, link = time.perf_counter(), self.kit.link
        with link.playing() if link else nullcontext():
            self._play(episodes, self.episodes + int(self.progress["steps"]) + self._stride)
        # A step may take nanoseconds or milliseconds, so the steps of a call are found by trial.
        shortest = _SECONDS_PER_CALL if link else _SECONDS_PER_CALL / 4  # A link's calls cost more.
        is_out_of_work = self.episodes < episodes and not self.is_full
        if is_out_of_work and time.perf_counter() < began + shortest:
            self._stride = min(4 * self._stride, STEPS_PER_CALL if link else limits.COUNT)

    def require_sound(self) -> None:
        """Called before the values are graded or saved."""

    def snapshot(self) -> State:
        """The run as it stands, to go on from. It shares this run's arrays."""
        if self.kit.link is not None:
            self.kit.link.save()
        return self.state

    def snapshots(self) -> list[State]:
        """Of each run that has begun."""
        if len(self.agenda.stored) == 1:
            return [self.snapshot()]
        self.agenda.stored[last := self.agenda.place["run"]] = self.agenda.in_play
        begun = zip(*(arrays[: last + 1] for arrays in self._stacked.values()), strict=True)
        return [dict(zip(self._stacked, arrays, strict=True)) for arrays in begun]


class BuiltInRun(ControlRun):
    def learn_towards(self, episodes: int) -> None:
        try:
            super().learn_towards(episodes)
        except MisuseError:  # Ours ask for nothing amiss, so it is a value that has run away.
            raise InputError(
                f"The values grew without bound in episode {self.episodes:,}. Use a smaller "
                "--step-size or --lambda, or --trace replacing."
            ) from None


@cache
def _compiled(function: Callable[..., Any], takes_episode: bool, switches: Switches) -> Play:
    file = function.__code__.co_filename
    learn = with_compiled_helpers(function, file.__eq__, inlined)
    return compiled_loop(learn, takes_episode, switches, allocates=False)


@dataclass
class BuiltIn:
    function: Callable[..., Any]
    compiled: bool

    def open(
        self, setup: Setup, runs: Sequence[int], saved: State | None, plan: CurvePlan = NO_CURVE
    ) -> ControlRun:
        takes_episode = setup.signature.takes_episode
        if self.compiled:
            play = _compiled(self.function, takes_episode, setup.switches(checked=False))
        else:
            play = python_loop(self.function, takes_episode)
        runs = runs[:1] if setup.sampler is None else runs  # Each has its own link.
        return BuiltInRun(setup, runs, saved, plan, play, checked=not self.compiled)

    def stopping(self) -> None:
        """Our own loops all end."""
