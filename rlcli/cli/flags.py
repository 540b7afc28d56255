"""Typer parameters: those made from the settings models, and those that are flags only."""

import re
from inspect import Parameter
from keyword import iskeyword
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from rlcli.config.loading import flag_name
from rlcli.config.settings import Settings
from rlcli.fields import EXPLORATION, METHOD, OUTPUT, PROBLEM, RUNNING, SIZE

_GROUPS = [PROBLEM, METHOD, EXPLORATION, "Logs", SIZE, OUTPUT, RUNNING]


def _parameter(name: str, kind: Any, default: Any, described: Any) -> Parameter:
    annotation = Annotated[kind, described]
    name += "_" * iskeyword(name)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def option(name: str, kind: Any, group: str, help: str, flag: str = "", **more: Any) -> Parameter:
    described = typer.Option(flag or flag_name(name), help=help, rich_help_panel=group, **more)
    return _parameter(name, kind, False if kind is bool else None, described)


def argument(name: str, kind: Any, metavar: str, help: str) -> Parameter:
    described = typer.Argument(metavar=metavar, help=help, show_default=False)
    return _parameter(name, kind, Parameter.empty, described)


def _choices(annotation: Any) -> list[str]:
    parts = get_args(annotation)
    return [
        word for part in parts for word in ([part] if isinstance(part, str) else _choices(part))
    ]


def setting_parameter(name: str, field: FieldInfo, shown: str | None = None) -> Parameter:
    """It takes text and defaults to None, so that the model alone parses and defaults."""
    extra: Any = field.json_schema_extra
    help, default = field.description or "", field.default
    if field.is_required():
        return argument(
            name, list[str] if extra["metavar"].endswith("...") else str, extra["metavar"], help
        )
    if field.annotation is bool:
        both = f"{flag_name(name)}/{flag_name('no_' + name)}"
        shown = shown or (name if default else "off")
        return option(name, bool | None, extra["group"], help, both, show_default=shown)
    if isinstance(default, list):
        default = " ".join(default)
    shown = shown or extra["shown"] or (str(default) if default or default == 0 else None)
    repeats = get_origin(field.annotation) in (list, dict)
    words = _choices(field.annotation)
    return option(
        name,
        list[str] | None if repeats else str | None,
        extra["group"],
        help,
        metavar=extra["metavar"],
        show_default=re.sub(r"\.0$", "", shown) if shown else False,
        autocompletion=(lambda: words) if words else None,
    )


def setting_parameters(model: type[Settings]) -> list[Parameter]:
    return [setting_parameter(name, field) for name, field in model.model_fields.items()]


def in_help_order(parameters: list[Parameter]) -> list[Parameter]:
    def place(parameter: Parameter) -> int:
        group = get_args(parameter.annotation)[1].rich_help_panel
        return _GROUPS.index(group) if group in _GROUPS else -1

    return sorted(parameters, key=place)


CONFIG = option(
    "config", Path | None, RUNNING, "Read settings from a YAML file. Flags win.", metavar="FILE"
)
OUT = [
    option(
        "out",
        Path | None,
        OUTPUT,
        "Where the files go.",
        metavar="FOLDER",
        show_default="a new folder under outputs/",
    ),
    option("overwrite", bool, OUTPUT, "Replace an earlier run's files in --out, and nothing else."),
]
PRINTING = [
    option("json", bool, OUTPUT, "Print summary.json, and nothing else, on stdout."),
    option("quiet", bool, OUTPUT, "Print no progress and no summary."),
]
JOBS = option(
    "jobs",
    int | None,
    RUNNING,
    "Workers. Never changes a result.",
    metavar="N",
    show_default="all usable cores",
)
SCHEDULER = option("scheduler", str | None, RUNNING, "Run on this Dask cluster.", metavar="ADDRESS")
ALLOW_IMPORT = option(
    "allow_import", bool, RUNNING, "Let a config or a run folder name Python code to run."
)
SAVE_EPISODES = option(
    "save_episodes",
    Path | None,
    OUTPUT,
    "Also write the episodes as a log: .csv, .csv.gz or .parquet.",
    metavar="FILE",
)
