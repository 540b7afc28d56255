"""Solving V = r + γ P V for a sparse P, by whichever method suits its shape."""

import heapq
from functools import cached_property
from typing import Any

import numpy as np

from rlcli.arrays import Array
from rlcli.engine.components import LARGEST
from rlcli.engine.sweeps import SWEPT, Chain, settle
from rlcli.envs.table import hops
from rlcli.errors import InputError

_SWEEPS = 150
_NARROW = 2_000
_ROUNDS, _ITERATIONS = 6, 500
_LONGEST = 1e9
"""Rounding in 1 - P is multiplied by the episodes' length. Past this it reaches the 7th digit."""
_MOST_UPDATES = 30_000_000
_TOO_LONG = (
    "Some episodes last so long that their values cannot be computed: the chance of ending is too "
    "close to 0. Use a lower --gamma, or make the way out likelier."
)


class TooLongError(InputError):
    """The values exist, but they overflow, or it would take too long to find them accurately."""


def _is_narrow(moves: Any) -> bool:
    """Whether few states share each distance from one of them, as on a grid or a chain."""
    from scipy.sparse.csgraph import connected_components

    _, pieces = connected_components(moves, directed=False)
    distance = hops(moves + moves.T, np.flatnonzero(pieces == np.bincount(pieces).argmax())[:1])
    return bool(np.bincount(distance[np.isfinite(distance)].astype(int)).max() <= _NARROW)


def _iterate(system: Any, reward: Array) -> Array | None:
    from scipy.sparse.linalg import bicgstab

    values = reward
    for _ in range(_ROUNDS):
        residual = reward - system @ values
        if (size := np.abs(residual).max()) <= 1e-14 * np.abs(values).max():
            return values
        with np.errstate(all="ignore"):
            correction, _ = bicgstab(system, residual / size, rtol=1e-8, maxiter=_ITERATIONS)
        values = values + size * np.nan_to_num(correction, nan=0, posinf=0, neginf=0)
    return None


class LinearSolver:
    """Sweeps are tried first. A well-mixed problem that they fail on is still quick to iterate on,
    and would fill a factorisation in. Any other is factorised."""

    def __init__(self, moves: Any, gamma: float) -> None:
        self.moves, self.gamma = moves.tocsr(), gamma
        self.tries_sweeps = moves.shape[0] > LARGEST

    @cached_property
    def _system(self) -> Any:
        from scipy import sparse

        return (sparse.identity(self.moves.shape[0]) - self.gamma * self.moves).tocsr()

    @cached_property
    def _is_well_mixed(self) -> bool:
        return self.moves.shape[0] > _NARROW and not _is_narrow(self.moves)

    @cached_property
    def _factors(self) -> Any:
        from scipy.sparse.linalg import splu

        return splu(self._system.tocsc())

    def __call__(self, reward: Array) -> Array:
        moves, swept = self.moves, np.zeros(len(reward), SWEPT)
        if self.tries_sweeps:
            swept["probe"] = reward != 0
            first, target = moves.indptr.astype(np.uint32), moves.indices.astype(np.uint32)
            chain = Chain(first, target, self.gamma * moves.data, np.array(reward, float))
            self.tries_sweeps = settle(chain, swept, _SWEEPS) and np.isfinite(swept["value"]).all()
            if self.tries_sweeps:
                return swept["value"].copy()
        if self._is_well_mixed and (values := _iterate(self._system, reward)) is not None:
            return values
        try:
            return np.asarray(self._factors.solve(reward))
        except RuntimeError:  # Rounding has made it singular.
            return np.full(len(reward), np.nan)


def _eliminate(moves: Any, leaving: Array, reward: Array, transposed: bool) -> Array:
    """Remove the states one by one (Grassmann, Taksar and Heyman, 1985).

    The chance of moving on from a state is found as the sum of its ways out, and never as 1 less
    the chance of staying. With no subtraction, the smallest probability keeps all its digits.
    """
    edges, count = moves.tocoo(), len(reward)
    onward: list[dict[int, float]] = [{} for _ in range(count)]
    inward: list[dict[int, float]] = [{} for _ in range(count)]
    columns = edges.row.tolist(), edges.col.tolist(), edges.data.tolist()
    for source, target, chance in zip(*columns, strict=True):
        if source != target:
            onward[source][target] = inward[target][source] = chance
    leaves, updates, removed = leaving.tolist(), 0, []
    queue = [(0, state) for state in range(count)]  # those that make the least work go first
    while queue:
        listed, state = heapq.heappop(queue)
        if (work := len(onward[state]) * len(inward[state])) > listed:
            heapq.heappush(queue, (work, state))
            continue
        moving_on, updates = leaves[state] + sum(onward[state].values()), updates + work
        if moving_on == 0 or updates > _MOST_UPDATES:
            raise TooLongError(_TOO_LONG)
        removed.append((state, moving_on))
        for target in onward[state]:
            del inward[target][state]
        for source, arriving in inward[state].items():
            row = onward[source]
            del row[state]
            leaves[source] += arriving * (leaves[state] / moving_on)
            for target, chance in onward[state].items():
                if target != source:
                    through = arriving * (chance / moving_on)
                    row[target] = inward[target][source] = row.get(target, 0.0) + through

    if transposed:
        onward, inward = inward, onward
    values = reward.tolist()
    for state, moving_on in removed:
        for source, chance in inward[state].items():
            values[source] += chance * (values[state] / moving_on)
    for state, moving_on in reversed(removed):
        later = sum(chance * values[target] for target, chance in onward[state].items())
        values[state] = (values[state] + later) / moving_on
    if not np.isfinite(values).all():
        raise TooLongError(_TOO_LONG)
    return np.array(values)


def solve_linear(
    moves: Any, states: Array, gamma: float, reward: Array, transposed: bool = False
) -> Array:
    """The values of `states`, where any other is worth 0. `transposed` gives visits from starts."""
    among = moves[states][:, states]
    solve = LinearSolver(among.T if transposed else among, gamma)
    if (1 - gamma) * _LONGEST < 1:
        lengths = solve(np.ones(len(states)))
        if not ((lengths > 0) & (lengths < _LONGEST)).all():
            outside = np.isin(np.arange(moves.shape[0]), states, invert=True)
            leaving = 1 - gamma + gamma * (moves[states] @ outside)
            return _eliminate(gamma * among, leaving, reward, transposed)
    return solve(reward)
