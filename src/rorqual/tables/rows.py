"""Splitting a text file or a worksheet into rows of text cells."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rorqual.errors import RorqualError
from rorqual.tables.columns import name_key

Row = tuple[int, list[str]]
"""A line number, from 1, and the cells on that line."""

HEAD_ROWS = 200
"""How far down a table's header and separator are looked for."""

BLOCK_BYTES = 24 * 2**20

_CELL_LINES = 1000  # the most lines that one quoted cell is expected to span
_DELIMITERS = "\t;,|"


class Block(NamedTuple):
    """Whole lines of a text file."""

    data: bytes
    first_line: int
    lines: int


def blocks(file: BinaryIO) -> Iterator[Block]:
    """A text file in one or more blocks, none of which ends inside a quoted cell."""
    first_line = 1
    while (data := file.read(BLOCK_BYTES) + file.readline()) or first_line == 1:
        if b'"' in data and data.count(b'"') % 2:
            rest = []
            for line in islice(file, _CELL_LINES):
                rest.append(line)
                if line.count(b'"') % 2:
                    break
            data += b"".join(rest)
        lines = data.count(b"\n") + (not data.endswith((b"\n", b"\r")))
        if b"\r" in data:
            lines += data.count(b"\r") - data.count(b"\r\n")
        yield Block(data, first_line, lines)
        first_line += lines


def used_width(cells: list[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def _lines(block: Block) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(block.data), encoding="utf-8-sig", newline="")


def choose_delimiter(block: Block, expected: set[str]) -> str:
    """The separator that shows the most expected names, or else splits lines most evenly."""
    sample = _lines(block).read(100_000)  # less than the csv module's limit for one cell
    lines = [line for line in islice(io.StringIO(sample, newline=""), HEAD_ROWS) if line.strip()]

    def merit(delimiter: str) -> tuple[int, bool, int]:
        rows = list(csv.reader(lines, delimiter=delimiter))
        named = max((count_names(row, expected) for row in rows if len(row) > 1), default=0)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # Commas and semicolons turn up inside cells, but tabs hardly ever do.
        tabbed = delimiter == "\t" and 2 * widths.total() > len(rows)
        return named, tabbed, max(widths.values(), default=0)

    best = max(_DELIMITERS, key=merit)
    return best if any(merit(best)) else ","


def count_names(cells: list[str], expected: set[str]) -> int:
    """How many of the expected column names a row holds."""
    return len(expected.intersection(name_key(cell) for cell in cells if len(cell) < 100))


def text_rows(path: Path, block: Block, delimiter: str) -> Iterator[Row]:
    """The rows of delimited text. A quote left open never swallows the lines after it."""
    reader = csv.reader(_lines(block), delimiter=delimiter, strict=True, skipinitialspace=True)
    done = 0
    try:
        for cells in reader:
            yield block.first_line + done, cells
            done = reader.line_num
    except csv.Error as error:
        if delimiter != "\t":
            raise RorqualError(
                f"{path}, line {block.first_line + done}: a quotation mark is not closed, or is not doubled "
                f"inside a quoted cell ({error})."
            ) from None
        # Raven and Audacity do not quote, so there the mark is part of a label.
        for number, line in islice(enumerate(_lines(block), block.first_line), done, None):
            yield number, line.rstrip("\r\n").split("\t")


def sheets(path: Path, file: BinaryIO) -> dict[str, list[Row]]:
    """The rows of each visible worksheet of a workbook, by its name."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            found = {}
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some writers state the wrong size
                    rows = enumerate(sheet.iter_rows(values_only=True), 1)
                    found[sheet.title] = [(n, [_text(v) for v in row]) for n, row in rows if row]
            return found
    except Exception as error:  # a damaged workbook fails in zipfile, XML or openpyxl itself
        raise RorqualError(f"{path} is not a readable xlsx workbook ({error}).") from None


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, float):
        return re.sub(r"\.0$", "", repr(value))
    return "" if value is None else str(value)
