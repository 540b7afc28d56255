"""What a user waits for: whole processes, many cores, large inputs and batches."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

import rlcli
from measure import CONFIGS, RLCLI, cli, millions, process, rate, seconds, side_by_side, table
from release import old_source
from rlcli.algorithms.estimators.registry import ESTIMATORS

HEADERS = ["Measure", "Found", "Target"]
MAIN_JOB = [*RLCLI, "mc-es", "--episodes", "5000000"]


def _usage(measured: tuple[float, float]) -> str:
    return f"{measured[0]:.1f} s, {measured[1]:,.0f} MB"


def start_up() -> None:
    """The main job as a whole process, warm and cold, and beside the first release."""
    first = partial(process, *MAIN_JOB, env=os.environ | {"PYTHONPATH": str(old_source())})
    (_, peak), _ = process(*MAIN_JOB), first()
    warm, before, imports = side_by_side(
        lambda: process(*MAIN_JOB)[0],
        lambda: first()[0],
        lambda: process(sys.executable, "-c", "import numba, matplotlib.pyplot")[0],
        rounds=11,
    )
    caches = (os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=".")} for _ in range(3))
    (cold,) = side_by_side(lambda: process(*MAIN_JOB, env=next(caches))[0])
    rows = [
        ["The main job, with figures", f"{warm:.2f} s, {peak:.0f} MB", "2 s, 400 MB"],
        ["The same, over importing Numba and pyplot", f"{warm / imports:.2f}", "1.4"],
        ["The first release, over the same imports", f"{before / imports:.2f}", ""],
        ["Added by a cold kernel cache", f"{cold - warm:.1f} s", "4 s"],
        ["`--help`", f"{process(*RLCLI, '--help')[0]:.2f} s", ""],
    ]
    table(HEADERS, rows)


def _write_log(rows: int, scrambled: bool) -> str:
    rng, episode = np.random.default_rng(), np.arange(rows) // 4
    log = pa.table(
        {
            "episode": np.char.add("visit-", episode.astype(str)) if scrambled else episode,
            "step": np.arange(rows) % 4,
            "state": rng.integers(1000, size=rows),
            "action": rng.integers(3, size=rows),
            "reward": rng.normal(size=rows).round(3),
            "probability": np.full(rows, 1 / 3),
        }
    )
    pyarrow.csv.write_csv(log.take(rng.permutation(rows)) if scrambled else log, "log.csv")
    return "log.csv"


def write_mdp(states: int, mixing: bool) -> str:
    """Four actions of three outcomes each: to anywhere, or to a neighbour on a square grid."""
    rng, side = np.random.default_rng(), round(states**0.5)
    state, action, slip = np.indices((states, 4, 3)).reshape(3, -1)
    moves = np.array([1, side, -1, -side])[(action + slip - 1) % 4]
    following = (
        rng.integers(states + 1, size=len(state)) if mixing else np.clip(state + moves, 0, states)
    )
    columns = {"state": state, "action": action, "next_state": following}
    columns |= {
        "probability": np.array([0.1, 0.8, 0.1])[slip],
        "reward": -rng.random(len(state)).round(2),
    }
    pyarrow.csv.write_csv(pa.table(columns), "mdp.csv")
    gamma = 0.99 if mixing else 1
    Path("mdp.yaml").write_text(
        f"gamma: {gamma}\nstart: 0\nterminal: [{states}]\ntransitions: mdp.csv"
    )
    return "mdp.yaml"


def large_tables() -> None:
    """Steps a second on one core, on random MDPs whose steps jump anywhere in memory."""

    def row(states: int) -> list[str]:
        env, sizes = write_mdp(states, mixing=True), {rlcli.Td: 20_000, rlcli.McEs: 20_000}
        sizes |= {rlcli.OnPolicy: 20_000, rlcli.McPredict: 5000}
        rates = (partial(rate, model(env=env, episodes=n), "steps") for model, n in sizes.items())
        return [f"{states:,}", *map(millions, side_by_side(*rates))]

    table(["States", "td", "mc-es", "on-policy", "mc-predict"], map(row, (1_000, 10_000, 100_000)))


def large_inputs() -> None:
    """Time and peak memory of whole processes."""

    def rows() -> Iterator[list[str]]:
        cli("bandit", "--steps", 1), cli("mc-es", "--episodes", 1)  # to fill the kernel cache
        yield ["`mc-es`, 1e9 episodes", _usage(cli("mc-es", "--episodes", "1e9")), "as at 5M"]
        yield [
            "`bandit`, 1e8 steps of one run",
            _usage(cli("bandit", "--steps", "1e8", "--runs", 1)),
            "500 MB",
        ]
        yield [
            "`bandit`, 1e6 runs of 1,000 steps",
            _usage(cli("bandit", "--steps", 1000, "--runs", "1e6")),
            "500 MB",
        ]
        for count, scrambled in ((10**6, False), (10**7, False), (10**7, True)):
            words = ["off-policy", "--target-policy", "uniform", "--log"]
            cli(*words, _write_log(100, False))
            name = f"A CSV log of {count:,} rows" + ", shuffled, with text ids" * scrambled
            yield [
                name,
                _usage(cli(*words, _write_log(count, scrambled))),
                "10 s, 2,000 MB" * (count > 10**6),
            ]
        every = [word for name in ESTIMATORS for word in ("--estimator", name)]
        cli(*words, _write_log(100, False), *every)
        used = _usage(cli(*words, _write_log(10**7, False), *every))
        yield ["A CSV log of 10,000,000 rows, with all estimators", used, "20 s"]
        cli("solve", "--env", write_mdp(1000, True)), cli("solve", "--env", write_mdp(1000, False))
        for mixing, shape in ((True, "random, gamma 0.99"), (False, "a slippery grid, gamma 1")):
            solved = cli("solve", "--env", write_mdp(100_000, mixing))
            yield [f"`solve`, 100,000 states: {shape}", _usage(solved), "seconds"]

    table(HEADERS, rows())


def _launch_at_once(count: int) -> str:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        cold = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache").resolve())}
        command = [*RLCLI, "mc-es", "--episodes", "100k", "--quiet"]
        codes = [
            each.wait()
            for each in [subprocess.Popen(command, cwd=folder, env=cold) for _ in range(count)]
        ]
        whole = [
            rlcli.load(run)
            for run in Path(folder, "outputs").iterdir()
            if (run / "curve.png").exists()
        ]
        return f"{len(whole)} whole folders, {codes.count(0)} clean exits"


def _time_to_stop(*words: str) -> float:
    running = subprocess.Popen([*RLCLI, *words], stderr=subprocess.DEVNULL)
    time.sleep(4)
    running.send_signal(signal.SIGINT)
    return seconds(running.wait)


def batches() -> None:
    """Sweeps, the book, many launches at once, and stopping."""

    def rows() -> Iterator[list[str]]:
        Path("tiny.yaml").write_text(
            f"command: mc-es\nepisodes: 1000\nsweep: {{seed: {[*range(200)]}}}"
        )
        cli("mc-es", "--episodes", 1)
        yield ["A sweep of 200 tiny variants", _usage(cli("run", "tiny.yaml")), "one start-up"]
        cold = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=".")}
        book = sum(
            process(*RLCLI, "run", path.stem, "--quiet", env=cold)[0]
            for path in CONFIGS.glob("book/*.yaml")
        )
        yield ["All of `configs/book/`, from a cold cache", f"{book:.0f} s", "60 s"]
        yield ["50 launches at once, on a cold cache", _launch_at_once(50), "50"]
        long = [
            ("mc-es", "--episodes", "1e11", "--runs", "100"),
            ("mc-predict", "--episodes", "1e12"),
            ("bandit", "--steps", "1e9"),
        ]
        slowest = max(_time_to_stop(*each) for each in long)
        yield ["Ctrl-C to exit, the slowest of three commands", f"{slowest:.2f} s", "1 s"]

    table(HEADERS, rows())


def every_command() -> None:
    """Seconds for 100 episodes and for the default size: the CLI with figures / the API without."""
    envs = ["Blackjack-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4", "Racetrack"]
    envs.append(str(CONFIGS / "mdp" / "inventory.yaml"))
    commands: list[tuple[Any, dict[str, str]]] = [
        (model, {})
        for model in (rlcli.McEs, rlcli.OnPolicy, rlcli.OffPolicy, rlcli.Td, rlcli.McPredict)
    ]
    commands += [(rlcli.OffPolicy, {"target_policy": "optimal"}), (rlcli.Solve, {})]

    def cell(model: Any, options: dict[str, str]) -> str:
        parts = []
        for size in ({},) if model is rlcli.Solve else ({"episodes": "100"}, {}):
            given = options | size
            rlcli.run(model(**options | dict.fromkeys(size, "1")))  # to load the kernel
            flags = [f"--{key.replace('_', '-')}={value}" for key, value in given.items()]
            through_api = seconds(partial(rlcli.run, model(**given)))
            parts.append(f"{cli(model.command, *flags)[0]:.1f} / {through_api:.2f}")
        return ", ".join(parts)

    table(
        ["Seconds", *(Path(env).stem for env in envs)],
        (
            [
                model.command + " prediction" * bool(more),
                *(cell(model, more | {"env": env}) for env in envs),
            ]
            for model, more in commands
        ),
    )
