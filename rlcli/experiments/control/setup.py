"""All that a control run is made from, in a form that can travel to a worker."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from rlcli.algorithms import parts
from rlcli.algorithms.method import Signature
from rlcli.algorithms.options import InitialOptions, Options
from rlcli.arrays import Array
from rlcli.engine.driver import Switches
from rlcli.engine.exploration import Schedule
from rlcli.engine.q_tables import UNTRIED
from rlcli.engine.sampler import Sampler
from rlcli.envs.environment import Environment

Group = TypeVar("Group", bound=Options)


@dataclass(frozen=True, eq=False)
class Setup:
    signature: Signature
    options: dict[str, object]  # by the names that users write, with every default filled in
    env: Environment
    sampler: Sampler | None
    gamma: float
    seed: int
    max_steps: int
    limit_ends: bool  # the step cap is the problem's own end, and does not cut an episode short
    visit: int
    schedule: Schedule  # of ε, the temperature or c
    behavior: Array | None  # the policy that plays, where that is fixed
    starts: Array | None  # for exploring starts
    rows: int | None = None  # of the tables, where a run finds its states as it goes

    @property
    def allowed(self) -> Array:
        """(states, width): which actions exist, as far as is known before the run."""
        allowed = self.env.labels.allowed
        return allowed if self.rows is None else np.ones((self.rows, allowed.shape[1]), bool)

    def options_of(self, group: type[Group]) -> Group:
        return group.among(self.options)

    @property
    def tallies_returns(self) -> bool:
        return self.signature.has(parts.AveragedReturns, parts.WeightedReturns)

    @property
    def initial(self) -> float:
        """Where values start."""
        if self.signature.has(parts.WeightedReturns):
            return UNTRIED
        is_ours = self.signature.has(parts.ActionValues, parts.StateValues)
        return self.options_of(InitialOptions).initial if is_ours else 0.0

    def switches(self, checked: bool) -> Switches:
        # Traces can make values diverge, and the kernels must never meet a NaN.
        checked |= self.signature.has(parts.Traces)
        counts_visits = not (self.tallies_returns or self.signature.has(parts.StateValues))
        # A user's learner might loop for ever with it, and so shut out Ctrl-C.
        keeps_gil = self.env.make is not None and not checked
        return Switches(
            self.visit, counts_visits, checked, keeps_gil, self.signature.has(parts.Queue)
        )
