"""What the runner needs of any command."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, TypeVar

from rlcli.arrays import Array, State
from rlcli.config.settings import Settings
from rlcli.experiments.saved_state import MEMORIES, Layout
from rlcli.results.result import Result

Given = TypeVar("Given", bound=Settings)
Value = TypeVar("Value")


class Budget(NamedTuple):
    seconds: float
    threads: int


class Experiment(ABC):
    """Validated work, as jobs that can each be advanced a slice at a time, anywhere.

    A job's state after a given amount of work depends on the settings and the job's number alone,
    and not on how the work was sliced. That is what makes threads, clusters, resuming and
    extending all agree with a straight run.
    """

    settings: Settings  # with every default filled in
    inputs: dict[str, str]  # each file read, and its hash
    jobs = 0
    episodes: int  # of each job, where it plays any
    unit = "episodes"
    steps_in_python = False
    can_replay = False

    def size(self, job: int) -> int:
        """The job's work, in `unit`s."""
        raise NotImplementedError

    def done(self, job: int, state: State) -> int:
        raise NotImplementedError

    def reached(self, state: State) -> int:
        """The episodes, or a bandit's steps, that a job with this state cannot go back on."""
        raise NotImplementedError

    def advance(self, job: int, state: State | None, budget: Budget) -> tuple[State, float]:
        """A new state some way on from `state`, and the seconds spent in sampling and updates."""
        raise NotImplementedError

    def begin(self, jobs: Sequence[int], budget: Budget) -> tuple[list[State], float]:
        """As `advance`, for the first of these new `jobs`, and as many more as it suits to take."""
        state, seconds = self.advance(jobs[0], None, budget)
        return [state], seconds

    def state_layout(self, job: int, state: State) -> Layout:
        """The arrays that a saved `state` of this job must have before a kernel may see it."""
        raise NotImplementedError

    def to_store(self, state: State) -> State:
        """What a checkpoint keeps of `state`."""
        return state | {name: state[name][:0] for name in state.keys() & MEMORIES}

    def in_main_thread(self, job: int) -> bool:
        """Whether the job must run where Ctrl-C and a debugger can reach it."""
        return False

    def sample_of_steps(self, steps: int | None = None) -> list[str]:
        """Another process may take up the work only if it finds the same."""
        return []

    def from_store(self, state: State) -> State:
        """A checkpoint's `state` as it is needed today. It has not been checked yet."""
        return state

    def stopping(self) -> AbstractContextManager[None] | None:
        """Where a slice might never end by itself: a context in which it is made to."""
        return None

    def keeps_checkpoint(self) -> bool:
        """Whether the finished jobs' states would save work in an extension."""
        return self.jobs > 0

    def replay(self, run: int) -> Iterator[tuple[Array, Array]]:
        """A run's episodes again, in batches: STEP records, and whether each episode was cut."""
        raise NotImplementedError

    @abstractmethod
    def result(self, states: list[State]) -> Result: ...


def fresh_seed() -> int:
    return secrets.randbits(48)


def filled(setting: Value | None) -> Value:
    """A setting whose default has been filled in by now."""
    assert setting is not None
    return setting


def with_defaults(settings: Given, defaults: Mapping[str, object]) -> Given:
    """`settings` with each unset one that `defaults` names filled in."""
    unset = {name for name in defaults if getattr(settings, name, True) is None}
    return settings.model_copy(update={name: defaults[name] for name in unset})
