"""`--save-episodes`: a run's episodes, played again and written as a log."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.arrays import Array, Columns
from rlcli.errors import InputError
from rlcli.experiments.experiment import Experiment
from rlcli.reading.cells import escape_formula
from rlcli.reading.labels import Labels
from rlcli.results.manifest import MANIFEST, OWN_NAMES
from rlcli.results.storage import replacing, require_writable
from rlcli.waits import waiting

_ROWS_AT_ONCE = 200_000


def require_savable(experiment: Experiment, path: Path, out: Path | None, overwrite: bool) -> None:
    if not experiment.can_replay:
        raise InputError(
            "--save-episodes is for the Monte Carlo commands, on sampled episodes, where the "
            "states are few enough to list."
        )
    if not path.name.lower().endswith((".csv", ".csv.gz", ".parquet")):
        raise InputError(f"--save-episodes: end {path} with .csv, .csv.gz or .parquet.")
    place, folder = path.resolve(), out.resolve() if out else None
    in_a_run = place.parent == folder or (place.parent / MANIFEST).exists()
    taken = path.is_dir() or place == folder or (in_a_run and path.name in OWN_NAMES)
    if taken or str(place) in experiment.inputs:
        raise InputError(f"--save-episodes: {path} is a folder, an input or a run's own table.")
    if path.exists() and not overwrite:
        raise InputError(f"--save-episodes: {path} exists. Remove it, or choose another name.")
    require_writable(path.parent, "--save-episodes")


def _batches(experiment: Experiment) -> Iterator[tuple[Array, Array]]:
    """Steps in bulk, and which of them are the last of a cut episode. Episodes run on over runs."""
    steps: list[bytes] = []
    cuts: list[Array] = []
    firsts, rows, episodes = [], 0, 0
    for run in range(experiment.jobs):
        for played, cut in experiment.replay(run):
            steps.append(played.tobytes())
            cuts.append(cut)
            firsts.append((episodes, len(played)))
            rows, episodes = rows + len(played), episodes + len(cut)
            if rows >= _ROWS_AT_ONCE or episodes == experiment.episodes * experiment.jobs:
                joined = np.frombuffer(b"".join(steps), played.dtype).copy()
                offsets, lengths = np.array(firsts).T
                joined["episode"] += np.repeat(offsets - offsets[0], lengths).astype(np.uint32)
                yield joined, np.concatenate(cuts)
                steps, cuts, firsts, rows = [], [], [], 0


def _rows(labels: Labels, steps: Array, cut: Array, earlier: int) -> Columns:
    episode = steps["episode"].astype(np.int64)
    first = np.searchsorted(episode, episode)
    last = np.append(np.diff(episode) > 0, True)
    return {
        "episode": episode + earlier,
        "step": np.arange(len(steps)) - first,
        **labels.state_columns(steps["state"]),
        "action": labels.actions[labels.offered.ravel()[steps["pair"]]],
        "reward": steps["reward"],
        "probability": steps["probability"],
        "truncated": (last & cut[episode]).astype(np.int8),
    }


def save_episodes(experiment: Any, path: Path) -> None:
    import pyarrow as pa
    from pyarrow import csv, parquet

    is_parquet, earlier, writer = path.suffix.lower() == ".parquet", 0, None
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, ExitStack() as stack:
        compression = "gzip" if path.suffix.lower() == ".gz" else None
        stream = stack.enter_context(pa.output_stream(str(draft), compression=compression))
        wait = stack.enter_context(
            waiting("Saving", experiment.episodes * experiment.jobs, "episodes")
        )
        for steps, cut in _batches(experiment):
            rows = _rows(experiment.problem.labels, steps, cut, earlier)
            texts = [name for name, column in rows.items() if column.dtype == object]
            table = pa.table(rows | {name: [*map(escape_formula, rows[name])] for name in texts})
            if writer is None:
                kind = parquet.ParquetWriter if is_parquet else csv.CSVWriter
                writer = stack.enter_context(kind(stream, table.schema))
            writer.write_table(table)
            wait.done = earlier = earlier + len(cut)
