"""The one reader of tables, which gives every cell as text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rorqual.errors import RorqualError, UsageError
from rorqual.settings import PathLike
from rorqual.tables.cells import block_cells, row_cells, too_many_cells
from rorqual.tables.columns import map_columns, name_key
from rorqual.tables.layout import choose_sheet, split_header, without_totals, without_units
from rorqual.tables.numeric import decimal_mark
from rorqual.tables.rows import HEAD_ROWS, blocks, choose_delimiter, sheets, text_rows, used_width
from rorqual.tables.writing import unguard

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 2_000

_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(
    path: PathLike,
    *,
    expect: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    headerless: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a CSV, tab-separated or xlsx table, with every cell as text and blanks as "".

    The index is each row's line in the file. Use `numbers`, `integers` and `times` for typed
    columns, and `find_column` to look one up.

    Args:
        path: The file. Its separator is found from its content.
        expect: Column names that may be there. They tell the header from titles above it.
        columns: Our name for a column, mapped to theirs. See `map_columns`.
        headerless: The column names to use if the file starts straight away with numbers.
    """
    first, *rest = read_batches(path, expect=expect, columns=columns, headerless=headerless)
    return pd.concat([first, *rest]) if rest else first


def read_batches(
    path: PathLike,
    *,
    expect: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    headerless: Sequence[str] = (),
) -> Iterator[pd.DataFrame]:
    """As `read_table`, in one or more batches of rows, so that a large file is never held whole."""
    path, columns = Path(path), columns or {}
    mapped = (part for theirs in columns.values() for part in theirs.split("+"))
    expected = {name_key(name) for name in chain(expect, mapped)}
    if not path.is_file():
        raise UsageError(f"{path}: {'is a folder, not a table' if path.is_dir() else 'no such file'}")
    if path.stat().st_size > MAX_BYTES:
        raise RorqualError(f"{path} is over {MAX_BYTES >> 30} GB. Split it into several tables.")
    try:
        with path.open("rb") as file:
            for batch in _without_trimmings(_read(path, file, expected, headerless), path):
                yield map_columns(batch, columns) if columns else batch
    except OSError as error:
        raise RorqualError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise RorqualError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as an xlsx workbook.") from None


def _without_trimmings(batches: Iterator[pd.DataFrame], path: Path) -> Iterator[pd.DataFrame]:
    last = without_units(next(batches))
    for batch in batches:
        if not batch.empty:
            yield last
            last = batch
    yield without_totals(last, path)


def _read(path: Path, file: BinaryIO, expected: set[str], headerless: Sequence[str]) -> Iterator[pd.DataFrame]:
    signature = file.read(4)
    file.seek(0)
    if signature == _XLS:
        raise RorqualError(f"{path} is an old or encrypted workbook. Save it as xlsx or CSV.")
    delimiter = None
    if signature == _ZIP:
        rows = iter(choose_sheet(path, sheets(path, file), expected))
    else:
        text = blocks(file)
        opening = next(text)
        delimiter = choose_delimiter(opening, expected)
        rows = text_rows(path, opening, delimiter)
    head = list(islice((row for row in rows if used_width(row[1])), HEAD_ROWS))
    names, body = split_header(head, expected, headerless)
    # Audacity saves a track without labels as an empty .txt. Any other empty file is a failed export.
    if not names or (not head and path.suffix.lower() != ".txt"):
        raise RorqualError(f"{path} is empty: it has no header row.")
    if len(names) > MAX_COLUMNS:
        raise RorqualError(f"{path} has over {MAX_COLUMNS:,} columns.")
    width = min(max([len(names), *(len(cells) for _, cells in body)]), MAX_COLUMNS)
    decimal = decimal_mark(cell.strip() for _, row in body for cell in row) or ("," if delimiter == ";" else None)

    parts: Iterator[pa.Table]
    if delimiter and body:
        parts = (block_cells(path, block, delimiter, width, body[0][0]) for block in chain([opening], text))
    else:
        parts = iter([row_cells(path, chain(body, rows), width)])
    for cells in parts:
        batch = _tidy(path, cells, names)
        batch.attrs = {"path": str(path), "decimal": decimal}
        yield batch


def _one_spelling(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Join accents to their letters, as macOS may not. A path keeps its spelling, or it might not open."""
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    distinct = cells.unique()
    joined = [text if "/" in text or "\\" in text else normalize("NFC", text) for text in distinct.to_pylist()]
    return pc.take(pa.array(joined, cells.type), pc.index_in(cells, distinct))


def _tidy(path: Path, cells: pa.Table, names: list[str]) -> pd.DataFrame:
    """Trim and name the columns, and drop blank rows and repeats of the header."""
    lines = cells["line"].to_numpy()
    blank, header = np.ones(len(lines), bool), np.full(len(lines), len(names) > 1)
    columns: dict[str, pa.ChunkedArray] = {}
    for at, raw in enumerate(cells.columns[:-1]):
        column = _one_spelling(unguard(pc.utf8_trim_whitespace(raw)))
        if at >= len(names):
            if (filled := pc.not_equal(column, "").to_numpy()).any():
                raise too_many_cells(path, lines[filled.argmax()])
            continue
        if blank.any():
            blank &= pc.equal(column, "").to_numpy()
        if header.any():
            header &= pc.equal(column, names[at]).to_numpy()
        name = unguard(pa.array([names[at] or f"column_{at + 1}"]))[0].as_py()
        if name in columns and not column.equals(columns[name]):
            raise RorqualError(f"{path} has two columns named {name!r}. Rename one.")
        columns[name] = column
    table = pd.DataFrame({name: column.to_pandas() for name, column in columns.items()})
    table.index = pd.Index(lines, name="line")
    return table[~(blank | header)] if (blank | header).any() else table
