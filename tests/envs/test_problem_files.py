"""Arrays, maps and renamed transitions, told apart by what they hold."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import rlcli
from helpers import DATA, refused, write
from rlcli import limits
from rlcli.envs.python_file import python_environment

MODELS = DATA / "cases" / "models"
_rng = np.random.default_rng(0)
P, R = _rng.dirichlet(np.ones(4), (4, 3)), _rng.normal(size=(4, 3))  # by state, then action


def best_values(rewards, gamma=0.9):
    values = np.zeros(4)
    for _ in range(400):
        values = (rewards + gamma * P @ values).max(axis=1)
    return values


def saved(**arrays):
    np.savez("mdp.npz", **arrays)
    return "mdp.npz"


def values_of(env, **settings):
    return rlcli.run(rlcli.Solve(env=str(env), **settings)).values["value"]


@pytest.mark.parametrize(
    "arrays",
    [
        {"P": P, "R": R},
        {"P": P.transpose(1, 0, 2), "R": R},
        {"P": P.transpose(1, 0, 2), "R": R.T},
        {"P": P.transpose(1, 0, 2), "R": np.repeat(R.T[:, :, None], 4, axis=2)},
        {"P": P.astype(np.float32), "R": np.repeat(R[:, :, None], 4, axis=2)},
        {"Q": P.reshape(12, 4), "R": R.ravel()}
        | dict(zip(["s_indices", "a_indices"], np.indices((4, 3)).reshape(2, -1), strict=True)),
    ],
)
def test_each_layout_gives_the_same_values(arrays):
    assert values_of(saved(**arrays, beta=0.9)) == pytest.approx(best_values(R), abs=1e-5)


def test_rewards_by_state_other_names_and_a_start():
    env = saved(moves=P, pay=R[:, 0], start=2)
    refused(rlcli.Solve(env=env), "no array is named P", "moves, pay", "--env-arg P=")
    result = rlcli.run(rlcli.Solve(env=env, env_arg={"P": "moves", "R": "pay"}, gamma=0.9))
    assert result.summary["solved_discounted_return"] == pytest.approx(best_values(R[:, :1])[2])


def test_an_action_that_pays_minus_infinity_does_not_exist():
    rewards = np.where(R.max(axis=1, keepdims=True) == R, -np.inf, R)
    result = rlcli.run(rlcli.Solve(env=saved(Q=P, R=rewards), gamma=0.9))
    assert result.values["value"] == pytest.approx(best_values(rewards))
    assert result.action_values["action"].tolist() == np.nonzero(rewards > -np.inf)[1].tolist()


def test_as_many_states_as_actions_is_ambiguous():
    refused(rlcli.Solve(env=str(MODELS / "arrays.npz")), "ambiguous", "first_axis=action")
    found = values_of(MODELS / "arrays.npz", gamma=0.9, env_arg={"first_axis": "action"})
    assert found == pytest.approx([9, 10])


def test_a_mapping_may_hold_sparse_matrices():
    arrays = {"P": [sparse.csr_matrix(P[:, action]) for action in range(3)], "R": R}
    assert python_environment(arrays, "mine", {}).table.mean_reward == pytest.approx(R)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"P": np.array([Trap()]), "R": R}, "Pickled objects are never read"),
        ({"P": P * np.array([1, 1, 0.5])[:, None], "R": R}, "state 0 with action 2, the prob"),
        ({"P": P, "R": R * np.nan}, "a reward is not a number"),
        ({"P": P * np.nan, "R": R}, "negative or NaN"),
        ({"P": P[0], "R": R}, "shape (3, 4)"),
        ({"P": P, "R": R[:2]}, "R has shape (2, 3)"),
        ({"P": P, "R": R, "start": 4}, "start must be"),
    ],
)
def test_bad_arrays(arrays, cause):
    refused(rlcli.Solve(env=saved(**arrays)), cause)
    assert not Path("unpickled").exists()


def test_a_damaged_or_swollen_archive_is_refused(monkeypatch):
    Path("cut.npz").write_bytes(Path(saved(P=P, R=R)).read_bytes()[:300])
    refused(rlcli.Solve(env="cut.npz"), "not a whole .npz")
    np.savez_compressed("big.npz", P=np.zeros(10**5))
    monkeypatch.setattr(limits, "ARRAY_BYTES", 10**5)
    refused(rlcli.Solve(env="big.npz"), "past the limit")


def test_transitions_may_have_their_own_column_names():
    shutil.copytree(MODELS, "models")
    file = Path("models/own-column-names.yaml")
    refused(rlcli.Solve(env=str(file)), "no column named state", "columns: {")
    names = "columns: {state: idstatefrom, action: idAction, next_state: idstateto}"
    assert values_of(write(file, file.read_text("utf-8") + names)) == pytest.approx([2])
    inline = "{s: 0, action: 0, next_state: 0, probability: 1, reward: 1}"
    text = f"gamma: 0.5\nstart: 0\ncolumns: {{state: s}}\ntransitions: [{inline}]"
    assert values_of(write("mdp.txt", text)) == pytest.approx([2])


@pytest.mark.parametrize(
    "text", ["SF\nHG\n", "My lake\r\ns f\r\n\r\nh g", '[\n  "SF",\n  "HG",\n]', "2,2\nS,F\nH,G"]
)
def test_a_lakes_map_is_the_lake_that_desc_gives(text):
    lake = {"success_rate": 0.8}
    expected = values_of("FrozenLake-v1", env_arg=lake | {"desc": ["SF", "HG"]})
    assert (values_of(write("map.txt", text), env_arg=lake) == expected).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("SF\nHGF", "line 2: 3 cells"), ("SFF\nH.G", "'.' is not part of a lake"), ("FG", "no start")],
)
def test_bad_lakes(text, cause):
    refused(rlcli.Solve(env=write("map.txt", text)), cause)
