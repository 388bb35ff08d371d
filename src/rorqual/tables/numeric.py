"""Columns of numbers, written with a decimal point or a decimal comma, and columns of true and false."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rorqual.errors import RorqualError
from rorqual.tables.columns import cell_error, filled_cells, find_column

# As Rorqual, pandas, and R or a spreadsheet write them.
_FLAGS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_FLOAT = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234: a fraction or a thousand
_GROUPED = {
    ".": r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$",
    ",": r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$",
}
_SPACED = "^[-+]?\\d{1,3}([ '\u2019]\\d{3})+([.,]\\d*)?$"
_UNIT = re.compile(r"(?i)[_(\[ ](s|hz|db)[)\]]?$")  # of a column's name, which its cells may repeat
_FRACTION = re.compile(r"[-+]?(?:\d*|\d{1,3}(?:[., ]\d{3})+)([.,])\d+(?:[eE][-+]?\d+)?")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells show beyond doubt, if they agree on one."""
    marks = {
        found[1]
        for cell in cells
        if (found := _FRACTION.fullmatch(cell)) and cell.count(found[1]) == 1 and not re.match(_EITHER, cell)
    }
    return marks.pop() if len(marks) == 1 else None


def numbers(table: pd.DataFrame, column: str, *, required: bool = False) -> "pd.Series[float]":
    """A column as floats, with NaN for blanks and for `NA` unless a value is `required`."""
    column = find_column(table, column, required=True)
    if pd.api.types.is_numeric_dtype(table[column]):
        values = table[column].to_numpy(float, na_value=np.nan)
    else:
        values = _parse(table, column).to_numpy(zero_copy_only=False, writable=True)
    if required and not np.isfinite(values).all():
        raise cell_error(table, column, ~np.isfinite(values), "must be a number.")
    return pd.Series(values, index=table.index, name=column)


def integers(table: pd.DataFrame, column: str, *, required: bool = False) -> "pd.Series[int]":
    """A column of whole numbers, with `pd.NA` for blanks unless a value is `required`."""
    values = numbers(table, column, required=required)
    wrong = values.notna() & ((values != values.round()) | (values.abs() > 2**53))
    if wrong.any():
        raise cell_error(table, str(values.name), wrong, "is not a whole number.")
    return values.astype("Int64")


def flags(table: pd.DataFrame, column: str) -> "pd.Series[bool] | None":
    """A column of true and false as booleans, with `pd.NA` for blanks. None if it holds anything else."""
    cells = table[column]
    said = cells.isin(_FLAGS)
    if not said.any() or not (said | (cells == "")).all():
        return None
    return cells.map(_FLAGS).astype(bool if said.all() else "boolean")


def typed(table: pd.DataFrame, text: Iterable[str] = ()) -> pd.DataFrame:
    """Convert each column of only numbers, or of only true and false, except those named in `text`."""
    keep = {find_column(table, name) for name in text}
    result = table.copy(deep=False)
    for column in table.columns:
        if column in keep or not pd.api.types.is_string_dtype(table[column]):
            continue
        if (booleans := flags(table, column)) is not None:
            result[column] = booleans
        else:
            with suppress(RorqualError):
                numbers(table.head(100), column)  # most text gives itself away at once
                values = numbers(table, column)
                whole = len(values) and ((values == values.round()) & (values.abs() < 2**53)).all()
                result[column] = values.astype("int64") if whole else values
    return result


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    found: np.ndarray = np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))
    return found


def _parse(table: pd.DataFrame, column: str) -> pa.Array:
    cells = filled_cells(table, column)
    mark = table.attrs.get("decimal")
    with suppress(pa.ArrowInvalid):
        if mark != ",":
            return cells.cast(pa.float64())
        if not pc.any(pc.match_substring(cells, ".")).as_py():
            return pc.replace_substring(cells, ",", ".").cast(pa.float64())

    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-")
    if unit := _UNIT.search(column):
        cells = pc.replace_substring_regex(cells, rf"(?i)\s*{unit[1]}$", "")
    unspaced = pc.replace_substring_regex(cells, r"[^-+\d.,]", "")
    cells = pc.if_else(_matches(cells, _SPACED), unspaced, cells)
    either = _matches(cells, _EITHER)
    mark = decimal_mark(cells.filter(~either).drop_null()[:10_000].to_pylist()) or mark
    if mark is None:
        doubtful = either & _matches(cells, ",")
    else:
        # 1.234 among decimal commas is a thousand only where other numbers are grouped too.
        doubtful = either & _matches(cells, _GROUPED[mark])
        sure = ~either & _matches(cells, _GROUPED[mark])
        doubtful &= not sure.any()
    if doubtful.any():
        raise cell_error(
            table,
            column,
            doubtful,
            "could be a fraction or over a thousand. Save the table with decimal points "
            "throughout and no thousands separators.",
        )
    for decimal, group in (".,", ",."):
        grouped = _matches(cells, _GROUPED[decimal]) & (~either | (mark == decimal))
        cells = pc.if_else(grouped, pc.replace_substring(cells, group, ""), cells)
    cells = pc.replace_substring(cells, ",", ".")
    wrong = np.asarray(cells.is_valid()) & ~_matches(cells, _FLOAT)
    if wrong.any():
        raise cell_error(table, column, wrong, "is not a number.")
    return cells.cast(pa.float64())
