"""The loops that feed Monte Carlo prediction and the estimators' backups with episodes.

Each is written once, and is either compiled or left as plain Python for a debugger.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy import uint64

from rlcli.arrays import Array, Record
from rlcli.engine.block_agenda import BlockAgenda, close_block, open_block
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.episodes import ONCE
from rlcli.engine.helpers import with_compiled_helpers
from rlcli.engine.intrinsics import scratch_like
from rlcli.engine.objects import CompiledObject, sharing
from rlcli.engine.returns import Returns, Rule
from rlcli.engine.sampler import Sampler, complete_steps, play_side_by_side
from rlcli.engine.streams import copy_stream

# Takes the tallies, the steps, how many episodes they make and how many came before, and γ.
Learn: TypeAlias = Callable[[Returns, Array, int, int, float], None]


class Source(CompiledObject):
    """Episodes of a fixed policy on a table."""

    sampler: Sampler
    behavior: Array  # b(a | s) per pair
    width: int
    playing: Array  # PLAYING per episode played at once
    seeded: Array  # one STREAM, as it began
    stream: Record
    horizon: int  # visits from this step on are not averaged
    max_steps: int
    counts: Array  # out: steps, and episodes that met `max_steps`
    batch: int  # episodes that are asked for at once: just one where states can recur

    def rewind(self, episodes: int) -> None:
        copy_stream(self.seeded[0], self.stream)
        self.counts[0] = self.counts[1] = 0

    def play(self, steps: Array, episodes: int) -> int:
        """Fill `steps` and say how many there are, or -1 if there was too little room."""
        length, unfinished = play_side_by_side(
            self.sampler, self.playing, episodes, self.max_steps, steps, self.stream, False
        )
        if unfinished > 0 and length + unfinished > len(steps):
            return -1
        self.counts[0] += length
        self.counts[1] += unfinished
        return length


POOL = np.dtype([("left", "i8"), ("held", "i8"), ("given", "i8")], align=True)
HELD = np.dtype([("first", "i8"), ("end", "i8"), ("is_cut", "i8")], align=True)


class PooledSource(Source):
    """For a table with loops that is too large for the processor's cache.

    Episodes are played side by side, so that their look-ups overlap, and handed out one by one.
    """

    mixed: Array  # STEP
    grouped: Array  # the same, by episode
    held: Array  # HELD, as long as `playing`
    pool: Record  # POOL: episodes of the block yet to be played, in `held`, and handed out of those

    def rewind(self, episodes: int) -> None:
        copy_stream(self.seeded[0], self.stream)
        self.counts[0] = self.counts[1] = self.pool.held = self.pool.given = 0
        self.pool.left = episodes

    def _refill(self) -> bool:
        pool, held = self.pool, self.held[: min(self.pool.left, len(self.held))]
        length, unfinished = play_side_by_side(
            self.sampler, self.playing, len(held), self.max_steps, self.mixed, self.stream, True
        )
        if unfinished > 0 and length + unfinished > len(self.mixed):
            return False
        for episode in held:
            episode.end = episode.is_cut = 0
        for step in self.mixed[:length]:
            held[step.episode].end += 1
        first = 0
        for episode in held:
            episode.first, episode.end, first = first, first, first + episode.end
        for step in self.mixed[:length]:
            place = self.grouped[held[step.episode].end]
            place.pair, place.reward = step.pair, step.reward
            held[step.episode].end += 1
        for playing in self.playing[:unfinished]:
            held[playing.episode].is_cut = 1
        pool.left, pool.held, pool.given = pool.left - len(held), len(held), 0
        return True

    def play(self, steps: Array, episodes: int) -> int:
        if self.pool.given == self.pool.held and not self._refill():
            return -1
        episode = self.held[self.pool.given]
        own = self.grouped[episode.first : episode.end]
        if len(own) > len(steps):
            return -1
        for t in range(uint64(len(own))):
            steps[t].pair, steps[t].reward, steps[t].episode = own[t].pair, own[t].reward, 0
        self.pool.given += 1
        self.counts[0] += len(own)
        self.counts[1] += episode.is_cut
        return len(own)


# Takes the tallies, the source, a buffer, the blocks to play, and γ. False for want of room.
Predict: TypeAlias = Callable[[Returns, Source, Array, BlockAgenda, float], bool]


def _as_it_is(thing: Any) -> Any:
    return thing


def _with_attributes(records: Array) -> Array:
    return records.view(np.recarray)


def _backward_pass(rule: Rule, compiled: bool, compile_: Callable[[Learn], Learn]) -> Learn:
    function = rule.function
    # Compiled code reads a record's fields as attributes, and Python needs a view for that.
    view = inlined(_as_it_is) if compiled else _with_attributes
    if compiled:
        function = with_compiled_helpers(function, function.__code__.co_filename.__eq__, inlined)

    def average(returns: Returns, steps: Array, episodes: int, earlier: int, gamma: float) -> None:
        returns.begin(episodes, earlier)
        function(view(steps), returns.g, returns, gamma)
        returns.end(episodes)

    def back_up(returns: Returns, steps: Array, episodes: int, earlier: int, gamma: float) -> None:
        returns.begin(episodes, earlier)
        steps, tails = view(steps), view(returns.tails)
        for back in range(len(steps)):
            step = steps[uint64(len(steps) - 1 - back)]
            total, weight = function(tails[step.episode], step.reward, gamma)
            returns.add_backup(step, total, weight)
        returns.end(episodes)

    learn = back_up if rule.is_backup else average
    return compile_(learn) if compiled else learn


@cache
def learner(rule: Rule, compiled: bool) -> Learn:
    """What learns from steps that were played elsewhere, and whose visits are marked."""
    return _backward_pass(rule, compiled, kernel)


@cache
def predictor(rule: Rule, compiled: bool) -> Predict:
    """What plays episodes on a table, and learns from each few as they are played."""
    backward_pass, visit = _backward_pass(rule, compiled, inlined), rule.visit

    def loop(
        returns: Returns, source: Source, steps: Array, agenda: BlockAgenda, gamma: float
    ) -> bool:
        episodes = open_block(agenda)
        while episodes > 0:
            source.rewind(episodes)
            for earlier in range(0, episodes, source.batch):
                batch = min(source.batch, episodes - earlier)
                length = source.play(steps, batch)
                if length < 0:
                    return False
                if visit != ONCE:
                    complete_steps(steps, length, source.behavior, source.width)
                    returns.mark_visits(steps[:length], earlier, source.horizon)
                backward_pass(returns, steps[:length], batch, earlier, gamma)
            returns.finish()
            close_block(agenda)
            episodes = open_block(agenda)
        return True

    if not compiled:
        return loop
    inner = inlined(loop)

    def predict(
        returns: Returns, given: Source, steps: Array, agenda: BlockAgenda, gamma: float
    ) -> bool:
        (source,) = sharing((given,), (scratch_like(given.stream),))  # So it stays in registers.
        return inner(returns, source, steps, agenda, gamma)

    return kernel(predict)


@kernel
def record(returns: Returns, source: Source, steps: Array, cut: Array) -> int:
    """Keep the very episodes that `predictor` plays. Gives their steps, or -1 for want of room."""
    source.rewind(len(cut))
    written = 0
    for earlier in range(0, len(cut), source.batch):
        batch, unfinished = min(source.batch, len(cut) - earlier), source.counts[1]
        length = source.play(steps[written:], batch)
        if length < 0:
            return -1
        played = steps[written : written + length]
        complete_steps(played, length, source.behavior, source.width)
        returns.mark_visits(played, earlier, source.horizon)
        for t in range(length):
            played[t].episode += earlier
        cut[earlier] = source.counts[1] > unfinished  # Episodes side by side are never cut.
        written += length
    return written
