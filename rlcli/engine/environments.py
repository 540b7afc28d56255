"""The `env` that a learner steps: a table's sampler, a Gymnasium environment or a user's `step`."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy import float64, int64, uint32, uint64

from rlcli.arrays import Array, Record
from rlcli.engine.driver import RUNNING, TERMINATED, TRUNCATED, UNSTARTED
from rlcli.engine.intrinsics import call_address, rarely, step_in_python
from rlcli.engine.objects import CompiledObject, MisuseError, whole
from rlcli.engine.sampler import DONE, World, take, take_start
from rlcli.envs.table import END


class Environment(CompiledObject):
    """Keeps the rules and the counts of an episode. A subclass says where a step leads."""

    cursor: Record
    choices: Array  # per state, and 1 for the state after termination, which comes last
    pairs: Array  # records with `visits`
    max_steps: int
    limit_ends: bool  # whether the learner is told that the step cap is an end

    def _start(self) -> int:
        raise NotImplementedError

    def _outcome(self, action: int) -> tuple[int, float, bool, bool]:
        raise NotImplementedError

    def _begin(self) -> None:
        if self.cursor.checked and self.cursor.status != UNSTARTED:
            raise MisuseError("the episode has begun already. A call plays one, so reset once")
        self.cursor.status = RUNNING

    def _require_legal(self, action: int) -> None:
        if self.cursor.status == UNSTARTED:
            raise MisuseError("no episode has begun. Call env.reset() first")
        if self.cursor.status != RUNNING:
            raise MisuseError("the episode is over. Stop when it is terminated or truncated")
        if not 0 <= action < self.choices[self.cursor.state]:
            raise MisuseError("this state has no such action. See env.actions(state)")

    def actions(self, state: int) -> int:
        if not 0 <= whole(state) < len(self.choices):
            raise MisuseError("there is no such state")
        return int64(self.choices[uint64(state)])  # type: ignore[return-value]

    def reset(self) -> int:
        self._begin()
        self.cursor.state = self._start()
        return int64(self.cursor.state)  # type: ignore[return-value]

    def step(self, action: int) -> tuple[int, float, bool, bool]:
        cursor, chosen = self.cursor, whole(action)
        if cursor.checked:
            self._require_legal(chosen)
        if cursor.counts_visits:
            self.pairs[uint64(cursor.state * cursor.width + chosen)].visits += 1.0
        following, reward, terminated, truncated = self._outcome(chosen)
        cursor.length += 1
        cursor.earned += reward
        if rarely(terminated):
            cursor.status = TERMINATED
            return cursor.terminal, reward, True, False
        cursor.state = following
        if rarely(truncated or cursor.length == self.max_steps):
            cursor.status = TRUNCATED
            if self.limit_ends:
                return cursor.terminal, reward, True, False
            return following, reward, False, True
        return following, reward, False, False


class TableEnvironment(Environment):
    world: World
    stream: Record

    def _start(self) -> int:
        self.cursor.row, seen, _ = take_start(self.world, self.stream)
        return int64(seen)  # type: ignore[return-value]

    def _outcome(self, action: int) -> tuple[int, float, bool, bool]:
        row, seen, reward = take(self.world, self.cursor.row + uint32(action), self.stream)
        self.cursor.row = row
        return int64(seen), reward, row == DONE, False  # type: ignore[return-value]


LOGGED = np.dtype([("pair", "u4"), ("next_state", "i4"), ("reward", "f8")], align=True)


class HiddenEnvironment(Environment):
    """One with no table. It writes down each step, for a model to be fitted to."""

    log: Array  # LOGGED
    logged: Array  # how many

    def _note(self, action: int, following: int, reward: float) -> None:
        step = self.log[uint64(self.logged[0])]
        step.pair = self.cursor.state * self.cursor.width + action
        step.next_state, step.reward = following, reward
        self.logged[0] += 1


class SteppedEnvironment(HiddenEnvironment):
    # The `id` of each of these methods of a Stepper. The run must keep them alive.
    start_method: int
    step_method: int

    def _start(self) -> int:
        return step_in_python(self.start_method, 0)[0]

    def _outcome(self, action: int) -> tuple[int, float, bool, bool]:
        following, reward, terminated, truncated = step_in_python(self.step_method, action)
        self._note(action, END if terminated else following, reward)
        return following, reward, terminated, truncated


STATE, ACTION, FOLLOWING, REWARD = range(4)
"""The places in a simulator's `exchange`, of integers. The reward is there as its bits."""
NO_STATE = -1
"""A step from here draws a start."""


class SimulatedStep(CompiledObject):
    """A user's `step`, as a C function that takes the address of `exchange`."""

    function: int
    exchange: Array
    address: int

    def take(self, state: int, action: int) -> tuple[int, float]:
        self.exchange[STATE], self.exchange[ACTION] = state, action
        if not call_address(self.function, self.address):
            self.exchange[ACTION] = ~action  # Python finds the step at fault by this mark.
            raise RuntimeError("the environment failed")
        return int(self.exchange[FOLLOWING]), float(int64(self.exchange[REWARD]).view(float64))


class SimulatedEnvironment(HiddenEnvironment):
    simulated: SimulatedStep

    def _start(self) -> int:
        return self.simulated.take(NO_STATE, 0)[0]

    def _outcome(self, action: int) -> tuple[int, float, bool, bool]:
        following, reward = self.simulated.take(int64(self.cursor.state), action)  # type: ignore[arg-type]
        self._note(action, following, reward)
        return following, reward, following == END, False


class Callback:
    """Lets compiled code call a Python function of one integer.

    An exception cannot pass through compiled code, so it waits in `errors` for the caller.
    """

    def __init__(self, respond: Callable[[int], None]) -> None:
        self.errors: list[BaseException] = []
        errors = self.errors

        def guarded(argument: int) -> bool:
            try:
                respond(argument)
            except BaseException as error:
                errors.append(error)
            return not errors

        self._function: Any = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(guarded)
        self.address = int(ctypes.cast(self._function, ctypes.c_void_p).value or 0)

    @contextmanager
    def raising(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self.errors:
                raise self.errors[0]
