"""`check` on several files: a folder of feedback for each, and one table of grades."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from rlcli.config.exact_settings import Check
from rlcli.errors import InputError
from rlcli.experiments.check.answers import Answers
from rlcli.experiments.check.experiment import Checking
from rlcli.experiments.policy_specs import table_path
from rlcli.experiments.problems import Problems, resolve
from rlcli.reading.files import fingerprint
from rlcli.results.folder import RunFolder
from rlcli.results.result import Result, rows_where
from rlcli.results.storage import column_of
from rlcli.running import launch
from rlcli.running.options import Options
from rlcli.running.prepare import located
from rlcli.running.sweep import folder_name
from rlcli.running.task import Task
from rlcli.summaries import CheckSummary, Grade, GradebookSummary, include

_MOST_ERRORS = 100


def _grade(name: str, summary: CheckSummary) -> Grade:
    return {
        "file": name,
        "loss": summary["loss"],
        "rmse": summary["rmse"],
        "wrong_states": summary["wrong_states"],
        "passed": summary["passed"],
        "error": None,
        "failure": summary["failure"],
        "checked": summary["checked"],
        "folder": None,
    }


def _unread(name: str, reason: str, is_judged: bool) -> Grade:
    grade = _grade(name, Result({}, {}, {}, {}).summary_as(CheckSummary))
    grade |= {"passed": False if is_judged else None, "error": reason}
    return grade


def _marked(
    settings: Check, answers: Answers, options: Options, folder: RunFolder | None, place: str
) -> Result:
    """One file's result, which is also put in the subfolder `place`."""
    experiment = Checking(settings, answers)
    if errors := experiment.tables.get("errors"):  # The table of values has them all.
        experiment.tables["errors"] = rows_where(errors, slice(_MOST_ERRORS))
    with ExitStack() as stack:
        own = None if folder is None else stack.enter_context(folder.child(place))
        if own is not None and own.is_finished(experiment.settings.saved()):
            return own.result()
        if own is not None:
            own.begin("run", experiment.settings.saved(), experiment.inputs)
        return launch.finish(Task(experiment, own), options)


def _result(settings: Check, answers: Answers, grades: list[Grade]) -> Result:
    summary: GradebookSummary = {
        "tolerance": settings.tolerance,
        "unread": sum(grade["error"] is not None for grade in grades),
        "grades": grades,
    }
    include(summary, answers.problem.describe(), answers.problem.best_returns)
    rows = [dict(grade) for grade in grades]
    table = {name: column_of([row[name] for row in rows], str) for name in rows[0]}
    counts = [
        "" if grade["wrong_states"] is None else int(grade["wrong_states"]) for grade in grades
    ]
    table["wrong_states"] = np.array(counts, object)
    notes = list(answers.problem.time_limit_notes)
    return Result.of("gradebook", settings.saved(), summary, {"grades": table}, notes, {})


def run_gradebook(given: Check, options: Options, folder: RunFolder | None) -> Result:
    """Grade into `folder`, which holds the gradebook so far, or else into a new one."""
    settings = located(given)
    problem = Problems().get(settings)
    answers, settings = Answers(settings, problem), resolve(settings, problem)
    files = list(dict.fromkeys(settings.file))
    root = os.path.commonpath([Path(file).parent for file in files])
    names = [os.path.relpath(file, root) for file in files]
    places = [folder_name(number, name) for number, name in enumerate(names, 1)]
    inputs = dict(answers.inputs)
    for path in map(table_path, files):
        with suppress(InputError):  # Its row will say why.
            inputs[str(path)] = fingerprint(path)

    grades, undrawn, is_new = [], [], folder is None
    with ExitStack() as stack:
        advanced = stack.enter_context(options.progress(len(files), "files"))
        if is_new and (folder := options.claim_folder("check", inputs, places)):
            stack.enter_context(folder)
        with launch.keeping_work(lambda: None, folder, is_new):
            if folder is not None:
                folder.begin("run", settings.saved(), inputs, places)
            advanced(0)
            for file, name, place in zip(files, names, places, strict=True):
                one = settings.model_copy(update={"file": file})
                try:
                    own = _marked(one, answers, options, folder, place)
                    undrawn += own.undrawn
                    grade = _grade(name, own.summary_as(CheckSummary))
                    grade["folder"] = place if folder else None
                except InputError as error:
                    reason = str(error).removeprefix(file).lstrip(":,/ ")
                    grade = _unread(name, reason, settings.tolerance is not None)
                grades.append(grade)
                advanced(1)
            result = _result(settings, answers, grades)
            result.undrawn += undrawn
            if folder is not None:
                folder.publish(result, options.painter.draw(result, None))
                folder.settle()
    return result
