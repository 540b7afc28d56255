"""A policy's values in a fitted model, and their errors (Mannor and others, 2007).

With P the model's moves under the policy and D = (I − γP)⁻¹, the values are V = D r. An error in
one pair's mean of R + γV(S′) reaches them as a reward there would, and pairs err independently.
Results have a place for each pair, then each state, then the start.
"""

from collections.abc import Iterator

import numpy as np

from rlcli.algorithms.planning.evaluation import cannot_end
from rlcli.algorithms.planning.fitted_model import START, fit_table, times_tried
from rlcli.arrays import Array
from rlcli.engine.linear import LinearSolver

_WORK = 30_000_000  # probes times outcomes
_PROBES = 32, 256


class FittedValues:
    def __init__(self, counts: Array, allowed: Array, policy: Array, gamma: float) -> None:
        table = fit_table(counts, allowed)
        if gamma == 1 and (stuck := cannot_end(table.graph(policy))).any():
            # No way out of these states was seen, so nothing is known of them.
            counts = counts[(counts["pair"] == START) | ~stuck[counts["pair"] // table.width]]
            table = fit_table(counts, allowed)
        self.table, self.counts, self.policy, self.gamma = table, counts, policy, gamma
        self.tried = times_tried(counts, allowed)
        self.untried = (self.tried == 0).astype(float)
        self.episodes = counts["count"][counts["pair"] == START].sum()
        self.moves = table.graph(policy)[:-1, :-1]
        self._solve = LinearSolver(self.moves, gamma)

    def _values_of(self, reward: Array) -> tuple[Array, Array]:
        paid = (self.policy * reward).sum(axis=1)
        v = self._solve(paid)
        return v, reward + self.gamma * self.table.expect(self.table.after(v))

    def values(self) -> tuple[Array, Array]:
        """V, with a last 0 for the end of an episode, and Q by pair."""
        v, q = self._values_of(self.table.mean_reward)
        return np.append(v, 0), q.ravel()

    def expected(self, reward: Array) -> Array:
        """The discounted sum of `reward` (states, width) that the policy can expect."""
        v, q = self._values_of(reward)
        return np.concatenate([q.ravel(), v, [self.table.start @ v]])

    def visits(self) -> Array:
        visits = np.concatenate([self.tried.ravel(), self.tried.sum(axis=1), [self.episodes]])
        return visits.astype(np.int64)

    def _step_variance(self, v: Array, q: Array) -> Array:
        """Of R + γV(S′), for each pair. One tried only once is taken to be like the others."""
        rows = self.counts[self.counts["pair"] != START]
        mean = rows["rewards"] / rows["count"]
        between = rows["count"] * (mean + self.gamma * v[rows["next_state"]] - q[rows["pair"]]) ** 2
        within = np.maximum(rows["squares"] - rows["rewards"] * mean, 0)
        squares = np.bincount(rows["pair"], between + within, len(q)).reshape(self.tried.shape)
        typical = squares.sum() / max(np.maximum(self.tried - 1, 0).sum(), 1)
        return np.asarray((squares + typical) / np.maximum(self.tried, 1))

    def _probes(self) -> Iterator[Array]:
        """Rewards whose products average to the identity: each pair in turn, or random signs."""
        tried = np.flatnonzero(self.tried)
        count = int(np.clip(_WORK / len(self.table.probability), *_PROBES))
        if len(tried) <= count:
            for pair in tried:
                yield np.arange(self.tried.size).reshape(self.tried.shape) == pair
        else:
            rng = np.random.default_rng(0)
            for _ in range(count):
                yield rng.choice([-1.0, 1.0], self.tried.shape) / np.sqrt(count)

    def _spread(self, variance: Array) -> Array:
        """The variance of each value, if each pair's reward had this `variance`."""
        deviation, total = np.sqrt(variance), np.zeros(self.tried.size + len(self.tried) + 1)
        for probe in self._probes():
            total += self.expected(probe * deviation) ** 2
        return total

    def errors(self, only_the_start: bool) -> tuple[Array, Array]:
        """Each value's variance, and the effective number of samples behind it."""
        (v, q), table = self.values(), self.table
        per_sample = np.where(self.tried > 0, 1 / np.maximum(self.tried, 1), 0)
        of_mean = self._step_variance(v, q) * per_sample
        variance, samples = np.full((2, len(q) + len(v)), np.nan)
        with np.errstate(all="ignore"):
            if not only_the_start:
                variance = self._spread(of_mean)
                steps = self.expected(1 - self.untried)
                samples = np.fmin(steps / self._spread(per_sample), self.visits())

            # From the start, one solve gives each pair's expected visits, so no probes are needed.
            reach = LinearSolver(self.moves.T, self.gamma)(table.start)
            occupancy = reach[:, None] * self.policy
            among_starts = table.start @ (v[:-1] - table.start @ v[:-1]) ** 2
            variance[-1] = (occupancy**2 * of_mean).sum() + among_starts / self.episodes
            influence = occupancy * per_sample  # of one step on the estimate
            effective = (occupancy * influence).sum() / (occupancy * influence**2).sum()
            samples[-1] = min(effective, self.episodes)
        return variance, np.nan_to_num(samples)
