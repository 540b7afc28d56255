"""States as points: the numbers in their labels, and which way is up on a grid."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rlcli.arrays import Array, Columns
from rlcli.envs.table import END, Table

if TYPE_CHECKING:
    from rlcli.envs.environment import Environment, Heading
    from rlcli.reading.labels import Labels

_COMPASS_POINTS = {
    (0, 1): "up north u n",
    (0, -1): "down south d s",
    (1, 0): "right east r e",
    (-1, 0): "left west l w",
    (1, 1): "upright northeast ne",
    (-1, 1): "upleft northwest nw",
    (1, -1): "downright southeast se",
    (-1, -1): "downleft southwest sw",
}
_STEPS = {name: step for step, names in _COMPASS_POINTS.items() for name in names.split()}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?")
_BETWEEN = re.compile(r"[,; ]+")
_MOST_PARTS, _MOST_STRAYS = 8, 3
_OUTCOMES_ASKED = 5_000


def step_of(action: str) -> tuple[int, int]:
    """How far right and how far up an action's name says that it moves."""
    return _STEPS.get(re.sub(r"[\W_]", "", action.lower()), (0, 0))


def _numbers_in(label: str) -> list[float]:
    """Of a label such as 7, (2, 3) or [2 3]. Any other has none."""
    if label.isdecimal():  # There may be millions like this.
        return [float(label)]
    cells = label.lower().strip("()[], ").replace("true", "1").replace("false", "0")
    words = _BETWEEN.split(cells, _MOST_PARTS)
    are_parts = len(words) <= _MOST_PARTS and all(map(_NUMBER.fullmatch, words))
    return list(map(float, words)) if are_parts else []


def _as_numbers(column: Array) -> dict[str, list[float]]:
    """The numbers in each label, bar a few strays such as 'end'. Empty if the labels are names."""
    labels = list(dict.fromkeys(column.tolist())) if column.dtype == object else []
    if not any(_numbers_in(str(label)) for label in labels[: _MOST_STRAYS + 1]):
        return {}
    found = {label: _numbers_in(str(label)) for label in labels}
    count, alike = Counter(map(len, found.values())).most_common(1)[0]
    if not count or len(found) - alike > min(_MOST_STRAYS, alike // 3):
        return {}
    return {label: numbers for label, numbers in found.items() if len(numbers) == count}


class Parts:
    """Splits state columns into parts, with numbers as numbers, in any table that has them."""

    def __init__(self, states: Columns) -> None:
        self.numbers = {name: _as_numbers(column) for name, column in states.items()}

    def of(self, table: Columns) -> Columns:
        """A stray label's parts are NaN."""
        parts = {}
        for name, numbers in self.numbers.items():
            if not numbers:
                parts[name] = table[name]
                continue
            stray = [np.nan] * len(next(iter(numbers.values())))
            rows = np.array([numbers.get(label, stray) for label in table[name].tolist()])
            for place, part in enumerate(rows.reshape(-1, len(stray)).T):
                parts[name if len(stray) == 1 else f"{name}_{place}"] = part
        return parts


def numeric(parts: Columns) -> list[str]:
    """The parts that are numbers, and that differ from state to state."""
    return [
        name
        for name, part in parts.items()
        if part.dtype.kind in "iuf" and np.fmin.reduce(part) < np.fmax.reduce(part)
    ]


def _compass(table: Table, labels: Labels, steps: Array) -> dict[str, Heading] | None:
    """Whether up adds to a row or takes from it is the problem's own choice, so ask its table."""
    outcomes = np.flatnonzero(table.next_state != END)
    if len(outcomes) > _OUTCOMES_ASKED:
        outcomes = np.random.default_rng(0).choice(outcomes, _OUTCOMES_ASKED)
    state, slot = np.divmod(table.pair[outcomes], table.width)
    ends = labels.state_columns(table.observation[np.append(state, table.next_state[outcomes])])
    parts = Parts(ends).of(ends)
    if not len(outcomes) or len(names := numeric(parts)) < 2:
        return None
    before, after = np.split(np.column_stack([parts[name] for name in names]).astype(float), 2)
    aimed = steps[labels.offered[table.observation[state], slot]]
    agreement = (aimed.T * table.probability[outcomes]) @ np.nan_to_num(np.sign(after - before))
    right, up = np.abs(agreement).argmax(axis=1)
    if right == up or not (agreement[0, right] and agreement[1, up]):
        return None
    return {
        "right": {"part": names[right], "descends": bool(agreement[0, right] < 0)},
        "up": {"part": names[up], "descends": bool(agreement[1, up] < 0)},
    }


def with_directions(env: Environment) -> Environment:
    """`env`, laid out as a grid if most of its actions are named as directions, on both axes."""
    labels, layout = env.labels, env.layout.copy()
    steps = np.array(list(map(step_of, labels.action_names)))
    if not steps.any(axis=0).all() or steps.any(axis=1).mean() <= 0.5:
        return env
    layout["moves"] = dict(zip(map(str, labels.actions), labels.action_names, strict=True))
    if layout["kind"] == "general" and env.table is not None:
        if (compass := _compass(env.table, labels, steps)) is None:
            return env
        layout["compass"] = compass
    return replace(env, layout=layout)
