"""A Dask cluster as workers. Whatever goes wrong with the cluster is a ConnectionError."""

import hashlib
import logging
import pickle
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import rlcli
from rlcli.errors import InputError, printable
from rlcli.experiments.experiment import Experiment
from rlcli.running.slices import Order, Slice, work_on


@cache
def versions() -> str:
    """What a slice's result depends on. Checkouts share a version, so the source is hashed too."""
    import numba

    sources = sorted(Path(rlcli.__file__).parent.rglob("*.py"), key=Path.as_posix)
    digest = hashlib.sha256("".join(path.read_text("utf-8") for path in sources).encode())
    return f"rlcli {rlcli.__version__} ({digest.hexdigest()[:8]}) and Numba {numba.__version__}"


@lru_cache(maxsize=8)
def _opened(sent: bytes) -> Experiment:
    experiment: Experiment = pickle.loads(sent)
    return experiment


def work_on_sent(sent: bytes, order: bytes) -> Slice:
    return work_on(_opened(sent), pickle.loads(order))


def _checked() -> Callable[[bytes, bytes], Any]:
    """A closure travels whole, so even a worker with no rlcli can run the check."""
    ours = versions()

    def slice_of_work(sent: bytes, order: bytes) -> Any:
        from distributed import get_worker

        try:
            from rlcli.running.cluster import versions

            theirs = versions()
        except ImportError:
            theirs = "another rlcli or none"
        if theirs != ours:
            raise ConnectionRefusedError(
                f"the worker at {get_worker().address} has {theirs}, and this machine has {ours}. "
                "Install the same on each worker, and restart it"
            )
        from rlcli.running.cluster import work_on_sent

        return work_on_sent(sent, order)

    return slice_of_work


class Cluster:
    """Each experiment is sent once. Dask keeps it, and hands it to each worker that needs it."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "--scheduler needs Dask. Install rlcli with its [cluster] extra."
            ) from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except Exception as error:  # Dask has no one type for a bad address or bad credentials.
            cause = f"cannot reach {address} ({error})."
            if address.startswith(("tls:", "wss:")):
                cause += " TLS needs certificates, under distributed.comm.tls in Dask's config."
            raise InputError(f"--scheduler: {cause}") from None
        self._address, self._had_workers = address, True
        self._sent: dict[Experiment, Any] = {}
        self._threads: dict[str, int] = {}
        self._busy: dict[Future[Slice], str | None] = {}

    @contextmanager
    def _asking(self) -> Iterator[None]:
        lost = ConnectionError(f"lost the scheduler at {self._address}")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except Exception as error:
            raise lost from error

    def _least_busy(self) -> str | None:
        """Left to itself, Dask would crowd the one worker that has the experiment already."""
        self._busy = {future: worker for future, worker in self._busy.items() if not future.done()}
        slices = Counter(self._busy.values())
        return min(self._threads, key=lambda at: slices[at] / self._threads[at], default=None)

    def submit(self, experiment: Experiment, order: Order) -> Future[Slice]:
        from distributed.protocol.pickle import dumps

        whole = None if experiment in self._sent else dumps(experiment)
        with self._asking(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            if whole is not None:  # As a task, it outlives a worker. Scattered data would not.
                key = f"experiment-{uuid.uuid4().hex}"
                self._sent[experiment] = self._client.submit(bytes, whole, key=key)
            chosen = self._least_busy()
            placing = {"workers": [chosen], "allow_other_workers": True} if chosen else {}
            remote = self._client.get_executor(pure=False, **placing)
            future: Future[Slice] = remote.submit(_checked(), self._sent[experiment], dumps(order))
        self._busy[future] = chosen
        return future

    def forget(self, experiment: Experiment) -> None:
        self._sent.pop(experiment, None)

    def threads(self) -> int:
        """A batch queue may hold the workers back for hours, so having none is no error."""
        with self._asking():
            self._threads = self._client.nthreads()
        count = sum(self._threads.values())
        if self._had_workers and not count:
            waiting = "The scheduler at %s has no workers. Waiting for one."
            logging.getLogger("rlcli").warning(waiting, printable(self._address))
        self._had_workers = count > 0
        return count

    def close(self) -> None:
        self._client.close()
