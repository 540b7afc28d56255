"""What the user is waiting for just now, for a terminal or a notebook to show if it lasts."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(eq=False)
class Wait:
    doing: str
    total: int | None = None
    unit: str = ""  # of `total` and `done`, if the work can count itself
    done: int = 0
    earlier: int = 0  # of what is done: that from before a resume, which is no part of the rate
    is_main: bool = False  # a launch's own work, which stays in view
    began: float = field(default_factory=time.monotonic)


UNDER_WAY: list[Wait] = []
"""Of all threads, oldest first. A display looks here now and then, so a wait costs little."""


@contextmanager
def waiting(doing: str, total: int | None = None, unit: str = "") -> Iterator[Wait]:
    """Around work that can take seconds."""
    UNDER_WAY.append(wait := Wait(doing, total, unit))
    try:
        yield wait
    finally:
        UNDER_WAY.remove(wait)
