"""A policy drawn in the terminal, where it fits: as cells, as arrows, along a line or as a list."""

from itertools import zip_longest

import numpy as np
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from rlcli.arrays import Array
from rlcli.envs.geometry import step_of
from rlcli.errors import printable
from rlcli.results.result import Result
from rlcli.views.actions import NO_STATE, UNVISITED, Actions, is_dark, likeliest
from rlcli.views.number_line import NumberLine, in_order, number_line_of
from rlcli.views.plane import Plane, level_name, plane_of
from rlcli.views.terrain import terrain_of
from rlcli.views.text import MOST_ROWS, alike, number, say, table

_WRONG = "bold bright_white on #A0003C"
_ARROWS = {(0, 1): "^", (0, -1): "v", (1, 0): ">", (-1, 0): "<"}
_ARROWS |= {(1, 1): "^>", (-1, 1): "<^", (1, -1): "v>", (-1, -1): "<v"}
_BARS, _ASCII_BARS = "▁▂▃▄▅▆▇█", "_.:-=+*#"
_MOST_LINES, _WIDEST, _GAP = 48, 120, 4
_MOST_LISTED, _MOST_VALUES = 3 * MOST_ROWS, 150


def _width(console: Console) -> int:
    """A chart as wide as Blackjack's is shown even where it must wrap."""
    return int(np.clip(console.width, 80, _WIDEST))


def _ink(colour: Array) -> str:
    paper = bytes((255 * colour).round().astype(np.uint8)).hex()
    return f"{'bright_white' if is_dark(colour) else 'black'} on #{paper}"


def _cell(text: str, width: int, style: str = "", wrong: bool = False) -> Text:
    return Text(f"{text:>{width}}{'*' if wrong else ' '}", _WRONG if wrong else style)


def _block(plane: Plane, panel: int, cells: list[list[Text]], width: int) -> list[Text]:
    """One panel's lines, top row first, under its title and the labels of its columns."""
    title, _, rows = plane.panels[panel]
    labels = plane.up.labels
    margin = max(map(len, labels))
    across = "".join(f"{label:>{width}} " for label in plane.across.labels)
    lines = [Text(f"{'':{margin + 2}}{printable(title)}", "bold")] * bool(title)
    lines.append(Text(f"{'':{margin + 1}}{across}", "dim"))
    for row in reversed(rows):
        lines.append(Text.assemble((f"{labels[row]:>{margin}} ", "dim"), *cells[row]))
    return lines


def _show_cells(
    console: Console, plane: Plane, texts: Array, inks: Array, wrong: Array, key: list[str]
) -> bool:
    """The panels side by side, tallest first, and the key under a short one. False if too large."""
    width = max(2, *map(len, texts.ravel()), *map(len, plane.across.labels))
    blocks = []
    for panel in range(len(plane.panels)):
        rows = zip(texts[panel], inks[panel], wrong[panel], strict=True)
        cells = [
            [_cell(text, width, ink, bad) for text, ink, bad in zip(*row, strict=True)]
            for row in rows
        ]
        blocks.append(_block(plane, panel, cells, width))
    blocks.sort(key=len, reverse=True)
    pitch = max(cell_len(line.plain) for block in blocks for line in block) + _GAP
    abreast = (_width(console) + _GAP) // pitch
    if not abreast or sum(map(len, blocks[::abreast])) > _MOST_LINES:
        return False
    bands = [blocks[first : first + abreast] for first in range(0, len(blocks), abreast)]
    notes = [Text(printable(line), "dim") for line in key]
    if len(bands[-1][0]) - len(bands[-1][-1]) > len(notes):
        bands[-1][-1] += [Text(), *notes]
        notes = []
    for band in bands:
        for pieces in zip_longest(*band, fillvalue=Text()):
            line = Text()
            for place, piece in enumerate(pieces):
                line += Text(" " * (place * pitch - cell_len(line.plain)) * bool(piece)) + piece
            console.print(line, soft_wrap=True)
        if band is not bands[-1]:
            say(console)
    for note in notes:
        console.print(note, soft_wrap=True)
    say(console)
    return True


def _mark_terrain(result: Result, texts: Array) -> list[str]:
    """Write the map's walls and exits into `texts`, and return their key."""
    cells, features = terrain_of(result)
    for mark in features:
        texts[:, cells == mark] = printable(mark)
    return [
        f"{mark} {'pays ' * (feature.name[0] in '+-')}{feature.name}"
        for mark, feature in features.items()
    ]


def _policy_cells(console: Console, result: Result, plane: Plane) -> bool:
    actions = Actions.of(result, result.policy, plane.actions)
    chosen, chance = likeliest(plane, actions, result.policy)
    marks = actions.marks
    if plane.is_grid:
        marks = [
            _ARROWS.get(step_of(name), mark)
            for name, mark in zip(actions.names, marks, strict=True)
        ]
    inks = [""] * len(marks) if plane.is_grid else list(map(_ink, actions.colours))
    blanks = {NO_STATE: "", UNVISITED: "."}
    texts, styles = (
        np.array([*marks, *blanks.values()], object)[chosen],
        np.array([*inks, "", "dim"])[chosen],
    )
    mixed = (chosen >= 0) & (chance < 1 - 1e-9)
    texts[mixed], styles[mixed] = "?", ""
    named = [
        f"{mark} {name}"
        for name, mark in zip(actions.names, marks, strict=True)
        if mark != name and mark not in _ARROWS.values()
    ]
    named += _mark_terrain(result, texts)
    wrong = plane.wrong(result) & ((chosen >= 0) | plane.is_grid)
    axes = f"{plane.across.title.lower()} across, {plane.up.title.lower()} at the left"
    key = [*filter(None, [", ".join(named)]), axes]
    key += ["* not the best action"] * bool(wrong.any())
    key += [". never visited"] * bool((texts == ".").any())
    key += ["? a mixture"] * bool((texts == "?").any())
    is_all_mixed = (texts == "?").any() and mixed[chosen >= 0].all()
    return not is_all_mixed and _show_cells(console, plane, texts, styles, wrong, key)


def _value_cells(console: Console, result: Result, plane: Plane) -> bool:
    values = plane.values(result.values)
    if (known := np.isfinite(values)).sum() > _MOST_VALUES:
        return False
    texts = np.full(plane.shape, "", object)
    texts[known] = [f" {text}" for text in alike(values[known])]
    _mark_terrain(result, texts)
    plain = np.zeros(plane.shape, bool)
    return _show_cells(
        console, plane, texts, np.full(plane.shape, ""), plain, ["The values of the states"]
    )


def _bars(console: Console, heights: Array) -> tuple[str, str]:
    """A character for each, and their range in words."""
    low, high = np.fmin.reduce(heights), np.fmax.reduce(heights)
    ramp = _ASCII_BARS if console.options.ascii_only else _BARS
    steps = (heights - low) / ((high - low) or 1) * (len(ramp) - 1)
    bars = "".join(ramp[round(step)] if step == step else " " for step in steps)
    return bars, f"{number(low, 4)} to {number(high, 4)}"


def _along_a_line(console: Console, result: Result, line: NumberLine) -> None:
    """A character for each state, in up to three rows."""
    per_row = (_width(console) - 8) // 10 * 10
    if len(line.held) > 1 or len(line.levels) > 3 * per_row or "probability" in result.policy:
        return
    ((_, x, policy),) = line.series(result.policy)
    actions = Actions.of(result, policy)
    chosen, strips = actions.numbers(policy), {}
    if "values" in result.tables:
        strips["value"] = _bars(console, next(line.series(result.values))[2]["value"])
    if actions.amounts is not None:
        strips["action"] = _bars(console, np.append(actions.amounts, np.nan)[chosen])
    elif all(len(mark) == 1 for mark in actions.marks):
        key = ", ".join(map(" ".join, zip(actions.marks, actions.names, strict=True)))
        strips["action"] = "".join(np.array([*actions.marks, "."])[chosen]), key
    for first in range(0, len(x), per_row):
        for name, (strip, _) in strips.items():
            say(console, f"{name:<8}{strip[first : first + per_row]}")
        labels = "".join(f"{level_name(at):<10}" for at in x[first : first + per_row : 10].tolist())
        say(console, f"{'':8}{labels.rstrip()}", "dim")
    meanings = (f"{name} {meaning}" for name, (_, meaning) in strips.items())
    say(console, "; ".join([f"{line.title} across", *meanings]), "dim")
    say(console)


def _list(console: Console, result: Result, with_values: bool) -> None:
    names, is_mixed = result.summary["state_columns"], "probability" in result.policy
    listed = result.values if is_mixed else result.policy
    columns = {name: listed[name] for name in names}
    columns |= {} if is_mixed else {"action": listed["action_name"]}
    left = len(columns)
    if with_values:
        columns["value"] = np.array([number(value) for value in result.values["value"].tolist()])
    rows = zip(*in_order(result, columns).values(), strict=True)
    console.print(table(list(columns), rows, left))
    say(console)


def show_policy(console: Console, result: Result, with_values: bool = False) -> None:
    """Where it fits on a screen."""
    states = result.summary["states"] or len(result.policy["action"])
    if states > _MOST_LINES * _WIDEST:
        return
    plane, is_shown = plane_of(result), False
    if plane and not plane.merged and np.prod(plane.shape) <= _MOST_LINES * _WIDEST:
        is_shown = _policy_cells(console, result, plane)
        is_shown |= with_values and _value_cells(console, result, plane)
    if is_shown:
        return
    if states > _MOST_LISTED:
        if line := number_line_of(result):
            _along_a_line(console, result, line)
    elif with_values or "probability" not in result.policy:
        _list(console, result, with_values)
