"""Telling a built-in name from a path, by its spelling alone."""

import re
from os.path import abspath
from pathlib import PurePath, PureWindowsPath

BLACKJACK_COLUMNS = ("player_sum", "dealer_card", "usable_ace")


def is_pipe_name(path: PurePath) -> bool:
    """Whether it is a name that shells give to a pipe, which means nothing once they are done."""
    return abspath(path).startswith(("/dev/stdin", "/dev/fd/", "/proc/self/fd/"))  # noqa: PTH100


def is_track_file(text: str) -> bool:
    return PurePath(text).suffix.lower() in (".txt", ".track", ".map")


def is_env_file(text: str) -> bool:
    suffix = PurePath(text.strip()).suffix.lower()
    return is_track_file(text) or suffix in (".yaml", ".yml", ".json", ".csv", ".npz")


def imports_code(env: str) -> bool:
    """Whether it is a Python file, or has the form module:Env-v0."""
    names_module = ":" in env and not is_env_file(env) and not PureWindowsPath(env).is_absolute()
    return bool(split_python_file(env)) or names_module


def is_policy_file(text: str) -> bool:
    name = text.strip().lower()
    return name not in ("uniform", "optimal", "stick") and not name.startswith("stick:")


def split_python_file(text: str) -> tuple[str, str] | None:
    """The path and the name in FILE.py:NAME. With FILE.py alone, the name is empty."""
    match = re.fullmatch(r"(.+\.py)(?::(\w+))?", text.strip(), re.IGNORECASE | re.DOTALL)
    return (match[1], match[2] or "") if match else None


def split_file_spec(text: str) -> tuple[str, str] | None:
    """The path in `--arms` or `--agent`, if it names a file, and what follows: ':c=2' or ''."""
    if re.match(r"\s*[\w-]{2,}\s*([:,]|$)", text):  # such as ucb:name=a.py
        return None
    match = re.fullmatch(
        r"(.+?\.[a-z]\w*|/.+?)([:,][^/\\]*(=.*)?)?", text.strip(), re.IGNORECASE | re.DOTALL
    )
    return (match[1], match[2] or "") if match else None
