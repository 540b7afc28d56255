"""Where slices of work run: on local threads, or on a Dask cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rlcli.experiments.experiment import Experiment
    from rlcli.running.slices import Order, Slice


class Workers(NamedTuple):
    submit: Callable[[Experiment, Order], Future[Slice]]
    forget: Callable[[Experiment], None]  # once it is finished
    size: Callable[[], int]  # a cluster's can change
    slice_seconds: float
    local: bool


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_workers(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    if scheduler is None:
        from rlcli.running.slices import work_on

        threads = jobs or usable_cores()
        executor = ThreadPoolExecutor(threads)

        def submit(experiment: Experiment, order: Order) -> Future[Slice]:
            return executor.submit(work_on, experiment, order)

        try:
            yield Workers(submit, lambda _: None, lambda: threads, 0.2, local=True)
        finally:
            executor.shutdown(wait=False, cancel_futures=True)
        return
    from rlcli.running.cluster import Cluster

    def size() -> int:
        threads = cluster.threads()  # Asked even with `jobs`, since it notices a lost scheduler.
        return jobs or max(1, threads)

    with closing(Cluster(scheduler)) as cluster:
        # Slices carry their state both ways, so they are longer here.
        yield Workers(cluster.submit, cluster.forget, size, 3.0, local=False)
