"""Several policies as the kernels read them: greedy ones need no table of probabilities each."""

from typing import NamedTuple, Self

import numpy as np
from numpy import uint64

from rlcli.arrays import Array
from rlcli.engine.compiling import inlined

NO_ACTION = -1


class Policies(NamedTuple):
    actions: Array  # (policies, observations): the one that is taken, or NO_ACTION
    otherwise: Array  # (policies or 1, observations, width): the probabilities at NO_ACTION

    @classmethod
    def of(cls, probabilities: Array) -> Self:
        """From an array of (observations, width), or of several such."""
        each = np.ascontiguousarray(probabilities, float).reshape(-1, *probabilities.shape[-2:])
        return cls(np.full(each.shape[:2], NO_ACTION), each)

    def probabilities(self, which: int | slice = slice(None)) -> Array:
        actions = self.actions[which]
        otherwise = self.otherwise[which if len(self.otherwise) > 1 else 0]
        chances = np.zeros((*actions.shape, otherwise.shape[-1]))
        np.put_along_axis(chances, actions[..., None], 1.0, axis=-1)
        if (undecided := actions == NO_ACTION).any():
            chances[undecided] = np.broadcast_to(otherwise, chances.shape)[undecided]
        return chances


@inlined
def chance_of(policies: Policies, number: int, observation: int, action: int) -> float:
    taken = policies.actions[uint64(number), uint64(observation)]
    table = uint64(min(number, len(policies.otherwise) - 1))
    otherwise = policies.otherwise[table, uint64(observation), uint64(action)]
    return float(otherwise * (taken == NO_ACTION) + (taken == action))
