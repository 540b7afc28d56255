"""Output whose reader may leave, as `head` or a closed terminal does."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # Windows gives the second.


class _Outlet:
    """Drops what nobody is left to read, so that the work and its exit code are not affected."""

    def __init__(self, stream: TextIO) -> None:
        stream.reconfigure(errors="backslashreplace")  # type: ignore[attr-defined]
        self._stream, self._is_terminal = stream, stream.isatty()

    @contextmanager
    def _unless_gone(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in ((errno.EIO,) if self._is_terminal else _CLOSED_PIPE):
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())

    def write(self, text: str) -> int:
        with self._unless_gone():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._unless_gone():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def outlive_readers() -> None:
    sys.stdout, sys.stderr = _Outlet(sys.stdout), _Outlet(sys.stderr)
