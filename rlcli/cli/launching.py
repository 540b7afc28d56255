"""Around each command: signals, the painter, what is printed, and the exit code."""

import gc
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import (
    AbstractContextManager,
    closing,
    contextmanager,
    nullcontext,
    redirect_stdout,
    suppress,
)
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from rlcli.cli.stopping import stop_at_once, stop_by_exception
from rlcli.errors import InputError, RunError, printable
from rlcli.reading.names import imports_code
from rlcli.running.workers import usable_cores
from rlcli.shell import pastable
from rlcli.summaries import AnySummary

if TYPE_CHECKING:
    from rlcli.results.result import Result
    from rlcli.views.painter import Painter

_HOW = ("out", "overwrite", "jobs", "scheduler", "allow_import", "save_episodes")


def _leave(code: int, message: str = "") -> NoReturn:
    if message:
        print(message, file=sys.stderr, flush=True)
    if code > 128:  # The checkpoint is saved, and a worker may be in the middle of a long step.
        os._exit(code)
    stop_at_once()
    gc.freeze()  # Spares the interpreter a last collection of all that was imported.
    raise SystemExit(code)


def _how_to_resume(error: BaseException, given: dict[str, Any]) -> str:
    if (folder := getattr(error, "folder", None)) is None:
        return ""
    words = ["rlcli", "resume", folder]
    for name in ("scheduler", "save_episodes"):
        words += [f"--{name.replace('_', '-')}", given[name]] if given.get(name) else []
    if given.get("allow_import") or given.get("learner") or imports_code(given.get("env") or ""):
        words.append("--allow-import")
    return f"\nResume with: {pastable(*words)}"


@contextmanager
def errors_as_messages(given: dict[str, Any]) -> Iterator[None]:
    stopped_by = stop_by_exception()
    try:
        yield
    except BaseException as error:
        if stopped_by:
            _leave(128 + stopped_by[0], "Interrupted." + _how_to_resume(error, given))
        if isinstance(error, InputError):
            _leave(2, f"Error: {printable(error)}")
        if isinstance(error, RunError | OSError | MemoryError):
            cause = printable(error) or "out of memory."
            _leave(1, f"Error: {cause}{_how_to_resume(error, given)}")
        raise


def _painter(draws: bool, jobs: int | None) -> "Painter":
    from rlcli.views.painter import BackgroundPainter, Painter

    cores = min(jobs or usable_cores(), usable_cores())
    if draws and cores > 1 and sys.platform == "linux":
        with suppress(OSError, NotImplementedError):  # Some containers allow no semaphores.
            return BackgroundPainter()
    return Painter()


def progress_unless_quiet(given: dict[str, Any]) -> AbstractContextManager[None]:
    from rlcli.cli.progress import showing_progress

    may_debug = given.get("compile") is False  # A debugger needs the terminal.
    return nullcontext() if given["quiet"] or may_debug else showing_progress()


def carry_out(
    given: dict[str, Any], draws: bool, work: Callable[..., "Result"], judges: bool = True
) -> None:
    """With `judges`, a failed check or variant in the result sets the exit code."""
    how = {name: given[name] for name in _HOW if name in given} | {"outputs": Path("outputs")}
    if given.get("scheduler"):
        import logging

        # Dask logs tracebacks for faults that we put into words. Its client has its own level.
        os.environ.setdefault("DASK_DISTRIBUTED__LOGGING__DISTRIBUTED", "critical")
        logging.getLogger("distributed.client").disabled = True
    with (
        closing(_painter(draws, given.get("jobs"))) as painter,
        redirect_stdout(sys.stderr),  # An environment's own prints are not results.
        progress_unless_quiet(given),
    ):
        result = work(**how, painter=painter)
    if given["json"]:
        print(json.dumps(result.summary, indent=2))
    elif not given["quiet"]:
        from rlcli.views.summary import show

        show(result)
    sys.stdout.flush()
    code, message = _verdict(result, given) if judges else (0, "")
    _leave(1 if result.undrawn else code, message)


def _verdict(result: "Result", given: dict[str, Any]) -> tuple[int, str]:
    """The exit code, and its cause where no summary has shown it."""
    summary = result.summary_as(AnySummary)
    causes = [
        f"{each['variant']}: {each['error']}" for each in summary["variants"] or [] if each["error"]
    ]
    causes += [
        f"{grade['file']}: {cause}"
        for grade in summary["grades"] or []
        if (cause := grade["error"] or grade["failure"])
    ]
    causes += filter(None, [summary["failure"]])
    shown = causes if given["quiet"] or given["json"] else []
    return int(bool(causes)), "\n".join(f"Failed: {printable(cause)}" for cause in shown)
