"""Turning a result's figures into files' bytes, here or in helper processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from rlcli.results.drawn import Drawn

if TYPE_CHECKING:
    from rlcli.results.result import Result


_SHARES = 4


def _draw(result: "Result", plot_format: str, share: slice = slice(None)) -> Drawn:
    """A share of the figures. Whatever goes wrong with one is told, and costs nothing else."""
    drawn = Drawn({}, {})
    try:
        from rlcli.views.figures import drawing

        for name in drawing.names(result)[share]:
            try:
                drawn.images[f"{name}.{plot_format}"] = drawing.render(result, name, plot_format)
            except Exception as error:
                drawn.failures[f"{name}.{plot_format}"] = f"{type(error).__name__}: {error}"
    except Exception as error:
        drawn.failures[f"*.{plot_format}"] = f"{type(error).__name__}: {error}"
    return drawn


class Painter:
    def draw(self, result: "Result", plot_format: str | None) -> Callable[[], Drawn]:
        """Begin to draw, and return a function that waits for the files. No format, no images."""
        wait = self._begin(result, plot_format) if plot_format else lambda: Drawn({}, {})
        if result.kind not in ("check", "comparison"):
            return wait
        from rlcli.views.documents import documents

        texts = documents(result)
        return lambda: Drawn(texts | (drawn := wait()).images, drawn.failures)

    def _begin(self, result: "Result", plot_format: str) -> Callable[[], Drawn]:
        return lambda: _draw(result, plot_format)

    def close(self) -> None:
        pass


class BackgroundPainter(Painter):
    """A helper imports matplotlib while this process learns, and then shares out the figures.

    Make it before any thread starts or any lock is taken, which a fork would share.
    """

    def __init__(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _warm_up)
        # Helpers inherit this mask, so Ctrl-C reaches only the process that can save the work.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])
        try:
            self._pool.submit(int)  # The first task starts it.
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
        self._helpers = multiprocessing.active_children()
        self._drawing: Future[Drawn] | None = None

    def _begin(self, result: "Result", plot_format: str) -> Callable[[], Drawn]:
        # No figure needs the row per run, and there can be millions of them.
        tables = {name: table for name, table in result.tables.items() if name != "runs"}
        here, sent = super()._begin(result, plot_format), replace(result, tables=tables)
        try:
            self._drawing = drawing = self._pool.submit(_share_out, sent, plot_format)
        except BrokenExecutor:
            return here

        def wait() -> Drawn:
            import_module("rlcli.views.summary")  # It will be wanted next, and this is idle time.
            try:
                return drawing.result()
            except Exception:  # Drawing here either works, or shows what went wrong.
                return here()

        return wait

    def close(self) -> None:
        """Helpers hold nothing of value, so one that is still importing is not waited for."""
        idle = self._drawing is None or self._drawing.done()
        for helper in self._helpers:
            helper.kill()
        self._pool.shutdown(wait=idle)  # The rest of a half-sent image would never come.


_forks: list[ProcessPoolExecutor] = []
"""In the helper. They have matplotlib already, which more helpers would each import."""


def _share_out(result: "Result", plot_format: str) -> Drawn:
    from rlcli.views.figures import drawing

    count = min(len(drawing.names(result)), _SHARES)
    shares = [
        _forks[0].submit(_draw, result, plot_format, slice(first, None, count))
        for first in range(1, count)
    ]
    drawn = _draw(result, plot_format, slice(0, None, max(count, 1)))
    for share in shares:
        drawn.images.update(share.result().images)
        drawn.failures.update(share.result().failures)
    return drawn


def _follow_parent() -> None:
    """End this process when its parent ends, however that comes about."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def _warm_up() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for stream in range(3):  # A reader of our output must not be kept waiting by a helper.
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    _follow_parent()

    from rlcli.views.figures import drawing

    drawing.warm_up()
    _forks.append(
        ProcessPoolExecutor(_SHARES - 1, multiprocessing.get_context("fork"), _follow_parent)
    )
    _forks[0].submit(int)  # The first task starts them all.
