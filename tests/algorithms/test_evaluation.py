"""The compiled evaluation of many policies at once, against dense linear algebra."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

from helpers import DATA, write
from rlcli.algorithms.planning import evaluation, solver
from rlcli.algorithms.policies import NO_ACTION, deterministic_policies
from rlcli.envs.registry import load_environment
from rlcli.envs.table import END, build_table

POLICIES, ACTIONS = 11, 3  # More policies than fit side by side.


def random_table(rng, states, loops):
    """Action 0 never ends an episode, so some policies have loops with no way out."""
    state, action, _ = np.indices((states, ACTIONS, 2)).reshape(3, -1)
    following = rng.integers(states, size=len(state))
    if loops:
        following[(action > 0) & (rng.random(len(state)) < 0.2)] = END
    else:
        following[following <= state] = END
    return build_table(
        state=state,
        action=action,
        probability=rng.dirichlet([1, 1], states * ACTIONS).ravel(),
        next_state=following,
        reward=rng.normal(size=len(state)),
        start=rng.random(states) * (np.arange(states) < 3),
    )


def plain_start_value(table, policy, gamma):
    weight = table.probability * policy.ravel()[table.pair]
    moves = np.zeros((table.states, table.states + 1))
    np.add.at(moves, (table.pair // ACTIONS, table.next_state), weight)
    moves = gamma * moves[:, :-1]
    paid = np.bincount(table.pair // ACTIONS, weight * table.reward)
    if table.time_limit is not None:
        steps = (np.linalg.matrix_power(moves, t) @ paid for t in range(table.time_limit))
        return table.start @ sum(steps)
    if (table.start @ np.linalg.matrix_power(moves, 2**20)).sum() > 1e-9:
        return np.nan
    return table.start @ np.linalg.lstsq(np.eye(table.states) - moves * (1 - 1e-15), paid)[0]


@pytest.mark.parametrize(
    ("states", "loops", "gamma", "time_limit"),
    [(30, False, 0.9, None), (30, True, 0.9, None), (4, True, 1, None), (30, True, 1, 37)],
)
def test_policies_side_by_side_get_just_what_each_gets_alone(states, loops, gamma, time_limit):
    rng, endless = np.random.default_rng(0), 0
    for _ in range(8):
        table = replace(random_table(rng, states, loops), time_limit=time_limit)
        actions = rng.integers(NO_ACTION, ACTIONS, (POLICIES, states))
        actions[0] = 0

        def values(rows, table=table):
            policies = deterministic_policies(rows, table.allowed)
            if gamma == 1:
                return evaluation.policy_returns(table, policies)
            return evaluation.start_values(table, policies, gamma)

        together, each = values(actions), deterministic_policies(actions, table.allowed)
        plain = [plain_start_value(table, policy, gamma) for policy in each.probabilities()]
        assert together == pytest.approx(plain, rel=1e-7, nan_ok=True)
        np.testing.assert_array_equal(together, [values(row[None])[0] for row in actions])
        endless += np.isnan(together).sum()
    assert (endless > 0) == (gamma == 1 and time_limit is None)


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_a_loop_too_large_to_eliminate_is_swept(gamma):
    table = random_table(np.random.default_rng(0), 500, loops=True)
    policy = np.full(table.allowed.shape, 1 / ACTIONS)
    found = evaluation.at_start(table, evaluation.state_values(table, policy, gamma))
    assert found == pytest.approx(plain_start_value(table, policy, gamma), rel=1e-9)


@pytest.mark.parametrize("gamma", [0.9, 0.99999])  # The second is not left to sweeps alone.
@pytest.mark.parametrize("epsilon", [0, 0.2])
def test_the_solver_satisfies_bellmans_equation(gamma, epsilon):
    table = random_table(np.random.default_rng(1), 400, loops=True)
    values = solver.solve(table, gamma, epsilon).values
    q = table.expect(table.reward + gamma * table.after(values))
    backed_up = (1 - epsilon) * q.max(axis=1) + epsilon * q.mean(axis=1)
    assert values == pytest.approx(backed_up, rel=1e-11, abs=1e-11)


def test_values_far_from_the_goal_of_a_large_lake_keep_their_digits():
    table = load_environment("FrozenLake-v1", {"desc": generate_random_map(110, 0.8, 1)}).table
    values = solver.solve(table, 0.9).values
    assert 0 < values[0] < 1e-30
    best = table.expect(table.reward + 0.9 * table.after(values)).max(axis=1)
    assert values == pytest.approx(best, rel=1e-11, abs=0)


def test_sweeps_that_are_thrown_about_by_their_probe_still_end_at_the_optimum():
    """A random MDP, with rewards of both signs, on which the first sweeps never settle."""
    text = f"gamma: 0.999\nstart: s0\nterminal: [end]\ntransitions: {DATA / 'overshoot.csv'}"
    table = load_environment(write("overshoot.yaml", text), {}).table
    values = solver.solve(table, 0.999).values
    q = table.expect(table.reward + 0.999 * table.after(values))
    assert values == pytest.approx(np.where(table.allowed, q, -np.inf).max(axis=1), rel=1e-11)
