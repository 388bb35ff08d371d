"""The one reader of tables: finds the header, and gives every cell as text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rorqual.errors import RorqualError, UsageError
from rorqual.settings import PathLike
from rorqual.tables.columns import map_columns, name_key
from rorqual.tables.numeric import decimal_mark
from rorqual.tables.rows import HEAD_ROWS, Row, choose_delimiter, count_names, sheets, text_rows
from rorqual.tables.writing import unguard

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 2_000

_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")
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
    path, columns = Path(path), columns or {}
    mapped = (part for theirs in columns.values() for part in theirs.split("+"))
    expected = {name_key(name) for name in chain(expect, mapped)}
    try:
        table = _read(path, _load(path), expected, headerless)
    except UnicodeDecodeError:
        raise RorqualError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as an xlsx workbook.") from None
    return map_columns(table, columns) if columns else table


def _load(path: Path) -> bytes:
    if not path.is_file():
        raise UsageError(f"{path} is {'a folder, not a table' if path.is_dir() else 'not found'}.")
    if path.stat().st_size > MAX_BYTES:
        raise RorqualError(f"{path} is over {MAX_BYTES >> 30} GB. Split it into several tables.")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise RorqualError(f"{path} cannot be read: {error.strerror}.") from None
    if data.startswith(_XLS):
        raise RorqualError(f"{path} is an old or encrypted workbook. Save it as xlsx or CSV.")
    return data


def _read(path: Path, data: bytes, expected: set[str], headerless: Sequence[str]) -> pd.DataFrame:
    delimiter = None
    if data.startswith(_ZIP):
        rows = iter(_choose_sheet(path, sheets(path, data), expected))
    else:
        delimiter = choose_delimiter(data, expected)
        rows = text_rows(path, data, delimiter)
    head = list(islice((row for row in rows if _width(row[1])), HEAD_ROWS))
    names, body = _split_header(head, expected, headerless)
    if not names:
        raise RorqualError(f"{path} is empty: it has no header row.")
    width = max([len(names), *(len(cells) for _, cells in body)])
    if width > MAX_COLUMNS:
        width = max([len(names), *(_width(cells) for _, cells in body)])
    if width > MAX_COLUMNS:
        raise RorqualError(f"{path} has over {MAX_COLUMNS:,} columns.")

    cells = None
    if delimiter and len(head) == HEAD_ROWS and body:
        cells = _read_regular(data, delimiter, body[0][0], width)
    if cells is None:
        cells = pa.concat_tables(_batches(path, chain(body, rows), width))
    table = _tidy(path, cells, names)
    sample = [cell.strip() for _, row in body for cell in row]
    table.attrs["path"] = str(path)
    table.attrs["decimal"] = decimal_mark(sample) or ("," if delimiter == ";" else None)
    return table


def _choose_sheet(path: Path, found: dict[str, list[Row]], expected: set[str]) -> list[Row]:
    """The sheet with the most expected names. Rows on a second such sheet are never dropped."""
    named = {
        title: max(count_names(cells, expected) for _, cells in rows[:HEAD_ROWS])
        for title, rows in found.items()
        if any(_width(cells) for _, cells in rows)
    }
    best = [title for title in named if named[title] == max(named.values())]
    if len(best) > 1:
        raise RorqualError(
            f"{path}: sheets {best[0]!r} and {best[1]!r} could both be the table. "
            "Save each sheet that you want as a file of its own."
        )
    return found[best[0]] if best else []


def _width(cells: list[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def _split_header(head: list[Row], expected: set[str], headerless: Sequence[str]) -> tuple[list[str], list[Row]]:
    """The column names, and the rows below them."""
    if not head:
        return list(headerless), []
    named = [count_names(cells, expected) for _, cells in head]
    if headerless and max(named) < 2:
        for at, (_, cells) in enumerate(head):
            if len(cells) > 1 and _NUMBER.fullmatch(cells[0]) and _NUMBER.fullmatch(cells[1]):
                if not any(_width(title) > 1 for _, title in head[:at]):
                    return list(headerless), head[at:]
                break
    # Titles are narrower than the table, and data rows hold numbers.
    usual = Counter(_width(cells) for _, cells in head[len(head) // 2 :]).most_common(1)[0][0]
    wide = [_width(cells) >= usual for _, cells in head]
    at = wide.index(True)
    if at and any(map(_NUMBER.fullmatch, head[at][1])) and _width(head[at - 1][1]) > 1:
        at -= 1
    if max(named) > named[at]:
        best = named.index(max(named))
        # One name further down may be only a label that happens to be spelled like a column.
        if best < at or named[best] > 1 or not any(map(_NUMBER.fullmatch, head[best][1])):
            at = best
    return [" ".join(cell.split()) for cell in head[at][1][: _width(head[at][1])]], head[at + 1 :]


def _schema(width: int) -> pa.Schema:
    return pa.schema([(str(n), pa.large_string()) for n in range(width)])


def _read_regular(data: bytes, delimiter: str, first_line: int, width: int) -> pa.Table | None:
    """Read quickly with Arrow, if every line is one whole row."""
    schema = _schema(width)
    if delimiter.encode() + b' "' in data:
        return None
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(skip_rows=first_line - 1, column_names=schema.names),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=schema),
        )
    except pa.ArrowInvalid:
        return None
    last_line = data.count(b"\n") + (not data.endswith(b"\n"))
    if len(cells) != last_line - first_line + 1:
        return None
    return cells.append_column("line", pa.array(np.arange(first_line, last_line + 1)))


def _batches(path: Path, rows: Iterator[Row], width: int) -> Iterator[pa.Table]:
    """Read ragged rows, a batch at a time so that few Python strings are alive at once."""
    schema = _schema(width).append(pa.field("line", pa.int64()))
    yield schema.empty_table()
    while batch := list(islice(rows, 10_000)):
        for line, cells in batch:
            if len(cells) > width and _width(cells) > width:
                raise _too_many_cells(path, line)
            cells.extend([""] * (width - len(cells)))
        by_column = islice(zip(*(cells for _, cells in batch), strict=False), width)
        yield pa.table([*map(list, by_column), [line for line, _ in batch]], schema=schema)


def _too_many_cells(path: Path, line: int) -> RorqualError:
    return RorqualError(
        f"{path}, line {line}: more cells than the header has names. Name every column, and "
        "put quotation marks round any cell that holds the separator."
    )


def _tidy(path: Path, cells: pa.Table, names: list[str]) -> pd.DataFrame:
    """Trim and name the columns, and drop blank rows and repeats of the header."""
    lines = cells["line"].to_numpy()
    blank, header = np.ones(len(lines), bool), np.full(len(lines), len(names) > 1)
    columns: dict[str, pa.ChunkedArray] = {}
    for at, raw in enumerate(cells.columns[:-1]):
        column = unguard(pc.utf8_trim_whitespace(raw))
        empty = pc.equal(column, "").to_numpy()
        blank &= empty
        if at >= len(names):
            if not empty.all():
                raise _too_many_cells(path, lines[np.argmin(empty)])
        elif names[at] or not empty.all():
            if header.any():
                header &= pc.equal(column, names[at]).to_numpy()
            name = unguard(pa.array([names[at] or f"column_{at + 1}"]))[0].as_py()
            if name in columns and not column.equals(columns[name]):
                raise RorqualError(f"{path} has two columns named {name!r}. Rename one.")
            columns[name] = column
    table = pd.DataFrame({name: column.to_pandas() for name, column in columns.items()})
    table.index = pd.Index(lines, name="line")
    return table[~(blank | header)] if (blank | header).any() else table
