"""Progress on stderr: Rich bars on a terminal, and an occasional plain line elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from rlcli.views.meter import Status, watching

_FIRST_LINE, _LONGEST_GAP = 2.0, 600.0  # seconds


@contextmanager
def _lines() -> Iterator[None]:
    """The gap between lines doubles, so a long job's log stays short."""
    began, due = time.monotonic(), _FIRST_LINE

    def show(statuses: list[Status]) -> None:
        nonlocal due
        if (elapsed := time.monotonic() - began) > due:
            due = elapsed + min(elapsed, _LONGEST_GAP)
            texts = ". ".join(status.text for status in statuses)
            sys.stderr.write(f"[{timedelta(seconds=round(elapsed))}] {texts}\n")
            sys.stderr.flush()

    with watching(show, every=0.25):
        yield


@contextmanager
def _bars() -> Iterator[None]:
    @cache
    def live() -> Any:  # A short job does not wait for these imports.
        from rich.console import Console
        from rich.live import Live

        shown = Live(console=Console(stderr=True), transient=True, auto_refresh=False)
        return stack.enter_context(shown)

    def show(statuses: list[Status]) -> None:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        rows = Table.grid(padding=(0, 1))
        for text, share in statuses:
            bar = ProgressBar(None if share is None else 1, share or 0, width=16)
            percent = "" if share is None else f"{share:.0%}"
            rows.add_row(bar, f"{percent:>4}", Text(text, no_wrap=True, overflow="crop"))
        live().update(rows, refresh=True)

    with ExitStack() as stack, watching(show, every=0.1):
        yield


def showing_progress() -> AbstractContextManager[None]:
    return _bars() if sys.stderr.isatty() else _lines()
