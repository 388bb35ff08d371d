"""Finding a table's columns by name, and pointing at a cell that is wrong."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, overload

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rorqual.errors import RorqualError, UsageError

# What R, pandas and spreadsheets write for a missing number or time. Never applied to labels.
_MISSING = ["", "-", "?", "NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "NULL", "None"]
MISSING = frozenset(form for word in _MISSING for form in (word, word.lower(), word.upper()))


@lru_cache(maxsize=10_000)
def name_key(name: str) -> str:
    """Reduce a column name so that `Begin Time (s)` and `begin_time_s` are the same."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def table_name(table: pd.DataFrame) -> str:
    """The file that a table came from, for messages."""
    return str(table.attrs.get("path", "the table"))


@overload
def find_column(table: pd.DataFrame, *names: str, required: Literal[True]) -> str: ...
@overload
def find_column(table: pd.DataFrame, *names: str, required: bool = False) -> str | None: ...
def find_column(table: pd.DataFrame, *names: str, required: bool = False) -> str | None:
    """The table's spelling of the first of `names` that it has, in any case or punctuation."""
    columns = table.columns.tolist()
    for name in names:
        if name in columns:
            return name
        found = [column for column in columns if name_key(column) == name_key(name)]
        if len(found) > 1:
            raise RorqualError(
                f"{table_name(table)}: columns {found[0]!r} and {found[1]!r} could both be {name!r}. Rename one."
            )
        if found:
            return found[0]
    if required:
        raise UsageError(
            f"{table_name(table)} has no column {names[0]!r}. Its columns are: {', '.join(table.columns) or 'none'}."
        )
    return None


def map_columns(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Add a column for each `ours: theirs`, where `theirs` may join columns with `+`.

    Every `theirs` means a column of the table as it came. One that already has our name is kept
    as `their_<name>`. A joined cell is blank if any part is, so a date never gains a midnight.
    """
    added = {}
    for ours, theirs in columns.items():
        parts = [theirs] if theirs in table.columns else theirs.split("+")
        first, *rest = (table[find_column(table, part.strip(), required=True)] for part in parts)
        for cells in rest:
            # A spreadsheet may write a date with a clock time of zero.
            if first.head(100).str.endswith("0:00").any():
                first = first.str.replace(r"[ T]0?0:00(:00)?$", "", regex=True)
            first = (first + " " + cells).where((first != "") & ~cells.isin(MISSING), "")
        added[ours] = first
    taken = {name_key(ours) for ours in added}
    displaced = {name: f"their_{name}" for name in table.columns if name_key(name) in taken}
    mapped = table.rename(columns=displaced).assign(**added)
    mapped.attrs["sources"] = dict(columns)
    return mapped


def cell_error(table: pd.DataFrame, column: str, wrong: object, why: str) -> RorqualError:
    """An error that names the file, line, column and value of the first `wrong` (a mask) row."""
    row = int(np.argmax(np.asarray(wrong)))
    theirs = table.attrs.get("sources", {}).get(column, column)
    value = str(table[column].iloc[row])[:80]
    return RorqualError(
        f"{table_name(table)}, line {table.index[row]}, column {theirs!r}: "
        f"{repr(value) if value else 'the blank cell'} {why}"
    )


def filled_cells(table: pd.DataFrame, column: str) -> pa.Array:
    """A column of numbers or times as Arrow text, with null where a value is missing."""
    cells = pa.table({"cells": table[column].astype("str")})["cells"].cast(pa.large_string())
    cells = cells.combine_chunks()
    return pc.if_else(pc.is_in(cells, pa.array(MISSING, cells.type)), None, cells)
