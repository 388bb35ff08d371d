"""Annotations, in and out: Raven selection tables, Audacity labels and plain tables."""

from rorqual.annotations.pairing import annotations_for
from rorqual.annotations.raven import raven_table
from rorqual.annotations.reading import read_annotations
from rorqual.tables import (
    TableSettings,
    cell_error,
    find_column,
    integers,
    numbers,
    read_batches,
    read_table,
    times,
    typed,
    write_csv,
)

__all__ = [
    "TableSettings",
    "annotations_for",
    "cell_error",
    "find_column",
    "integers",
    "numbers",
    "raven_table",
    "read_annotations",
    "read_batches",
    "read_table",
    "times",
    "typed",
    "write_csv",
]
