"""The exact solver beside QuantEcon's modified policy iteration."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy import sparse

from measure import against, install, seconds, side_by_side, table
from rlcli.algorithms.planning.solver import solve
from rlcli.envs.registry import load_environment
from rlcli.envs.table import END, Table, build_table
from waits import write_mdp

GAMMA = 0.99


def _lake(side: int) -> Any:
    return load_environment("FrozenLake-v1", {"desc": generate_random_map(side)}).table


def _with_an_exit(states: int) -> Any:
    return load_environment(write_mdp(states, mixing=True), {}).table


def _endless(states: int, actions: int, outcomes: int) -> Table:
    """The peer's best case: with no end, its test of the span stops it almost at once."""
    rng, (state, action, _) = np.random.default_rng(), np.indices((states, actions, outcomes))
    return build_table(
        state=state.ravel(),
        action=action.ravel(),
        probability=rng.dirichlet(np.ones(outcomes), states * actions).ravel(),
        next_state=rng.integers(states, size=state.size),
        reward=np.repeat(rng.normal(size=states * actions), outcomes),
        start=np.eye(1, states)[0],
    )


def _for_quantecon(problem: Table) -> Any:
    """In its sparse form, by pairs, with an absorbing last state if episodes can end."""
    from quantecon.markov import DiscreteDP

    ends = int((problem.next_state == END).any())
    states, count = problem.states + ends, problem.allowed.size
    places = np.append(problem.pair, count), np.append(problem.next_state % states, states - 1)
    moves = sparse.csr_matrix((np.append(problem.probability, 1), places))
    pairs = np.flatnonzero(np.append(problem.allowed, ends))
    rewards = np.append(problem.mean_reward, 0)[pairs]
    return DiscreteDP(rewards, moves[pairs], GAMMA, *np.divmod(pairs, problem.width))


def solver() -> None:
    """Milliseconds at gamma 0.99, once each has its arrays. The peer stops within 1e-8."""
    install("peer", "--no-deps", "quantecon")
    install("peer", "requests", "sympy")
    sys.path.append("peer")
    problems = {
        "A lake of 50 a side": partial(_lake, 50),
        "A lake of 150 a side": partial(_lake, 150),
        "2,000 random states, and an exit": partial(_with_an_exit, 2000),
        "100,000 random states, and an exit": partial(_with_an_exit, 100_000),
        "2,000 random states, no end": partial(_endless, 2000, 4, 3),
        "100,000 random states, no end": partial(_endless, 100_000, 4, 3),
        "2,000 states, 10 actions of 10 outcomes, no end": partial(_endless, 2000, 10, 10),
    }

    def rows() -> Iterator[list[str]]:
        for name, make in problems.items():
            problem = make()
            ours = partial(solve, problem, GAMMA)
            peer = partial(_for_quantecon(problem).solve, "mpi", epsilon=1e-8, max_iter=10**5)
            values, theirs = ours().values, peer().v[: problem.states]
            assert np.abs(values - theirs).max() < 1e-8
            q = problem.expect(problem.reward + GAMMA * problem.after(values))
            error = np.abs(q.max(axis=1) - values) / np.maximum(np.abs(values), 1e-300)
            mine, other = side_by_side(partial(seconds, ours), partial(seconds, peer), rounds=7)
            times = f"{1e3 * mine:.3g}", f"{1e3 * other:.3g}"
            yield [name, *times, *against(other, mine, 2)[2:], f"{error.max():.0e}"]

    table(["Milliseconds", "rlcli", "Peer", "Ratio", "Target", "Our worst residual"], rows())
