"""An action that `info["action_mask"]` forbids is never taken, and counts in no maximum."""

import numpy as np
import pytest

import rlcli
from helpers import by_name, csv_bytes, logged_episodes, refused, write, z_limit

LADDER = """\
import gymnasium
import numpy as np

class Ladder(gymnasium.Env):
    \"\"\"Each step costs 5 less its action. The best is the highest that the rung allows.\"\"\"
    observation_space = gymnasium.spaces.Discrete(5)
    action_space = gymnasium.spaces.Discrete(3, start=1)

    def __init__(self, strict=True, masks=([0, 1, 1], [1, 0, 0], [1, 1, 0], [0, 0, 0]), odd=None):
        self.strict, self.masks, self.odd = strict, masks, odd

    def show(self):
        is_odd = self.odd and self.rung == 1 and self.np_random.random() < 0.5
        self.mask = self.odd if is_odd else self.masks[self.rung]
        return {"action_mask": np.array(self.mask, np.int8)}

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.rung = 0
        return 0, self.show()

    def step(self, action):
        assert self.mask[action - 1] or not self.strict
        self.rung += 1
        return self.rung, action - 5, self.rung == 3 and not self.strict, False, self.show()
"""
LEARNER = """\
import numpy as np

def learn(env, q, rng):
    state, over = env.reset(), False
    while not over:
        assert np.isfinite(q[state]).sum() == env.actions(state)
        action = rng.integers(env.actions(state))
        following, reward, terminated, truncated = env.step(action)
        q[state, action] = reward + q[following].max()
        state, over = following, terminated or truncated
"""
EXACT = {("0", "2"): -10, ("0", "3"): -9, ("1", "1"): -7, ("2", "1"): -4, ("2", "2"): -3}


@pytest.fixture
def ladder():
    return {"env": write("ladder.py", LADDER), "gamma": 1, "seed": 0, "plots": False}


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (rlcli.Td, {"step_size": 1, "epsilon": 1}),
        (rlcli.Td, {"step_size": 1, "exploration": "ucb", "c": 99}),
        (rlcli.Td, {"step_size": 1, "epsilon": 1, "method": "double-q"}),
        (rlcli.Td, {"step_size": 1, "epsilon": 1, "method": "dyna-q"}),
        (rlcli.Learn, {"learner": "mine.py"}),
        (rlcli.Learn, {"learner": "mine.py", "compile": False}),
    ],
)
def test_control_learns_the_exact_values_of_the_actions_that_exist(ladder, command, options):
    write("mine.py", LEARNER)
    result = rlcli.run(command(**ladder, **options, episodes=100, runs=2))
    assert by_name(result, "action_values") == EXACT
    assert result.summary["policy_return"] == result.summary["fitted_return"] == -9
    assert result.tables["fitted_policy"]["action"].tolist() == [3, 1, 2, "", ""]


def test_masks_can_be_ignored(ladder):
    settings = rlcli.Td(**ladder, env_arg={"strict": False}, action_masks=False, episodes=300)
    assert rlcli.run(settings).summary["fitted_return"] == -6


@pytest.mark.usefixtures("short_rollouts")
def test_a_given_policy_is_kept_within_the_mask(ladder):
    write(
        "policy.csv", "state,action,probability\n0,1,.6\n0,2,.1\n0,3,.3\n1,3,1\n2,1,1\n3,1,1\n4,1,1"
    )
    for settings in (
        rlcli.McPredict(**ladder, policy="policy.csv", episodes=50),
        rlcli.OffPolicy(**ladder, behavior_policy="policy.csv", episodes=50),
    ):
        rlcli.run(settings, save_episodes=(log := f"{type(settings).__name__}.csv"))
        steps = {step for episode in logged_episodes(log)[0] for step in episode}
        assert {(state, action): round(chance, 9) for state, action, _, chance in steps} == {
            ("0", "2"): 0.25,
            ("0", "3"): 0.75,
            ("1", "1"): 1,
            ("2", "1"): 1,
        }


def test_td_predicts_within_the_mask(ladder):
    values = rlcli.run(rlcli.Td(**ladder, policy="uniform", step_size="1/n^0.7", episodes=3000))
    # The noise of such a step is near 0.02 by then. With no mask, the first would be -9.
    assert by_name(values, "values") == pytest.approx({"0": -10, "1": -7.5, "2": -3.5}, abs=0.15)


def test_importance_weights_are_those_of_the_masked_policies(ladder):
    write("target.csv", "state,action,probability\n0,1,.5\n0,3,.5\n1,2,1\n2,2,1\n3,1,1\n4,1,1")
    given = ladder | {"target_policy": "target.csv", "behavior_policy": "uniform", "episodes": 900}
    summary = rlcli.run(rlcli.OffPolicy(**given, estimator="ordinary")).summary
    # A quarter of the episodes are the target's, and each of them has the weight 4.
    assert summary["start_value"] == pytest.approx(-9, abs=z_limit(1) * 9 * np.sqrt(3 / 900))
    refused(rlcli.OffPolicy(**given, estimator="model"), "--no-action-masks")


def test_an_observation_with_two_masks_is_two_states(ladder):
    settings = ladder | {"env_arg": {"odd": [0, 0, 1]}, "runs": 3}
    result = rlcli.run(rlcli.Td(**settings, episodes=90), out="straight")
    rung = result.policy["state"] == 1
    assert result.policy["mask"][rung].tolist() == ["..x", "x.."]
    assert result.policy["action"][rung].tolist() == [3, 1]
    assert np.ptp(result.values["visits"][:4] @ [[1, 0], [0, 1], [0, 1], [0, 0]]) == 0
    rlcli.run(rlcli.Td(**settings, episodes=1), out="extended")
    rlcli.resume("extended", episodes=90, allow_import=True)
    assert csv_bytes("straight") == csv_bytes("extended")


@pytest.mark.parametrize(
    ("masks", "cause"), [([[0, 0, 0]], "allows no action"), ([[1, 1]], "3 ones and zeros")]
)
def test_a_bad_mask_names_the_users_line(ladder, masks, cause):
    refused(rlcli.Td(**ladder, env_arg={"masks": masks}), cause, "ladder.py, line 17")


def test_a_config_of_format_1_ignores_masks():
    text = "command: td\nenv: Taxi-v4\nenv_arg: {fickle_passenger: true}"
    assert rlcli.read_config(write("new.yaml", text)).action_masks
    assert not rlcli.read_config(write("old.yaml", f"format: 1\n{text}")).action_masks
