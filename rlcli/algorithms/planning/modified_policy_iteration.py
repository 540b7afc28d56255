"""Modified policy iteration (Puterman and Shin, 1978): greedy sweeps, with cheap ones between."""

from functools import partial

import numpy as np
from numpy import uint64

from rlcli.arrays import Array
from rlcli.engine.backups import Model, backup, model_of, outcomes_of
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.intrinsics import loops_are_short
from rlcli.engine.sweeps import SWEPT, Chain, after_moves, settle
from rlcli.envs.table import END, Table

ROUNDING = 1e-12
_SWEEPS, _SWEEPS_FROM_NOTHING = 500, 5_000
_FEW_TURNS = 8  # are enough for a well-mixed problem


@inlined
def _write_moves(
    model: Model, chain: Chain, state: int, greedy: int, choices: int, gamma: float, epsilon: float
) -> None:
    """The state's row of the policy's chain. What is left of its room gets moves of no weight."""
    loops_are_short()
    move, end, reward = uint64(chain.first[state]), len(chain.reward), 0.0
    for action in range(0 if epsilon else greedy, choices if epsilon else greedy + 1):
        pair = state * model.width + action
        chance = epsilon / choices + (1 - epsilon) * (action == greedy)
        reward += chance * model.reward[pair]
        for outcome in outcomes_of(model, pair):
            following = model.next_state[outcome]
            chain.target[move] = end if following == END else following
            chain.weight[move] = gamma * chance * model.probability[outcome]
            move += uint64(1)
    chain.reward[state] = reward
    for unused in range(move, uint64(chain.first[state + 1])):
        chain.target[unused], chain.weight[unused] = end, 0.0


@kernel
def _improve(
    model: Model,
    choices: Array,
    gamma: float,
    epsilon: float,
    chain: Chain,
    swept: Array,
    q: Array,
    actions: Array,
    is_first: bool,
    backward: bool,
) -> int:
    """A greedy sweep, in place. Returns how many states changed their action."""
    loops_are_short()
    values, changed = swept["value"], 0
    for place in range(len(actions)):
        state = len(actions) - 1 - place if backward else place
        first, leader, best = state * model.width, 0, -np.inf
        for action in range(choices[state]):
            q[uint64(first + action)] = value = backup(model, first + action, gamma, values)
            leader, best = action if value > best else leader, max(best, value)
        held = q[first + actions[state]]
        is_better = best > held + ROUNDING * abs(held)
        if is_better:
            actions[state] = leader
            changed += 1
        if is_better or is_first:
            _write_moves(model, chain, state, actions[state], choices[state], gamma, epsilon)
        swept[state].value, swept[state].probe = after_moves(chain, state, swept)
    return changed


def _empty_chain(table: Table, is_soft: bool) -> Chain:
    """With room for the outcomes of any one action of each state, or of them all."""
    counts = np.diff(table.offsets).reshape(table.states, table.width)
    if is_soft:
        room = counts.sum(axis=1)
    else:  # Rows of one length are quicker to sweep, if that takes little padding.
        room = counts.max() if counts.max() <= 1.5 * counts.mean() else counts.max(axis=1)
    first = np.append(0, np.cumsum(np.broadcast_to(room, table.states))).astype(np.uint32)
    return Chain(first, np.empty(first[-1], np.uint32), np.empty(first[-1]), np.empty(table.states))


def approach_optimum(
    table: Table, gamma: float, epsilon: float, actions: Array, exact: Array | None
) -> tuple[Array, Array | None]:
    """Improve `actions` in place, for a while. Gives V, and Q too if they have settled.

    From the `exact` values of `actions`, values only rise. So the policy gets no worse, and no tie
    leads away from one that ends. With none, a probe hastens them, and they may go either way.
    """
    model, chain = model_of(table), _empty_chain(table, is_soft=epsilon > 0)
    swept, q = np.zeros(table.states + 1, SWEPT), np.full(table.allowed.shape, np.nan)
    values, sweeps = swept["value"][:-1], _SWEEPS_FROM_NOTHING if exact is None else _SWEEPS
    values[:] = 0 if exact is None else exact
    improve = partial(_improve, model, table.choices, gamma, epsilon, chain, swept, q.ravel())
    # Going both ways carries news far. Going forward is quicker, and will do if all is paid.
    both_ways_from = _FEW_TURNS if model.reward.all() else 0
    turn, settled = 0, False
    while sweeps > 0:
        backward = turn >= both_ways_from and turn % 2 == 0
        changed = improve(actions, is_first=turn == 0, backward=backward)
        if settled and not changed:
            return values.copy(), q if np.isfinite(values).all() else None
        if turn == 0 and exact is None and gamma < 1:
            swept["probe"][:-1] = chain.reward != 0
        # The cheap sweeps are worth more as the policy comes to rest, and where it is slow to.
        between = min(2 + 2 * turn, 32)
        between *= 20 if not changed else 3 if changed < table.states / 1000 else 1
        settled = settle(chain, swept, min(between, sweeps))
        sweeps, turn = sweeps - between, turn + 1
    return values.copy(), None
