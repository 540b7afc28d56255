"""Running experiments into their folders: afresh, or on from a checkpoint."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rlcli.arrays import State
from rlcli.errors import InputError, Interrupted, RunError
from rlcli.experiments.experiment import Experiment
from rlcli.experiments.saved_state import misfit
from rlcli.results import checkpoint
from rlcli.results.checkpoint import Checkpoint, Plan
from rlcli.results.folder import RunFolder
from rlcli.results.manifest import CHECKPOINT, MANIFEST, home_of, read_manifest
from rlcli.results.result import Result
from rlcli.running.options import Options
from rlcli.running.runner import Runner
from rlcli.running.task import Task
from rlcli.running.workers import open_workers
from rlcli.waits import waiting


def work_of(experiment: Experiment) -> int:
    return sum(map(experiment.size, range(experiment.jobs)))


@contextmanager
def open_runner(options: Options, experiments: list[Experiment]) -> Iterator[Runner]:
    units = {experiment.unit for experiment in experiments if experiment.jobs}
    total, unit = sum(map(work_of, experiments)), " and ".join(sorted(units))
    with (
        open_workers(options.jobs, options.scheduler if units else None) as workers,
        options.progress(total, unit) as advanced,
    ):
        runner = Runner(workers, advanced)
        try:
            yield runner
        finally:
            runner.abandon()


@contextmanager
def keeping_work(
    save: Callable[[], None], folder: RunFolder | None, is_new: bool
) -> Iterator[None]:
    """Whatever stops the work, save what there is, and say where it can be resumed from."""

    def resumable(keep_the_plan: bool) -> Path | None:
        """A new folder with nothing in it to go on from is removed."""
        if folder is None:
            return None
        if is_new and not folder.holds_work() and not (keep_the_plan and folder.manifest):
            folder.discard()
            return None
        return home_of(folder.path)

    try:
        try:
            yield
        except (KeyboardInterrupt, Exception):
            save()
            raise
    except KeyboardInterrupt:
        raise Interrupted(resumable(keep_the_plan=False)) from None
    except InputError:
        resumable(keep_the_plan=False)
        raise
    except ConnectionError as error:
        raise RunError(f"{error}.", resumable(keep_the_plan=True)) from error
    except OSError as error:
        where = error.filename or (folder and folder.path)
        message = f"{where}: {error.strerror or error}."
        raise RunError(message, resumable(keep_the_plan=True)) from error


@waiting("Reading the checkpoint")
def saved_work(experiment: Experiment, path: Path) -> Checkpoint:
    """The checkpoint in the folder `path`, once both are known to be this experiment's."""
    wanted = Plan.of(experiment.settings.saved(), experiment.inputs)
    if (path / MANIFEST).exists():
        manifest = read_manifest(path)
        if fault := Plan.of(manifest["config"], manifest["inputs"]).difference_from(wanted):
            raise InputError(
                f"{path} holds another run: {fault}. Move it away, and its part is done again."
            )
    saved = checkpoint.load(path / CHECKPOINT, experiment.settings.saved())
    states = {job: experiment.from_store(state) for job, state in saved.states.items()}
    saved = saved._replace(states=states)
    fault = saved.plan.difference_from(wanted) if saved.plan else None
    if fault := fault or _misfit(experiment, saved.states):
        raise InputError(
            f"{path / CHECKPOINT} is from another run: {fault}. Delete it to resume from the start."
        )
    return saved


def _misfit(experiment: Experiment, states: dict[int, State]) -> str | None:
    for job, state in states.items():
        if job not in range(experiment.jobs):
            return "it has more runs"
        if name := misfit(state, experiment.state_layout(job, state)):
            return f"the array '{name}' does not fit these settings"
    return None


def task_for(experiment: Experiment, folder: RunFolder | None) -> Task:
    """A task that goes on from the folder's checkpoint, if it has one."""
    if folder is None:
        return Task(experiment, None)
    states, seconds, _ = saved_work(experiment, folder.path)
    folder.begin("run", experiment.settings.saved(), experiment.inputs)
    return Task(experiment, folder, states, seconds)


def finish(task: Task, options: Options, draw: bool = True) -> Result:
    experiment = task.experiment
    if task.error is not None:
        raise task.error
    with waiting("Grading"):
        result = experiment.result([task.states[job] for job in range(experiment.jobs)])
    if experiment.jobs:
        result.summary["learn_seconds"] = task.learn_seconds()
    if task.folder is not None:
        drawing = options.painter.draw(result, experiment.settings.drawn_as if draw else None)
        if experiment.keeps_checkpoint():
            task.checkpoint()
        task.folder.publish(result, drawing)
        if not experiment.keeps_checkpoint():
            task.folder.drop_checkpoint()
        task.folder.settle()
    return result


def run_experiment(experiment: Experiment, options: Options, folder: RunFolder | None) -> Result:
    """Run into `folder`, which holds the run so far, or else into a new one."""
    episodes_file: Path | None = options.save_episodes
    if episodes_file is not None:
        from rlcli.running.save_episodes import require_savable, save_episodes

        require_savable(experiment, episodes_file, options.out, options.overwrite)
    with ExitStack() as stack:
        runner = stack.enter_context(open_runner(options, [experiment]))
        is_new = folder is None
        if is_new and (
            folder := options.claim_folder(experiment.settings.command, experiment.inputs)
        ):
            stack.enter_context(folder)
        with keeping_work(runner.checkpoint, folder, is_new):
            task = task_for(experiment, folder)
            (result,) = [finish(finished, options) for finished in runner.run([task])]
            if episodes_file is not None:
                save_episodes(experiment, episodes_file)
    return result
