"""The Python API. The CLI calls these same functions."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

from rlcli.config.bandit_settings import Bandit
from rlcli.config.exact_settings import Check
from rlcli.config.loading import from_flags, parse_flags
from rlcli.config.settings import Learning, Settings
from rlcli.config.sweep import Sweep, load_run_config
from rlcli.reading.files import keeping_pipes
from rlcli.reading.held import holding
from rlcli.results import result as stored
from rlcli.results.manifest import load_result
from rlcli.running.options import Options, Progress
from rlcli.views import notebook
from rlcli.views.painter import Painter
from rlcli.views.result import Result, viewable

AnyPath = str | PathLike[str]


class How(TypedDict, total=False):
    """The flags that never change a result. See `Options`."""

    out: AnyPath | None
    outputs: AnyPath | None
    overwrite: bool
    jobs: int | None
    scheduler: str | None
    allow_import: bool
    save_episodes: AnyPath | None
    progress: Progress
    painter: Painter


@contextmanager
def _watched() -> Iterator[None]:
    with notebook.showing_progress() if notebook.in_notebook() else nullcontext():
        yield


def _options(how: How) -> Options:
    given: dict[str, Any] = {key: value for key, value in how.items() if value is not None}
    for key in given.keys() & {"out", "outputs", "save_episodes"}:
        given[key] = Path(given[key])
    return Options(**given)


@_watched()
@keeping_pipes()
def run(settings: Settings | Sweep, **how: Unpack[How]) -> Result:
    """Run an experiment or a sweep. Files are written only if `out` names a folder."""
    if not isinstance(settings, Settings | Sweep):
        raise TypeError("run takes settings, such as McEs(), or what read_config returns")
    options = _options(how)
    options.require_usable()
    each = [own for _, own in settings.variants] if isinstance(settings, Sweep) else [settings]
    with holding(held for own in each for held in own.held.values()):
        return viewable(_run(settings, options))


def _run(settings: Settings | Sweep, options: Options) -> stored.Result:
    if isinstance(settings, Sweep):
        from rlcli.running.sweep import prepare_sweep, run_variants

        return run_variants(prepare_sweep(settings), settings, options, None)
    if isinstance(settings, Check) and isinstance(settings.file, list):
        from rlcli.running.gradebook import run_gradebook

        return run_gradebook(settings, options, None)
    from rlcli.experiments.problems import Problems
    from rlcli.running.launch import run_experiment
    from rlcli.running.prepare import prepare

    return run_experiment(prepare(settings, Problems()), options, None)


def read_config(path: AnyPath, allow_import: bool = False, **overrides: Any) -> Settings | Sweep:
    """The settings or the sweep in a config file, or in the example of that name, for `run`."""
    return load_run_config(Path(path), from_flags(overrides), allow_import)


@_watched()
@keeping_pipes()
def resume(
    folder: AnyPath,
    episodes: int | None = None,
    steps: int | None = None,
    plots: bool | None = None,
    plot_format: str | None = None,
    **how: Unpack[How],
) -> Result:
    """Finish a run or a sweep, or extend it to a new total of `episodes` or `steps`."""
    from rlcli.running.resume import resume_folder

    changes = parse_flags(Learning, {"episodes": episodes})
    changes |= parse_flags(Bandit, {"steps": steps, "plots": plots, "plot_format": plot_format})
    return viewable(resume_folder(Path(folder), changes, _options(how)))


@_watched()
def report(*folders: AnyPath, plot_format: str | None = "png", **how: Unpack[How]) -> Result:
    """Redraw one run in its folder, or compare several. A format of None draws nothing."""
    from rlcli.running.report import report_on

    plot_format = parse_flags(Settings, {"plot_format": plot_format}).get("plot_format")
    return viewable(report_on(list(map(Path, folders)), _options(how), plot_format))


def load(folder: AnyPath) -> Result:
    """The result in a finished run folder."""
    return viewable(load_result(Path(folder)))
