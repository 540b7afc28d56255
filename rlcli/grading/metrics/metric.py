"""What a metric is, and what it may look at.

Figures read the metrics' titles, so these files import neither Numba nor the solver at the top.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from rlcli.arrays import Array

if TYPE_CHECKING:
    from rlcli.engine.policy_rows import Policies
    from rlcli.grading.problem import Problem
    from rlcli.grading.reference import Reference


class Learnt(NamedTuple):
    """Control runs at some points of their curves, on a problem that has a table."""

    problem: Problem
    values: Array  # (points, states, actions). NaN where nothing has been learnt
    policies: Policies  # the greedy ones. Where no action has a value yet, they are uniform
    reference: Reference | None  # the exact values that this method should reach, if there are any


def _always(problem: Problem) -> bool:
    return True


@dataclass(frozen=True)
class Metric:
    name: str  # its key in summary.json, and its column
    title: str
    better: Literal["higher", "lower"] | None = None  # With neither, no comparison lists it.
    measure: Callable[[Learnt], Array] | None = None  # Per point. With none, the run records it.
    against_reference: bool = False  # Then it is compared only among runs that share one.
    is_count: bool = False
    log_scale: bool = False
    applies_to: Callable[[Problem], bool] = _always
    has_curve_on: Callable[[Problem], bool] = _always  # Elsewhere only its last value is shown.

    @property
    def sign(self) -> int:
        """Times this, less is better."""
        return -1 if self.better == "higher" else 1
