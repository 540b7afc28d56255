"""The tallies that Monte Carlo prediction and the estimators' backups fill.

Each method serves every kind of run. The switches are constants, so testing them costs nothing.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import uint32, uint64

from rlcli.arrays import Array, Record
from rlcli.engine.compiling import inlined
from rlcli.engine.episodes import EVERY, ONCE, is_first_visit
from rlcli.engine.intrinsics import prefetch, scratch_like
from rlcli.engine.objects import CompiledObject, Constant
from rlcli.engine.step_sizes import falling
from rlcli.engine.tally import (
    ENTRY,
    RADIX,
    add_entry,
    add_sample,
    add_unscaled_in_pairs,
    add_weighted,
)

# What is known of an episode's remainder, working back from its end. `unit` is 1 in `scale`.
TAIL = np.dtype([("total", "f8"), ("weight", "f8"), ("unit", "f8"), ("scale", "i8")], align=True)


_MANY_PAIRS = 50_000  # whose tallies are too many for the processor's cache
_LEAD = 12  # steps


class Rule(NamedTuple):
    """How steps are learnt from. A kernel is built for each."""

    function: Callable[..., Any]  # a backup, or else Monte Carlo prediction
    visit: int
    is_backup: bool = False
    self_normalised: bool = True  # divides by the sum of weights, and not by the number of visits
    constant_step: bool = False


class Step(NamedTuple):
    """A step size: the larger of `floor` and scale / (offset + count) ** power."""

    floor: float = 0.0
    scale: float = 1.0
    offset: float = 0.0
    power: float = 1.0
    counts_episodes: bool = False


MEAN = Step()


@inlined
def _keep_in_range(tail: Record, may_shrink: bool) -> None:
    """Rescale a tail whose weight has run far from 1. The test takes no branch on a weight of 0."""
    size = tail.weight + abs(tail.total) / RADIX
    too_small = (size < 1 / RADIX) & ((tail.scale > 0) | (may_shrink & (size > 0.0)))
    if (size > RADIX) | too_small:
        factor = RADIX if too_small else 1 / RADIX
        tail.scale = 0 if size == 0.0 else tail.scale + (-1 if too_small else 1)
        tail.total *= factor
        tail.weight *= factor
        # Only backups that leave `unit` out can go below scale -2.
        tail.unit = RADIX * RADIX
        for _ in range(min(tail.scale + 2, 11)):
            tail.unit /= RADIX


class Returns(CompiledObject):
    pairs: Array  # ENTRY per state and action
    states: Array  # ENTRY per state
    start: Array  # one ENTRY: the return of a whole episode
    target: Array  # π(a | s) per pair
    ratio: Array  # π(a | s) / b(a | s) per pair, where the visit rule is ONCE
    g: Array  # per episode in the buffer, for Monte Carlo prediction
    tails: Array  # TAIL per episode in the buffer, for a backup
    last_seen: Array  # per pair and then per state, for first visits
    step: Step
    first: Array  # one count: of the run's episodes before those that are counted here
    earlier: Array  # one count: of those counted here, before the ones in the buffer
    visit: Constant
    is_backup: Constant
    self_normalised: Constant
    constant_step: Constant

    def _prefetch(self, step: Record) -> None:
        prefetch(self.last_seen, step.pair)
        prefetch(self.last_seen, len(self.pairs) + step.state)
        for line in range(2):  # The backward pass will want these, and an entry lies on two lines.
            prefetch(self.pairs, step.pair + line)
            prefetch(self.states, step.state + line)

    def mark_visits(self, steps: Array, earlier: int, horizon: int) -> None:
        """Say which steps are averaged: each or only the first of a kind, before step `horizon`."""
        every, is_large = self.visit == EVERY, len(self.pairs) > _MANY_PAIRS
        for step in steps[horizon:]:
            step.pair_counts = step.state_counts = False
        for t, step in enumerate(steps[:horizon]):
            if is_large:
                self._prefetch(steps[min(t + _LEAD, len(steps) - 1)])
            episode = earlier + step.episode
            first_pair = is_first_visit(self.last_seen, step.pair, episode)
            first_state = is_first_visit(self.last_seen, len(self.pairs) + step.state, episode)
            step.pair_counts, step.state_counts = first_pair | every, first_state | every

    def begin(self, episodes: int, earlier: int) -> None:
        self.earlier[0] = earlier
        for episode in range(0 if self.visit == ONCE else episodes):
            self._clear(episode)

    def _clear(self, episode: int) -> None:
        if self.is_backup:
            tail = self.tails[episode]
            tail.total, tail.weight = 0.0, 1.0
            if self.visit != ONCE:  # Otherwise these never change.
                tail.unit, tail.scale = 1.0, 0
        else:
            self.g[episode] = 0.0

    def counts_for_action(self, step: Record) -> bool:
        return bool(self.visit == ONCE or step.pair_counts)

    def counts_for_state(self, step: Record) -> bool:
        """Where no state recurs, states are tallied from their pairs, in `finish`."""
        return bool(self.visit != ONCE and step.state_counts)

    def _average(self, entry: Record, g: float, episode: int, clustered: bool) -> None:
        if self.constant_step:  # Equation 6.1.
            entry.visits += 1.0
            floor, scale, offset, power, counts_episodes = self.step
            offset += self.first[0] * counts_episodes
            count = self.earlier[0] + episode + 1.0 if counts_episodes else entry.visits
            entry.value += max(floor, falling(scale, offset, power, count)) * (g - entry.value)
        elif self.visit == ONCE:
            add_sample(entry, g)
        else:
            add_weighted(entry, g, 1.0, 0, self.earlier[0] + episode, clustered)

    def add_to_action(self, step: Record, g: float) -> None:
        self._average(self.pairs[step.pair], g, step.episode, self.visit == EVERY)

    def add_to_state(self, step: Record, g: float) -> None:
        self._average(self.states[step.state], g, step.episode, self.visit == EVERY)

    def add_backup(self, step: Record, total: float, weight: float) -> None:
        """Tally the action's total and weight, and then the state's, which are the new tail."""
        tail, pair, normalised = (
            self.tails[step.episode],
            step.pair,
            self.self_normalised != 0,
        )
        if self.visit == ONCE:  # No cluster, no scale, and states wait for `finish`.
            ratio = self.ratio[pair]
            add_unscaled_in_pairs(self.pairs[pair], total, weight if normalised else 1.0)
            tail.total, tail.weight = ratio * total, ratio * weight
            return
        episode, clustered = self.earlier[0] + step.episode, self.visit == EVERY
        if step.pair_counts:
            divisor = weight if normalised else tail.unit
            add_weighted(self.pairs[pair], total, divisor, tail.scale, episode, clustered)
        ratio = self.target[pair] / step.probability
        tail.total, tail.weight = ratio * total, ratio * weight
        if step.state_counts:
            divisor, state = tail.weight if normalised else tail.unit, self.states[step.state]
            add_weighted(state, tail.total, divisor, tail.scale, episode, clustered)
        # A mean over visits adds up true sizes, so its tiny terms may as well underflow.
        _keep_in_range(tail, normalised)

    def end(self, episodes: int) -> None:
        """Tally the whole episodes, now that the backward pass has reached their starts."""
        if self.constant_step:
            for episode in range(episodes):
                self._average(self.start[0], self.g[episode], episode, False)
            return
        start = scratch_like(self.start[0])
        for episode in range(episodes):
            if self.is_backup:
                tail = self.tails[episode]
                divisor = tail.weight if self.self_normalised else tail.unit
                scale = 0 if self.visit == ONCE else tail.scale
                add_weighted(start, tail.total, divisor, scale, 0, False)
            else:
                self._average(start, self.g[episode], episode, False)
            if self.visit == ONCE:  # Here it costs less than a pass of its own in `begin`.
                self._clear(episode)
        add_entry(self.start[0], start, 1.0, 1.0)

    def finish(self) -> None:
        """Where no state recurs, a state's returns are its actions', times that step's ratio."""
        width = len(self.pairs) // len(self.states)
        for pair in range(uint64(len(self.pairs) if self.visit == ONCE else 0)):
            if self.pairs[pair].visits > 0:
                state, ratio = self.states[uint32(pair) // uint32(width)], self.ratio[pair]
                add_entry(state, self.pairs[pair], ratio, ratio if self.self_normalised else 1.0)


def new_entries(target: Array) -> Array:
    """An ENTRY for each pair, then each state, then the start."""
    return np.zeros(target.size + len(target) + 1, ENTRY)


def new_returns(
    entries: Array,
    target: Array,
    episodes: int,
    rule: Rule,
    ratio: Array | None = None,
    step: Step = MEAN,
    first: int = 0,
) -> Returns:
    """A kernel's view of `entries`, for buffers of up to so many `episodes`."""
    return Returns(
        entries[: target.size],
        entries[target.size : -1],
        entries[-1:],
        target.ravel(),
        np.zeros(0) if ratio is None else ratio.ravel(),
        np.zeros(episodes),
        np.full(episodes * rule.is_backup, np.array((0.0, 1.0, 1.0, 0), TAIL)),
        np.zeros(len(entries), np.int64),
        step,
        np.array([first], np.int64),
        np.zeros(1, np.int64),
        *map(Constant, rule[1:]),
    )
