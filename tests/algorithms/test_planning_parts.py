"""The model's lists of predecessors and the priority queue, against dicts."""

import numpy as np

import rlcli
from helpers import mdp
from rlcli.algorithms.parts import Model, Queue

STATES, ACTIONS = 40, 3


def test_they_agree_with_dicts_while_lists_grow_move_and_are_laid_out_afresh():
    def learn(env, q, rng, model: Model, queue: Queue):
        outcomes, waiting = {}, {}
        for turn in range(4000):
            pair = rng.integers(STATES), rng.integers(ACTIONS)
            # The state that most pairs lead to moves on, which leaves its room behind.
            following = turn // 100 if rng.random() < 0.8 else rng.integers(STATES)
            outcomes[pair] = rng.random(), following
            model.record(*pair, *outcomes[pair])
            if turn % 20 == 0:
                listed = map(model.predecessor, range(model.find_predecessors(following)))
                known = [(*each, r) for each, (r, after) in outcomes.items() if after == following]
                assert sorted(listed) == sorted(known)

            priority = rng.integers(20) - 5.0
            waiting[pair] = max(waiting.get(pair, -np.inf), priority)
            queue.push(*pair, priority)
            while waiting and rng.random() < (0.3 if turn % 1000 < 800 else 0.7):
                del waiting[first := max(sorted(waiting), key=waiting.get)]
                assert queue.pop() == first
            assert queue.is_empty() == (not waiting)
        q[0, 0] = len(outcomes)

    rows = [(state, action, "end", 1, 0) for state, action in np.ndindex(STATES, ACTIONS)]
    settings = rlcli.Learn(learner=learn, env=mdp(rows, "0"), episodes=1, compile=False, seed=0)
    assert rlcli.run(settings).action_values["value"][0] == STATES * ACTIONS


def test_prioritized_sweeping_breaks_ties_afresh_though_it_has_nothing_to_update():
    env = mdp([("s", action, "end", 1, 0) for action in "abc"], "s")
    settings = rlcli.Td(method="prioritized-sweeping", env=env, epsilon=0, episodes=300, seed=0)
    assert rlcli.run(settings).action_values["visits"].min() > 50  # six standard errors below 100
