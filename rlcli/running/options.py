"""How to run, as opposed to what. None of this changes a result, and none of it is saved."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rlcli.errors import InputError
from rlcli.results import claiming
from rlcli.results.folder import RunFolder
from rlcli.results.storage import require_writable
from rlcli.views.painter import Painter
from rlcli.waits import waiting

# Given the total and its unit, opens a function that is told of each advance.
Progress = Callable[[int, str], AbstractContextManager[Callable[[int], None]]]


@contextmanager
def as_the_main_wait(total: int, unit: str) -> Iterator[Callable[[int], None]]:
    with waiting("Running", total, unit) as wait:
        wait.is_main, is_first = True, True

        def advanced(amount: int) -> None:
            nonlocal is_first
            wait.done += amount
            wait.earlier, is_first = amount if is_first else wait.earlier, False

        yield advanced


@dataclass(frozen=True)
class Options:
    out: Path | None = None
    outputs: Path | None = None  # without `out`, make a new folder here. Without either, none
    overwrite: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    allow_import: bool = False
    save_episodes: Path | None = None
    progress: Progress = as_the_main_wait
    painter: Painter = field(default_factory=Painter)

    def __post_init__(self) -> None:
        if self.jobs is not None and not 1 <= self.jobs <= 4096:
            raise InputError(f"--jobs: must be from 1 to 4,096, not {self.jobs}.")

    def require_usable(self) -> None:
        """Refuse a folder that cannot be written, before anything is loaded or solved."""
        if (folder := self.out or self.outputs) is not None:
            require_writable(folder, "--out")

    def claim_folder(
        self, label: str, inputs: Collection[str], children: Collection[str] = ()
    ) -> RunFolder | None:
        if self.out is not None:
            return claiming.create(self.out, self.overwrite, inputs, children)
        return None if self.outputs is None else claiming.create_under(self.outputs, label)
