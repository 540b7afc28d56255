"""Ctrl-C, Windows' Ctrl-Break, SIGTERM, and the SIGHUP of a terminal that closes."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType


def _on_signals(handler: Callable[[int, FrameType | None], None]) -> None:
    signal.signal(signal.SIGINT, handler)
    signal.signal(signal.SIGTERM, handler)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, handler)
    # Under nohup it is ignored, and must stay so.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, handler)


def stop_at_once() -> None:
    """For while there is nothing to save."""

    def stop(number: int, frame: FrameType | None) -> None:
        with suppress(OSError):
            os.write(2, b"Interrupted.\n")
        os._exit(128 + number)

    _on_signals(stop)


def stop_by_exception() -> list[int]:
    """The first signal raises KeyboardInterrupt. Each is added to the list that is returned."""
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if len(received) == 1:  # A second signal must not cut the checkpoint short.
            raise KeyboardInterrupt

    def stop_again(unraisable: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception raised inside a finaliser or a C callback, as in compiling."""
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            from threading import Timer

            # On Windows, `os.kill` would end the process with nothing saved.
            Timer(0.02, signal.raise_signal, received[:1]).start()
            received.clear()

    _on_signals(stop)
    sys.unraisablehook = stop_again
    return received
