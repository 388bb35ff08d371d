"""Plain tables, in and out: CSV, tab-separated text and xlsx, as people save them."""

from rorqual.tables.columns import cell_error, find_column, map_columns
from rorqual.tables.numeric import flags, integers, numbers, typed
from rorqual.tables.reading import read_batches, read_table
from rorqual.tables.settings import DateOrder, TableSettings
from rorqual.tables.timestamps import times
from rorqual.tables.writing import write_csv

__all__ = [
    "DateOrder",
    "TableSettings",
    "cell_error",
    "find_column",
    "flags",
    "integers",
    "map_columns",
    "numbers",
    "read_batches",
    "read_table",
    "times",
    "typed",
    "write_csv",
]
