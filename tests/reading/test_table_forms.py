"""Policies and value tables in the forms that people have, each read to the same arrays."""

import json
import pickle
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import rlcli
from helpers import DATA, refused, write
from rlcli.experiments.policy_specs import request_for
from rlcli.experiments.problems import Problems
from rlcli.reading.table_file import read_table

TABLES = DATA / "cases" / "tables"
LAKE = {
    "env": "FrozenLake-v1",
    "env_arg": {"desc": ["SF", "HG"], "is_slippery": False},
    "gamma": 0.9,
}
BIG_LAKE = {"env": "FrozenLake-v1"}
MOVES = ["left", "down", "right", "up"]
OPTIMUM = pytest.approx(-0.0431131, abs=1e-7)
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def check(file, **more):
    return rlcli.run(rlcli.Check(file=str(file), **more)).summary


@cache
def request(env):
    problem = Problems().get(rlcli.Solve(env=env))
    return request_for(problem.labels, problem)


@pytest.mark.parametrize("name", ["wide.csv", "pandas.csv", "savetxt.txt", "no-header.csv"])
def test_a_lakes_action_values(name):
    summary = check(TABLES / f"lake-{name}", **LAKE)
    assert (summary["rmse"], summary["policy_return"]) == (pytest.approx(0, abs=1e-12), 1)
    assert "left, down, right, up" in summary["read_as"]


def test_minus_one_is_no_action():
    file = str(TABLES / "lake-minus-one.npy")
    assert check(file, **LAKE)["policy_return"] == 1
    assert rlcli.run(rlcli.Solve(policy=file, **LAKE)).summary["policy_return"] == 1


@pytest.mark.parametrize(
    "name",
    [
        "tuple-keys.json",
        "strategy-chart.csv",
        "book-10x10x2x2.npy",
        "q-value-column.csv",
        "impossible-cells.csv",
    ],
)
def test_blackjacks_optimum_is_checked_and_played(name):
    file = str(TABLES / name)
    assert check(file)["loss"] == pytest.approx(0, abs=1e-12)
    for each in (rlcli.Solve(policy=file), rlcli.OffPolicy(target_policy=file, episodes=10)):
        assert rlcli.run(each).summary["policy_return"] == OPTIMUM


def test_columns_may_be_named():
    file = str(TABLES / "own-column-names.csv")
    refused(rlcli.Check(file=file), "--column state=")
    refused(rlcli.Check(file=file, column={"state": "total,up,soft"}), "no column named up.")
    assert check(file, column={"state": "total,upcard,soft"})["policy_return"] == OPTIMUM


def test_the_order_of_actions_is_never_chosen_by_the_grade():
    q = np.load(TABLES / "book-10x10x2x2.npy")[..., ::-1]
    np.save("q", q)
    np.save("policy", q.argmax(axis=3))
    assert check("q.npy")["wrong_states"] == 200
    assert "--actions hit,stick" in check("q.npy")["notes"][0]
    for file in ("q.npy", "policy.npy"):
        assert check(file, actions="hit,stick")["wrong_states"] == 0


def test_columns_with_other_names_need_their_order():
    file = write("q.csv", "state,oben,rechts,unten,links\n0,.81,.9,0,.81\n1,.9,.9,1,.81")
    refused(rlcli.Check(file=file, **LAKE), "--actions left,down,right,up")
    assert check(file, actions="up,right,down,left", **LAKE)["rmse"] == pytest.approx(0)
    bare = write("bare.csv", "oben,rechts,unten,links\n" + "1,2,3,4\n" * 4)
    refused(rlcli.Check(file=bare, **LAKE), "--actions")


def test_a_first_column_that_counts_may_be_the_states():
    file = write("t.csv", "".join(f"{state},1\n" for state in range(280)))
    refused(rlcli.Check(file=file), "--kind")
    assert check(file, kind="policy")["checked"] == "policy"


def test_a_file_of_several_tables_needs_a_choice():
    q = np.loadtxt(TABLES / "lake-savetxt.txt")
    np.savez("t.npz", q=q, visits=q + 5)
    write("t.json", json.dumps({"q": q.tolist(), "visits": (q + 5).tolist(), "epsilon": 0.1}))
    for file in ("t.npz", "t.json"):
        refused(rlcli.Check(file=file, **LAKE), "--column value=q")
        assert check(file, column={"value": "q"}, **LAKE)["rmse"] == pytest.approx(0)


def test_a_policy_with_a_slip_does_not_pass_for_action_values():
    policy = np.full((16, 4), 0.25)
    policy[1, 0] = 0.5
    np.save("p", policy)
    refused(rlcli.Solve(policy="p.npy", **BIG_LAKE), "state 1 sums to 1.25")


def test_states_numbered_from_0_are_not_taken_for_impossible_ones():
    rows = "".join(f"{a},{b},{c},0\n" for a in range(10) for b in range(10) for c in range(2))
    refused(rlcli.Check(file=write("p.csv", "player,dealer,usable_ace,action\n" + rows)), "unknown")


@pytest.mark.parametrize("name", ["q.pkl", "q.npy"])
def test_the_line_that_converts_a_pickle_works(name):
    keyed = json.loads((TABLES / "tuple-keys.json").read_text("utf-8"))
    q = {}
    for key, values in keyed.items():
        total, card, ace = key.strip("()").split(", ")
        q[np.int64(total), int(card), np.bool_(ace == "True")] = np.array(values)
    Path("q.pkl").write_bytes(pickle.dumps(q))
    np.save("q.npy", q)
    with pytest.raises(rlcli.InputError, match="never read") as caught:
        check(name)
    subprocess.run([sys.executable, "-c", str(caught.value).split("Python: ")[1]], check=True)
    assert check("table.json")["policy_return"] == OPTIMUM


def test_a_casinos_chart_loses_its_doubles_and_pairs():
    def row(name, plays):
        return ",".join([name, *plays]) + "\n"

    head = row("", [*map(str, range(2, 11)), "A"])
    text = "Hard totals\n" + head + row("9-11", ["D"] * 10) + row("12", "S" * 10)
    text += "Soft totals\n" + head + row("12-17", ["double/hit"] * 10) + row("18+", ["Ds"] * 10)
    text += "Pairs\n" + head + row("8", "P" * 10) + row("A,A", "P" * 10)
    result = rlcli.run(rlcli.Check(file=write("chart.csv", text)))
    policy = result.policy
    assert ((policy["player_sum"] < 12 + 6 * policy["usable_ace"]) == policy["action"]).all()
    assert "no doubling" in result.summary["notes"][0]
    assert "hard 4, " in result.summary["notes"][1]


def frame(q):
    return pd.DataFrame(q, columns=MOVES)


def dump(data):
    return lambda q, file: Path(file).write_text(json.dumps(data(q)))


def npz(q, file):
    with Path(file).open("wb") as stream:
        np.savez_compressed(stream, Q=q)


VALUE_WRITERS = [
    npz,
    lambda q, file: np.savetxt(file, q),
    lambda q, file: np.savetxt(file, q, delimiter=",", header="my table"),
    lambda q, file: np.savetxt(file, q[:, ::-1], header=" ".join(MOVES[::-1])),
    lambda q, file: np.savetxt(file, q[:, ::-1], delimiter=",", header=",".join(MOVES[::-1])),
    lambda q, file: pd.DataFrame(q).to_csv(file),
    lambda q, file: pd.DataFrame(q).to_csv(file, index=False),
    lambda q, file: pd.DataFrame(q).to_csv(file, header=False),
    lambda q, file: pd.DataFrame(q)[::-1].to_csv(file),
    lambda q, file: pd.DataFrame(q)[[3, 1, 0, 2]].to_csv(file),
    lambda q, file: pd.DataFrame(q)[[3, 1, 0, 2]].to_csv(file, index=False),
    lambda q, file: pd.DataFrame(q).add_prefix("action_").to_csv(file, sep="\t"),
    lambda q, file: frame(q)[MOVES[::-1]].to_csv(file, sep=";", decimal=",", encoding="utf-16"),
    lambda q, file: frame(q)[::-1].to_csv(file, compression="gzip"),
    lambda q, file: frame(q)[::-1].rename_axis("state").reset_index().to_parquet(file),
    lambda q, file: frame(q)[::-1].to_parquet(file),
    lambda q, file: frame(q)[::-1].to_json(file, double_precision=15),
    lambda q, file: frame(q).to_json(file, orient="records", double_precision=15),
    lambda q, file: frame(q).stack().rename_axis(["state", "action"]).rename("q").to_csv(file),
    dump(lambda q: q.tolist()),
    dump(lambda q: q.reshape(4, 4, 4).tolist()),
    dump(lambda q: {"q_table": dict(enumerate(q.tolist())), "epsilon": 0.1}),
    dump(lambda q: frame(q)[MOVES[::-1]].to_dict("index")),
    dump(lambda q: {str(pair): q[pair] for pair in np.ndindex(q.shape)}),
]


@pytest.mark.parametrize("writer", range(len(VALUE_WRITERS)))
@settings(SEEDED, max_examples=4)
@given(seed=st.integers(0, 2**32), scale=st.sampled_from([1e-6, 1, 1e4]))
def test_action_values_come_back_from_any_form(writer, seed, scale):
    q = np.random.default_rng(seed).normal(size=(16, 4)) * scale
    VALUE_WRITERS[writer](q, "table")
    found = read_table(Path("table"), request("FrozenLake-v1"))
    assert found.kind == "action-values"
    assert found.table == pytest.approx(q, abs=1e-14)


def as_map(signs, between):
    def writer(actions, file):
        rows = np.array(signs)[actions].reshape(4, 4)
        Path(file).write_text("\n".join(map(between.join, rows)), "utf-8")

    return writer


POLICY_WRITERS = [
    lambda actions, file: np.savetxt(file, actions),
    lambda actions, file: np.savetxt(file, actions[None], "%d", ","),
    lambda actions, file: np.savetxt(file, actions.reshape(4, 4), "%d"),
    lambda actions, file: pd.Series(actions).to_csv(file),
    lambda actions, file: pd.Series(actions).to_csv(file, index=False),
    lambda actions, file: pd.Series(actions).to_csv(file, header=False),
    lambda actions, file: pd.DataFrame(actions.reshape(4, 4)).to_csv(file),
    lambda actions, file: pd.DataFrame({"best_action": actions, "value": 0.5}).to_csv(file),
    lambda actions, file: np.savetxt(file, np.eye(4)[actions]),
    as_map(list("←↓→↑"), "\t"),
    as_map(list("LDRU"), " "),
    as_map(MOVES, ","),
    dump(lambda actions: [MOVES[action] for action in actions]),
    dump(lambda actions: dict(enumerate(actions.tolist()))),
]


@pytest.mark.parametrize("writer", range(len(POLICY_WRITERS)))
@settings(SEEDED, max_examples=8)
@given(first=st.permutations(range(4)), rest=st.lists(st.integers(0, 3), min_size=12, max_size=12))
def test_a_policy_comes_back_from_any_form(writer, first, rest):
    actions = np.array(first + rest)
    POLICY_WRITERS[writer](actions, "table")
    found = read_table(Path("table"), request("FrozenLake-v1"))
    assert (found.table == np.eye(4)[actions]).all()


_JSON = st.recursive(
    st.none() | st.integers(-2, 5) | st.floats() | st.sampled_from(["left", "x", ""]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(
            st.sampled_from(["0", "1", "(1, 2)", "state", "value", "action", "up"]), inner
        )
    ),
)
_WORDS = [
    "0",
    "1",
    "2.5",
    "state",
    "action",
    "value",
    "left",
    "nan",
    "inf",
    '"',
    ",",
    ";",
    " ",
    "\n",
    "#",
]


@settings(SEEDED, max_examples=250)
@given(_JSON.map(json.dumps) | st.lists(st.sampled_from(_WORDS), max_size=30).map("".join))
@example(",,00\nstate")
def test_any_text_is_read_or_refused(text):
    with suppress(rlcli.InputError):
        found = read_table(Path(write("table", text)), request("FrozenLake-v1"))
        assert len(found.table) == 16


@pytest.mark.parametrize("name", ["strategy-chart.csv", "tuple-keys.json", "book-10x10x2x2.npy"])
@SEEDED
@given(at=st.integers(0, 700), length=st.integers(0, 30), extra=st.binary(max_size=2))
def test_a_damaged_table_is_read_or_refused(name, at, length, extra):
    data = (TABLES / name).read_bytes()
    Path("table").write_bytes(data[:at] + extra + data[at + length :])
    with suppress(rlcli.InputError):
        assert len(read_table(Path("table"), request("Blackjack-v1")).table) == 280
