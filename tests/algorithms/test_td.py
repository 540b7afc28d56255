"""Each TD method and exploration rule against a slow, plain twin, on the steps that it saw."""

import math

import numpy as np
import pytest
from scipy import stats

import rlcli
from helpers import mdp, random_mdp, refused, z_limit
from recorded_env import ACTIONS, ENV, STATES, recording
from rlcli.engine.planning import Model
from rlcli.engine.q_tables import QTable
from rlcli.engine.rng import Rng

pytestmark = pytest.mark.usefixtures("short_rollouts")
GAMMA, ALPHA, EPISODES = 0.9, 0.3, 300


def played(command=rlcli.Td, **options):
    settings = command(env=ENV, gamma=GAMMA, episodes=EPISODES, seed=0, **options)
    result, episodes = recording(lambda: rlcli.run(settings), EPISODES)
    return np.nan_to_num(result.action_values["value"]).reshape(STATES, ACTIONS), episodes


def epsilon_greedy(values, epsilon=0.3):
    best = values == values.max()
    return (1 - epsilon) * best / best.sum() + epsilon / ACTIONS


def boltzmann(values, temperature=0.7):
    weights = np.exp((values - values.max()) / temperature)
    return weights / weights.sum()


RULES = {
    epsilon_greedy: {"epsilon": 0.3},
    boltzmann: {"exploration": "boltzmann", "temperature": 0.7},
}


def one_step_twin(episodes, next_value, chooses_first=False):
    """Gives Q, and for each step its action and the values that it was chosen from."""
    q, choices = np.zeros((STATES, ACTIONS)), []
    for episode in episodes:
        seen = q[episode[0][0]].copy()
        for t, (state, action, reward, following) in enumerate(episode):
            choices.append((state, action, seen))
            if following is None:
                q[state, action] += ALPHA * (reward - q[state, action])
                break
            before = q[following].copy()
            next_action = episode[t + 1][1] if t + 1 < len(episode) else None
            target = reward + GAMMA * next_value(before, next_action)
            q[state, action] += ALPHA * (target - q[state, action])
            seen = before if chooses_first else q[following].copy()
    return q, choices


def assert_drawn_from(rule, choices):
    """The greedy action comes as often as the rule says."""
    chances = np.array([rule(values)[values.argmax()] for _, _, values in choices])
    hits = sum(action == values.argmax() for _, action, values in choices)
    assert abs(hits - chances.sum()) < z_limit(6) * math.sqrt((chances * (1 - chances)).sum())


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("method", ["sarsa", "expected-sarsa", "q-learning"])
def test_one_step_methods(method, rule):
    next_value = {
        "sarsa": lambda values, action: values[action],
        "expected-sarsa": lambda values, _: rule(values) @ values,
        "q-learning": lambda values, _: values.max(),
    }[method]
    # A cut hides Sarsa's next action from the record, so only the others meet a low step cap.
    cap = 500 if method == "sarsa" else 8
    q, episodes = played(method=method, step_size=ALPHA, max_steps=cap, **RULES[rule])
    expected, choices = one_step_twin(episodes, next_value, chooses_first=method == "sarsa")
    assert any(each[-1][3] is not None for each in episodes) == (method != "sarsa")
    assert q == pytest.approx(expected, abs=1e-8)
    assert_drawn_from(rule, choices)


def assert_highest_bounds(choices, c):
    tries = np.zeros((STATES, ACTIONS))
    for state, action, values in choices:
        clock = tries[state].sum() + 1
        bounds = [
            value + c * math.sqrt(math.log(clock) / n) if n else math.inf
            for value, n in zip(values, tries[state], strict=True)
        ]
        assert bounds[action] >= max(bounds) - 1e-9
        tries[state, action] += 1


@pytest.mark.parametrize("c", [0.3, 3])
def test_ucb_takes_the_highest_bound_in_td(c):
    _, episodes = played(exploration="ucb", c=c, step_size=ALPHA, max_steps=500, method="sarsa")
    assert_highest_bounds(one_step_twin(episodes, lambda values, a: values[a], True)[1], c)


@pytest.mark.parametrize("c", [0.3, 3])
def test_ucb_takes_the_highest_bound_in_monte_carlo(c):
    _, episodes = played(rlcli.OnPolicy, exploration="ucb", c=c, step_size=1, max_steps=20)
    q, choices = np.zeros((STATES, ACTIONS)), []
    for episode in episodes:
        choices += [(state, action, q[state].copy()) for state, action, *_ in episode]
        g = 0.0
        for state, action, reward, _ in reversed(episode):  # The first visit is written last.
            g = q[state, action] = GAMMA * g + reward
    assert_highest_bounds(choices, c)


@pytest.mark.parametrize(
    ("formula", "size"),
    [
        ("1/n", lambda n, k: 1 / n),
        ("1 / N**0.7", lambda n, k: n**-0.7),
        ("100/(100+n)", lambda n, k: 100 / (100 + n)),
        ("3/sqrt(k+1)", lambda n, k: min(1, 3 / math.sqrt(k + 1))),
        (None, lambda n, k: 20 / (19 + n)),
    ],
)
def test_step_sizes_that_count(formula, size):
    q, episodes = played(step_size=formula, initial=2, max_steps=8)
    expected, visits = np.full((STATES, ACTIONS), 2.0), np.zeros((STATES, ACTIONS))
    for k, episode in enumerate(episodes, 1):
        for state, action, reward, following in episode:
            visits[state, action] += 1
            target = reward + (0 if following is None else GAMMA * expected[following].max())
            expected[state, action] += size(visits[state, action], k) * (
                target - expected[state, action]
            )
    assert q == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "epsilon"),
    [("100/(100+n)", lambda n, k: 100 / (100 + n)), ("20/k", lambda n, k: min(1, 20 / k))],
)
def test_epsilon_that_counts(formula, epsilon):
    _, episodes = played(epsilon=formula, step_size=ALPHA, max_steps=8)
    _, choices = one_step_twin(episodes, lambda values, _: values.max())
    numbers = [k for k, episode in enumerate(episodes, 1) for _ in episode]
    earlier, levels = np.zeros(STATES), []
    for (state, *_), k in zip(choices, numbers, strict=True):
        levels.append(epsilon(earlier[state], k))
        earlier[state] += 1
    level = iter(levels)
    assert_drawn_from(lambda values: epsilon_greedy(values, next(level)), choices)


@pytest.mark.parametrize("n", [2, 5, 10**12])
def test_n_step_sarsa(n):
    q, episodes = played(method="n-step-sarsa", n=n, step_size="1/n^0.6", max_steps=500)
    expected, updates = np.zeros((STATES, ACTIONS)), np.zeros((STATES, ACTIONS))
    for episode in episodes:
        for tau, (state, action, *_) in enumerate(episode):
            g = sum(GAMMA**i * step[2] for i, step in enumerate(episode[tau : tau + n]))
            if tau + n < len(episode):
                g += GAMMA**n * expected[episode[tau + n][:2]]
            updates[state, action] += 1
            expected[state, action] += updates[state, action] ** -0.6 * (
                g - expected[state, action]
            )
    assert q == pytest.approx(expected)


@pytest.mark.parametrize("trace", ["replacing", "accumulating"])
@pytest.mark.parametrize("method", ["sarsa-lambda", "q-lambda"])
def test_traces_against_a_pass_over_the_whole_table(method, trace):
    options = {"lambda_": 0.7, "trace": trace, "epsilon": 0.3, "max_steps": 500}
    q, episodes = played(method=method, step_size=ALPHA, **options)
    expected = np.zeros((STATES, ACTIONS))
    for episode in episodes:
        z = np.zeros((STATES, ACTIONS))
        for t, (state, action, reward, following) in enumerate(episode):
            if method == "q-lambda" and expected[state, action] < expected[state].max():
                z[:] = 0
            later = 0 if following is None else expected[following].max()
            if method == "sarsa-lambda" and following is not None:
                later = expected[following, episode[t + 1][1]]
            z[state, action] = 1 + z[state, action] * (trace == "accumulating")
            expected += ALPHA * (reward + GAMMA * later - expected[state, action]) * z
            z *= GAMMA * 0.7
    assert q == pytest.approx(expected, abs=1e-9)


def test_traces_that_run_away_are_an_error():
    options = {"lambda_": 1, "trace": "accumulating", "step_size": 1}
    env = mdp([("s", "go", "s", 0.99, 1), ("s", "go", "end", 0.01, 0)], "s")
    refused(rlcli.Td(env=env, method="sarsa-lambda", seed=0, **options), "without bound")


def test_tree_backup():
    options = {"estimator": "tree-backup", "step_size": ALPHA, "max_steps": 8}
    q, episodes = played(rlcli.OffPolicy, initial=-7, **options)
    # Equation 7.16, with π greedy. Which action is greedy among equals, the twin cannot know. So
    # it follows each way that the ties could have gone, and one must be what was learnt.
    assert any(q == pytest.approx(each) for each in tree_backup_twins(episodes, -7.0))


def tree_backup_twins(episodes, initial):
    tables = [np.full((STATES, ACTIONS), initial)]
    for episode in episodes:
        last = episode[-1][3]
        ways = [(q, 0 if last is None else q[last].max()) for q in tables]
        for state, action, reward, _ in reversed(episode):
            further = []
            for q, later in ways:
                g, best = reward + GAMMA * later, q[state] == q[state].max()
                returns = {g if a == action else q[state].max() for a in np.flatnonzero(best)}
                q = q.copy()
                q[state, action] += ALPHA * (g - q[state, action])
                further += [(q, each) for each in returns]
            ways = further
        tables = list({q.tobytes(): q for q, _ in ways}.values())
    return tables


def sweeping_twin(episodes, planning_steps, theta):
    q, model, queue = np.zeros((STATES, ACTIONS)), {}, {}

    def error(pair):
        reward, following = model[pair]
        return reward + (0 if following is None else GAMMA * q[following].max()) - q[pair]

    def consider(pair):
        if abs(error(pair)) > theta:
            queue[pair] = max(queue.get(pair, 0), abs(error(pair)))

    for state, action, *outcome in (step for episode in episodes for step in episode):
        model[state, action] = outcome
        consider((state, action))
        for _ in range(planning_steps):
            if queue:
                del queue[pair := max(queue, key=queue.get)]
                q[pair] += ALPHA * error(pair)
                for before in [each for each in model if model[each][1] == pair[0]]:
                    consider(before)
    return q


@pytest.mark.parametrize(("planning_steps", "theta"), [(1, 0), (4, 0.05)])
def test_prioritized_sweeping(planning_steps, theta):
    options = {"planning_steps": planning_steps, "theta": theta, "epsilon": 0.5, "max_steps": 8}
    q, episodes = played(method="prioritized-sweeping", step_size=ALPHA, **options)
    assert q == pytest.approx(sweeping_twin(episodes, planning_steps, theta))


def drawn_by(method, **options):
    """What a method learns, its steps, and the draws that it made by each of these calls."""
    draws = []

    def noting(call):
        def noted(*arguments):
            draws.append(call(*arguments))
            return draws[-1]

        noted.__wrapped__ = call.__wrapped__
        return noted

    with pytest.MonkeyPatch.context() as patch:
        for kind, name in ((Rng, "random"), (Model, "random_pair"), (QTable, "greedy")):
            patch.setattr(kind, name, noting(getattr(kind, name)))
        options |= {"method": method, "step_size": ALPHA, "max_steps": 8}
        q, episodes = played(compile=False, **options)
    assert (played(**options)[0] == q).all()
    return q, [step for episode in episodes for step in episode], draws


def test_double_q_learning():
    q, steps, draws = drawn_by("double-q")
    tables, coins, picks = np.zeros((2, STATES + 1, ACTIONS)), draws[::2], draws[1::2]
    for (state, action, reward, following), coin, pick in zip(steps, coins, picks, strict=True):
        picker, judge = tables if coin < 0.5 else tables[::-1]
        following = STATES if following is None else following
        assert picker[following, pick] == picker[following].max()
        target = reward + GAMMA * judge[following, pick]
        picker[state, action] += ALPHA * (target - picker[state, action])
    assert q == pytest.approx(tables.mean(axis=0)[:-1])


def test_dyna_q():
    q, steps, draws = drawn_by("dyna-q", planning_steps=3, epsilon=1)
    expected, model, recalled = np.zeros((STATES, ACTIONS)), {}, iter(draws)
    for state, action, *outcome in steps:
        model[state, action] = outcome
        for pair in [(state, action), *(next(recalled) for _ in range(3))]:
            reward, following = model[pair]
            later = 0 if following is None else expected[following].max()
            expected[pair] += ALPHA * (reward + GAMMA * later - expected[pair])
    assert q == pytest.approx(expected)
    _, counts = np.unique(draws[len(draws) // 2 :], axis=0, return_counts=True)
    assert len(counts) == STATES * ACTIONS
    assert stats.chisquare(counts).pvalue > 1e-4


@pytest.mark.parametrize(
    ("special", "general"),
    [
        ({"method": "sarsa"}, {"method": "n-step-sarsa", "n": 1}),
        ({"method": "sarsa"}, {"method": "sarsa-lambda", "lambda": 0}),
        ({"method": "q-learning"}, {"method": "q-lambda", "lambda": 0}),
        ({"method": "q-learning"}, {"method": "dyna-q", "planning_steps": 0}),
        ({"policy": "uniform"}, {"policy": "uniform", "n": 1}),
        ({"policy": "uniform"}, {"policy": "uniform", "lambda": 0}),
    ],
)
def test_special_cases_reduce_to_each_other(special, general):
    common = {"env": random_mdp(0, 0.9)[0], "episodes": 2000, "max_steps": 7, "seed": 0}
    one, other = (rlcli.run(rlcli.Td(**common, **each)).values for each in (special, general))
    assert (one["value"] == other["value"]).all()


@pytest.mark.parametrize("options", [{}, {"n": 3}, {"lambda": 0.6}])
def test_td_prediction(options):
    common = {"env": ENV, "gamma": GAMMA, "episodes": EPISODES, "seed": 0, "max_steps": 8}
    settings = rlcli.Td(policy="uniform", step_size="2/(1+n)", initial=1, **common, **options)
    result, episodes = recording(lambda: rlcli.run(settings), EPISODES)
    v, visits, n = np.append(np.ones(STATES), 0), np.zeros(STATES + 1), options.get("n", 1)
    for episode in episodes:
        z = np.zeros(STATES + 1)
        for t, (state, *_) in enumerate(episode):
            ahead = episode[t : t + n]
            last = STATES if ahead[-1][3] is None else ahead[-1][3]
            g = (
                sum(GAMMA**i * step[2] for i, step in enumerate(ahead))
                + GAMMA ** len(ahead) * v[last]
            )
            z[state], visits[state] = 1, visits[state] + 1
            v += 2 / (1 + visits) * (g - v[state]) * z
            z *= GAMMA * options.get("lambda", 0)
    assert result.values["value"] == pytest.approx(v[:-1])
    assert (result.values["visits"] == visits[:-1]).all()
    starts = [episode[0][0] for episode in episodes]
    assert result.summary["start_value"] == pytest.approx(v[starts].mean())
