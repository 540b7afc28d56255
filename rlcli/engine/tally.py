"""Running sums behind each estimate and its standard error.

An estimate is a ratio, Σ total / Σ weight, over episodes. All that an episode adds to one entry
counts as one sample (a cluster), since returns within an episode are correlated. The standard
error is the delta method's for a ratio of means.

Importance weights can pass the range of a float, so sums carry a scale: the true `total` is
`total * RADIX ** scale`, and likewise `weight`.
"""

from typing import NamedTuple

import numpy as np

from rlcli.arrays import Array, Record
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.lanes import add_to_two

_SUMS = ["total", "squares", "weight", "cross", "weight_squares"]
ENTRY = np.dtype(
    [("value", "f8"), ("visits", "f8")]
    + [(name, "f8") for name in _SUMS]
    + [("scale", "i4"), ("episode", "u4"), ("episode_total", "f8"), ("episode_weight", "f8")],
    align=True,
)
# Smaller entries, for tables that need no more, so that more fit in the processor's cache. None
# begins as another does, or Numba would take the one for the other.
COUNTED = np.dtype([("visits", "f8"), ("value", "f8")], align=True)
SAMPLED = np.dtype([("total", "f8"), ("squares", "f8"), *COUNTED.descr], align=True)
RADIX = 2.0**128
FEWEST_SAMPLES = 30
"""Below this many effective samples a standard error would mislead, so none is given."""


@inlined
def add_sample(entry: Record, sample: float) -> None:
    """Add an episode's only return, unweighted. The sums that this skips follow from the rest."""
    entry.visits += 1.0
    add_to_two(entry, "total", sample, sample * sample)


@inlined
def add_unscaled(entry: Record, total: float, weight: float) -> None:
    """Add an episode's only return, weighted, where no scale is ever needed."""
    entry.visits += 1.0
    entry.total += total
    entry.weight += weight
    entry.squares += total * total
    entry.cross += total * weight
    entry.weight_squares += weight * weight


@inlined
def add_unscaled_in_pairs(entry: Record, total: float, weight: float) -> None:
    """The same, quicker for an entry in memory, and slower for one in registers."""
    add_to_two(entry, "visits", 1.0, total)
    add_to_two(entry, "squares", total * total, weight)
    add_to_two(entry, "cross", total * weight, weight * weight)


@inlined
def _to_common_scale(entry: Record, scale: int) -> float:
    """Move `entry` to the larger scale, and return the factor that takes `scale` there."""
    if entry.weight == 0.0 and entry.squares == 0.0:
        entry.scale = scale
    factor = 1.0
    for _ in range(min(abs(scale - entry.scale), 9)):
        factor /= RADIX
    if scale <= entry.scale:
        return factor
    entry.scale = scale
    entry.total *= factor
    entry.weight *= factor
    entry.episode_total *= factor
    entry.episode_weight *= factor
    entry.squares *= factor * factor
    entry.cross *= factor * factor
    entry.weight_squares *= factor * factor
    return 1.0


@inlined
def add_weighted(
    entry: Record, total: float, weight: float, scale: int, episode: int, clustered: bool
) -> None:
    """Add a weighted return. With `clustered`, it joins what its episode has added here already."""
    if scale != entry.scale and (weight != 0.0 or total != 0.0):
        factor = _to_common_scale(entry, scale)
        total, weight = total * factor, weight * factor
    add_unscaled(entry, total, weight)
    if clustered:
        same = entry.episode == np.uint32(episode + 1)
        earlier_total, earlier_weight = entry.episode_total * same, entry.episode_weight * same
        entry.squares += 2.0 * total * earlier_total
        entry.cross += total * earlier_weight + weight * earlier_total
        entry.weight_squares += 2.0 * weight * earlier_weight
        entry.episode = episode + 1
        entry.episode_total = earlier_total + total
        entry.episode_weight = earlier_weight + weight


@inlined
def add_entry(entry: Record, other: Record, on_total: float, on_weight: float) -> None:
    """Add the episodes tallied in `other`, with their totals and weights multiplied as given."""
    if other.scale != entry.scale and on_weight * other.weight + on_total * other.squares != 0.0:
        factor = _to_common_scale(entry, other.scale)
        on_total, on_weight = on_total * factor, on_weight * factor
    entry.visits += other.visits
    entry.total += on_total * other.total
    entry.weight += on_weight * other.weight
    entry.squares += on_total * on_total * other.squares
    entry.cross += on_total * on_weight * other.cross
    entry.weight_squares += on_weight * on_weight * other.weight_squares


@kernel
def merge(entries: Array, others: Array) -> None:
    for index in range(len(entries)):
        if others[index].visits > 0:
            add_entry(entries[index], others[index], 1.0, 1.0)


def add_to_each(entries: Array, amounts: Array) -> None:
    """As if each return tallied in an entry had been larger by its amount."""
    entries["squares"] += amounts * (2 * entries["cross"] + amounts * entries["weight_squares"])
    entries["cross"] += amounts * entries["weight_squares"]
    entries["total"] += amounts * entries["weight"]


def entry_of(samples: Array) -> Array:
    """The tally of unweighted samples, each from an episode of its own."""
    entry = np.zeros((), ENTRY)
    entry["visits"] = entry["weight"] = entry["weight_squares"] = len(samples)
    entry["total"] = entry["cross"] = samples.sum()
    entry["squares"] = (samples * samples).sum()
    return entry


class Estimate(NamedTuple):
    """Arrays shaped like the entries. NaN stands for what is not known."""

    value: Array
    stderr: Array
    visits: Array
    ess: Array
    unseen: Array | float = 0.0  # the share of the outcomes that the sample is known to lack
    interval: tuple[Array, Array] | None = None  # low and high, which grading adds

    def at(self, places: Array) -> "Estimate":
        low_and_high = self.interval and (self.interval[0][places], self.interval[1][places])
        unseen = np.broadcast_to(self.unseen, self.value.shape)[places]
        value, stderr, visits, ess = (column[places] for column in self[:4])
        return Estimate(value, stderr, visits, ess, unseen, low_and_high)


def trusted(found: Estimate) -> Estimate:
    """Without the standard errors that rest on too few samples."""
    known = np.isfinite(found.value)
    enough = known & (found.ess >= FEWEST_SAMPLES - 1e-9) & np.isfinite(found.stderr)
    value, stderr = np.where(known, found.value, np.nan), np.where(enough, found.stderr, np.nan)
    ess = np.where(np.isfinite(found.ess), found.ess, 0.0)
    return Estimate(value, stderr, found.visits, ess, found.unseen)


def missing_weight(weights: Array, mean_length: float) -> Array:
    """Importance weights average 1, so a shortfall stands for episodes that were not seen.

    The weights of very short episodes have no heavy tails, and fall short only by chance. So a
    shortfall counts only as it grows past 4 / `mean_length` of its own standard errors.
    """
    with np.errstate(all="ignore"):
        visits, total = weights["visits"], weights["weight"]
        mean = total * RADIX ** weights["scale"] / visits
        variance = mean**2 * np.fmax(weights["weight_squares"] / total**2 - 1 / visits, 0)
        shortfall, by_chance = np.maximum(1 - mean, 0), (4 / mean_length) ** 2 * variance
        return np.asarray(np.nan_to_num(shortfall**5 / (shortfall**4 + by_chance**2)))


def estimate(
    entries: Array, plain: bool, weights: Array | None = None, errors: bool = True
) -> Estimate:
    """Read tallies. `plain` ones were filled by `add_sample`. A curve needs no `errors`.

    The effective sample size is (Σw)² / Σw², from `weights` if given and else from `entries`.
    """
    total, squares, visits = entries["total"], entries["squares"], entries["visits"]
    if plain:
        weight, cross, weight_squares = visits, total, visits
    else:
        weight, cross, weight_squares = (entries[name] for name in _SUMS[2:])
    with np.errstate(all="ignore"):
        value = total / weight
        samples = weight**2 / weight_squares
        stderr = value * np.nan
        if errors:
            residual = np.maximum(squares - 2 * value * cross + value**2 * weight_squares, 0)
            stderr = np.sqrt(residual * samples / (samples - 1)) / weight
        ess = samples if weights is None else weights["weight"] ** 2 / weights["weight_squares"]
    return trusted(Estimate(value, stderr, visits.astype(np.int64), ess))
