"""Tables laid out as the book and NumPy users lay them out."""

import numpy as np
import pytest

import rlcli
from helpers import DATA, mdp, write

TABLES, MODELS = DATA / "cases" / "tables", DATA / "cases" / "models"
BOOK = str(TABLES / "book-200-states.csv")
OPTIMUM = pytest.approx(-0.0431131, abs=1e-7)


def check(file, **more):
    return rlcli.run(rlcli.Check(file=str(file), **more)).summary


def says_it_assumed(summary):
    return any("assumed to hit" in note for note in summary["notes"])


@pytest.mark.parametrize("name", ["book-200-states.csv", "book-zeros-below-12.npy"])
def test_the_books_200_states_hit_below_12(name):
    summary = check(TABLES / name, tolerance=0.001)
    assert (summary["passed"], summary["wrong_states"]) == (True, 0)
    assert summary["policy_return"] == OPTIMUM
    assert says_it_assumed(summary)


def test_the_books_200_states_can_be_played():
    log = write(
        "log.csv", "player_sum,dealer_card,usable_ace,action,reward,probability\n5,1,0,1,0,1"
    )
    for settings in (
        rlcli.Solve(policy=BOOK),
        rlcli.McPredict(policy=BOOK, episodes=10),
        rlcli.OffPolicy(target_policy=BOOK, log=log, env="Blackjack-v1"),
    ):
        summary = rlcli.run(settings).summary
        assert summary["policy_return"] == OPTIMUM
        assert says_it_assumed(summary)
    assert says_it_assumed(rlcli.run(rlcli.OffPolicy(behavior_policy=BOOK, episodes=10)).summary)


def test_zeros_below_12_are_not_graded_as_state_values():
    np.save("v", np.load(TABLES / "book-zeros-below-12.npy").max(axis=3))
    assert check("v.npy", policy="optimal")["max_error"] < 0.1


def test_really_sticking_below_12_is_wrong():
    q = np.load(TABLES / "book-zeros-below-12.npy")
    q[:12, :, :, 0] = 1
    np.save("q", q)
    np.save("policy", q.argmax(axis=3))
    sticks = "".join(f"\n{total},{card},0,0" for total in range(4, 12) for card in range(1, 11))
    write("policy.csv", (TABLES / "book-200-states.csv").read_text("utf-8") + sticks)
    for file in ("q.npy", "policy.npy", "policy.csv"):
        summary = check(file, tolerance=0.001)
        assert (summary["passed"], summary["wrong_states"]) == (False, 80)
        assert not says_it_assumed(summary)


def test_numbered_states_and_actions_index_an_array_by_their_numbers():
    env = str(MODELS / "out-of-order.yaml")
    values = check(MODELS / "out-of-order-values.npy", env=env, policy="optimal")
    assert values["rmse"] == pytest.approx(0, abs=1e-9)
    assert check(MODELS / "out-of-order-policy.npy", env=env)["wrong_states"] == 0
    np.save("q", [[1 + 0.9 * 45, 45], [0.9 * 45, 50]])
    assert check("q.npy", env=env)["rmse"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("values", [[1, 3], [0, 1, 0, 3]], ids=["in order", "at their numbers"])
def test_numbers_may_have_gaps(values):
    env = mdp([(3, "go", 1, 1, 2), (1, "go", "end", 1, 1)], "3")
    np.save("v", values)
    assert check("v.npy", env=env, policy="optimal")["rmse"] == 0


def test_a_soft_policy_may_have_zeros_where_episodes_end():
    lake = {"env": "FrozenLake-v1", "env_arg": {"desc": ["SF", "HG"], "is_slippery": False}}
    summary = check(TABLES / "lake-soft-policy.npy", gamma=0.9, **lake)
    assert summary["checked"] == "policy"
    assert summary["policy_return"] == pytest.approx(0.859649, abs=1e-6)
    summary = check(TABLES / "lake-soft-policy.npy", kind="action-values", **lake)
    assert summary["checked"] == "action-values"
