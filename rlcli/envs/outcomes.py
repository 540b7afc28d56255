"""A problem that lists its outcomes in Python, as a table searched from the start."""

import sys
from array import array
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress, islice
from numbers import Real
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.envs.definition import HASHABLE, Definition, is_hashable
from rlcli.envs.environment import Environment
from rlcli.envs.table import END, listed_table, misses_one, require_size
from rlcli.errors import InputError
from rlcli.user_code.blame import FAILURES, line_that_raised, place, shown, what_was_raised
from rlcli.waits import Wait, waiting

_FORM = "Each outcome is (probability, next state, reward)"
_CLOSE_IT = "Bound the states, or end episodes with a next state of None"


class _Numbers(dict[Hashable, int]):
    """Gives each new state the next number."""

    def __init__(self, states: Iterable[Hashable], is_closed: bool) -> None:
        self.states, self.is_closed = list(states), is_closed
        super().__init__({state: number for number, state in enumerate(self.states)} | {None: END})

    def __missing__(self, state: Hashable) -> int:
        if self.is_closed or sys.getsizeof(state) > limits.STATE_BYTES or state != state:
            raise KeyError(state)
        self[state] = len(self.states)
        self.states.append(state)
        return self[state]


class _Search:
    """A problem may have millions of outcomes, so each pair's are taken in whole.

    Only where that fails are they looked at one by one, to find the fault.
    """

    def __init__(self, definition: Definition, numbers: _Numbers) -> None:
        self.definition, self.numbers = definition, numbers
        self.outcomes = definition.values["outcomes"]
        self.counts, self.next_state = array("q"), array("q")
        self.probability, self.reward = array("d"), array("d")
        self.menus: list[Sequence[Hashable]] = []

    def run(self, wait: Wait) -> None:
        menu_of, width, states = self.definition.menus(), 0, self.numbers.states
        for state in states:  # It grows as we go.
            self.menus.append(menu := menu_of(state))
            for action in menu:
                self._take(state, action)
            width, wait.done = max(width, len(menu)), len(self.menus)
            if len(states) > limits.LISTED_STATES or len(self.reward) > limits.OUTCOMES:
                limit = f"{limits.LISTED_STATES:,} states or {limits.OUTCOMES:,} outcomes"
                problem = f"the search passed the limit of {limit}, at {shown(states[-1])}"
                raise self.definition.fail("outcomes", problem, _CLOSE_IT)
            require_size(len(states), width, self.definition.name)

    def _take(self, state: Hashable, action: Hashable) -> None:
        try:
            rows = list(islice(self.outcomes(state, action), limits.OUTCOMES_PER_PAIR + 1))
            chances, following, rewards = zip(*rows, strict=True)
            if (
                len(rows) > limits.OUTCOMES_PER_PAIR
                or (least := min(chances)) < 0
                or not (abs((total := sum(chances)) - 1) < 1e-9 or _is_one(total, len(rows)))
                or not sum(map(abs, rewards)) <= limits.MAGNITUDE * len(rows)
            ):
                raise ValueError
            if least == 0:  # What cannot happen leads nowhere.
                chances, following, rewards = zip(*compress(rows, chances), strict=True)
            numbers = tuple(map(self.numbers.__getitem__, following))
            if len(numbers) > 2 * len(self.numbers):
                chances, numbers, rewards = _merged(chances, numbers, rewards)
            self.probability.fromlist(list(chances))
            self.reward.fromlist(list(rewards))
        except FAILURES as error:
            problem = self._diagnosis(state, action, error)
            where = f"in state {shown(state)} with action {shown(action)}"
            raise InputError(f"{self.definition.name}: {where}, {problem}.") from error
        self.next_state.fromlist(list(numbers))
        self.counts.append(len(numbers))

    def _diagnosis(self, state: Hashable, action: Hashable, error: BaseException) -> str:
        line, total, count = self.definition.line_of("outcomes"), 0.0, 0
        if line_that_raised(error):
            return f"outcomes raised {what_was_raised(error)}"
        try:
            rows = self.outcomes(state, action)
            if not isinstance(rows, Iterable):
                return f"outcomes returned {shown(rows)}{line}. Yield the outcomes. {_FORM}"
            for count, row in enumerate(rows, 1):
                frame = getattr(rows, "gi_frame", None)
                at = f" ({place(frame.f_code.co_filename, frame.f_lineno)})" if frame else line
                if count > limits.OUTCOMES_PER_PAIR:
                    return f"the outcomes are past the limit of {limits.OUTCOMES_PER_PAIR:,}{at}"
                if fault := self._fault_in(row):
                    return f"{fault[0]}{at}. {fault[1]}"
                total += row[0]
        except FAILURES as again:
            return f"outcomes raised {what_was_raised(again)}{line * (not line_that_raised(again))}"
        if not count:
            return f"there is no outcome{line}. To end the episode, yield 1, None, 0"
        return f"the probabilities sum to {total:.9g}, not 1{line}"

    def _fault_in(self, row: Any) -> tuple[str, str] | None:
        """What is wrong with one outcome, and the fix."""
        if not isinstance(row, tuple | list) or len(row) != 3:
            return f"outcomes gave {shown(row)}", _FORM
        chance, following, reward = row
        if not isinstance(chance, Real) or not 0 <= float(chance) <= 1 + 1e-6:
            return f"the probability {shown(chance)} is not a number from 0 to 1", _FORM
        if not isinstance(reward, Real) or not abs(float(reward)) <= limits.MAGNITUDE:
            return f"the reward {shown(reward)} is not a number within ±{limits.MAGNITUDE:g}", _FORM
        subject = f"the next state {shown(following)}"
        if not is_hashable(following) or following != following:
            return f"{subject} is not hashable, or not equal to itself", HASHABLE
        if chance and self.numbers.is_closed and following not in self.numbers:
            return f"{subject} is not in states", "Add it, or end the episode with None"
        if sys.getsizeof(following) > limits.STATE_BYTES:
            return f"{subject} is past the limit of {limits.STATE_BYTES:,} bytes", _CLOSE_IT
        return None


def _is_one(total: float, terms: int) -> bool:
    return total == total and not misses_one(total, terms)


def _merged(
    chances: Sequence[float], numbers: Sequence[int], rewards: Sequence[float]
) -> tuple[tuple[Any, ...], ...]:
    """The table merges equal outcomes too. Doing so early keeps the memory down."""
    sums: dict[tuple[int, float], float] = {}
    for chance, outcome in zip(chances, zip(numbers, rewards, strict=True), strict=True):
        sums[outcome] = sums.get(outcome, 0.0) + chance
    return tuple(sums.values()), *zip(*sums, strict=True)


def outcomes_environment(definition: Definition) -> Environment:
    if callable(definition.values["start"]):
        fix = "Give a state, a list of states, or each state's chance"
        raise definition.fail("start", "with outcomes, start cannot be a function", fix)
    chances, listed = definition.start_chances(), definition.states()
    gamma, time_limit = definition.gamma, definition.time_limit
    numbers = _Numbers(chances if listed is None else listed, is_closed=listed is not None)
    if strays := [state for state in chances if state not in numbers]:
        raise definition.fail("start", f"the start {shown(strays[0])} is not in states")
    search = _Search(definition, numbers)
    with waiting("Listing the outcomes", unit="states") as wait:
        search.run(wait)
    if idle := [state for state in chances if not search.menus[numbers[state]]]:
        raise definition.fail("start", f"the start {shown(idle[0])} has no actions")

    labels, order = definition.labels(numbers.states, search.menus)
    start = np.zeros(len(search.menus))
    start[[numbers[first] for first in chances]] = list(chances.values())
    table = listed_table(
        order=order,
        choices=np.array(list(map(len, search.menus))),
        counts=np.asarray(search.counts),
        probability=np.asarray(search.probability),
        next_state=np.asarray(search.next_state),
        reward=np.asarray(search.reward),
        start=start,
        time_limit=time_limit,
    )
    return Environment(definition.name, labels, table, gamma=gamma, time_limit=time_limit)
