"""Many blocks of many runs in one call of prediction's loop, with no return to Python."""

import numpy as np
from numpy import uint64

from rlcli.arrays import Array, Record
from rlcli.engine.compiling import kernel
from rlcli.engine.objects import CompiledObject
from rlcli.engine.streams import copy_stream
from rlcli.engine.tally import ENTRY, add_entry

PLACE = np.dtype([("run", "i8"), ("block", "i8")], align=True)
_NOTHING = np.zeros(1, ENTRY)


class BlockAgenda(CompiledObject):
    place: Record  # PLACE
    firsts: Array  # per block: the number of its first episode
    sizes: Array  # per block: its episodes
    streams: Array  # (runs, blocks)
    totals: Array  # (runs, entries): each run's tallies, to which its blocks are added
    played: Array  # (runs, 2): its steps, and its episodes that were cut
    values: Array  # (runs, blocks, states): the estimates after each block, if they are wanted
    starts: Array  # (runs, blocks): the start's tally after each block
    is_plain: bool  # as for `tally.estimate`
    constant_step: bool  # Then a block goes on from the totals, and is not added to them.
    # These are the loop's own, which a block starts from or fills.
    entries: Array
    last_seen: Array
    first: Array
    seeded: Array
    counts: Array


@kernel
def close_block(agenda: BlockAgenda) -> None:
    """Add the block that has been played to its run, and move on."""
    run, block, entries = agenda.place.run, agenda.place.block, agenda.entries
    totals, values = agenda.totals[run], agenda.values[run, block]
    for place in range(uint64(len(entries))):
        if entries[place].visits == 0:
            continue
        if agenda.constant_step:
            totals[place] = entries[place]
        else:
            add_entry(totals[place], entries[place], 1.0, 1.0)
            entries[place] = _NOTHING[0]
    of_states = totals[len(totals) - 1 - len(values) :]
    for state in range(uint64(len(values))):
        entry = of_states[state]
        value = entry.total / (entry.visits if agenda.is_plain else entry.weight)
        if agenda.constant_step and entry.visits > 0:
            value = entry.value
        values[state] = value + 0.0 * value  # What is not finite becomes NaN.
    agenda.starts[run, block] = totals[-1]
    for kind in range(2):
        agenda.played[run, kind] += agenda.counts[kind]
    is_last = block + 1 == len(agenda.sizes)
    agenda.place.run, agenda.place.block = (run + 1, 0) if is_last else (run, block + 1)


@kernel
def open_block(agenda: BlockAgenda) -> int:
    """Make ready for the next block, and give its episodes, or 0 if there is none."""
    place = agenda.place
    if place.run == len(agenda.totals) or len(agenda.sizes) == 0:
        return 0
    if agenda.constant_step:
        for entry in range(len(agenda.entries)):
            agenda.entries[entry] = agenda.totals[place.run, entry]
    for entry in range(len(agenda.last_seen)):
        agenda.last_seen[entry] = 0
    copy_stream(agenda.streams[place.run, place.block], agenda.seeded[0])
    agenda.first[0] = agenda.firsts[place.block]
    return int(agenda.sizes[place.block])
