"""Prediction's unit of work: a block of episodes with a random stream of its own."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rlcli import limits
from rlcli.algorithms.planning import evaluation
from rlcli.arrays import Array
from rlcli.engine.block_agenda import PLACE, BlockAgenda
from rlcli.engine.episodes import ONCE, STEP, Episodes
from rlcli.engine.large_tables import LARGE_BYTES
from rlcli.engine.objects import by_reference
from rlcli.engine.prediction_driver import HELD, POOL, PooledSource, Source, predictor, record
from rlcli.engine.returns import new_entries
from rlcli.engine.sampler import PLAYING, policy_sampler
from rlcli.engine.seeding import new_streams
from rlcli.engine.streams import STREAM, Purpose, environment_seed, new_stream, seed_sequence
from rlcli.engine.tally import ENTRY
from rlcli.errors import InputError
from rlcli.experiments.players import MaskedPlayer, Player, episodes_per_block, player_for
from rlcli.experiments.prediction.estimators import Estimators, Sums
from rlcli.grading.problem import Problem

NEGLIGIBLE = 1e-12
_LONGEST_MEAN = 200_000
_POOLED = 32
_STEPS_PER_BLOCK = 2**20


class Estimates(NamedTuple):
    """After each block: (backups, runs, blocks)."""

    values: Array  # with a last axis for the states
    starts: Array  # ENTRY


class TableBlocks:
    """Episodes are played to their end, or until the discount has left nothing of the rest.

    In that case visits count only up to `horizon`, which leaves each of them a whole return.
    `within_limit` stops them at the time limit instead, and then only the first visit has one.
    """

    def __init__(
        self,
        problem: Problem,
        behavior: Array,
        estimators: Estimators,
        horizon: int | None,
        within_limit: bool,
    ) -> None:
        table, gamma = problem.table, problem.gamma
        self.estimators, self.behavior, self.within_limit = estimators, behavior, within_limit
        self.horizon, self.max_steps = horizon or limits.COUNT, limits.COUNT
        patience = 1.0
        if within_limit:
            assert table.time_limit is not None
            self.horizon, self.max_steps = 1, table.time_limit
        elif not table.acyclic and gamma < 1 - 1e-4:
            tail = math.ceil(math.log(NEGLIGIBLE) / math.log(gamma)) if gamma else 1
            self.horizon = horizon or max(tail, 100)
            self.max_steps = self.horizon + tail
            patience = 1 - 1 / self.max_steps
        else:
            too_long = (
                "at this gamma its episodes are too long to sample. Use 'rlcli solve --policy'"
            )
            with problem.naming_states(None if gamma == 1 else too_long):
                evaluation.require_an_end(table, behavior, "the policy that plays")
        # The model sizes the work here, and nothing more.
        if within_limit:
            lengths = evaluation.values_within_limit(table, behavior, np.ones(table.allowed.shape))
            self.mean_length = evaluation.at_start(table, lengths)
        else:
            self.mean_length = evaluation.mean_length(table, behavior, patience)
        if patience == 1 and not 0 < self.mean_length <= _LONGEST_MEAN:
            raise InputError(
                f"The policy's episodes average over {_LONGEST_MEAN:,} steps, which is too long to "
                "sample. Use a lower --gamma, or 'rlcli solve --policy'."
            )
        self.sampler = policy_sampler(table, behavior)
        steps = max(_STEPS_PER_BLOCK, 8 * behavior.size)
        self.size = 2 ** max(0, round(math.log2(steps / self.mean_length)))
        self.lanes = (
            max(1, min(1024, int(2048 / self.mean_length) // 64 * 64))
            if estimators.visit == ONCE
            else 1
        )
        is_large = self.sampler.cells.nbytes > LARGE_BYTES
        self.side_by_side = _POOLED if is_large and estimators.visit != ONCE else self.lanes

    def _source(self, stream: Array, attempt: int) -> Source:
        """Each `attempt` has more room, if it needs its own."""
        shared = (
            self.sampler,
            self.behavior.ravel(),
            self.behavior.shape[1],
            np.zeros(self.side_by_side, PLAYING),
            stream,
            by_reference(stream.copy()),
            self.horizon,
            self.max_steps,
            np.zeros(2, np.int64),
            self.lanes,
        )
        if self.side_by_side == self.lanes:
            return Source(*shared)
        room = np.empty((2, int(2 * _POOLED * self.mean_length + 1024) * 4**attempt), STEP)
        return PooledSource(
            *shared, room[0], room[1], np.zeros(_POOLED, HELD), by_reference(np.zeros(1, POOL))
        )

    def _buffers(self, episodes: int) -> Iterator[Array]:
        """Larger and larger ones, for as long as so many episodes do not fit."""
        usual = int(self.mean_length * episodes)
        spare = int(self.mean_length * max(32, 3 * self.lanes)) + usual // 8 + 1024
        while spare < 4 * limits.EPISODE_STEPS:
            yield np.empty(usual + spare, STEP)
            spare *= 4
        raise InputError(f"An episode ran past {limits.EPISODE_STEPS:,} steps. Lower --gamma.")

    def learn_each(
        self, sums: Sums, seed: int, runs: Sequence[int], spans: Array, states: int = 0
    ) -> Estimates:
        """Add the blocks `spans` (first episode, episodes) to `sums`, whose first axis is the runs.

        Each backup draws from the same streams. So many `states` are estimated after each block.
        """
        estimators, (firsts, sizes) = self.estimators, spans.T.copy()
        streams = new_streams(seed, Purpose.LEARNING, runs, firsts.tolist())
        shape = len(estimators.rules), *streams.shape
        found = Estimates(np.empty((*shape, states)), np.zeros(shape, ENTRY))
        played = np.zeros((len(runs), 2), np.int64)
        for row, rule in enumerate(estimators.rules.values()):
            place, played = by_reference(np.zeros(1, PLACE)), np.zeros_like(played)
            totals = np.ascontiguousarray(sums.entries[:, row])
            for attempt, steps in enumerate(self._buffers(self.lanes)):
                source = self._source(np.zeros(1, STREAM), attempt)
                entries = new_entries(estimators.target)
                returns = estimators.returns(entries, rule, self.lanes)
                agenda = BlockAgenda(
                    place=place,
                    firsts=firsts,
                    sizes=sizes,
                    streams=streams,
                    totals=totals,
                    played=played,
                    values=found.values[row],
                    starts=found.starts[row],
                    is_plain=estimators.is_plain,
                    constant_step=rule.constant_step,
                    entries=entries,
                    last_seen=returns.last_seen[: 0 if rule.visit == ONCE else None],
                    first=returns.first,
                    seeded=source.seeded,
                    counts=source.counts,
                )
                predict = predictor(rule, estimators.compiled)
                if predict(returns, source, steps, agenda, estimators.gamma):
                    break
            if not np.may_share_memory(totals, sums.entries):
                sums.entries[:, row] = totals
        sums.counts[:, 0] += sizes.sum()
        sums.counts[:, 1:] += played
        return found

    def learn(self, sums: Sums, seed: int, run: int, first: int, count: int) -> None:
        """Add a block to `sums`."""
        estimators, one = self.estimators, Sums(sums.entries[None], sums.counts[None])
        self.learn_each(one, seed, [run], np.array([[first, count]]))
        if estimators.fits:
            episodes = self.episodes(seed, run, first, count)
            estimators.count(sums, episodes, cuts_are_ends=self.within_limit)
            if not estimators.rules:
                sums.counts[1:] += len(episodes.steps), episodes.cut.sum()

    def episodes(self, seed: int, run: int, first: int, count: int) -> Episodes:
        stream, cut = (
            new_stream(seed_sequence(seed, Purpose.LEARNING, run, first)),
            np.zeros(count, bool),
        )
        for attempt, steps in enumerate(self._buffers(count)):
            length = record(self.estimators.marker(), self._source(stream, attempt), steps, cut)
            if length >= 0:
                break
        return Episodes(steps[:length], cut, first)


class SteppedBlocks:
    """Episodes stop at `max_steps`, so it is the time-limited return that is estimated."""

    def __init__(
        self, problem: Problem, behavior: Array, estimators: Estimators, max_steps: int
    ) -> None:
        if estimators.fits and problem.env.discovery:
            raise InputError(
                f"--estimator {next(iter(estimators.fits))} needs each state's actions beforehand, "
                "but this environment has action masks. Use another, or pass --no-action-masks."
            )
        self.env, self.behavior, self.max_steps = problem.env, behavior, max_steps
        self.size = episodes_per_block(self.env, behavior, max_steps)
        self.estimators = estimators

    @cached_property
    def player(self) -> Player:
        return player_for(self.env, self.behavior, self.max_steps)

    def episodes(self, seed: int, run: int, first: int, count: int) -> Episodes:
        steps, cut = np.zeros(0, STEP), np.zeros(0, bool)
        if count:
            own_seed = environment_seed(seed, Purpose.ENVIRONMENT, run, first)
            steps, cut = self.player.play(own_seed, count)
        self.estimators.marker().mark_visits(steps, first, len(steps))
        return Episodes(steps, cut, first)

    def learn(self, sums: Sums, seed: int, run: int, first: int, count: int) -> None:
        episodes, estimators = self.episodes(seed, run, first, count), self.estimators
        if estimators.off_policy and isinstance(player := self.player, MaskedPlayer):
            target = player.met.restricted(estimators.target)
            if target[player.met.restricted(self.behavior) == 0].any():
                raise InputError(
                    "--behavior-policy does not cover the target where the action mask allows none "
                    "of the target's actions. Use uniform or --behavior-epsilon."
                )
            estimators = replace(estimators, target=target)
        # Sums must round alike whether or not a spare thread has played the block.
        own = sums if estimators.step_size else estimators.no_sums()
        estimators.learn(own, episodes)
        if own is not sums:
            sums.add(own)
