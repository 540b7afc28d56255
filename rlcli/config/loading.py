"""From a config file and flags to settings: defaults, then the file, then the flags."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from rlcli import limits, migrations
from rlcli.config.commands import COMMANDS
from rlcli.config.paths import SAVED_IN, find_saved, map_paths
from rlcli.config.settings import Settings
from rlcli.errors import InputError, suggestion
from rlcli.fields import as_list, first_fault
from rlcli.reading.cells import column_key
from rlcli.reading.names import is_pipe_name
from rlcli.reading.yaml_tree import Mapping, Plain, is_null, parse_yaml, read_mapping, typed
from rlcli.shell import pastable

ARGUMENTS = ("env_arg", "option")
"""Mappings whose values are read as YAML. `env_arg.NAME` or `option.NAME` sets one of them."""
_FLAGS_ONLY = ("out", "overwrite", "jobs", "json", "quiet", "scheduler", "allow_import")


class Given(NamedTuple):
    """A value as the user gave it, and where."""

    value: Any
    origin: str
    folder: Path | None = None  # a config's, which its paths are relative to


Layer = dict[str, Given]


def flag_name(key: str) -> str:
    return "--" + key.replace("_", "-")


def _key(written: str) -> str:
    """An environment's or a learner's own argument keeps its spelling."""
    head, dot, argument = written.partition(".")
    return column_key(head) + dot + argument.strip()


def from_flags(values: dict[str, Any]) -> Layer:
    given = {key: value for key, value in values.items() if value is not None}
    given = {key: value for key, value in given.items() if not isinstance(value, list) or value}
    return {key: Given(value, flag_name(key)) for key, value in given.items()}


def from_assignments(items: list[str]) -> Layer:
    """Overrides of the form KEY=VALUE, with values read as YAML."""
    pairs = key_values(Given(items, "--set"), as_yaml=True)
    return {_key(key): Given(value, f"--set {key}") for key, value in pairs.items()}


def from_mapping(mapping: Any, path: Path, what: str = "settings") -> Layer:
    if not isinstance(mapping, Mapping):
        raise InputError(f"{path}: {what} must be written as 'key: value'.")
    layer: Layer = {}
    for written, value in mapping.items():
        key, origin = _key(written), f"{path}, line {mapping.lines.get(written, mapping.line)}"
        if key in ("no_plots", "no_compile", "no_action_masks") and isinstance(
            negated := typed(value), bool
        ):
            key, value = key.removeprefix("no_"), not negated
        if key in layer:
            raise InputError(f"{origin}: duplicate key '{key}'. Keep one.")
        layer[key] = Given(value, origin, path.parent)
    return layer


def read_config(path: Path) -> Layer:
    mapping = read_mapping(path, limits.CONFIG_BYTES)
    migrations.upgrade_config(mapping, path)
    if saved_in := mapping.pop(SAVED_IN, None):
        mapping = map_paths(mapping, lambda text: find_saved(path.parent, str(saved_in), text))
    return from_mapping(mapping, path)


def key_values(given: Given, as_yaml: bool) -> dict[str, Any]:
    """A mapping, from either a mapping or items of the form KEY=VALUE."""
    if isinstance(given.value, dict):
        return given.value
    pairs: dict[str, Any] = {}
    for item in as_list(given.value):
        key, equals, value = (part.strip() for part in str(item).partition("="))
        if not equals or not key or key in pairs:
            raise InputError(f"{given.origin}: write '{item}' as KEY=VALUE, with each key once.")
        pairs[key] = parse_yaml(value, f"{given.origin} {key}") if as_yaml else value
    return pairs


def _require_whole_tuples(value: Any, origin: str) -> None:
    """Inside brackets or braces, YAML cuts (1, 2) in two at the comma."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _require_whole_tuples(item, origin)
    elif isinstance(value, Plain) and value.startswith("(") and ")" not in value:
        raise InputError(
            f"{origin}: '{value}' is cut short. Inside brackets or braces, write (1, 2) as [1, 2]."
        )


def _locate(text: str, folder: Path | None) -> str:
    path = (folder or Path()) / Path(text.strip()).expanduser()
    return os.path.normpath(path.absolute()) if is_pipe_name(path) else str(path.resolve())


def with_absolute_paths(values: dict[str, Any], folder: Path | None = None) -> dict[str, Any]:
    return map_paths(values, lambda text: _locate(text, folder))


def command_of(layers: list[Layer], source: Path | None) -> type[Settings]:
    named = [layer["command"] for layer in layers if "command" in layer]
    if not named:
        raise InputError(f"{source}: add a line such as 'command: mc-es'.")
    name = str(named[-1].value).strip().lower().replace("_", "-")
    if name not in COMMANDS:
        origin = named[-1].origin
        raise InputError(f"{origin}: unknown command '{name}'. {suggestion(name, COMMANDS)}")
    return COMMANDS[name]


def _require_known(key: str, given: Given, model: type[Settings]) -> None:
    if key in model.model_fields:
        return
    owners = [name for name, other in COMMANDS.items() if key in other.model_fields]
    if key in ("sweep", "variants", "rank_by"):
        fix = "Run sweeps with 'rlcli run'."
    elif key in _FLAGS_ONLY:
        fix = f"It is a flag only: {flag_name(key)}."
    elif owners:
        fix = f"It is a setting of {', '.join(owners)}."
    else:
        fix = suggestion(key, model.model_fields)
    raise InputError(f"{given.origin}: unknown key '{key}' for {model.command}. {fix}")


def build_settings(model: type[Settings], layers: list[Layer], allow_import: bool) -> Settings:
    values: dict[str, Any] = {}
    sources: Layer = {}
    for key, given in (item for layer in layers for item in layer.items() if item[0] != "command"):
        mapping, _, name = key.partition(".")
        if name and mapping in ARGUMENTS:
            key, given = mapping, given._replace(value={name: given.value})
        _require_known(key, given, model)
        sources[key] = given
        if is_null(given.value):
            values.pop(key, None)
        elif key in (*ARGUMENTS, "column"):
            pairs = key_values(given, as_yaml=key in ARGUMENTS)
            if key in ARGUMENTS:
                _require_whole_tuples(pairs, given.origin)
            pairs = typed(pairs) if key in ARGUMENTS else {str(k): v for k, v in pairs.items()}
            values[key] = values.get(key, {}) | with_absolute_paths({key: pairs}, given.folder)[key]
        else:
            values |= with_absolute_paths({key: given.value}, given.folder)
    try:
        settings = model.model_validate(values)
    except ValidationError as error:
        at_fault, problem = first_fault(error, model)
        if at_fault in sources:
            given = sources[at_fault]
            where = given.origin if given.folder is None else f"{given.origin}: {at_fault}"
            raise InputError(f"{where}: {problem}") from None
        raise InputError(f"{at_fault}: {problem}" if at_fault else problem) from None
    for key in settings.code_to_run:
        if sources[key].folder is not None and not allow_import:
            raise InputError(
                f"{sources[key].origin}: {key} '{values[key]}' runs Python code. If you trust it, "
                "pass --allow-import."
            )
    return settings


def parse_flags(model: type[Settings], flags: dict[str, Any]) -> dict[str, Any]:
    """Those of `flags` that were given, as `model` reads them."""
    return build_settings(model, [from_flags(flags)], False).model_dump(exclude_unset=True)


def load_settings(
    model: type[Settings], config: Path | None, flags: dict[str, Any], allow_import: bool = False
) -> Settings:
    """The settings of one named command."""
    layer = read_config(config) if config else {}
    if config and "command" in layer and (named := command_of([layer], config)) is not model:
        raise InputError(
            f"{layer['command'].origin}: this config is for {named.command}, not {model.command}. "
            f"Use: rlcli run {pastable(config)}"
        )
    return build_settings(model, [layer, from_flags(flags)], allow_import)
