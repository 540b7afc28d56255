"""A log of episodes, read into the buffer that the estimators learn from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.arrays import Array
from rlcli.errors import InputError, suggestion
from rlcli.reading.cells import column_key
from rlcli.reading.log_episodes import find_episodes
from rlcli.reading.names import BLACKJACK_COLUMNS
from rlcli.reading.sheet import Sheet
from rlcli.reading.sheet_file import read_sheet
from rlcli.summaries import LogColumns
from rlcli.waits import waiting

NEEDED = ("action", "reward", "probability")
ROLES = ("episode", "step", "state", *NEEDED, "terminated", "truncated")
ABSENT = "none"
"""With `--column`, this says that the log has no column for a role."""
# The first that a log has is used. `done` comes first, since it marks every kind of end.
_USUAL_NAMES = {
    "episode": ("episode", "episode_id", "episode_index", "eps_id", "ep_id", "trajectory_id"),
    "terminated": (
        "done",
        "dones",
        "terminated",
        "terminations",
        "terminal",
        "terminals",
        "is_terminal",
    ),
    "truncated": ("truncated", "truncations", "timeouts"),
}
_SMALLEST_PROBABILITY = 1e-30


@dataclass
class Log:
    """Arrays are in the file's order. `order` puts them episode by episode, step by step."""

    sheet: Sheet
    columns: dict[str, str]  # by role, of those that are present
    state_columns: list[str]
    reward: Array
    probability: Array
    order: Array
    edges: Array  # where each episode begins in `order`, and then the end
    cut: Array  # per episode
    episode_names: Any

    def episode_name(self, episode: int) -> str:
        if self.episode_names is None:
            return self.sheet.where(self.order[self.edges[episode]])
        return str(self.episode_names[episode])

    def describe(self) -> LogColumns:
        used = {role: [name] for role, name in self.columns.items()}
        used |= {"state": self.state_columns} if self.state_columns else {}
        keys = {name for names in used.values() for name in names}
        ignored = [
            name or "(unnamed)" for name in self.sheet.header if column_key(name) not in keys
        ]
        return {
            "columns_used": {role: ",".join(names) for role, names in used.items()},
            "columns_ignored": ignored,
        }


def _open(
    path: Path, mapping: dict[str, str], absent: set[str], env_columns: list[str]
) -> tuple[Sheet, dict[str, str], list[str]]:
    named_states = [column_key(name) for name in mapping.pop("state", "").split(",") if name]
    named = {role: column_key(name) for role, name in mapping.items() if role not in absent}
    taken = [*named.values(), *named_states]
    candidates = {
        role: [name for name in _USUAL_NAMES.get(role, [role]) if name not in taken]
        for role in ROLES
        if role not in (*absent, "state")
    } | {role: [name] for role, name in named.items()}
    roles = [role for role in NEEDED if role not in absent]
    if len(set(taken)) < len(taken) or not all(candidates[role] for role in roles):
        raise InputError("--column: one column cannot play two roles.")
    forms = [named_states] if named_states else [env_columns, list(BLACKJACK_COLUMNS), ["state"]]
    needed = list(dict.fromkeys([*(candidates[role][0] for role in roles), *taken]))
    optional = [name for names in (*candidates.values(), *forms) for name in names]
    fix = "Name others with --column ROLE=NAME."
    fix += " If it has no probabilities, see --probability." * ("probability" in roles)
    sheet = read_sheet(path, [needed], optional, fix)
    free = [name for name in sheet.columns if name not in named.values()]
    state_columns = next((form for form in forms if form and set(form) <= set(free)), [])
    partial = [name for name in BLACKJACK_COLUMNS if name in free]
    if not state_columns and (env_columns or partial):
        wanted = ",".join(env_columns or BLACKJACK_COLUMNS)
        raise InputError(f"{path}: no state columns ({wanted}). Name them with --column state=A,B.")
    present = {
        role: [name for name in names if name in sheet and name not in state_columns]
        for role, names in candidates.items()
    }
    return sheet, {role: names[0] for role, names in present.items() if names}, state_columns


def _probabilities(sheet: Sheet, column: str) -> Array:
    probability = sheet.numbers(column)
    sheet.refuse(
        (probability < _SMALLEST_PROBABILITY) | (probability > 1 + 1e-9),
        lambda row: (
            f"{column} is {sheet.cell(column, row)}, but the probability of an action that "
            "was taken must be above 0 and at most 1."
        ),
    )
    sheet.forget(column)
    return probability


@waiting("Reading the log")
def read_log(
    path: Path, mapping: dict[str, str], env_columns: list[str], chance: float | None = None
) -> Log:
    """`chance` is every action's probability, in place of a column's."""
    mapping = {column_key(role): name for role, name in mapping.items()}
    if unknown := [role for role in mapping if role not in ROLES]:
        raise InputError(f"--column: unknown role '{unknown[0]}'. {suggestion(unknown[0], ROLES)}")
    absent = {role for role, name in mapping.items() if name.lower() == ABSENT} - {"state", *NEEDED}
    if chance is not None:
        if mapping.get("probability", ABSENT).lower() != ABSENT:
            raise InputError("--probability is for a log with none, but --column names one.")
        absent.add("probability")
    sheet, columns, state_columns = _open(path, mapping, absent, env_columns)
    if chance is None:
        probability = _probabilities(sheet, columns["probability"])
    else:
        probability = np.broadcast_to(max(chance, _SMALLEST_PROBABILITY), len(sheet))
    reward = sheet.numbers(columns["reward"])
    sheet.forget(columns["reward"])
    episodes = find_episodes(sheet, columns, state_columns, absent)
    return Log(sheet, columns, state_columns, reward, probability, *episodes)
