"""`report`: redrawing a run from its files, or comparing runs that were made separately."""

from pathlib import Path

from rlcli.errors import InputError
from rlcli.results.comparison import Entry, compare
from rlcli.results.differences import label_by_settings
from rlcli.results.folder import RunFolder
from rlcli.results.manifest import MANIFEST, load_result
from rlcli.results.result import Result
from rlcli.running.options import Options
from rlcli.waits import waiting


def _write(result: Result, paths: list[Path], options: Options, plot_format: str | None) -> Result:
    sources = [str(path.resolve() / MANIFEST) for path in paths]
    if (folder := options.claim_folder("report", sources)) is not None:
        with folder:
            try:
                folder.begin("report", result.config, {})
                folder.publish(result, options.painter.draw(result, plot_format))
            except BaseException:
                folder.discard()  # A report cannot be resumed.
                raise
            folder.settle()
    return result


@waiting("Drawing")
def redraw(folder: RunFolder, result: Result, options: Options, plot_format: str) -> list[str]:
    """Draw `result` into its folder, and list the figures that could not be."""
    return folder.add_figures(options.painter.draw(result, plot_format)())


def report_on(paths: list[Path], options: Options, plot_format: str | None) -> Result:
    """`plot_format` is None for no figures."""
    if not (results := [load_result(path) for path in paths]):
        raise InputError("report needs a run folder.")
    if len(results) == 1 and options.out is not None:
        return _write(results[0], paths, options, plot_format)
    if len(results) == 1:
        if plot_format is not None:
            with RunFolder.open(paths[0]) as folder:
                results[0].undrawn += redraw(folder, results[0], options, plot_format)
        return results[0]
    for path, result in zip(paths, results, strict=True):
        if result.kind in ("comparison", "gradebook"):
            raise InputError(f"{path} is a {result.kind} already. Name the run folders inside it.")
    names = label_by_settings([result.config for result in results], [path.name for path in paths])
    entries = [
        Entry.of(name, str(path), result.config, result, len(paths))
        for name, path, result in zip(names, paths, results, strict=True)
    ]
    config = {"command": "report", "folders": [str(path.resolve()) for path in paths]}
    return _write(compare(entries, config, "report"), paths, options, plot_format)
