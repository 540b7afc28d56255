"""The one reader of users' tables: CSV in any dialect, gzipped or not, and Parquet."""

import codecs
import csv
import io
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rlcli import limits
from rlcli.errors import InputError
from rlcli.reading.cells import column_key, decimal_mark, is_number
from rlcli.reading.files import BLOCK_BYTES, encoding_of, reading, starts_with
from rlcli.reading.sheet import Sheet
from rlcli.waits import waiting

_SAMPLE_LENGTH = 20_000
_PREVIEW_ROWS = 10_000
_DELIMITERS = [",", ";", "\t", "|"]
_FindHeader = Callable[[dict[str, list[list[str]]]], tuple[str, int, dict[str, int]]]


class NoHeaderError(InputError):
    """No row has the columns that are needed."""


def read_sheet(
    path: Path, needed: Sequence[Collection[str]], optional: Collection[str] = (), fix: str = ""
) -> Sheet:
    """Read the columns named. The header is the first row that has one of the sets `needed`."""
    wanted = {*optional, *(name for names in needed for name in names)}
    sheet = read_found(path, partial(_find_header, path, needed, wanted, fix))
    if len(sheet) == 0:
        raise InputError(f"{path}: there are no rows under the header.")
    return sheet


def read_found(path: Path, find_header: _FindHeader) -> Sheet:
    """Read the columns that `find_header` picks."""
    with reading(path, limits.SHEET_BYTES) as file:
        read = _read_parquet if starts_with(file, b"PAR1") else _read_csv
        with wording_damage(path), waiting(f"Reading {path.name}"):
            return read(path, file, find_header)


@contextmanager
def wording_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(f"{path}: it is damaged or cut short. Save it again.") from None


def text_of(path: Path, file: Path) -> str:
    """The whole of a text file, gzipped or not."""
    return "".join(codecs.iterdecode(_blocks(path, file), encoding_of(_blocks(path, file))))


def _find_header(
    path: Path,
    needed: Sequence[Collection[str]],
    wanted: set[str],
    fix: str,
    readings: dict[str, list[list[str]]],
) -> tuple[str, int, dict[str, int]]:
    """From the first rows under each delimiter: the delimiter, the header's row, and its places."""
    lacking = {
        (delimiter, number): min(([n for n in names if n not in keys] for names in needed), key=len)
        for delimiter, rows in readings.items()
        for number, keys in enumerate(set(map(column_key, row)) - {""} for row in rows)
        if keys
    }
    if not lacking:
        raise InputError(f"{path}: the file is empty.")
    delimiter, number = nearest = min(lacking, key=lambda place: len(lacking[place]))
    if missing := ", ".join(lacking[nearest]):
        found = ", ".join(readings[delimiter][number])[:200]
        found = f"Row {number + 1} has: {found}" if found.isprintable() else "Save it as CSV"
        raise NoHeaderError(f"{path}: no column named {missing}. {found}. {fix}".strip())
    keys = list(map(column_key, readings[delimiter][number]))
    if twice := [key for key in keys if key in wanted and keys.count(key) > 1]:
        raise InputError(f"{path}: two columns are named '{twice[0]}'. Rename or remove one.")
    return delimiter, number, {key: place for place, key in enumerate(keys) if key in wanted}


def _require_rows(path: Path, rows: int) -> None:
    limits.require_within(rows, limits.SHEET_ROWS, f"{path}: rows", "Split the file.")


def _read_parquet(path: Path, file: Path, find_header: _FindHeader) -> Sheet:
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file)
    header = parquet.schema_arrow.names
    names = {key: header[place] for key, place in find_header({"": [header]})[2].items()}
    _require_rows(path, parquet.metadata.num_rows)
    table = parquet.read(list(names.values()))
    columns = {key: table[name] for key, name in names.items()}
    rows = np.arange(1, table.num_rows + 1, dtype=np.int32)
    preview = next(parquet.iter_batches(_PREVIEW_ROWS), None)
    return Sheet(str(path), columns, rows, header, preview=preview)


def _open(file: Path) -> Any:
    return pa.input_stream(file, compression="gzip" if starts_with(file, b"\x1f\x8b") else None)


def _blocks(path: Path, file: Path) -> Iterator[bytes]:
    size = 0
    with _open(file) as stream:
        while block := stream.read(BLOCK_BYTES):
            size += len(block)
            limits.require_within(size, 2 * limits.SHEET_BYTES, f"{path}: bytes", "Split it.")
            yield block


def _read_csv(path: Path, file: Path, find_header: _FindHeader) -> Sheet:
    encoding = encoding_of(_blocks(path, file))
    text = codecs.iterdecode(_blocks(path, file), encoding)
    sample = next(text, "")[:_SAMPLE_LENGTH]
    if encoding != "ascii":
        deque(text, maxlen=0)  # Decode it all, so that a fault is found here and not inside Arrow.
    readings = {
        delimiter: list(csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter))
        for delimiter in _DELIMITERS
    }
    delimiter, above, places = find_header(readings)
    header, *top = readings[delimiter][above:]

    misfits: list[Any] = []

    def set_aside(row: Any) -> str:
        misfits.append(row)
        return "error" if row.text.strip(delimiter + " \t") else "skip"

    names = [str(place) for place in range(len(header))]
    options = {
        "read_options": pyarrow.csv.ReadOptions(
            use_threads=False,
            skip_rows_after_names=above + 1,
            column_names=names,
            encoding="utf-8" if encoding == "ascii" else encoding,
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string())
        ),
    }
    batches, filled, rows, preview = [], [np.zeros(0, bool)], 0, None
    try:
        with _open(file) as stream, waiting(f"Reading {path.name}", unit="rows") as wait:
            for batch in pyarrow.csv.open_csv(stream, **options):
                if (runaway := _runaway_quote(batch, delimiter, places.values())) is not None:
                    raise InputError(
                        f'{path}, row {above + 2 + rows + runaway}: a stray " swallows the rows '
                        'after it. Remove it, or write "" inside a quoted cell.'
                    )
                wait.done = rows = rows + len(batch)
                _require_rows(path, rows)
                has_text = _has_text(batch)
                filled.append(has_text.to_numpy(zero_copy_only=False))
                preview = preview or batch[:_PREVIEW_ROWS].filter(has_text[:_PREVIEW_ROWS])
                kept = batch.select(list(places.values()))
                batches.append(kept if filled[-1].all() else kept.filter(has_text))
    except pa.ArrowInvalid:
        if misfits and (row := misfits[-1]).text.strip(delimiter + " \t"):
            raise InputError(
                f"{path}, row {row.number}: {row.actual_columns} cells, but the header has "
                f"{len(header)}. Put quotes around any cell that holds {delimiter!r}, "
                "and nowhere else."
            ) from None
        if top:  # Arrow gives up on a row that is longer than its block of 1 MB.
            raise InputError(
                f'{path}: after row {above + 1 + rows}, a row never ends. Look for a stray ".'
            ) from None

    numbers = np.arange(above + 2, above + 2 + rows + len(misfits), dtype=np.int32)
    numbers = np.delete(numbers, [row.number - above - 2 for row in misfits])
    columns = {
        key: pa.chunked_array([batch.column(index) for batch in batches], pa.string())
        for index, key in enumerate(places)
    }
    mark = decimal_mark_of(top[:-1] if len(sample) == _SAMPLE_LENGTH else top, delimiter)
    return Sheet(str(path), columns, numbers[np.concatenate(filled)], header, "row", mark, preview)


def decimal_mark_of(rows: list[list[str]], delimiter: str) -> str | None:
    """The mark that the numbers in `rows` agree on."""
    if delimiter == "," and not any("," in cell for row in rows for cell in row):
        return "."
    marks = {decimal_mark(cell) for row in rows for cell in row if is_number(cell)} - {None}
    if delimiter == ",":  # Here "3,4" may as well be a label, so it only raises a doubt.
        return None if marks == {","} else "."
    return marks.pop() if len(marks) == 1 else None


def _runaway_quote(batch: Any, delimiter: str, read: Collection[int]) -> int | None:
    """The first row whose quotes join lines that would each be a row, numbers and all."""
    texts = (bytes(column.buffers()[2] or b"") for column in batch.columns)
    if not any(b"\n" in text or b"\r" in text for text in texts):
        return None
    joined, width = pc.binary_join_element_wise(*batch.columns, delimiter), batch.num_columns
    whole_line = rf"([^\r\n]*[{delimiter}]){{{min(width - 1, 200)}}}[^\r\n]*"
    for row in np.flatnonzero(pc.count_substring_regex(joined, whole_line).to_numpy() > 1):
        lines = (line.split(delimiter) for line in joined[row].as_py().splitlines())
        first, *others = [cells for cells in lines if len(cells) >= width] or [[""] * width]
        numeric = [place for place in read if is_number(first[place])]
        if any(not numeric or any(is_number(cells[at]) for at in numeric) for cells in others):
            return int(row)
    return None


def _has_text(batch: Any) -> Any:
    """Which rows are not blank. One column usually settles it."""
    filled = (pc.not_equal(pc.utf8_trim_whitespace(column), "") for column in batch.columns)
    first = next(filled)
    return first if pc.all(first).as_py() else reduce(pc.or_, filled, first)
