"""Timing rlcli, and printing tables of what was found. Seeds are always fresh."""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import rlcli

HERE = Path(__file__).parent.resolve()
CONFIGS = HERE.parent / "configs"
RLCLI = [sys.executable, "-m", "rlcli"]
# A small parent, since a child's peak memory starts from that of the process that forked it.
_WATCH = (
    "import resource, subprocess, sys, time; began = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def process(*words: Any, env: dict[str, str] | None = None) -> tuple[float, float]:
    """A whole process's seconds, and its peak megabytes."""
    command = [sys.executable, "-S", "-c", _WATCH, *map(str, words)]
    seconds, peak = subprocess.check_output(command, text=True, env=env).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def cli(*words: Any) -> tuple[float, float]:
    return process(*RLCLI, *words, "--quiet")


def install(folder: str, *words: str) -> None:
    """A peer's packages, apart from our own."""
    command = [sys.executable, "-m", "pip", "install", "-q", "--target", folder, *words]
    subprocess.run(command, check=True, capture_output=True)


def seconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def rate(settings: Any, unit: str = "episodes") -> float:
    """Episodes or steps a second on one core, by the run's own `learn_seconds`."""
    summary = rlcli.run(settings, jobs=1).summary
    return float(summary[unit] * summary["runs"] / summary["learn_seconds"])


def bare_loop(
    make: Callable[[], Any], steps: int, clock: Callable[[], float] = time.perf_counter
) -> float:
    """A Gymnasium environment's steps a second, with actions drawn beforehand and no learning."""
    env = make()
    actions = random.choices(range(env.action_space.n), k=steps)
    began = clock()
    env.reset()
    for action in actions:
        _, _, ended, cut, _ = env.step(action)
        if ended or cut:
            env.reset()
    return steps / (clock() - began)


def side_by_side(*measures: Callable[[], float], rounds: int = 3) -> list[float]:
    """Medians of measures taken in turn, so that a noisy spell falls on all alike."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [median(column) for column in zip(*samples, strict=True)]


def millions(value: float) -> str:
    return f"{value / 1e6:.3g}M"


def against(ours: float, peer: float, target: float) -> list[str]:
    ratio = ours / peer
    verdict = "" if ratio >= target else " (missed)"
    return [millions(ours), millions(peer), f"{ratio:,.2f}", f"{target:g}{verdict}"]


def table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
