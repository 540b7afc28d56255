"""Sampling steps from a table: one random draw and one alias look-up each (Walker, 1977).

The speed tricks live here. Learners get the steps, and nothing else.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64

from rlcli.arrays import Array, Record
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.intrinsics import prefetch, scratch_like
from rlcli.engine.lanes import copy_lanes
from rlcli.engine.streams import below, copy_stream, next_bits
from rlcli.envs.table import END, Table

DONE = uint32(2**32 - 1)
"""The `row` of an outcome that ends the episode."""

_SHORT_ROW = 4
_ROW = np.dtype([("first", "u4"), ("size", "u4")], align=True)
_ALIAS = [("threshold", "u4"), ("alias", "u4")]
# `row` is where the next draw is made. `state` is an observation: hidden states stay hidden.
UPCOMING = np.dtype([("row", "u4"), ("state", "u4"), ("reward", "f8")], align=True)
_OUTCOME = np.dtype([*_ALIAS, *UPCOMING.descr], align=True)
_MOVE = np.dtype([*_ALIAS, ("row", "u4"), ("pair", "u4"), ("reward", "f8")], align=True)


class Sampler(NamedTuple):
    """Distributions to draw from, one per row. The last row is the start."""

    rows: Array
    cells: Array


@kernel
def _pair_up(offsets: Array, mass: Array, alias: Array) -> None:
    """Top up each light cell from a heavy one of its row. Masses average 1 within a row."""
    for row in range(len(offsets) - 1):
        heavy, end = offsets[row], offsets[row + 1]
        for scanned in range(offsets[row], end):
            light = scanned
            while mass[light] < 1.0 and light <= scanned and alias[light] == light:
                while heavy < end and mass[heavy] < 1.0:
                    heavy += 1
                if heavy == end:
                    break
                alias[light] = heavy
                mass[heavy] -= 1.0 - mass[light]
                light = heavy


def _build(sizes: Array, probability: Array, dtype: np.dtype, **fields: Array) -> Sampler:
    offsets = np.append(0, np.cumsum(sizes))
    mass = probability * np.repeat(sizes, sizes)
    alias = np.arange(len(mass))
    _pair_up(offsets, mass, alias)
    rows, cells = np.zeros(len(sizes), _ROW), np.zeros(len(mass), dtype)
    rows["first"], rows["size"] = offsets[:-1], sizes
    cells["threshold"], cells["alias"] = np.clip(np.round(mass * 2.0**32), 0, DONE), alias
    for name, values in fields.items():
        cells[name] = values
    return Sampler(rows, cells)


def step_sampler(table: Table) -> Sampler:
    """For a learner that picks its own actions: draw at `outcome.row + action`."""
    starts = np.flatnonzero(table.start)
    following = np.append(table.next_state, starts)
    return _build(
        np.append(np.diff(table.offsets), len(starts)),
        np.append(table.probability, table.start[starts]),
        _OUTCOME,
        row=np.where(following == END, DONE, following * table.width),
        state=table.observation[following],
        reward=np.append(table.reward, np.zeros(len(starts))),
    )


def policy_sampler(table: Table, policy: Array) -> Sampler:
    """For a fixed `policy` (observations, width): one draw gives the action and its outcome.

    A draw from the last row gives the start and the whole first step.
    """
    owner = table.pair // table.width
    chance = table.probability * policy[table.observation].ravel()[table.pair]
    first_chance = chance * table.start[owner]
    moves, first_moves = np.flatnonzero(chance), np.flatnonzero(first_chance)
    used = np.append(moves, first_moves)
    state, following = table.observation[owner[used]], table.next_state[used]
    return _build(
        np.append(np.bincount(owner[moves], minlength=table.states), len(first_moves)),
        np.append(chance[moves], first_chance[first_moves]),
        _MOVE,
        row=np.where(following == END, DONE, following),
        pair=state * table.width + table.pair[used] % table.width,
        reward=table.reward[used],
    )


@inlined
def _column_of(sampler: Sampler, row: int | uint32, bits: uint64) -> uint64:
    span = sampler.rows[uint32(row)]
    return uint64(span.first + below(bits, span.size))


@inlined
def _cell_of(sampler: Sampler, row: int | uint32, bits: uint64) -> uint64:
    column = _column_of(sampler, row, bits)
    cell = sampler.cells[column]
    # A mask, which measures faster here than `pick`. A branch would be far slower than either.
    use_alias = uint64(np.int64(cell.threshold) - np.int64(uint32(bits)) - 1 >> 63)
    return uint64(column ^ ((column ^ uint64(cell.alias)) & use_alias))


@inlined
def drawn_by(sampler: Sampler, row: int | uint32, bits: uint64) -> Record:
    return sampler.cells[_cell_of(sampler, row, bits)]


@inlined
def prefetch_row(sampler: Sampler, row: int | uint32, bits: uint64) -> None:
    """All of a short row, which has the alias too. Of a longer one, the cell that `bits` choose."""
    span, column = sampler.rows[uint32(row)], _column_of(sampler, row, bits)
    is_short = span.size <= _SHORT_ROW
    prefetch(sampler.cells, uint64(span.first) if is_short else column)
    prefetch(sampler.cells, uint64(span.first + span.size) if is_short else column + uint64(1))


class World(NamedTuple):
    """A step sampler, and for each row the outcome that its next use will get.

    Drawing one use ahead changes no probability. It takes the draw's latency out of the chain from
    action to next state, which a learner that must wait for each episode cannot otherwise hide.
    """

    sampler: Sampler
    upcoming: Array  # UPCOMING per row


@inlined
def take(world: World, row: int | uint32, stream: Record) -> tuple[uint32, uint32, float]:
    """Use `row` once: the next row (or DONE), the observation and the reward."""
    slot = world.upcoming[uint32(row)]
    outcome = slot.row, slot.state, slot.reward
    copy_lanes(slot, drawn_by(world.sampler, row, next_bits(stream)))
    return outcome


@inlined
def take_start(world: World, stream: Record) -> tuple[uint32, uint32, float]:
    return take(world, len(world.upcoming) - 1, stream)


@kernel
def draw_ahead(sampler: Sampler, upcoming: Array, streams: Array) -> None:
    """Fill each run's row of `upcoming`, at its start."""
    for run in range(len(upcoming)):
        for row in range(len(sampler.rows)):
            if sampler.rows[row].size > 0:
                take(World(sampler, upcoming[run]), row, streams[run, 0])


PLAYING = np.dtype([("row", "u4"), ("episode", "u4")], align=True)


@inlined
def _prefetch_moves(sampler: Sampler, playing: Array, stream: Record) -> None:
    """The cells that the next draws will look at, and then those that they will choose."""
    ahead = copy_stream(stream, scratch_like(stream))
    for episode in playing:
        prefetch(sampler.cells, _column_of(sampler, episode.row, next_bits(ahead)))
    copy_stream(stream, ahead)
    for episode in playing:
        cell = _cell_of(sampler, episode.row, next_bits(ahead))
        prefetch(sampler.cells, cell)
        prefetch(sampler.cells, cell + uint64(1))  # It may lie on two lines of the cache.


@inlined
def play_side_by_side(
    sampler: Sampler,
    playing: Array,
    episodes: int,
    max_steps: int,
    steps: Array,
    stream: Record,
    is_large: bool,
) -> tuple[int, int]:
    """Play `episodes` under a fixed policy, a step of each in turn, into `steps`.

    Independent episodes hide each other's memory latency, and dropping the finished ones from
    the list takes no branch. Returns the steps written and the episodes left unfinished. A step's
    state and probability follow from its pair, and are left for whoever needs them.
    """
    for episode in range(episodes):
        playing[episode].row = len(sampler.rows) - 1
        playing[episode].episode = episode
    live, written = uint64(episodes), uint64(0)
    for _ in range(max_steps):
        if live == 0 or written + live > len(steps):
            break
        if is_large:
            _prefetch_moves(sampler, playing[:live], stream)
        for index in range(live):
            move = drawn_by(sampler, playing[index].row, next_bits(stream))
            step = steps[written + index]
            step.pair, step.reward, step.episode = move.pair, move.reward, playing[index].episode
            playing[index].row = move.row
        # A loop of its own: these stores, whose places wait on a draw, would hold up later draws.
        still_live = uint64(0)
        for index in range(live):
            row, episode = playing[index].row, playing[index].episode
            playing[still_live].row, playing[still_live].episode = row, episode
            still_live += uint64(row != DONE)
        written, live = written + live, still_live
    return int(np.int64(written)), int(np.int64(live))


@kernel
def complete_steps(steps: Array, length: int, policy: Array, width: int) -> None:
    for t in range(length):
        steps[t].state = steps[t].pair // uint32(width)
        steps[t].probability = policy[steps[t].pair]
