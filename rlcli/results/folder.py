"""A run folder that this process holds: noting what is in it, and filling it.

The manifest lists each file before it is put in place, and no file that it does not list is ever
replaced or removed. `summary.json` is put in place last, so a folder that has one is whole.
"""

import errno
import logging
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from rlcli.arrays import State, row_count
from rlcli.errors import printable
from rlcli.migrations import FORMAT
from rlcli.reading.held import SAVED_NAME, held_data
from rlcli.results import checkpoint, storage
from rlcli.results.drawn import Drawn
from rlcli.results.lock import LOCK_NAMES, lock_folder
from rlcli.results.manifest import (
    CHECKPOINT,
    CONFIG,
    MANIFEST,
    REPLACEMENT,
    SUMMARY,
    Manifest,
    as_json,
    config_text,
    home_of,
    is_own_name,
    load_result,
    manifest_text,
    read_manifest,
)
from rlcli.results.result import Result
from rlcli.waits import waiting

IN_THE_WAY = "it is not this run's own file, so it was left alone. Move it"


def subfolders(path: Path, names: Iterable[str]) -> list[Path]:
    """Those of `names` that are real folders in `path`. A link leads to someone else's."""
    present = {entry.name for entry in path.iterdir() if entry.is_dir() and not entry.is_symlink()}
    return [path / name for name in names if name in present]


class RunFolder:
    """Holds the folder's lock until it is released."""

    def __init__(self, path: Path, made: Iterable[Path] = ()) -> None:
        self.path, self._made = path, list(made)
        self._lock = lock_folder(path)
        self.manifest: Manifest = read_manifest(path) if (path / MANIFEST).exists() else {}
        for draft in path.glob(storage.DRAFT + "*"):
            draft.unlink()

    @classmethod
    def open(cls, path: Path) -> Self:
        read_manifest(path)
        return cls(path)

    def child(self, name: str) -> "RunFolder":
        (self.path / name).mkdir(exist_ok=True)
        return RunFolder(self.path / name, [self.path / name])

    def children(self) -> list[Path]:
        return subfolders(self.path, self.manifest.get("children", []))

    def require_children_idle(self) -> None:
        for child in self.children():
            RunFolder(child).release()

    def release(self) -> None:
        self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def settle(self) -> None:
        """Called once the run is whole, for a folder that is waiting to take another's place."""

    def clear(self) -> None:
        """Remove the run's files, and nothing else. The manifest is left for last."""
        self.require_children_idle()  # If any is in use, stop before another is gone.
        self._remove(self.manifest.get("files", []))
        for child in self.children():
            self.child(child.name).discard()

    def discard(self) -> None:
        self.clear()
        for pending in subfolders(self.path, [REPLACEMENT]):
            self.child(pending.name).discard()
        if self.manifest:
            (self.path / MANIFEST).unlink()
        self._leave()

    def _leave(self) -> None:
        """Unlock, and remove the folders that were made for this run, if they are empty."""
        self._lock.release()
        with suppress(OSError):
            for name in LOCK_NAMES:
                (self.path / name).unlink(missing_ok=True)
            for made in self._made:
                made.rmdir()

    def _remove(self, names: Iterable[str]) -> None:
        for name in sorted(set(filter(is_own_name, names)) - {MANIFEST}, key=SUMMARY.__ne__):
            (self.path / name).unlink(missing_ok=True)

    def _write(self, name: str, text: str) -> None:
        with storage.replacing(self.path / name) as draft:
            draft.write_text(text, "utf-8")

    def _record(self, **changes: Any) -> None:
        manifest = self.manifest | changes
        self._write(MANIFEST, manifest_text(manifest, self.path))
        self.manifest = manifest

    def _claim(self, names: Iterable[str], **changes: Any) -> None:
        """List `names` as this run's, unless a file of someone else's has one of them."""
        listed = set(self.manifest.get("files", []))
        for name in (new := sorted(set(names) - listed)):
            assert is_own_name(name), name
            if os.path.lexists(self.path / name):
                raise FileExistsError(errno.EEXIST, IN_THE_WAY, str(self.path / name))
        self._record(**changes, files=sorted([*listed, *new]))

    def begin(
        self,
        kind: str,
        config: dict[str, Any],
        inputs: dict[str, str],
        children: Iterable[str] = (),
    ) -> None:
        """Note what is to be run. An earlier, shorter result stays until the new one is ready."""
        plan = {"format": FORMAT, "kind": kind, "config": config, "inputs": inputs}
        held = {name: data for name in inputs if (data := held_data(name)) is not None}
        self._claim([CONFIG, CHECKPOINT, *held], **plan, children=list(children), finished=False)
        for name, data in held.items():
            with storage.replacing(self.path / name) as draft:
                draft.write_bytes(data)
        if not (self.path / SUMMARY).exists():
            self._write(CONFIG, config_text(config, self.path))

    def is_finished(self, config: dict[str, Any]) -> bool:
        whole = self.manifest.get("finished") and (self.path / SUMMARY).exists()
        return bool(whole and self.manifest["config"] == config)

    def holds_work(self) -> bool:
        """Whether resuming would be any quicker than starting again."""
        places = [self.path, *self.children()] if self.manifest else []
        return any((place / name).exists() for place in places for name in (CHECKPOINT, SUMMARY))

    def result(self) -> Result:
        return load_result(self.path)

    def save_checkpoint(self, states: dict[int, State], learn_seconds: float) -> None:
        plan = checkpoint.Plan.of(self.manifest["config"], self.manifest["inputs"])
        checkpoint.save(self.path / CHECKPOINT, checkpoint.Checkpoint(states, learn_seconds, plan))

    def drop_checkpoint(self) -> None:
        self._remove([CHECKPOINT])

    def add_figures(self, drawn: Drawn) -> list[str]:
        """Save what can be saved, and say what became of each figure that is not."""
        failures = [f"{self.path / name}: {cause}" for name, cause in drawn.failures.items()]
        for name, image in drawn.images.items():
            try:
                with storage.replacing(self.path / name) as draft:
                    draft.write_bytes(image)
                    self._claim([name])
            except OSError as error:
                failures.append(f"{self.path / name}: {error.strerror}")
        for failure in failures:
            logging.getLogger("rlcli").warning("A figure is missing. %s.", printable(failure))
        return failures

    def publish(self, result: Result, drawing: Callable[[], Drawn]) -> None:
        """Draft every table, and only then put them in place. `drawing` waits for the figures."""
        result.summary |= {"format": FORMAT, "folder": str(home_of(self.path))}
        tables = {f"{name}.csv": table for name, table in result.tables.items()}
        stored = {
            "config": result.config,
            "layout": result.layout,
            "tables": {name: storage.column_types(table) for name, table in result.tables.items()},
            "rows": {name: row_count(table) for name, table in result.tables.items()},
        }
        kept = {SUMMARY, CONFIG, CHECKPOINT, *tables}
        kept.update(filter(SAVED_NAME.fullmatch, self.manifest["files"]))
        with storage.replacing(self.path / SUMMARY) as summary:
            summary.write_text(as_json(result.summary), "utf-8")
            with ExitStack() as drafts:

                def draft(name: str) -> Path:
                    return drafts.enter_context(storage.replacing(self.path / name))

                draft(CONFIG).write_text(config_text(result.config, self.path), "utf-8")
                for name, table in tables.items():
                    with waiting(f"Writing {name}"):
                        storage.write_csv(draft(name), table)
                with waiting("Drawing"):
                    drawn = drawing()
                self._claim(kept)
                whole = self.manifest | {"result": stored, "finished": True, "files": sorted(kept)}
                draft(MANIFEST).write_text(manifest_text(whole, self.path), "utf-8")
                self._remove({SUMMARY, *(set(self.manifest["files"]) - kept)})
            self.manifest = whole
            result.undrawn += self.add_figures(drawn)
