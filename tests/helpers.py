"""What several test files share: the real command, and small problems with known answers."""

import csv
import json
import os
import re
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import NormalDist

import gymnasium
import numpy as np
import pytest

import rlcli

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
CONFIGS = ROOT / "configs"
EXAMPLE_5_5 = str(CONFIGS / "mdp" / "example-5.5.yaml")
ALWAYS_LEFT = str(CONFIGS / "mdp" / "always-left.csv")
INVENTORY = str(CONFIGS / "mdp" / "inventory.yaml")
COMMAND = [sys.executable, "-m", "rlcli"]
needs_unix = pytest.mark.skipif(os.name != "posix", reason="needs Unix")


def environment(**extra):
    """Child processes can import the environments in `toy_envs`, and find the `rlcli` script."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # Children keep their bytecode, as an installed package does, which makes each start sooner.
    return (
        os.environ
        | {"PYTHONDONTWRITEBYTECODE": ""}
        | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests'}", "PATH": path}
        | extra
    )


def without_progress(stderr):
    """Whether there are such lines depends on how quick the machine is."""
    return re.sub(r"(?m)^\[\d+:\d\d:\d\d\] .*\n", "", stderr)


def cli(*words, code=0, **extra):
    done = subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, text=True, env=environment(**extra)
    )
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    done.stderr = without_progress(done.stderr)
    return done


def cli_json(*words, **more):
    return json.loads(cli(*words, "--json", "--no-plots", **more).stdout)


def start_cli(*words, **more):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, words)], env=environment(), **pipes, **more)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def refused(settings, *fragments, **how):
    with pytest.raises(rlcli.InputError) as caught:
        rlcli.run(settings, **how)
    for fragment in fragments:
        assert fragment in str(caught.value), str(caught.value)


def csv_bytes(folder):
    tables = {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in Path(folder).rglob("*.csv")
    }
    assert tables
    return tables


def read_rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write(name, text):
    Path(name).write_text(text, "utf-8", newline="")
    return str(name)


def reference(column):
    """A column of the exact Blackjack values, in the order of our tables."""
    rows = read_rows(DATA / "blackjack.csv")
    rows.sort(
        key=lambda row: [int(row[key]) for key in ("usable_ace", "player_sum", "dealer_card")]
    )
    return np.array([float(row[column]) for row in rows])


def reference_pairs(prefix):
    return np.column_stack([reference(f"{prefix}_stick"), reference(f"{prefix}_hit")]).ravel()


def z_limit(comparisons, false_alarms=1e-4):
    """The most standard errors that any of so many correct estimates should be off by."""
    return NormalDist().inv_cdf(1 - false_alarms / 2 / comparisons)


def assert_within_errors(table, exact, keep=True, fewest=1):
    keep = keep & (table["stderr"] > 0) & (table["visits"] >= 500)
    assert keep.sum() >= fewest
    # The 1/visits allows for rare outcomes, which come in lumps.
    slack = np.abs(exact[keep]).max() * 4 / table["visits"][keep]
    error = np.abs(table["value"] - exact)[keep] - slack
    assert (error / table["stderr"][keep]).max() < z_limit(keep.sum())


def assert_gymnasium_agrees(result, name):
    """Play the policy of `result` on a lake, where each return is 0 or 1."""
    env, total, episodes = gymnasium.make(name), 0, 2500
    for episode in range(episodes):
        state, over = env.reset(seed=episode)[0], False
        while not over:
            state, reward, ended, cut, _ = env.step(result.policy["action"][state])
            total, over = total + reward, ended or cut
    exact = result.summary["policy_return"]
    assert abs(total / episodes - exact) < z_limit(1) * np.sqrt(exact * (1 - exact) / episodes)


def mdp(rows, start, gamma=1, name="mdp.yaml", extra=""):
    """Write an MDP from (state, action, next state, probability, reward) rows. `end` ends it."""
    with Path(name).with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("state", "action", "next_state", "probability", "reward"), *rows]
        )
    text = f"gamma: {gamma}\nstart: {json.dumps(start)}\nterminal: [end]\n{extra}\n"
    return write(name, text + f"transitions: {Path(name).stem}.csv\n")


def random_mdp(seed, gamma, ending=0.3):
    """Four looping states with one to three actions. Gives the file and its rows."""
    rng, rows = np.random.default_rng(seed), []
    for state in range(4):
        for action in range(rng.integers(1, 4)):
            chances = [*(1 - ending) * rng.dirichlet(np.full(4, 3.0)), ending]
            for following, chance in zip(["s0", "s1", "s2", "s3", "end"], chances, strict=True):
                rows.append(
                    (f"s{state}", f"a{action}", following, float(chance), rng.integers(-3, 4))
                )
    return mdp(rows, "s0", gamma), rows


def slow_action_values(rows, gamma, combine):
    """Value iteration in plain Python. `combine` turns a state's action values into its value."""
    q = {}
    for state, action, *_ in rows:
        q.setdefault(state, {})[action] = 0.0
    for _ in range(300):
        values = {"end": 0.0} | {state: combine(list(each.values())) for state, each in q.items()}
        q = {state: dict.fromkeys(each, 0.0) for state, each in q.items()}
        for state, action, following, chance, reward in rows:
            q[state][action] += chance * (reward + gamma * values[following])
    return np.array([value for each in q.values() for value in each.values()])


def logged_episodes(path):
    """A log as episodes of (state, action, reward, probability), and which were cut."""
    episodes, cut = {}, {}
    for row in read_rows(path):
        state = row.get("state") or ",".join(list(row.values())[2:5])
        step = (state, row["action"], float(row["reward"]), float(row["probability"]))
        episodes.setdefault(row["episode"], []).append(step)
        cut[row["episode"]] = row["truncated"] == "1"
    return list(episodes.values()), list(cut.values())


def by_name(result, table, column="value"):
    """The cells that are not empty, by state, or by (state, action)."""
    rows = result.tables[table]
    states = zip(*(rows[name] for name in result.summary["state_columns"]), strict=True)
    keys = [",".join(map(str, state)) for state in states]
    keys = zip(keys, map(str, rows["action"]), strict=True) if "action" in rows else keys
    return {key: cell for key, cell in zip(keys, rows[column], strict=True) if cell == cell}


def names(folder):
    return {path.name for path in Path(folder).iterdir()} - {".lock"}


def stopping_after(work, error=KeyboardInterrupt):
    """A `progress` that raises `error` once more than so much `work` is done."""
    advances = []

    def advanced(amount):
        advances.append(amount)
        if sum(advances) > work:
            raise error

    return lambda total, unit: nullcontext(advanced)


def sweep_of(**variants):
    return rlcli.Sweep([rlcli.Variant(*item) for item in variants.items()])
