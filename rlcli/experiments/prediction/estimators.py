"""The estimators of one run: what they keep, and how that is read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rlcli.algorithms.estimators import registry
from rlcli.algorithms.estimators.backup import Backup
from rlcli.algorithms.estimators.fit import Experience, Fit
from rlcli.algorithms.monte_carlo.prediction import prediction
from rlcli.algorithms.planning.fitted_model import NO_COUNTS, add_counts, count_steps
from rlcli.algorithms.rates import Rate
from rlcli.arrays import Array
from rlcli.engine.episodes import ONCE, Episodes
from rlcli.engine.prediction_driver import learner
from rlcli.engine.returns import Returns, Rule, Step, new_entries, new_returns
from rlcli.engine.tally import Estimate, estimate, merge, missing_weight
from rlcli.envs.table import END

ON_POLICY, CONSTANT_STEP = "on-policy", "constant-step"
Replay = Callable[[], Iterator[Episodes]]


@dataclass
class Sums:
    """All that is kept of some episodes. Those of two lots of episodes add up."""

    entries: Array  # (backups, pairs + states + 1) of ENTRY
    counts: Array = field(default_factory=lambda: np.zeros(3, np.int64))  # episodes, steps, cuts
    halves: tuple[Array, Array] = (NO_COUNTS, NO_COUNTS)  # counted steps, if there is a fit
    extremes: tuple[float, float] = (np.inf, -np.inf)  # of the returns, where they are watched

    def add(self, other: "Sums") -> None:
        merge(self.entries.ravel(), other.entries.ravel())
        self.counts += other.counts
        self.add_halves(*other.halves)
        self.add_extremes(*other.extremes)

    def add_halves(self, even: Array, odd: Array) -> None:
        if len(even) + len(odd):
            self.halves = add_counts(self.halves[0], even), add_counts(self.halves[1], odd)

    def add_extremes(self, low: float, high: float) -> None:
        self.extremes = min(self.extremes[0], low), max(self.extremes[1], high)

    def copy(self) -> "Sums":
        return Sums(self.entries.copy(), self.counts.copy(), self.halves, self.extremes)


def _counted(episodes: Episodes, cuts_are_ends: bool) -> Array:
    steps, following = episodes.steps, episodes.next_states
    if not cuts_are_ends and episodes.cut.any():  # Where a cut step led was not seen.
        seen = (following != END) | ~episodes.cut[steps["episode"]]
        steps, following = steps[seen], following[seen]
    return count_steps(steps["pair"], steps["reward"], following, episodes.starts)


@dataclass(frozen=True, eq=False)
class Estimators:
    reported: list[str]  # those asked for, or else one of ON_POLICY and CONSTANT_STEP
    allowed: Array
    target: Array
    gamma: float
    visit: int
    compiled: bool
    step_size: float | str = 0.0  # 0 for sample averages
    ratio: Array | None = None  # π / b, which the visit rule ONCE needs

    @cached_property
    def off_policy(self) -> dict[str, Backup | Fit]:
        """Those asked for, and those that give them their weights."""
        asked = {name: registry.load(name) for name in self.reported if name in registry.ESTIMATORS}
        lenders = [each.weights_from for each in asked.values() if each.weights_from]
        return asked | {name: registry.load(name) for name in lenders}

    @cached_property
    def fits(self) -> dict[str, Fit]:
        return {name: each for name, each in self.off_policy.items() if isinstance(each, Fit)}

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """One for each row of `Sums.entries`."""
        if not self.off_policy:
            return {
                self.reported[0]: Rule(prediction, self.visit, constant_step=bool(self.step_size))
            }
        return {
            name: Rule(each.function, self.visit, True, each.self_normalised)
            for name, each in self.off_policy.items()
            if isinstance(each, Backup)
        }

    @property
    def first_weighs(self) -> bool:
        """Whether the estimator that fills the tables relies on importance weights."""
        first = self.off_policy.get(self.reported[0])
        return isinstance(first, Backup) or (first is not None and first.weights_from is not None)

    @property
    def is_plain(self) -> bool:
        """Whether each tally gets one unweighted return of an episode at most."""
        return self.visit == ONCE and not self.off_policy

    def no_sums(self) -> Sums:
        entries = new_entries(self.target)
        return Sums(np.zeros((len(self.rules), len(entries)), entries.dtype))

    def returns(self, entries: Array, rule: Rule, episodes: int, first: int = 0) -> Returns:
        """`first` is the run's number for the episode that the kernel counts as 0."""
        size = self.step_size
        step = Step(0.0, *Rate.parse(size)) if isinstance(size, str) else Step(size)
        return new_returns(entries, self.target, episodes, rule, self.ratio, step, first)

    def marker(self) -> Returns:
        """For marking visits, and nothing else."""
        return self.returns(new_entries(self.target), Rule(prediction, self.visit), 0)

    def learn(self, sums: Sums, episodes: Episodes) -> None:
        """From episodes that follow one another, whose visits are marked, and which a cut ends."""
        steps, count = episodes.steps, len(episodes.cut)
        first = int(sums.counts[0]) - episodes.earlier
        sums.counts += count, len(steps), episodes.cut.sum()
        sums.add_extremes(*episodes.extreme_returns(self.gamma))
        if self.fits:
            self.count(sums, episodes, cuts_are_ends=True)
        if self.step_size:  # Order matters, and the backward pass is to meet the first one first.
            steps = steps[np.argsort(-steps["episode"].astype(np.int64), kind="stable")]
        for entries, rule in zip(sums.entries, self.rules.values(), strict=True):
            returns = self.returns(entries, rule, count, first)
            learner(rule, self.compiled)(returns, steps, count, episodes.earlier, self.gamma)

    def count(self, sums: Sums, episodes: Episodes, cuts_are_ends: bool) -> None:
        sums.add_halves(*(_counted(episodes.half(parity), cuts_are_ends) for parity in (0, 1)))

    def _entries(self, sums: Sums, name: str) -> Array:
        return np.asarray(sums.entries[list(self.rules).index(name)])

    def read(self, name: str, sums: Sums, replay: Replay, wanted: slice = slice(None)) -> Estimate:
        """For each pair, then each state, then the start. A curve has less that is `wanted`."""
        wants_tables = wanted == slice(None)
        if name not in self.off_policy:
            own = self._entries(sums, name)[wanted]
            found = estimate(own, self.is_plain, errors=wants_tables)
            if self.step_size:
                return found._replace(value=np.where(own["visits"] > 0, own["value"], np.nan))
            return found
        lender = self.off_policy[name].weights_from
        weights = self._entries(sums, lender) if lender else None
        if name in self.rules:
            own = self._entries(sums, name)
            lent = None if weights is None else weights[wanted]
            found = estimate(own[wanted], False, lent, errors=wants_tables)
            weights = own if weights is None else weights
        else:
            setting = self.allowed, self.target, self.gamma
            experience = Experience(
                *setting, sums.halves, replay, weights, wants_tables, self.compiled
            )
            found = self.fits[name].function(experience)
            found = found.at(np.arange(len(found.value))[wanted])
        if weights is not None and wants_tables:
            return found._replace(unseen=missing_weight(weights, sums.counts[1] / sums.counts[0]))
        return found
