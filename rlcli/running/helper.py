"""A helper process, for work that steps in Python and so cannot share a process's cores.

`multiprocessing` would run the user's script again in each, where it is not guarded by `__main__`.
So a helper is a plain child that reads pickles from its input. It ends when that input does.
"""

import io
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

import cloudpickle

from rlcli.experiments.experiment import Experiment
from rlcli.running.slices import Order, Slice, work_on

# The parent's paths, so that it finds the same rlcli and the same modules of the user's.
_START = "import sys; sys.path[:] = sys.argv[1:]; from rlcli.running.helper import serve; serve()"


class DeclinedError(Exception):
    """The slice is to be played in the user's own process, where any fault can be seen whole."""


class Answer(NamedTuple):
    done: Slice
    printed: str  # These two are passed on by the parent, which may be drawing a bar.
    warned: str


def parcel_of(experiment: Experiment) -> bytes:
    return bytes(cloudpickle.dumps((experiment, experiment.sample_of_steps())))


class Helper:
    """It holds one experiment at a time, which is sent once."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the process that can save the work.
        )
        self._thread = ThreadPoolExecutor(1)
        self.holds: bytes | None = None
        self._ready = self._thread.submit(self._answer)
        self._latest: Future[Any] = self._ready

    @property
    def is_at_work(self) -> bool:
        return self._ready.done() and self._process.poll() is None

    @property
    def is_free(self) -> bool:
        return self.is_at_work and self._latest.done()

    def _answer(self) -> Any:
        assert self._process.stdout is not None
        return pickle.load(self._process.stdout)

    def _ask(self, new: bytes | None, order: Order) -> Slice:
        assert self._process.stdin is not None
        self._process.stdin.write(pickle.dumps((new, order)))
        self._process.stdin.flush()
        answer: Answer | None = self._answer()
        if answer is None:
            raise DeclinedError
        sys.stdout.write(answer.printed)
        sys.stderr.write(answer.warned)
        return answer.done

    def submit(self, parcel: bytes, order: Order) -> Future[Slice]:
        """Whatever the future raises, the slice is to be played in this process."""
        new, self.holds = None if parcel is self.holds else parcel, parcel
        self._latest = self._thread.submit(self._ask, new, order)
        return self._latest

    def close(self) -> None:
        self._process.kill()
        self._thread.shutdown()
        with suppress(OSError), self._process:  # This closes its pipes.
            pass


def _opened(parcel: bytes) -> Any:
    experiment, sample = pickle.loads(parcel)
    if experiment.sample_of_steps(len(sample)) != sample:
        raise DeclinedError
    return experiment


def _decline(*arguments: object, **named: object) -> None:
    raise DeclinedError


def serve() -> None:
    """In the helper. The user's code gets neither the real input nor the real output."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.breakpointhook = _decline
    received: SimpleQueue[tuple[bytes | None, Order]] = SimpleQueue()

    def listen() -> None:
        """In a thread, so that the helper ends with its parent even in an endless loop."""
        try:
            while True:
                received.put(pickle.load(orders))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    import rlcli.experiments.control.experiment  # noqa: F401  # It is not free until it has Numba.

    answer: Answer | None = None
    experiment: Any = None
    while True:
        answers.write(pickle.dumps(answer))
        answers.flush()
        new, order = received.get()
        try:
            if new is not None:
                experiment = None  # in case it is declined
                with redirect_stdout(io.StringIO()):
                    experiment = _opened(new)
            with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
                answer = Answer(work_on(experiment, order), out.getvalue(), errors.getvalue())
        except BaseException:
            answer = None
