"""Means over runs, as the columns of a curve and the keys of a summary."""

import math
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from rlcli.arrays import Array, Columns
from rlcli.grading import intervals
from rlcli.grading.intervals import MISSES, UNBOUNDED, Bounds
from rlcli.summaries import Gap, Part

_FEW = 30  # samples, whose extremes say too little for Wilson's interval alone


def standard_error(squared_deviations: Array, count: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.where(count > 1, np.sqrt(squared_deviations / (count * (count - 1.0))), np.nan)


def mean_and_error(samples: Array, skip_missing: bool = False) -> tuple[Array, Array, Array]:
    """Over the first axis: the mean, its standard error and the count."""
    own = np.array(samples, float)  # Worked on in place, since there may be millions.
    missing = np.flatnonzero(np.isnan(own)) if skip_missing else np.zeros(0, int)
    each = math.prod(own.shape[1:])
    count = len(own) - np.bincount(missing % max(each, 1), minlength=each).reshape(own.shape[1:])
    with np.errstate(all="ignore"):
        own.put(missing, 0)
        mean = own.sum(axis=0) / count
        own -= mean
        own.put(missing, 0)
        squares = np.square(own, out=own).sum(axis=0)
    return mean, standard_error(squares, count), count


def mean_return(returns: Array) -> tuple[float, intervals.Interval]:
    """Of episodes' returns, whose bounds are not known."""
    mean, stderr, count = mean_and_error(returns)
    interval = intervals.of_mean if count < _FEW else intervals.of_estimate
    return float(mean), interval(mean, stderr, count, Bounds.seen_in(returns))


def _with_band(name: str, mean: Array, stderr: Array, count: Array, bounds: Bounds) -> Columns:
    low, high = intervals.of_mean(mean, stderr, count, bounds)
    return {name: mean, f"{name}_low": low, f"{name}_high": high}


def bands(
    name: str, samples: Array, skip_missing: bool = False, bounds: Bounds = UNBOUNDED
) -> Columns:
    """Columns for `samples` (runs, points). One run has no band."""
    if len(samples) == 1:
        return {name: samples[0]}
    return _with_band(name, *mean_and_error(samples, skip_missing), bounds)


def bands_from_sums(
    name: str, count: Array, total: Array, squares: Array, bounds: Bounds = UNBOUNDED
) -> Columns:
    mean = total / np.where(count > 0, count, np.nan)
    deviations = np.where(squares - total * mean > 1e-14 * squares, squares - total * mean, 0)
    return _with_band(name, mean, standard_error(deviations, count), count, bounds)


def summarise(runs: Columns, bounds: Mapping[str, Bounds] | None = None) -> Part:
    """Each metric's mean, and with several runs `NAME_interval`."""
    summary: dict[str, Any] = {}
    for name, samples in runs.items():
        within = (bounds or {}).get(name, UNBOUNDED)
        summary[name], *ends = bands(name, samples, bounds=within).values()
        if ends:
            summary[f"{name}_interval"] = intervals.Interval(*ends).listed()
    return cast(Part, summary)


def paired_gap(differences: Array, among: int) -> Gap:
    """The mean of run-by-run differences between two of `among` rivals, and whether it is noise.

    Any two could have come first and last, so the chance of a miss is shared among all the pairs.
    """
    misses, runs = MISSES / (among * (among - 1) / 2), len(differences)
    gap, stderr, _ = mean_and_error(differences)
    interval = intervals.of_mean(gap, stderr, runs, misses=misses).listed()
    within_noise = None
    if interval:
        within_noise = interval[0] <= 0 <= interval[1]
    elif np.isfinite(stderr):  # Each run gave the same difference, so only its sign is evidence.
        within_noise = bool(gap == 0 or 2 * 0.5**runs > misses)
    return {"gap_interval": interval, "gap": float(gap), "within_noise": within_noise}
