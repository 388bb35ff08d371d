"""Telling a table's header and data from the titles, units and totals around them."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rorqual.errors import RorqualError
from rorqual.tables.rows import HEAD_ROWS, Row, count_names, used_width

log = logging.getLogger(__name__)

_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")
# Only the units that we assume: a row that says ms or kHz must not be passed over.
_UNIT = re.compile(r"[(\[]?(s|sec|seconds|hz|db.*?|utc|-|#)?[)\]]?", re.IGNORECASE)
_MOST_SUMMARIES = 5
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|median|count):?|```", re.IGNORECASE)


def choose_sheet(path: Path, found: dict[str, list[Row]], expected: set[str]) -> list[Row]:
    """The sheet with the most expected names. Rows on a second such sheet are never dropped."""
    named = {
        title: max(count_names(cells, expected) for _, cells in rows[:HEAD_ROWS])
        for title, rows in found.items()
        if any(used_width(cells) for _, cells in rows)
    }
    best = [title for title in named if named[title] == max(named.values())]
    if len(best) > 1:
        raise RorqualError(
            f"{path}: sheets {best[0]!r} and {best[1]!r} could both be the table. "
            "Save each sheet that you want as a file of its own."
        )
    return found[best[0]] if best else []


def split_header(head: list[Row], expected: set[str], headerless: Sequence[str]) -> tuple[list[str], list[Row]]:
    """The column names, and the rows below them."""
    if not head:
        return list(headerless), []
    named = [count_names(cells, expected) for _, cells in head]
    if headerless and max(named) < 2:
        for at, (_, cells) in enumerate(head):
            if len(cells) > 1 and _NUMBER.fullmatch(cells[0]):
                if not any(used_width(title) > 1 for _, title in head[:at]):
                    return list(headerless), head[at:]
                break
    # Titles are narrower than the table, and data rows hold numbers.
    usual = Counter(used_width(cells) for _, cells in head[len(head) // 2 :]).most_common(1)[0][0]
    wide = [used_width(cells) >= usual for _, cells in head]
    at = wide.index(True)
    if at and any(map(_NUMBER.fullmatch, head[at][1])) and used_width(head[at - 1][1]) > 1:
        at -= 1
    if max(named) > named[at]:
        best = named.index(max(named))
        # One name further down may be only a label that happens to be spelled like a column.
        if best < at or named[best] > 1 or not any(map(_NUMBER.fullmatch, head[best][1])):
            at = best
    return [" ".join(cell.split()) for cell in head[at][1][: used_width(head[at][1])]], head[at + 1 :]


def without_units(table: pd.DataFrame) -> pd.DataFrame:
    """Drop a row of units under the header."""
    return table.iloc[1:] if len(table) > 1 and _holds_units(table.iloc[0], table.iloc[1]) else table


def without_totals(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Drop rows of totals at the foot."""
    for _ in range(_MOST_SUMMARIES):
        if len(table) < 2 or not _is_summary(table):
            break
        log.warning("%s, line %d: left out, as a footer and not data", path, table.index[-1])
        table = table.iloc[:-1]
    return table


def _holds_units(row: pd.Series, below: pd.Series) -> bool:
    # A label may be "S" or "-" too, but then it does not head a column of numbers.
    return all(map(_UNIT.fullmatch, row)) and any(map(_NUMBER.fullmatch, below[row != ""]))


def _is_summary(table: pd.DataFrame) -> bool:
    row = table.iloc[-1]
    filled = row[row != ""]
    return bool(
        len(row) > 1
        and _SUMMARY.fullmatch(filled.iloc[0])
        and all(map(_NUMBER.fullmatch, filled.iloc[1:]))
        and (table[filled.index[0]] == filled.iloc[0]).sum() == 1
    )
