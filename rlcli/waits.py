"""What the user is waiting for just now, for a terminal or a notebook to show if it lasts."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(eq=False)
class Wait:
    doing: str
    total: int | None = None
    unit: str = ""
    done: int = 0
    began: float = field(default_factory=time.monotonic)


UNDER_WAY: list[Wait] = []
"""Of all threads, oldest first. A display looks here now and then, so a wait costs nothing."""


@contextmanager
def waiting(doing: str, total: int | None = None, unit: str = "") -> Iterator[Wait]:
    """Around work that can take seconds. Work that can count itself adds to `done`."""
    UNDER_WAY.append(wait := Wait(doing, total, unit))
    try:
        yield wait
    finally:
        UNDER_WAY.remove(wait)
