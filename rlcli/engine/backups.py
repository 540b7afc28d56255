"""A table as the planning kernels read it, and the expected update of one state and action."""

from typing import NamedTuple

from numpy import uint64

from rlcli.arrays import Array
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.intrinsics import loops_are_short
from rlcli.envs.table import Table

OUTCOMES_PER_CALL = 50_000_000
"""A kernel returns after about so many, so that Ctrl-C is answered."""


class Model(NamedTuple):
    offsets: Array
    probability: Array
    next_state: Array
    reward: Array  # expected, per pair
    width: int


def model_of(table: Table, reward: Array | None = None) -> Model:
    per_pair = (table.mean_reward if reward is None else reward).ravel()
    return Model(table.offsets, table.probability, table.next_state, per_pair, table.width)


@inlined
def outcomes_of(model: Model, pair: int) -> range:
    """Unsigned, which spares Numba a test for negative indices at each look-up."""
    return range(uint64(model.offsets[uint64(pair)]), uint64(model.offsets[uint64(pair + 1)]))


@inlined
def backup(model: Model, pair: int, gamma: float, values: Array) -> float:
    """`values` ends with a 0, which is what the index END reads."""
    loops_are_short()
    expected = 0.0
    for outcome in outcomes_of(model, pair):
        expected += model.probability[outcome] * values[model.next_state[outcome]]
    return float(model.reward[uint64(pair)] + gamma * expected)


@kernel
def back_up_pairs(model: Model, gamma: float, values: Array, q: Array) -> None:
    loops_are_short()
    for pair in range(len(q)):
        q[pair] = backup(model, pair, gamma, values)
