"""Whether intervals cover, verdicts hold and estimators pay, on fresh seeds.

"Plain" is the first release's interval from the same samples: the mean and 1.96 standard errors,
or Student's over runs. INTERVALS_EFFORT=5 takes five times the repetitions.
"""

import csv
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import hard_problems
import rlcli
from measure import table

EFFORT = float(os.environ.get("INTERVALS_EFFORT", "1"))
LAKE = {"env": "FrozenLake-v1", "target_policy": "optimal"}
HEADERS = ["Case", "Given", "Cover", "Plain: given", "Plain: cover", "Width over plain"]
# For each thing estimated: the truth, our interval's ends, the estimate and the plain reach.
Trial = Callable[[], Any]


def _times(count: int) -> range:
    return range(max(2, round(count * EFFORT)))


def _run(model: Any, **settings: Any) -> Any:
    return rlcli.run(model(**settings), jobs=1)


def _row(name: str, trials: list[Any]) -> list[str]:
    truth, low, high, value, reach = np.hstack([np.reshape(each, (5, -1)) for each in trials])
    given, plain = np.isfinite(low), np.isfinite(reach)
    covers = (low <= truth + 1e-9) & (truth - 1e-9 <= high)
    both = given & plain

    def share(hits: Any, among: Any) -> str:
        return f"{hits[among].mean():.1%}" if among.any() else "-"

    width = (high - low)[both].sum() / (2 * reach[both].sum()) if reach[both].any() else np.nan
    return [
        name,
        f"{given.sum():,} of {len(given):,}",
        share(covers, given),
        f"{plain.sum():,}",
        share(np.abs(value - truth) <= reach + 1e-9, plain),
        f"{width:.2f}".replace("nan", "-"),
    ]


def _repeated(name: str, count: int, trial: Trial) -> list[str]:
    return _row(name, [trial() for _ in _times(count)])


def _start(result: Any, truth: float | None = None) -> list[float]:
    summary = result.summary
    stderr = np.nan if summary["start_stderr"] is None else summary["start_stderr"]
    value, reach = summary["start_value"], 1.96 * stderr
    if (runs := summary.get("runs") or 1) > 1:
        value, reach = _student(result.tables["runs"]["start_value"], runs)
    ends = summary["start_value_interval"] or [np.nan] * 2
    truth = summary["exact_start_value"] if truth is None else truth
    return [truth, *ends, np.nan if value is None else value, reach]


def _entries(entries: Any) -> Any:
    columns = [entries[name] for name in ("exact", "low", "high", "value")]
    return np.array([*columns, 1.96 * entries["stderr"]])[:, entries["visits"] > 0]


def _student(samples: Any, runs: int) -> tuple[float, float]:
    return samples.mean(), stats.t.ppf(0.975, runs - 1) * stats.sem(samples)


def _over_runs(name: str, count: int, runs: int, metric: str, model: Any, **settings: Any) -> Any:
    """The truth is the mean of many more runs."""
    many = 20_000 if model is rlcli.Bandit else max(count * runs // 2, 200)
    truth, trials = _run(model, runs=round(many * EFFORT), **settings).summary[metric], []
    for _ in _times(count):
        result = _run(model, runs=runs, **settings)
        ends = result.summary[f"{metric}_interval"] or [np.nan] * 2
        trials.append([truth, *ends, *_student(result.tables["runs"][metric], runs)])
    return _row(name, trials)


def _logged(problem: dict[str, Any], episodes: int, **more: Any) -> Any:
    Path("log.parquet").unlink(missing_ok=True)
    rlcli.run(rlcli.OffPolicy(episodes=episodes, **problem), jobs=1, save_episodes="log.parquet")
    target = {name: problem[name] for name in ("env", "target_policy")}
    return _run(rlcli.OffPolicy, log="log.parquet", **target, **more)


def _off_policy(**settings: Any) -> Trial:
    return lambda: _start(_run(rlcli.OffPolicy, **settings))


def _values(model: Any, **settings: Any) -> Trial:
    return lambda: _entries(_run(model, **settings).values)


def _clicks(items: int, rate: float, rows: int) -> Trial:
    return lambda: _start(_run(rlcli.OffPolicy, **hard_problems.clicks(items, rate, rows)), rate)


def _crashes(in_gymnasium: bool) -> Trial:
    env, truth = hard_problems.crashes(in_gymnasium)

    def trial() -> list[float]:
        summary = _run(rlcli.McPredict, env=env, episodes=1).summary
        assert any("never seen" in note for note in summary["notes"])
        return [truth, *summary["policy_return_interval"], np.nan, np.nan]

    return trial


def coverage() -> None:
    """95% intervals on the cases that they were built for. Each should cover 93% or more."""

    def rows() -> Iterator[list[str]]:
        for length in (10, 30):
            problem = hard_problems.churn(length)
            name = f"Churn-{length} logs of 2,000 episodes"
            yield _repeated(name, 80, lambda problem=problem: _start(_logged(problem, 2000)))
        yield _repeated("FrozenLake off-policy, ε = 0.1", 30, _off_policy(episodes="200k", **LAKE))
        yield _repeated("2,000 rows of rare clicks", 200, _clicks(20, 0.005, 2000))
        large = _values(rlcli.McPredict, env="FrozenLake8x8-v1", episodes=10_000)
        yield _repeated("States of the large lake, random policy", 100, large)
        yield _over_runs("UCB's regret, 5 runs", 200, 5, "regret", rlcli.Bandit, agent="ucb:c=0.5")
        lake = {"env": "FrozenLake-v1", "episodes": 20_000}
        yield _over_runs("`td` on FrozenLake, 5 runs", 40, 5, "policy_return", rlcli.Td, **lake)
        pooled = _off_policy(episodes=2000, runs=10, behavior_epsilon=0.2, **LAKE)
        yield _repeated("FrozenLake off-policy, ε = 0.2, 10 runs", 40, pooled)
        yield _repeated("A crash in 1,000 episodes, `step` function", 100, _crashes(False))
        yield _repeated("The same, Gymnasium class", 30, _crashes(True))
        yield _repeated("Blackjack, `mc-predict`", 20, _values(rlcli.McPredict))
        for behavior in ({}, {"behavior_policy": "uniform"}):
            trial = _values(rlcli.OffPolicy, target_policy="stick:20", **behavior)
            yield _repeated(f"Blackjack, `off-policy`{', uniform' * bool(behavior)}", 20, trial)
        for agent in rlcli.Bandit().agent:
            yield _over_runs(
                f"`{agent}`, 1,000 runs", 60, 1000, "regret", rlcli.Bandit, agent=agent
            )

    table(HEADERS, rows())


def coverage_elsewhere() -> None:
    """The same on problems that had no part in their design. Random ones are new in each trial."""

    def random(part: str, **more: Any) -> Trial:
        def trial() -> Any:
            result = _run(rlcli.OffPolicy, episodes=3000, **hard_problems.random_problem(), **more)
            return _start(result) if part == "start" else _entries(result.tables[part])

        return trial

    def rows() -> Iterator[list[str]]:
        for name in ("weighted", "ordinary", "per-decision", "model", "doubly-robust"):
            yield _repeated(f"Random problems, `{name}`", 100, random("start", estimator=name))
        for name in ("weighted", "model", "doubly-robust"):
            trial = random("action_values", estimator=name, visit="every")
            yield _repeated(f"Their action values, `{name}`", 30, trial)
        yield _repeated("5,000 rows of clicks, 4 items, 1 in 500", 100, _clicks(4, 0.002, 5000))
        slippery = {"env": "CliffWalkingSlippery-v1", "policy": "optimal", "episodes": 300}
        yield _repeated("States of the slippery cliff", 50, _values(rlcli.McPredict, **slippery))
        for arms, agent in (("bernoulli:0.3,0.5,0.45", "thompson"), ("testbed:10", "ucb")):
            name, bandit = f"`{agent}` on `{arms}`, 8 runs", {"arms": arms, "agent": agent}
            yield _over_runs(name, 100, 8, "regret", rlcli.Bandit, steps=500, **bandit)
        # Discounted, since a few runs learn a policy that never ends and has no plain return.
        grid = {"env": "Gridworld", "episodes": 2000, "gamma": 0.99}
        name = "`mc-es` on Gridworld, 4 runs"
        yield _over_runs(name, 50, 4, "discounted_return", rlcli.McEs, **grid)

    table(HEADERS, rows())


def _checked(entries: Any, evidence: list[str], **settings: Any) -> bool | None:
    dropped = {"stderr", "visits", "exact", "low", "high"} - set(evidence)
    kept = {name: column for name, column in entries.items() if name not in dropped}
    with Path("mine.csv").open("w", newline="") as file:
        cells = (
            [cell if cell == cell else "" for cell in row]
            for row in zip(*kept.values(), strict=True)
        )
        csv.writer(file).writerows([list(kept), *cells])
    verdict: bool | None = _run(rlcli.Check, file="mine.csv", **settings).summary["within_noise"]
    return verdict


def verdicts() -> None:
    """How often a difference is claimed among equals, and how often `check` finds fault."""

    equal, rng = hard_problems.equal_agents(20), np.random.default_rng()

    def agents(count: int) -> bool:
        result = _run(rlcli.Bandit, agent=equal[:count], steps=50, runs=30)
        return any(each["within_noise"] is False for each in result.summary["agents"])

    def variants() -> bool:
        shared = {"steps": 50, "runs": 8, "seed": int(rng.integers(2**32))}
        sweep = [rlcli.Variant(each, rlcli.Bandit(agent=each, **shared)) for each in equal[:10]]
        result = rlcli.run(rlcli.Sweep(sweep), jobs=1)
        return any(each.get("within_noise") is False for each in result.summary["variants"])

    def rate(name: str, count: int, trial: Callable[[], bool | None], target: str) -> list[str]:
        found = [trial() for _ in _times(count)]
        unsure = f", and {found.count(None)} cannot tell" * (None in found)
        return [name, f"{found.count(True)} of {len(found)}{unsure}", target]

    def fails(model: Any, evidence: list[str], policy: str, claimed: str, **more: Any) -> Trial:
        def trial() -> bool | None:
            played = {"target_policy" if model is rlcli.OffPolicy else "policy": policy}
            settings = more or {"env": hard_problems.random_problem()["env"], "episodes": 5000}
            visit = {"visit": "every"} if evidence == ["visits"] else {}
            values = _run(model, **played, **settings, **visit).values
            passed = _checked(values, evidence, env=settings.get("env"), policy=claimed)
            return None if passed is None else not passed

        return trial

    def rows() -> Iterator[list[str]]:
        for count in (3, 20):
            yield rate(f"Claimed among {count} equal agents", 100, lambda n=count: agents(n), "5%")
        yield rate("Claimed among 10 equal variants", 30, variants, "5%")
        lake, whole = (
            {"env": "FrozenLake-v1", "episodes": 20_000},
            ["stderr", "visits", "low", "high"],
        )
        on, off, best = rlcli.McPredict, rlcli.OffPolicy, ("optimal", "optimal")
        for name, trial in (
            ("every-visit, `visits` only, FrozenLake", fails(on, ["visits"], *best, **lake)),
            ("the same, random problems", fails(on, ["visits"], "uniform", "uniform")),
            ("our off-policy table, FrozenLake", fails(off, whole, *best, **lake)),
            ("the same, with no `low` or `high`", fails(off, whole[:2], *best, **lake)),
            ("our off-policy table, random problems", fails(off, whole, *best)),
            ("the same, Blackjack", fails(off, whole, "stick:20", "stick:20", episodes="500k")),
        ):
            yield rate(f"`check` fails {name}", 100, trial, "1%")
        for name, model, evidence in (
            ("`visits` only", on, ["visits"]),
            ("off-policy", off, whole),
        ):
            trial = fails(model, evidence, "stick:19", "stick:20", episodes="100k")
            yield rate(f"`check` fails `stick:19` as `stick:20`, {name}", 20, trial, "All")

    table(["Verdict", "Found", "Target"], rows())


def estimators() -> None:
    """The start's RMSE over weighted sampling's, and how often each one's interval covers."""
    names = ["weighted", "model", "doubly-robust"]

    def row(name: str, count: int, **settings: Any) -> list[str]:
        results = [_run(rlcli.OffPolicy, estimator=names, **settings) for _ in _times(count)]
        truth = results[0].summary["exact_start_value"]
        value, low, high = (
            np.array([result.tables["estimates"][column] for result in results])
            for column in ("value", "low", "high")
        )
        rmse = np.sqrt(np.mean((np.nan_to_num(value) - truth) ** 2, axis=0))
        covers, given = ((low <= truth) & (truth <= high)).sum(0), np.isfinite(low).sum(0)
        cells = zip(rmse / rmse[0], covers, given, strict=True)
        return [name, *(f"{ratio:.3f}; {hits} of {among}" for ratio, hits, among in cells)]

    def rows() -> Iterator[list[str]]:
        yield row("FrozenLake, ε = 0.1, 5,000 episodes", 400, episodes=5000, **LAKE)
        half = {"behavior_epsilon": 0.5, "episodes": 5000}
        yield row("Taxi, ε = 0.5", 40, env="Taxi-v4", target_policy="optimal", **half)
        yield row("Blackjack, ε = 0.5", 100, target_policy="stick:20", **half)
        for length in (10, 30):
            yield row(f"Churn-{length}", 100, episodes=2000, **hard_problems.churn(length))

    table(["Problem", *names], rows())
