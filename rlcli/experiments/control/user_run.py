"""One run of a user's learner."""

import inspect
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np

from rlcli import limits
from rlcli.arrays import State
from rlcli.engine.driver import Play, Switches, compiled_loop, python_loop
from rlcli.engine.streams import Purpose, seed_sequence
from rlcli.engine.user_functions import compile_functions
from rlcli.experiments.control.curve_plan import NO_CURVE, CurvePlan
from rlcli.experiments.control.run import ControlRun
from rlcli.experiments.control.setup import Setup
from rlcli.experiments.users_code import UsersCode, UsersRun
from rlcli.user_code.frozen import Frozen


@lru_cache(maxsize=64)
def _compiled(frozen: Frozen, error_model: str, takes_episode: bool, switches: Switches) -> Play:
    (learn,) = compile_functions(frozen, error_model)
    return compiled_loop(learn, takes_episode, switches, allocates=True)


class UsersLearner(UsersCode):
    def try_to_compile(self, setup: Setup) -> None:
        self.compile_by(lambda: self.open(setup, [0], None))

    def open(
        self, setup: Setup, runs: Sequence[int], saved: State | None, plan: CurvePlan = NO_CURVE
    ) -> "LearnersRun":
        """Only the first of the `runs`: each has its own `random` and `np.random`."""
        return LearnersRun(self, self.compiled, setup, runs[0], saved, plan)


def _defaults_of(function: Callable[..., Any]) -> dict[str, object]:
    parameters = inspect.signature(function, follow_wrapped=False).parameters
    return {name: parameter.default for name, parameter in parameters.items()}


class LearnersRun(UsersRun, ControlRun):
    def __init__(
        self,
        code: UsersCode,
        compiled: bool,
        setup: Setup,
        run: int,
        saved: State | None,
        plan: CurvePlan = NO_CURVE,
    ) -> None:
        self.setup, self.number = setup, run
        sequence = seed_sequence(setup.seed, Purpose.GLOBAL_RANDOM, run)
        UsersRun.__init__(self, code, compiled, saved, sequence)
        defaults = _defaults_of(self.functions[0])
        ControlRun.__init__(self, setup, [run], saved, plan, self._loop(), True, defaults)
        self.state["twisters"] = self.twisters
        if not compiled:
            self.patience = 2e-7  # Its memory is pickled.

    def _loop(self) -> Play:
        signature, (function,) = self.setup.signature, self.functions
        if self.compiled:
            switches = self.setup.switches(checked=True)
            return _compiled(self.code.frozen, self.error_model, signature.takes_episode, switches)

        def by_name(*arguments: object) -> None:
            function(**dict(zip(signature.takes, arguments, strict=True)))

        has_keyword_only = function.__code__.co_kwonlyargcount > 0
        return python_loop(by_name if has_keyword_only else function, signature.takes_episode)

    @property
    def position(self) -> int:
        return self.episodes

    def learn_towards(self, episodes: int) -> None:
        self.play_guarded(episodes)

    def snapshot(self) -> State:
        return self._with_own_state(ControlRun.snapshot(self))

    def _play_unguarded(self, position: int) -> None:
        ControlRun.learn_towards(self, position)

    def _opened(self, saved: State | None, compiled: bool) -> Self:
        return type(self)(self.code, compiled, self.setup, self.number, saved)

    def _at_fault(self) -> str:
        return f"In episode {self.episodes:,}, the learner"

    def _unsound(self) -> str | None:
        """An entry of `q` that is NaN, infinite or huge. Our own tables refuse those at once."""
        if "q" not in self.state:
            return None
        q = self.state["q"][:-1]
        exists = np.arange(q.shape[1]) < self.kit.choices[:-1, None]
        if not (bad := ~(np.abs(q) <= limits.LEARNT_MAGNITUDE) & exists).any():
            return None
        state, action = np.argwhere(bad)[0]
        return f"q[{state}, {action}] to {q[state, action]:.3g}"
