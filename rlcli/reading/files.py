"""Opening a user's file or pipe, within a size limit, and turning its bytes into text."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory

from rlcli import limits
from rlcli.errors import InputError
from rlcli.reading.held import held_data
from rlcli.reading.names import is_pipe_name

BLOCK_BYTES = 2**18
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949, 950)),
    "gb18030",
]
_WORD = re.compile(rb"[@-~\x80-\xff]{2,}")
_copies: ContextVar[dict[Path, TemporaryDirectory[str]]] = ContextVar("copies")


@contextmanager
def keeping_pipes() -> Iterator[None]:
    """A pipe can be read only once, so in here a copy serves its hash and any further reader."""
    token = _copies.set({})
    try:
        yield
    finally:
        for copy in _copies.get().values():
            copy.cleanup()
        _copies.reset(token)


def _pipe_blocks(path: Path, max_bytes: int) -> Iterator[bytes]:
    with path.open("rb") as pipe:
        while max_bytes >= 0 and (block := pipe.read(BLOCK_BYTES)):
            max_bytes -= len(block)
            yield block


def _copy(path: Path, blocks: Iterable[bytes], copies: dict[Path, TemporaryDirectory[str]]) -> Path:
    """Kept in a temporary folder, since Windows lets no reader open a temporary file."""
    if path not in copies:
        copies[path] = TemporaryDirectory(prefix="rlcli-", ignore_cleanup_errors=True)
        with Path(copies[path].name, "copy").open("wb") as copy:
            copy.writelines(blocks)
    return Path(copies[path].name, "copy")


@contextmanager
def reading(path: Path, max_bytes: int) -> Iterator[Path]:
    """`path`, or a copy of a pipe or an object, if its size is one we take. Words any failure."""
    try:
        file, copies = path, _copies.get({})
        if (data := held_data(str(path))) is not None:
            file = _copy(path, [data], copies)
        elif path.is_fifo() or (is_pipe_name(path) and path.is_file()):
            file = _copy(path, _pipe_blocks(path, max_bytes), copies)
        size = file.stat().st_size if file.is_file() else 0
        if not size and is_pipe_name(path):
            raise InputError(
                f"{path}: nothing came through this pipe. To resume or repeat a run that read "
                "from a pipe, pipe the same table in again."
            )
        if not file.is_file():
            raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}.")
        limits.require_within(size, max_bytes, f"{path}: bytes", "Make it smaller.")
        yield file
    except UnicodeError:
        raise InputError(f"{path}: it is not text in one encoding. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None


def starts_with(file: Path, signature: bytes) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(signature)) == signature


def encoding_of(blocks: Iterator[bytes]) -> str:
    """The encoding of a file, from its first words that are not ASCII, however late they come."""
    block = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
    if block is None:
        return "ascii"
    import chardet

    # Whole words only: no character is cut in two, and a lone sign such as £ suggests no language.
    words = (word for word in _WORD.finditer(block + next(blocks, b"")) if not word[0].isascii())
    evidence = b" ".join(dict.fromkeys(word[0] for word in words if word.start() < len(block)))
    evidence = block if b"\0" in block else evidence  # UTF-16 has a zero between its letters.
    found = chardet.detect(evidence, include_encodings=_ENCODINGS, empty_input_encoding="cp1252")
    if found["encoding"] is None:
        raise UnicodeError
    return found["encoding"]


def read_text(path: Path, max_bytes: int) -> str:
    with reading(path, max_bytes) as file:
        data = file.read_bytes()
        blocks = (data[at : at + BLOCK_BYTES] for at in range(0, len(data), BLOCK_BYTES))
        return data.decode(encoding_of(blocks))


def fingerprint(path: Path) -> str:
    with reading(path, limits.SHEET_BYTES) as file, file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
