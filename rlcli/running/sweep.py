"""Running a sweep's variants side by side, and comparing them."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from rlcli.config.sweep import Sweep
from rlcli.errors import InputError, suggestion
from rlcli.experiments.experiment import Experiment, fresh_seed, with_defaults
from rlcli.experiments.problems import Problems
from rlcli.grading.metrics.registry import METRICS
from rlcli.results.comparison import Entry, compare
from rlcli.results.folder import RunFolder
from rlcli.results.manifest import home_of
from rlcli.results.result import Result
from rlcli.running import launch
from rlcli.running.options import Options
from rlcli.running.prepare import prepare
from rlcli.running.task import Task


def prepare_sweep(sweep: Sweep) -> dict[str, Experiment]:
    """Validate every variant. Those with no seed share a fresh one, so that they are paired."""
    ranking = [name for name, metric in METRICS.items() if metric.better]
    if sweep.rank_by is not None and sweep.rank_by not in ranking:
        fix = suggestion(sweep.rank_by, ranking)
        raise InputError(f"rank_by: there is no metric '{sweep.rank_by}'. {fix}")
    problems, seed, experiments = Problems(), fresh_seed(), {}
    for name, settings in sweep.variants:
        if name in experiments:
            raise InputError(f"Two variants are named '{name}'. Keep one.")
        try:
            experiments[name] = prepare(with_defaults(settings, {"seed": seed}), problems)
        except InputError as error:
            raise InputError(f"variant '{name}': {error}") from None
    return experiments


def folder_name(number: int, name: str) -> str:
    return f"{number:03d}-" + re.sub(r"[^\w=.+-]+", "_", name)[:50].rstrip("._")


def _as_config(experiments: dict[str, Experiment], sweep: Sweep) -> dict[str, Any]:
    """A config with every variant spelt out, and what they all share written once."""
    saved = {name: experiment.settings.saved() for name, experiment in experiments.items()}
    first = next(iter(saved.values()))
    shared = {
        key: value
        for key, value in first.items()
        if all(key in other and other[key] == value for other in saved.values())
    }
    variants = [
        {"name": name} | {key: value for key, value in settings.items() if key not in shared}
        for name, settings in saved.items()
    ]
    ranking = {"rank_by": sweep.rank_by} if sweep.rank_by else {}
    return shared | ranking | {"variant_plots": sweep.variant_plots, "variants": variants}


def _settle(folder: RunFolder, result: Result, all_ran: bool) -> None:
    """A sweep in which a variant broke down is not whole, so it replaces no earlier run."""
    home = home_of(folder.path)
    if all_ran:
        folder.settle()
    elif folder.path != home:
        result.summary["folder"] = str(folder.path)
        result.summary["notes"].append(
            f"The earlier run in {home} is kept, since a variant failed. Resuming tries it again."
        )


def run_variants(
    experiments: dict[str, Experiment],
    sweep: Sweep,
    options: Options,
    folder: RunFolder | None,
) -> Result:
    """Run into `folder`, which holds the sweep so far, or else into a new one."""
    if options.save_episodes is not None:
        raise InputError("--save-episodes takes one run, not a sweep.")
    config = _as_config(experiments, sweep)
    inputs = {path: digest for each in experiments.values() for path, digest in each.inputs.items()}
    places = {name: folder_name(number, name) for number, name in enumerate(experiments, 1)}
    entries: dict[str, Entry] = {}
    names: dict[Task, str] = {}
    undrawn: list[str] = []

    def enter(name: str, outcome: Result | Exception) -> None:
        saved = experiments[name].settings.saved()
        entries[name] = Entry.of(name, places[name], saved, outcome, len(experiments))
        undrawn.extend(outcome.undrawn if isinstance(outcome, Result) else [])

    def tasks() -> Iterator[Task]:
        for name, experiment in experiments.items():
            own = None if folder is None else stack.enter_context(folder.child(places[name]))
            if own is not None and own.is_finished(experiment.settings.saved()):
                enter(name, own.result())
                runner.advanced(launch.work_of(experiment))
                own.release()
            else:
                names[task := launch.task_for(experiment, own)] = name
                yield task

    with ExitStack() as stack:
        runner = stack.enter_context(launch.open_runner(options, list(experiments.values())))
        is_new = folder is None
        if is_new and (folder := options.claim_folder("sweep", inputs, places.values())):
            stack.enter_context(folder)
        with launch.keeping_work(runner.checkpoint, folder, is_new):
            if folder is not None:
                folder.begin("sweep", config, inputs, list(places.values()))
            for task in runner.run(tasks()):
                if task.error is None:
                    enter(names.pop(task), launch.finish(task, options, sweep.variant_plots))
                else:
                    task.checkpoint()
                    enter(names.pop(task), task.error)
                if task.folder is not None:
                    task.folder.release()
            result = compare([entries[name] for name in experiments], config, "run")
            result.undrawn += undrawn
            if folder is not None:
                plot_format = next(iter(experiments.values())).settings.drawn_as
                folder.publish(result, options.painter.draw(result, plot_format))
                _settle(folder, result, all(entry.result for entry in entries.values()))
    return result
