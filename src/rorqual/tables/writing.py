"""Writing tables as UTF-8 text that is safe to open in a spreadsheet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rorqual.settings import PathLike

_BATCH_ROWS = 10_000
_TEXT = pa.large_string()
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first. Text that
# has such apostrophes of its own gains one more, so that reading can always take one off.
_FORMULA = r"'*\s*[=+\-@]"


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a table, without its index.

    Times are ISO 8601 UTC, missing values are blank, and numbers keep every digit. Text that
    starts with `=`, `+`, `-` or `@` gains an apostrophe, which `read_table` takes off again.
    """
    with Path(path).open("wb") as file:
        file.writelines(delimited(frame, ","))


def delimited(frame: pd.DataFrame, delimiter: str) -> Iterator[bytes]:
    """A table's header and then its rows, in blocks of whole lines."""
    names = _guard(pa.array([str(name) for name in frame.columns], _TEXT), delimiter)
    yield (delimiter.join(names.to_pylist()) + "\n").encode()
    if frame.empty:
        return
    columns = [_arrow(series) for _, series in frame.items()]
    for first in range(0, len(frame), _BATCH_ROWS):
        cells = [_cells(c.slice(first, _BATCH_ROWS).combine_chunks(), delimiter) for c in columns]
        lines = _join(*cells, separator=delimiter)
        block = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), _scalar("\n"))
        yield block[0].as_buffer().to_pybytes() + b"\n"


def unguard(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Take off the apostrophe that kept a spreadsheet from running a cell."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")


def _scalar(text: str) -> pa.Scalar:
    return pa.scalar(text, _TEXT)


def _join(*cells: pa.Array, separator: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*cells, _scalar(separator), null_handling="replace")


def _arrow(series: "pd.Series[Any]") -> pa.ChunkedArray:
    if pd.api.types.is_datetime64_any_dtype(series):
        clock = pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
        micros = clock[~np.isnat(clock)].view(np.int64)
        unit = "us" if (micros % 1000).any() else "ms" if (micros % 1_000_000).any() else "s"
        return pa.chunked_array([pa.array(clock.astype(f"datetime64[{unit}]"), from_pandas=True)])
    if series.dtype == object:
        series = series.infer_objects()
        if series.dtype != object:
            return _arrow(series)
        if pd.api.types.infer_dtype(series) not in ("integer", "floating", "mixed-integer-float"):
            series = series.astype("str")
    return pa.table({"cells": pa.array(series, from_pandas=True)})["cells"]


def _cells(values: pa.Array, delimiter: str) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    text = values.cast(_TEXT)
    if pa.types.is_timestamp(values.type):
        stamps = pc.binary_replace_slice(text, 10, 11, "T")
        return pc.binary_join_element_wise(stamps, _scalar("Z"), _scalar(""))
    if values.type in (pa.string(), _TEXT):
        encoded = text.dictionary_encode()  # paths and labels repeat
        return _guard(encoded.dictionary, delimiter).take(encoded.indices)
    if delimiter == "\t" and pa.types.is_floating(values.type):
        return pc.replace_substring_regex(text, r"^-?\d+$", r"\0.0")  # as Raven writes 12, and crowsetta demands
    return text


def _guard(text: pa.Array, delimiter: str) -> pa.Array:
    """Keep text from being run as a formula, or split into cells or lines."""
    text = pc.replace_substring_regex(text, f"^({_FORMULA})", r"'\1")
    if delimiter == "\t":
        # Raven knows no quoting, so a cell can hold neither tabs nor line breaks.
        text, special = pc.replace_substring_regex(text, r"[\t\r\n]+", " "), '^"'
    else:
        special = r'[",;\t\r\n]'
    quoted = _join(_scalar('"'), pc.replace_substring(text, '"', '""'), _scalar('"'))
    return pc.if_else(pc.match_substring_regex(text, special), quoted, text)
