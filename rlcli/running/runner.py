"""Keeping the workers busy with slices of jobs, and the checkpoints fresh."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from itertools import islice
from typing import NamedTuple

from rlcli.experiments.experiment import Budget, Experiment, filled
from rlcli.running.helpers import Helpers
from rlcli.running.slices import Order, Slice, work_on
from rlcli.running.task import Task
from rlcli.running.workers import Workers

CHECKPOINT_SECONDS = 15.0


class Jobs(NamedTuple):
    """New jobs of a task, or one that has begun."""

    task: Task
    numbers: Sequence[int]
    is_with_a_helper: bool = False


def _done_here(experiment: Experiment, order: Order) -> Future[Slice]:
    future: Future[Slice] = Future()
    try:
        future.set_result(work_on(experiment, order))
    except Exception as error:
        future.set_exception(error)
    return future


class Runner:
    def __init__(self, workers: Workers, advanced: Callable[[int], None]) -> None:
        self.workers, self.advanced = workers, advanced
        self.active: list[Task] = []
        self._ready: deque[Jobs] = deque()
        self._pending: dict[Future[Slice], Jobs] = {}
        self._helpers = Helpers()

    def checkpoint(self) -> None:
        for task in self.active:
            task.checkpoint()

    def abandon(self) -> None:
        """Leave no process behind, and no thread in a slice that might never end."""
        self._helpers.close()
        running = {future: jobs for future, jobs in self._pending.items() if not future.cancel()}
        for future, jobs in running.items() if self.workers.local else ():
            if (stopping := jobs.task.experiment.stopping()) is not None:
                with stopping:
                    wait([future], 1)

    def _admit(self, task: Task) -> None:
        experiment = task.experiment
        self.active.append(task)
        new = [job for job in range(experiment.jobs) if job not in task.states]
        begun = [job for job in sorted(task.states) if task.done(job) < experiment.size(job)]
        task.unfinished = len(new) + len(begun)
        self._ready.extend(
            Jobs(task, numbers) for numbers in (*([job] for job in begun), new) if numbers
        )
        self.advanced(sum(map(task.done, task.states)))

    @property
    def _unfinished(self) -> int:
        return sum(task.unfinished for task in self.active)

    def _take(self, ready: Jobs, count: int, seconds: float) -> tuple[Jobs, Order]:
        """Short jobs go several at once, but fewer near the end, so that workers end together."""
        task, numbers, _ = ready
        most = task.jobs_a_second * seconds / 4
        fair = self._unfinished / (2 * count) if count > 1 else most
        taken = max(1, int(min(most, max(fair, most / 8))))
        place = self._ready.index(ready)
        del self._ready[place]
        if numbers[taken:]:
            self._ready.insert(place, Jobs(task, numbers[taken:]))
        threads = max(1, count // self._unfinished) if self.workers.local else 1
        order = Order(numbers[:taken], task.states.get(numbers[0]), Budget(seconds, threads))
        return Jobs(task, order.jobs), order

    def _steps_here(self, jobs: Jobs) -> bool:
        """Whether they would hold this process's interpreter."""
        return self.workers.local and jobs.task.experiment.steps_in_python

    def _next_in_line(self, count: int) -> Iterator[Jobs]:
        return islice(self._ready, 4 * count)

    def _keep_helpers_busy(self, count: int) -> None:
        self._helpers.start_if_worth_it(self.active, count)
        for helper in self._helpers.free():
            for task in self.active:
                self._helpers.prepare(task)
            if fitting := [j for j in self._next_in_line(count) if Helpers.can_take(j.task)]:
                ready = next((j for j in fitting if j.task.parcel is helper.holds), fitting[0])
                jobs, order = self._take(ready, count, self.workers.slice_seconds)
                future = helper.submit(filled(jobs.task.parcel), order)
                self._pending[future] = jobs._replace(is_with_a_helper=True)

    def _may_start_here(self, jobs: Jobs) -> bool:
        """Threads that step in Python would only fight over the interpreter, so one does."""
        if not self._steps_here(jobs):
            return True
        others = (each for each in self._pending.values() if not each.is_with_a_helper)
        return not (self._helpers.relieve_of(jobs.task) or any(map(self._steps_here, others)))

    def _submit(self, count: int) -> None:
        workers = self.workers
        if workers.local:
            self._keep_helpers_busy(count)
        while len(self._pending) < 2 * count:
            if not (ready := next(filter(self._may_start_here, self._next_in_line(count)), None)):
                return
            jobs, order = self._take(ready, count, workers.slice_seconds)
            experiment = jobs.task.experiment
            if workers.local and experiment.in_main_thread(jobs.numbers[0]):
                self._pending[_done_here(experiment, order)] = jobs
                return
            self._pending[workers.submit(experiment, order)] = jobs

    def _collect(self, future: Future[Slice]) -> None:
        jobs = self._pending.pop(future)
        task, numbers, was_with_a_helper = jobs
        if task.error is not None:
            return
        try:
            states, began, ended, learning = future.result()
        except CancelledError:
            raise ConnectionError("the scheduler has stopped, or has dropped the work") from None
        except Exception as error:  # One variant's failure must not lose the others.
            if was_with_a_helper:
                task.stays_here = True
                self._ready.appendleft(Jobs(task, numbers))
            elif isinstance(error, ConnectionError):
                raise  # The cluster is at fault, and not this variant.
            else:
                task.error, task.unfinished = error, 0
                self._ready = deque(each for each in self._ready if each.task is not task)
            return
        task.timings.append((began, ended, learning))
        self._helpers.seconds_in_python += (ended - began) * self._steps_here(jobs)
        if numbers[0] not in task.states:
            task.jobs_a_second = len(states) / max(ended - began, 1e-4)
        if numbers[len(states) :]:
            self._ready.appendleft(Jobs(task, numbers[len(states) :]))
        gained = 0
        for job, state in zip(numbers, states, strict=False):
            before, task.states[job] = task.done(job), state
            gained += (done := task.done(job)) - before
            if done < task.experiment.size(job):
                self._ready.append(Jobs(task, [job]))
            else:
                task.unfinished -= 1
        task.gained += gained
        self.advanced(gained)

    def run(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """Yield each task as it finishes or fails. It stays active until the next is asked for."""
        waiting, saved, counted, count = iter(tasks), time.monotonic(), -1e9, 1
        while True:
            if time.monotonic() > counted + 1:
                count, counted = self.workers.size(), time.monotonic()
            while len(self.active) < 4 * count and self._unfinished < 2 * count:
                if (task := next(waiting, None)) is None:
                    break
                self._admit(task)
            if not self.active:
                return
            self._submit(count)
            if finished := [task for task in self.active if task.unfinished == 0]:
                self.workers.forget(finished[0].experiment)
                yield finished[0]
                self.active.remove(finished[0])
            completed, _ = wait(self._pending, 0 if finished else 0.05, FIRST_COMPLETED)
            for future in completed:
                self._collect(future)
            if time.monotonic() > saved + CHECKPOINT_SECONDS:
                self.checkpoint()
                saved = time.monotonic()
