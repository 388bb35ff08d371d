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

from rorqual.errors import RorqualError
from rorqual.tables.columns import name_key

Row = tuple[int, list[str]]
"""A line number, from 1, and the cells on that line."""

HEAD_ROWS = 200
"""How far down a table's header and separator are looked for."""

_DELIMITERS = "\t;,|"


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")


def choose_delimiter(data: bytes, expected: set[str]) -> str:
    """The separator that shows the most expected names, or else splits lines most evenly."""
    lines = [line for line in islice(_lines(data), HEAD_ROWS) if line.strip()]

    def merit(delimiter: str) -> tuple[int, bool, int]:
        rows = [next(csv.reader([line[:50_000]], delimiter=delimiter)) for line in lines]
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


def text_rows(path: Path, data: bytes, delimiter: str) -> Iterator[Row]:
    """The rows of delimited text. A quote left open never swallows the lines after it."""
    reader = csv.reader(_lines(data), delimiter=delimiter, strict=True, skipinitialspace=True)
    done = 0
    try:
        for cells in reader:
            yield done + 1, cells
            done = reader.line_num
    except csv.Error as error:
        if delimiter != "\t":
            raise RorqualError(
                f"{path}, line {done + 1}: a quotation mark is not closed, or is not doubled "
                f"inside a quoted cell ({error})."
            ) from None
        # Raven and Audacity do not quote, so there the mark is part of a label.
        for number, line in islice(enumerate(_lines(data), 1), done, None):
            yield number, line.rstrip("\r\n").split("\t")


def sheets(path: Path, data: bytes) -> dict[str, list[Row]]:
    """The rows of each visible worksheet of a workbook, by its name."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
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
