"""Getting a folder to run in: a new one, one to resume, or one in which to replace a run."""

import os
import secrets
import time
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from pathlib import Path

from rlcli.errors import InputError, RunError
from rlcli.results.folder import IN_THE_WAY, RunFolder, subfolders
from rlcli.results.lock import LOCK_NAMES
from rlcli.results.manifest import (
    MANIFEST,
    OWN_NAMES,
    REPLACEMENT,
    SUMMARY,
    is_own_name,
    read_manifest,
)


class Replacement(RunFolder):
    """A run made inside an earlier one's folder, which stays whole until this one is."""

    def __init__(self, earlier: RunFolder) -> None:
        self._earlier, path = earlier, earlier.path / REPLACEMENT
        _make(path, exist_ok=True)
        super().__init__(path, [path])

    def release(self) -> None:
        super().release()
        self._earlier.release()

    def settle(self) -> None:
        """From here on there are only removals and renames, which a full disk allows."""
        home = self._earlier.path
        if self.path == home:
            return
        earlier = _files_of(home)
        for path in _files_of(self.path):
            place = home / path.relative_to(self.path)
            if path.exists() and os.path.lexists(place) and place not in earlier:
                raise RunError(f"{place}: {IN_THE_WAY}.", home)
        try:
            self._earlier.clear()
        except InputError as error:
            raise RunError(str(error), home) from None
        (self.path / MANIFEST).replace(home / MANIFEST)
        self._leave()
        _move_in(home)
        self.path = home


def _move_in(home: Path) -> None:
    """Move a replacement's files up, if its manifest has gone ahead. A crash can be made good."""
    source = home / REPLACEMENT
    if (source / MANIFEST).exists() or not (source / SUMMARY).exists():
        return
    manifest = read_manifest(home)
    for child in subfolders(source, manifest["children"]):
        (home / child.name).mkdir(exist_ok=True)  # A user's own files may have kept it there.
        for path in list(child.iterdir()):
            path.replace(home / child.name / path.name)
        child.rmdir()
    for name in sorted(filter(is_own_name, manifest["files"]), key=SUMMARY.__eq__):
        if (source / name).exists():
            (source / name).replace(home / name)
    RunFolder(source, [source]).discard()


def _files_of(path: Path) -> set[Path]:
    """The files that the run in `path` calls its own, and its variants' too."""
    if not (path / MANIFEST).exists():
        return set()
    manifest = read_manifest(path)
    own = {path / name for name in (MANIFEST, *manifest["files"])}
    return own.union(*map(_files_of, subfolders(path, manifest["children"])))


def _is_among(file: Path, files: Iterable[Path]) -> bool:
    """On a Mac, Run/policy.csv is run/policy.csv, though they resolve to different paths."""
    alike = (each for each in files if str(each).casefold() == str(file).casefold())
    return any(each == file or (each.exists() and each.samefile(file)) for each in alike)


def _require_free(
    path: Path, overwrite: bool, inputs: Iterable[str], children: Collection[str]
) -> None:
    contents = {entry.name for entry in path.iterdir()} - LOCK_NAMES
    if contents and not overwrite:
        raise InputError(f"--out: {path} is not empty. Choose another folder, or pass --overwrite.")
    ours, folders = _files_of(path), subfolders(path, children)
    taken = {path / name for name in contents.intersection(children)} - set(folders)
    taken |= {
        folder / name
        for folder in (path, *folders)
        for name in OWN_NAMES
        if os.path.lexists(folder / name)
    }
    if foreign := sorted(taken - ours):
        raise InputError(
            f"--out: {foreign[0]} is not from an earlier run, and could be lost. Move it, "
            "or choose another folder."
        )
    replaced = {own.parent.resolve() / own.name for own in ours | _files_of(path / REPLACEMENT)}
    if lost := [name for name in inputs if _is_among(Path(name), replaced)]:
        raise InputError(f"--out: {lost[0]} is an input, and would be replaced. Choose another.")


def _make(path: Path, exist_ok: bool) -> list[Path]:
    """Make `path`, and list the folders that this took."""
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        path.mkdir(parents=True, exist_ok=exist_ok)
    except OSError as error:
        raise InputError(f"--out: cannot write to {path} ({error.strerror}).") from None
    return missing


def create_under(parent: Path, label: str) -> RunFolder:
    path = parent / f"{label}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}"
    return RunFolder(path, _make(path, exist_ok=False))


def create(
    path: Path, overwrite: bool, inputs: Collection[str], children: Collection[str]
) -> RunFolder:
    """A folder for a run that reads `inputs`, and whose variants will go in `children`."""
    if path.is_dir() and not (path / MANIFEST).exists():
        _require_free(path, overwrite, inputs, children)  # Leave no lock in a stranger's folder.
    with ExitStack() as undo:
        folder = undo.enter_context(RunFolder(path, _make(path, exist_ok=True)))
        _require_free(path, overwrite, inputs, children)
        if folder.manifest:
            _move_in(path)
            folder.require_children_idle()
            folder.child(REPLACEMENT).discard()
            folder = Replacement(folder)
        undo.pop_all()
    return folder


def open_to_resume(path: Path) -> RunFolder:
    """The run in `path`, or the one that is on its way to replacing it."""
    with ExitStack() as undo:
        folder = undo.enter_context(RunFolder.open(path))
        _move_in(path)
        if (path / REPLACEMENT / MANIFEST).exists():
            folder = Replacement(folder)
        undo.pop_all()
    return folder
