"""When helper processes are worth starting, and which of them is free for what."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from rlcli.running.task import Task
from rlcli.running.workers import usable_cores

if TYPE_CHECKING:
    from rlcli.running.helper import Helper

_SECONDS_WORTH_IT = 1.5  # of work in Python. A helper takes a third of that to start


class Helpers:
    """This process works until they are ready. It then only hands out their work, since a thread
    that steps in Python can keep the others from the interpreter for a long time."""

    def __init__(self) -> None:
        self._started: list[Helper] = []
        self.seconds_in_python = 0.0  # so far, in this process

    @staticmethod
    def can_take(task: Task) -> bool:
        return task.experiment.steps_in_python and not task.stays_here

    def start_if_worth_it(self, tasks: list[Task], workers: int) -> None:
        tasks = list(filter(self.can_take, tasks))
        wanted = min(workers, usable_cores(), sum(task.unfinished for task in tasks))
        if wanted < 2 or wanted <= len(self._started) or sys.gettrace():  # A debugger sets that.
            return
        if self.seconds_in_python + sum(task.seconds_left() for task in tasks) > _SECONDS_WORTH_IT:
            from rlcli.running.helper import Helper

            with suppress(OSError):  # Then the work is all done here.
                self._started.extend(Helper() for _ in range(len(self._started), wanted))

    def prepare(self, task: Task) -> None:
        """Here and not in a helper's thread, so that Ctrl-C can stop an environment that hangs."""
        if task.parcel is None and self.can_take(task):
            from rlcli.running.helper import parcel_of

            try:
                task.parcel = parcel_of(task.experiment)
            except Exception:
                task.stays_here = True

    def free(self) -> list[Helper]:
        return [helper for helper in self._started if helper.is_free]

    def relieve_of(self, task: Task) -> bool:
        """Whether this process should leave the task to them."""
        return self.can_take(task) and any(helper.is_at_work for helper in self._started)

    def close(self) -> None:
        for helper in self._started:
            helper.close()
