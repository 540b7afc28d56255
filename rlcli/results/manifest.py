"""The names in a run folder, and `run.json`, which says what it holds.

In memory, paths are absolute. On disk they are relative to the folder.
"""

import csv
import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from rlcli import migrations
from rlcli.arrays import row_count
from rlcli.config.paths import SAVED_IN, find_saved, map_paths, relative_to
from rlcli.errors import InputError
from rlcli.reading.held import SAVED_NAME
from rlcli.reading.yaml_tree import dump_yaml
from rlcli.results import storage
from rlcli.results.result import Result
from rlcli.shell import pastable
from rlcli.waits import waiting

MANIFEST, CONFIG, SUMMARY, CHECKPOINT = "run.json", "config.yaml", "summary.json", "checkpoint.npz"
REPLACEMENT = ".replacement"
"""The folder inside a run's in which `--overwrite` makes the run that will take its place."""
_TABLES = """values action_values policy curve runs estimates mistakes errors trajectories
fitted_policy
    run_curves grades arms arm_estimates regret_spread comparison iterations"""
_FIGURES = """policy values value_surface value_heatmap curve start_error run_curves reward regret
    cumulative_reward optimal_action regret_spread arm_estimates parameter_study comparison
    iterations curve_by_reference online"""
OWN_NAMES = {MANIFEST, CONFIG, SUMMARY, CHECKPOINT}
OWN_NAMES |= {"comparison.md", "comparison.tex", "feedback.txt"}
OWN_NAMES |= {f"{name}.csv" for name in _TABLES.split()}
OWN_NAMES |= {f"{name}.{kind}" for name in _FIGURES.split() for kind in ("png", "svg", "pdf")}

Manifest: TypeAlias = dict[str, Any]


def is_own_name(name: str) -> bool:
    """Whether a run folder may call a file of this name its own."""
    return name in OWN_NAMES or bool(SAVED_NAME.fullmatch(name))


def home_of(path: Path) -> Path:
    """Where a run folder's files will be, once any `--overwrite` that it is part of is done."""
    return Path(*(part for part in path.parts if part != REPLACEMENT))


def as_json(data: Mapping[str, object]) -> str:
    return json.dumps(data, indent=2, allow_nan=False) + "\n"


def _with_paths(manifest: Manifest, change: Callable[[str], str]) -> Manifest:
    changed = manifest | {"config": map_paths(manifest["config"], change)}
    changed["inputs"] = {change(name): digest for name, digest in manifest["inputs"].items()}
    if result := manifest.get("result"):
        changed["result"] = result | {"config": map_paths(result["config"], change)}
    return changed


def _saved_path(home: Path, path: str) -> str:
    return relative_to(home, str(home_of(Path(path))) if REPLACEMENT in Path(path).parts else path)


def manifest_text(manifest: Manifest, path: Path) -> str:
    home = home_of(path).resolve()
    saved = _with_paths(manifest, partial(_saved_path, home))
    return as_json(saved if saved == manifest else saved | {SAVED_IN: str(home)})


def config_text(config: dict[str, Any], path: Path) -> str:
    home = home_of(path).resolve()
    saved = map_paths(config, partial(_saved_path, home))
    origin = {} if saved == config else {SAVED_IN: str(home)}
    return dump_yaml({"format": migrations.FORMAT} | origin | saved)


def read_manifest(path: Path) -> Manifest:
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        version = int(manifest["format"])
    except (OSError, ValueError, KeyError, TypeError):
        cause = f"it has no readable {MANIFEST}" if path.exists() else "there is no such folder"
        raise InputError(f"{path} is not a run folder: {cause}.") from None
    migrations.require_readable(version, path)
    if not {"kind", "config", "inputs", "finished", "files", "children"} <= manifest.keys():
        raise InputError(f"{path / MANIFEST} is damaged.")
    migrations.upgrade_manifest(manifest, path)
    saved_in = manifest.pop(SAVED_IN, None)

    def find(name: str) -> str:
        is_inside = SAVED_NAME.fullmatch(Path(name).name) and (path / name).exists()
        return find_saved(path if is_inside else home_of(path), saved_in, name)

    return _with_paths(manifest, find)


@waiting("Reading results")
def load_result(path: Path) -> Result:
    stored = read_manifest(path).get("result")
    if stored is None or not (path / SUMMARY).exists():
        raise InputError(f"{path} is not finished. Finish it with: rlcli resume {pastable(path)}")
    try:
        summary = json.loads((path / SUMMARY).read_bytes()) | {"folder": str(path)}
        tables = {
            name: storage.read_csv(path / f"{name}.csv", types)
            for name, types in stored["tables"].items()
            if f"{name}.csv" in OWN_NAMES
        }
        lengths = {name: row_count(table) for name, table in tables.items()}
        if lengths != stored["rows"] or not {"kind", "notes"} <= summary.keys():
            raise ValueError("it is not as long as it was written")
    except (OSError, ValueError, TypeError, csv.Error) as error:
        raise InputError(f"{path}: a file has been changed or lost ({error}).") from None
    return Result(stored["config"], summary, tables, stored["layout"])
