"""Dict, MultiBinary and Box observations, bins, and spaces too large to list."""

import gymnasium
import numpy as np
import pytest

import rlcli
from helpers import csv_bytes, refused, write
from rlcli import limits
from rlcli.envs.axes import Grid, Reading
from rlcli.envs.observations import axes_of, parts_reader
from rlcli.experiments.control import discovered

CORRIDOR = """\
import gymnasium
import numpy as np
from gymnasium.spaces import *

class Corridor(gymnasium.Env):
    observation_space, action_space = {space}, Discrete(2)

    def reset(self, seed=None, options=None):
        self.place = 0
        return self.show(), {{}}

    def step(self, action):
        self.place = max(0, self.place + 2 * action - 1)
        return self.show(), -1, self.place == 3, False, {{}}

    def show(self):
        place = self.place
        return {seen}
"""
CART_POLE = {"env": "CartPole-v1", "bounds": ",-3:3,,-3:3", "seed": 0, "plots": False}


def corridor(space, seen):
    return write("mine.py", CORRIDOR.format(space=space, seen=seen))


@pytest.mark.parametrize(
    ("space", "seen", "bins", "columns"),
    [
        ("MultiBinary(2)", "np.array([place // 2, place % 2])", None, {"state_1": [0, 1, 0]}),
        ("Box(-1, 2, (1,), int)", "np.array([place - 1])", None, {"state": [-1, 0, 1]}),
        ("Box(0, 2**40, (2,), int)", "[9 ** place, 7]", None, {"state_0": [1, 9, 81]}),
        ("Box(0, 99, (1,), int)", "[30 * place]", 3, {"state": [16.5, 16.5, 49.5]}),
        ("Box(0, 1, ())", "np.float32(place / 3.9)", 4, {"state": [0.125, 0.375, 0.625]}),
        (
            "Box(0, 9, (40,), int)",
            "[place] * 40",
            None,
            {"state": [f"{n}/" * 39 + n for n in "012"]},
        ),
        (
            "Dict(value=Discrete(4), at=Box(0, 8, (2,)))",
            "{'value': place, 'at': [-1.0, 4.0 * place]}",
            "1,2",
            {"at_0": [4, 4, 4], "at_1": [2, 6, 6], "state_value": [0, 1, 2]},
        ),
    ],
)
def test_each_kind_of_space(space, seen, bins, columns):
    settings = rlcli.Td(env=corridor(space, seen), bins=bins, episodes=300, seed=0)
    result = rlcli.run(settings)
    met = result.values["visits"] > 0
    for name, cells in columns.items():
        assert set(result.values[name][met].tolist()) == set(cells)
    assert result.summary["policy_return"] == result.summary["fitted_return"] == -3


def test_bins_agree_with_gymnasiums_own():
    env = gymnasium.make("MountainCar-v0")
    theirs = gymnasium.wrappers.DiscretizeObservation(env, (7, 12), multidiscrete=True)
    axes = axes_of(env.observation_space, "car", Reading(bins=(7, 12)))
    read = parts_reader(env.observation_space, axes)
    env.observation_space.seed(0)
    for _ in range(500):
        seen = env.observation_space.sample()
        assert list(read(seen)) == theirs.observation(seen).tolist()
    assert read(np.array([-np.inf, 9.0])) == [0, 11]
    grid = Grid(axes)
    assert [grid.number_of(row) for row in grid.everything()] == list(range(84))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"env": "CartPole-v1"}, "--bins 10"),
        ({"env": "CartPole-v1", "bins": 5}, "--bounds=-4.8:4.8,LOW:HIGH,-0.419:0.419,LOW:HIGH"),
        ({"env": "MountainCar-v0", "bins": [5, 5, 5]}, "each of the 2 numbers"),
        ({"env": "Taxi-v4", "bins": 5}, "no Box"),
        ({"bins": 5}, "no Box"),
    ],
)
def test_bins_that_do_not_fit(settings, cause):
    refused(rlcli.Td(**settings), cause)


@pytest.mark.parametrize(
    "settings", [{"bins": 0}, {"bins": "2.5"}, {"bounds": "0:1"}, {"bins": 2, "bounds": "1:0"}]
)
def test_bins_that_make_no_sense(settings):
    with pytest.raises(ValueError, match=r"bins|bounds"):
        rlcli.Td(**settings)


def test_nan_is_in_no_bin():
    env = corridor("Box(0, 1, (1,))", "np.array([np.nan if place else 1.0])")
    refused(rlcli.Td(env=env, bins=3), "showed array([nan])")


@pytest.mark.usefixtures("short_rollouts")
def test_a_huge_space_keeps_only_the_states_met_and_learns_the_same(monkeypatch):
    settings = rlcli.OnPolicy(**CART_POLE, bins=40, episodes=60, runs=2)
    result = rlcli.run(settings, out="roomy")
    assert (result.values["visits"] > 0).all()
    assert 200 < result.summary["states"] <= result.tables["runs"]["steps"].sum()
    assert (np.diff(result.values["state_0"]) >= 0).all()

    monkeypatch.setattr(discovered, "_FIRST_PAIRS", 16)
    rlcli.run(settings.model_copy(update={"episodes": 7}), out="grown")
    rlcli.resume("grown", episodes=60)
    assert csv_bytes("grown") == csv_bytes("roomy")


def test_the_states_met_have_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "PAIRS", 200)
    refused(rlcli.Td(**CART_POLE, bins=40), "more states than the limit of 100", "fewer --bins")
    refused(rlcli.McPredict(**CART_POLE, bins=40), "must be listed")


def test_a_binned_policy_can_be_played_again():
    learnt = rlcli.run(rlcli.Td(**CART_POLE, bins=6, episodes=300), out="run").summary
    again = rlcli.McPredict(**CART_POLE, bins=6, policy="run/fitted_policy.csv", episodes=5)
    assert rlcli.run(again).summary["policy_return"] == learnt["fitted_return"]
