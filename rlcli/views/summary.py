"""The summary that a finished command prints."""

import io
from collections.abc import Callable

from rich.console import Console

from rlcli.results.result import Result
from rlcli.shell import pastable
from rlcli.summaries import AnySummary
from rlcli.views import (
    summary_bandit,
    summary_grades,
    summary_policy,
    summary_sweep,
    summary_values,
)
from rlcli.views.counts import compact
from rlcli.views.text import new_console, say

_BODIES: dict[str, Callable[[Console, Result], None]] = {
    "control": summary_policy.control,
    "solution": summary_policy.solution,
    "prediction": summary_values.prediction,
    "log": summary_values.log,
    "check": summary_values.check,
    "gradebook": summary_grades.gradebook,
    "bandit": summary_bandit.bandit,
    "comparison": summary_sweep.comparison,
}


def _heading(result: Result) -> tuple[str, list[str]]:
    summary = result.summary_as(AnySummary)
    subject = summary["log"] or summary["env"] or summary["arms"]
    name = " ".join(
        filter(None, [summary["command"], result.config.get("method"), summary["learner"]])
    )
    is_bandit = result.kind == "bandit"
    count, unit = (summary["steps"], "step") if is_bandit else (summary["episodes"], "episode")
    details = [f"{count:,} {unit}{'s' * (count != 1)}"] if count else []
    runs, seconds = (summary["runs"] or 1), summary["learn_seconds"]
    details += [f"{runs:,} runs, with 95% intervals"] * (runs > 1)
    details += [f"gamma {summary['gamma']:g}"] if summary["gamma"] is not None else []
    if (step := summary["step_size"]) is not None:
        details.append("sample averages" if step == "1/n" else f"step size {step}")
    details += [f"seed {summary['seed']}"] if summary["seed"] is not None else []
    if count and seconds and result.kind in ("control", "prediction"):
        details.append(f"{seconds:.2f} s at {compact(count * runs / seconds)}/s")
    return f"{name} on {subject}" if subject else name, details


def _write(console: Console, result: Result) -> None:
    summary = result.summary_as(AnySummary)
    title, details = _heading(result)
    say(console, title, "bold")
    for line in (", ".join(details), summary["rules"]):
        if line:
            say(console, line, "dim")
    say(console)
    _BODIES[result.kind](console, result)
    say(console)
    for note in summary["notes"]:
        say(console, f"Note: {note}", "yellow")


def recorded(result: Result) -> Console:
    """A console that holds the summary, to be exported."""
    console = Console(
        file=io.StringIO(), record=True, width=100, highlight=False, force_jupyter=False
    )
    _write(console, result)
    return console


def as_text(result: Result) -> str:
    return recorded(result).export_text()


def show(result: Result) -> None:
    console = new_console()
    _write(console, result)
    if result.folder is not None:
        say(console, f"Files are in {pastable(result.folder)}", "bold")
        names = sorted(path.name for path in result.folder.iterdir() if path.is_file())
        shown = [
            name for name in names if name.endswith((".csv", ".md", ".tex", ".png", ".svg", ".pdf"))
        ]
        say(console, " ".join(shown), "dim")
