"""Rows of text as Arrow columns, with a last column of line numbers."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rorqual.errors import RorqualError
from rorqual.tables.rows import Block, Row, text_rows, used_width


def too_many_cells(path: Path, line: int) -> RorqualError:
    """The error for a row that is wider than its header, whose cells may all have shifted."""
    return RorqualError(
        f"{path}, line {line}: more cells than the header has names. Name every column, and "
        "put quotation marks round any cell that holds the separator."
    )


def block_cells(path: Path, block: Block, delimiter: str, width: int, from_line: int) -> pa.Table:
    """The cells of a block's lines from `from_line` on. Arrow reads them if each line is one whole row."""
    schema = _schema(width)
    lines = np.arange(max(from_line, block.first_line), block.first_line + block.lines)
    # Arrow would keep the marks of a quoted cell that follows a space.
    if b'"' not in block.data or delimiter.encode() + b' "' not in block.data:
        try:
            cells = pyarrow.csv.read_csv(
                pa.BufferReader(block.data),
                pyarrow.csv.ReadOptions(skip_rows=block.lines - len(lines), column_names=schema.names),
                pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=schema),
            )
            # An unclosed quotation mark on the last line would pass the count.
            if len(cells) == len(lines) and (b'"' not in block.data or block.data.count(b'"') % 2 == 0):
                return cells.append_column("line", pa.array(lines))
        except pa.ArrowInvalid:
            pass
    return row_cells(path, (row for row in text_rows(path, block, delimiter) if row[0] >= from_line), width)


def row_cells(path: Path, rows: Iterator[Row], width: int) -> pa.Table:
    """The cells of ragged rows, padded to `width`."""
    schema = _schema(width).append(pa.field("line", pa.int64()))
    tables = [schema.empty_table()]
    while batch := list(islice(rows, 1000)):  # so that few Python strings are alive at once
        for line, cells in batch:
            if len(cells) > width and used_width(cells) > width:
                raise too_many_cells(path, line)
            cells.extend([""] * (width - len(cells)))
        by_column = islice(zip(*(cells for _, cells in batch), strict=False), width)
        tables.append(pa.table([*map(list, by_column), [line for line, _ in batch]], schema=schema))
    return pa.concat_tables(tables)


def _schema(width: int) -> pa.Schema:
    return pa.schema([(str(n), pa.large_string()) for n in range(width)])
