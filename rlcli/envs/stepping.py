"""Playing an environment in Python, in a way that can be stopped and taken up again.

Kernels have no bounds checks, so all that the environment returns is checked here.
"""

import reprlib
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from rlcli.envs.gym_layers import line_that_defines
from rlcli.envs.met_states import Menu, MetStates
from rlcli.envs.table import END
from rlcli.errors import InputError
from rlcli.limits import MAGNITUDE
from rlcli.user_code import global_random
from rlcli.user_code.blame import FAILURES, line_that_raised, what_was_raised

RESET = -1
_LEAST = -MAGNITUDE
_MOST_KNOWN = 200_000
_STEPS_PER_SEED = 512
_RETURNS = {
    "reset": "(observation, info)",
    "step": "(observation, reward, terminated, truncated, info)",
}


class Live(NamedTuple):
    env: Any
    number_of: Callable[[Any], Any]  # an observation, or its key in `MetStates`. It may raise
    first_action: int
    key_of: Callable[[Any], Hashable] | None = None  # to find a known observation by
    seeds: int = 2**128  # how many `reset` can take


def itself(seen: Hashable) -> Hashable:
    return seen


def as_reward(paid: Any) -> float:
    """Raises unless `paid` is one real number, small enough to be averaged."""
    if isinstance(paid, (np.ndarray, np.generic)):
        paid = paid.item()
    if not -MAGNITUDE <= paid <= MAGNITUDE:
        raise ValueError(paid)
    return float(paid)


def as_flag(flag: Any) -> bool:
    """Raises unless `flag` equals True or False: the text "False" would pass for true."""
    if (truth := bool(flag)) != flag:
        raise ValueError(flag)
    return truth


class Stepper:
    """An environment's state cannot be saved, but its seed and the actions since can.

    So it is seeded afresh every few hundred steps, and `history` (the number of seeds used, then
    each RESET and action since the last) replays it to where it was.

    Each seed goes to `random` and `np.random` too, so play it within `global_random.in_python`.
    With `met`, that numbers the states, and an action is a place in the state's menu.
    """

    def __init__(
        self, make: Callable[[int], Live], max_steps: int, met: MetStates | None = None
    ) -> None:
        with global_random.fixed():
            live = make(max_steps)
        self.env, self._number_of, self._first_action, self._key_of, self._seeds = live
        self._known: dict[Hashable, int] = {}
        # `recall(key(seen))` finds an observation's number. A key that changes nothing is left out.
        recall = self._known.__getitem__ if self._key_of else self._number_of
        self._look_up = recall, None if self._key_of is itself else self._key_of
        self.max_steps, self._length = max_steps, 0
        self._met = met
        self._menu: Menu = ()
        self.restart(0, [0])

    def restart(self, seed: int, history: list[int]) -> None:
        self.seed, self.history = seed, history[:1]
        for action in history[1:]:
            if action == RESET:
                self.reset()
            else:
                self.step(action)

    def reset(self) -> int:
        """Begin an episode, and give its first observation's number."""
        self._forget_if_long()  # The last episode may have been left unfinished.
        seed = (self.seed + self.history[0]) % self._seeds if len(self.history) == 1 else None
        if seed is not None:
            global_random.reseed(seed)
        self.history.append(RESET)
        self._length = 0
        try:
            seen, info = self.env.reset(seed=seed)
        except FAILURES as error:
            raise self._failure("reset", error) from error
        recall, key = self._look_up
        try:
            number: int = recall(seen if key is None else key(seen))
        except Exception:
            number = self._number("reset", seen)
        if self._met is not None and (number := self._meet("reset", self._met, number, info)) < 0:
            raise self._fault("reset", "gave an action_mask that allows no action")
        return number

    def step(self, action: int) -> tuple[int, float, bool, bool]:
        """The next observation's number, the reward, terminated and truncated.

        After termination the number is 0 and truncated is false. Steps are counted here, so the
        episode is truncated at `max_steps` whatever the environment says.
        """
        self.history.append(action)
        self._length += 1
        if (met := self._met) is not None:
            action = self._menu[action]
        try:
            seen, paid, terminated, truncated, info = self.env.step(action + self._first_action)
        except FAILURES as error:
            raise self._failure("step", error) from error
        try:
            # The usual types are spared a call, since this runs at every step.
            is_usual = type(paid) is float or type(paid) is int
            reward = paid + 0.0 if is_usual and _LEAST <= paid <= MAGNITUDE else as_reward(paid)
        except Exception:
            fault = f"paid {reprlib.repr(paid)}, but a reward is one number within ±{MAGNITUDE:g}"
            raise self._fault("step", fault, "reward") from None
        if truncated is not False or (terminated is not False and terminated is not True):
            terminated, truncated = self._flags(terminated, truncated)
        if terminated:
            self._forget_if_long()
            return 0, reward, True, False
        if truncated or self._length >= self.max_steps:
            truncated = True
            self._forget_if_long()
        recall, key = self._look_up
        try:
            number: int = recall(seen if key is None else key(seen))
        except Exception:
            number = self._number("step", seen)
        if met is not None and (number := self._meet("step", met, number, info)) < 0:
            self._forget_if_long()
            return 0, reward, True, False
        return number, reward, False, truncated

    def _meet(self, method: str, met: MetStates, key: Any, info: Any) -> int:
        """The number of an observation with its mask, or END if that allows no action."""
        try:
            menu = self._menu = met.menu_in(info)
        except Exception:
            fault = f"must give an action_mask of {met.width} ones and zeros"
            raise self._fault(method, f"{fault}, not {reprlib.repr(info)}") from None
        if (number := met.numbers.get((key, menu))) is not None:
            return number
        return met.add(key, menu) if menu else END

    def _forget_if_long(self) -> None:
        if len(self.history) > _STEPS_PER_SEED:
            self.history = [self.history[0] + 1]

    def _flags(self, terminated: Any, truncated: Any) -> tuple[bool, bool]:
        try:
            return as_flag(terminated), as_flag(truncated)
        except Exception:
            given = f"terminated={reprlib.repr(terminated)} and truncated={reprlib.repr(truncated)}"
            raise self._fault("step", f"gave {given}, but each must be True or False") from None

    def _fault(self, method: str, fault: str, *helpers: str) -> InputError:
        where = line_that_defines(self.env, *helpers, method)
        return InputError(f"--env: its {method} {fault}{where}.")

    def _number(self, method: str, seen: Any) -> Any:
        try:
            number = self._number_of(seen)
        except Exception:
            fault = f"showed {reprlib.repr(seen)}, which its observation space lacks"
            raise self._fault(method, fault, "observation") from None
        if self._key_of and len(self._known) < _MOST_KNOWN and getattr(seen, "dtype", 0) != "O":
            with suppress(TypeError, AttributeError):
                self._known[self._key_of(seen)] = number
        return number

    def _failure(self, method: str, error: BaseException) -> InputError:
        if isinstance(error, TypeError | ValueError) and not line_that_raised(error):
            # The user's code did not raise it: the call, or unpacking its result, went wrong.
            takes = "seed and options" if method == "reset" else "an action"
            contract = f"must take {takes}, and return {_RETURNS[method]}"
            return self._fault(method, f"{contract}: {error}")
        return InputError(f"--env: its {method} raised {what_was_raised(error)}.")
