"""The settings that name files, and how a run folder saves them so that it can be moved."""

import os
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any, TypeVar

from rlcli.reading.held import code_name, held_data
from rlcli.reading.names import (
    is_env_file,
    is_pipe_name,
    is_policy_file,
    is_track_file,
    split_file_spec,
    split_python_file,
)
from rlcli.reading.yaml_tree import is_null

SAVED_IN = "saved_in"
"""The key that says where a saved config's folder was, in case it moves without its inputs."""
_IS_PATH: dict[str, Callable[[str], bool]] = {
    "env": is_env_file,
    "policy": is_policy_file,
    "target_policy": is_policy_file,
    "behavior_policy": is_policy_file,
    "log": bool,
    "file": bool,
}
_HOLDS_PATH = [
    ("env_arg", "track", is_track_file),
    ("option", "policy", is_policy_file),
    ("option", "behavior_policy", is_policy_file),
]
Config = TypeVar("Config", bound=dict[str, Any])


def _in_specs(value: object, change: Callable[[str], str]) -> object:
    """A bandit's arms or agents, each of which may be a file and its options."""
    if isinstance(value, list | tuple):
        return [_in_specs(each, change) for each in value]
    named = split_file_spec(value) if isinstance(value, str) else None
    return change(named[0]) + named[1] if named and held_data(named[0]) is None else value


def map_paths(config: Config, change: Callable[[str], str]) -> Config:
    """A copy of `config` with each path changed, in a sweep's variants and a report's list too."""
    config = copy(config)

    def changed(text: object, is_path: Callable[[str], bool]) -> object:
        if isinstance(text, list):
            return [changed(each, is_path) for each in text]
        if not isinstance(text, str) or code_name(text) or held_data(text) is not None:
            return text
        return change(text) if text.strip() and not is_null(text) and is_path(text) else text

    for key in config.keys() & _IS_PATH.keys():
        config[key] = changed(config[key], _IS_PATH[key])
    for key, name, is_path in _HOLDS_PATH:
        text = config[key].get(name) if isinstance(config.get(key), dict) else None
        if text is not None:
            config[key] = config[key] | {name: changed(text, is_path)}
    for key in ("env", "learner"):
        if isinstance(text := config.get(key), str) and (named := split_python_file(text)):
            config[key] = change(named[0]) + f":{named[1]}" * bool(named[1])
    for key in config.keys() & {"arms", "agent"}:
        config[key] = _in_specs(config[key], change)
    if isinstance(variants := config.get("variants"), list):
        config["variants"] = [
            map_paths(each, change) if isinstance(each, dict) else each for each in variants
        ]
    if config.get("command") == "report" and "folders" in config:
        config["folders"] = list(map(change, config["folders"]))
    return config


def relative_to(folder: Path, path: str) -> str:
    """`path` from the resolved `folder`. One that shares only the root is not of its project."""
    if Path(path).parts[:2] != folder.parts[:2] or is_pipe_name(Path(path)):
        return path
    relative = Path(os.path.relpath(path, folder)).as_posix()
    return relative if relative.startswith("../") else f"./{relative}"  # It might be "uniform".


def find_saved(folder: Path, saved_in: str | None, path: str) -> str:
    """Where a saved path leads from `folder`, or failing that from where it was saved."""
    if Path(path).is_absolute() or path.startswith("~"):
        return str(Path(path))
    places = [(base / path).resolve() for base in (folder, Path(saved_in or folder))]
    return str(next((place for place in places if os.path.lexists(place)), places[0]))
