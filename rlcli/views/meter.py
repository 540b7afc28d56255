"""Watching what the user waits for, and saying how far it has come."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

from rlcli.errors import printable
from rlcli.views.counts import compact
from rlcli.waits import UNDER_WAY, Wait

_QUIET_SECONDS = 0.5  # Anything shorter would only flicker.


class Status(NamedTuple):
    text: str
    share: float | None  # that is done, if it is known


def _status(wait: Wait) -> Status:
    doing, done, total = printable(wait.doing), wait.done, wait.total
    if not total:
        return Status(f"{doing}: {compact(done)} {wait.unit}" if done else doing, None)
    text = f"{doing}: {compact(done)} of {compact(total)} {wait.unit}"
    if (rate := (done - wait.earlier) / max(time.monotonic() - wait.began, 1e-9)) > 0:
        left = timedelta(seconds=round(min((total - done) / rate, 1e12)))
        text += f", {compact(rate)}/s, {left} left"
    return Status(text, done / total)


def _statuses() -> list[Status]:
    """The launch's own work while it goes on, and the latest other wait that has lasted."""
    waits, lately = list(UNDER_WAY), time.monotonic() - _QUIET_SECONDS
    main = [wait for wait in waits if wait.is_main and wait.done != wait.total][-1:]
    others = [wait for wait in waits if not wait.is_main]
    lasting = [wait for wait in others if wait.began < lately] or ([] if main else others[:1])
    return [_status(wait) for wait in main + lasting[-1:]] or [Status("Working", None)]


@contextmanager
def watching(show: Callable[[list[Status]], None], every: float) -> Iterator[None]:
    """Call `show` from another thread, `every` so many seconds, once there has been a wait."""
    is_over = threading.Event()

    def watch() -> None:
        seconds = _QUIET_SECONDS
        while not is_over.wait(seconds):
            show(_statuses())
            seconds = every

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
