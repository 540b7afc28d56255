"""A user's `step` as a C function, compiled where Numba can take it.

Kernels call it by its address, so they are compiled once, whatever the problem. Compiled or not,
it reads a state and an action from `exchange`, and writes the next state and the reward there.
"""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from random import random
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy import float64, int64, uint64

from rlcli.arrays import Array
from rlcli.engine.compiling import c_function
from rlcli.engine.environments import (
    ACTION,
    FOLLOWING,
    NO_STATE,
    REWARD,
    STATE,
    Callback,
    SimulatedStep,
)
from rlcli.engine.state_numbers import UNLISTED, number_of, state_builder, state_tables
from rlcli.engine.stopping import is_stopping
from rlcli.engine.user_functions import checked_compiler, line_that_stopped
from rlcli.envs.simulator import PythonSteps, Rules, Simulator
from rlcli.envs.table import END
from rlcli.errors import InputError
from rlcli.limits import MAGNITUDE
from rlcli.user_code import global_random
from rlcli.user_code.frozen import Frozen

_SEARCH_SECONDS = 3.0


def _compile(simulator: Simulator, rules: Rules, rows: Array, slots: Array) -> Any:
    digest = Frozen(repr((simulator.starts, simulator.chances, simulator.frozen.digest)).encode())
    compile_ = checked_compiler(digest.digest, "python")
    step, build, acting = compile_(rules.step), state_builder(rules.states), len(rules.menus)
    actions = tuple(dict.fromkeys(action for menu in rules.menus for action in menu))
    places = {action: place for place, action in enumerate(actions)}
    offered = np.zeros((acting, max(map(len, rules.menus))), np.uint32)
    for row, menu in zip(offered, rules.menus, strict=True):
        row[: len(menu)] = [places[action] for action in menu]
    has_one_menu = all(tuple(menu) == actions for menu in rules.menus)

    if simulator.starts or rules.start is None:
        starts, marks = np.array(simulator.starts), np.array([*simulator.marks, np.inf])
        guide = np.searchsorted(marks, np.arange(8 * len(marks)) / (8 * len(marks)))

        def drawn() -> int:
            """As a bisection gives, but from a guess that is seldom short."""
            chance = random()
            place = guide[int(chance * len(guide))]
            while marks[place] <= chance:
                place += 1
            return int(starts[place])

        first = compile_(drawn)
    else:
        draw = compile_(rules.start)
        first = compile_(lambda: number_of(draw(), rows, slots))

    def number_or_end(following: Any) -> int:
        if following is None:
            return END
        number = number_of(following, rows, slots)
        return END if number >= acting else number

    numbered = compile_(number_or_end)

    def play(exchange: Any) -> bool:
        if exchange[STATE] == NO_STATE:
            exchange[FOLLOWING] = first()
            return bool(0 <= exchange[FOLLOWING] < acting)
        state, slot = uint64(exchange[STATE]), uint64(exchange[ACTION])
        following, paid = step(
            build(rows[state]), actions[slot if has_one_menu else offered[state, slot]]
        )
        number, reward = numbered(following), float64(paid + 0.0)
        exchange[FOLLOWING], exchange[REWARD] = number, reward.view(int64)
        return bool(number != UNLISTED and abs(reward) <= MAGNITUDE)

    played = compile_(play)

    def respond(exchange: Any) -> bool:
        try:
            return bool(played(exchange))
        except Exception:
            return False

    signature = types.int64(types.CPointer(types.int64))
    return c_function(respond, signature, f"step_{digest.digest}")


class Compiled(NamedTuple):
    function: Any  # or None
    obstacle: str | None  # the line that Numba could not compile


@lru_cache(maxsize=32)
def compiled(simulator: Simulator) -> Compiled:
    rules = simulator.rules()
    if (tables := state_tables(rules.states)) is None:
        return Compiled(None, "states that are not numbers, or tuples of numbers of one length")
    try:
        with warnings.catch_warnings(action="ignore"):
            return Compiled(_compile(simulator, rules, *tables), None)
    except Exception as error:  # Numba refuses code in many ways, and not all are its own.
        return Compiled(None, line_that_stopped(error, rules.step))


def is_compiled(simulator: Simulator) -> bool:
    return simulator.may_compile and compiled(simulator).function is not None


class Simulation:
    """One copy of a simulator, which draws from `twisters`. `memory` is a copy to go on from."""

    def __init__(self, simulator: Simulator, twisters: Array, memory: Frozen | None = None) -> None:
        self.simulator, self.twisters, self.exchange = simulator, twisters, np.zeros(4, np.int64)
        self.callback: Callback | None = None
        if is_compiled(simulator):
            self._function = compiled(simulator).function
            self.simulated = self._calling(self._function.address)
            return
        self.rules = simulator.rules(memory)
        steps = PythonSteps(simulator, self.rules)
        exchange: Any = self.exchange.data  # These are far quicker to index than arrays.
        as_floats: Any = self.exchange.view(float).data

        def respond(_: int) -> None:
            if (state := exchange[STATE]) == NO_STATE:
                exchange[FOLLOWING] = steps.start()
            else:
                exchange[FOLLOWING], as_floats[REWARD] = steps.step(state, exchange[ACTION])

        self.callback = Callback(respond)
        self.simulated = self._calling(self.callback.address)

    def _calling(self, function: int) -> SimulatedStep:
        return SimulatedStep(function, self.exchange, self.exchange.ctypes.data)

    @contextmanager
    def playing(self) -> Iterator[None]:
        """Around any kernel that calls it, so that it draws as it should and fails in words."""
        if self.callback is not None:
            with global_random.in_python(self.twisters), self.callback.raising():
                yield
            return
        try:
            with global_random.in_compiled_code(self.twisters):
                yield
        finally:
            if self.exchange[ACTION] < 0 and not is_stopping():
                self._fail_in_python()

    def _fail_in_python(self) -> None:
        """Compiled code cannot say what went wrong, so Python takes that step until it fails."""
        steps = PythonSteps(self.simulator, self.simulator.rules())
        state, action = int(self.exchange[STATE]), ~int(self.exchange[ACTION])
        deadline = time.perf_counter() + _SEARCH_SECONDS
        with global_random.in_python(self.twisters.copy()):
            while time.perf_counter() < deadline:
                steps.start() if state == NO_STATE else steps.step(state, action)
        doing = "start" if state == NO_STATE else f"{steps.where(state, action)}, step"
        raise InputError(
            f"{self.simulator.name}: {doing} failed when compiled, but not in Python"
            f"{self.simulator.step_line}. Use --no-compile."
        )
