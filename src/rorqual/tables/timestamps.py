"""Columns of dates and clock times, in UTC."""

import re
from contextlib import suppress
from datetime import date, tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rorqual.tables.columns import cell_error, filled_cells, find_column
from rorqual.tables.dates import ORDERS, readings
from rorqual.tables.settings import DateOrder

_COMPACT = r"^(\d{8}|\d{4}-\d\d-\d\d)[T_ -]?(\d\d)[-.]?(\d\d)[-.]?(\d\d)"  # 20190916T061248
_DATE_HOUR = re.compile(r"(.*?)(?:^|[\s,T_]+)([0-9]{1,2})")
_AFTER_HOUR = r"^(?P<minute>[0-5]?\d)(?::(?P<second>(?:[0-5]?\d|60)(?:\.\d+)?))?(?P<tail>\D.*)?$"
_TAIL = re.compile(
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<utc>z|\(?utc\)?|gmt)?"
    r"\s*(?:(?P<sign>[-+])(?P<hours>[01]?[0-9])(?::?(?P<minutes>[0-5][0-9]))?)?",
    re.IGNORECASE,
)
_NOT_A_TIME = (
    "is not a date and time, such as 2021-06-10 03:36:54. If they are in other columns, name "
    "them, as in --column time=date or --column time=date+time."
)


def times(
    table: pd.DataFrame,
    column: str,
    *,
    date_order: DateOrder | None = None,
    timezone: str | tzinfo = "UTC",
    required: bool = False,
) -> "pd.Series[pd.Timestamp]":
    """A column as UTC times, with NaT for blanks unless a value is `required`.

    Whether the day or the month comes first is decided once, from the whole column; if the column
    does not settle it, `date_order` must. `timezone` applies to cells that state no offset.
    """
    column = find_column(table, column, required=True)
    cells = filled_cells(table, column)
    if required and cells.null_count:
        raise cell_error(table, column, cells.is_null(), "must be a date and time.")
    clock, zoned = _iso(cells) or _free_form(table, column, cells, date_order)
    written = pd.Series(clock, index=table.index, name=column)
    result = written.dt.tz_localize("UTC")
    if str(timezone) != "UTC" and not zoned.all():
        local = written.dt.tz_localize(timezone, ambiguous="NaT", nonexistent="NaT")
        result = result.where(zoned, local.dt.tz_convert("UTC"))
        if (lost := result.isna() & written.notna()).any():
            why = f"is skipped or repeated when clocks change in {timezone}. Add its UTC offset."
            raise cell_error(table, column, lost, why)
    return result


def _iso(cells: pa.Array) -> tuple[np.ndarray, np.ndarray] | None:
    """The times and which of them are already UTC, if the column is uniform ISO 8601."""
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            kind = pa.timestamp("ns", zone)
            cells[:100].cast(kind)  # a cast that fails is slow, so try a few first
            clock = cells.cast(kind).to_numpy(zero_copy_only=False)
            return clock.astype("datetime64[us]"), np.full(len(cells), zone is not None)
    return None


def _distinct(cells: pa.Array) -> tuple[list[str], np.ndarray]:
    encoded = cells.dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def _free_form(
    table: pd.DataFrame, column: str, cells: pa.Array, order: DateOrder | None
) -> tuple[np.ndarray, np.ndarray]:
    """Parse any other spelling. Python sees only each distinct date and hour, not each row."""
    blank = np.asarray(cells.is_null())
    cells = cells.fill_null("2000-01-01 0:00")
    if not pc.all(pc.match_substring(cells, ":")).as_py():
        cells = pc.replace_substring_regex(cells, _COMPACT, r"\1 \2:\3:\4")
        cells = pc.replace_substring_regex(cells, r"^([^:]*)$", r"\1 0:00")
    halves = pc.split_pattern(cells, ":", max_splits=1)
    after = pc.extract_regex(pc.replace_substring(pc.list_element(halves, 1), ",", "."), _AFTER_HOUR)
    if after.null_count:
        raise cell_error(table, column, after.is_null(), _NOT_A_TIME)

    starts, start_of = _distinct(pc.list_element(halves, 0))
    split = [_DATE_HOUR.fullmatch(start[:100]) for start in starts]
    days = _days(table, column, [found[1] if found else "" for found in split], start_of, order)
    hour = np.array([int(found[2]) if found else 0 for found in split])[start_of]

    tails, tail_of = _distinct(after.field("tail"))
    half, offset_min, zoned, known = np.array([_tail(tail) for tail in tails])[tail_of].T
    wrong = (known == 0) | (hour > np.where(half >= 0, 12, 23))
    if wrong.any():
        why = "has an hour or time zone that cannot be read. Write a zone as Z, UTC or -08:00."
        raise cell_error(table, column, wrong, why)
    hour = np.where(half >= 0, hour % 12 + half, hour)
    minute = after.field("minute").cast(pa.int64()).to_numpy()
    second = pc.utf8_lpad(after.field("second"), 1, "0").cast(pa.float64()).to_numpy()
    micros = (hour * 60 + minute - offset_min) * 60_000_000 + np.rint(second * 1e6).astype(int)
    clock = days + micros.astype("timedelta64[us]")
    clock[blank] = np.datetime64("NaT", "us")
    return clock, zoned == 1


def _tail(text: str) -> tuple[int, int, int, int]:
    """What follows a clock time: hours for AM or PM (else -1), UTC offset, has a zone, is known."""
    found = _TAIL.fullmatch(text[:40])
    if not found:
        return -1, 0, 0, 0
    half = {"a": 0, "p": 12, "": -1}[(found["half"] or "").lower()]
    offset_min = int(found["hours"] or 0) * 60 + int(found["minutes"] or 0)
    sign = -1 if found["sign"] == "-" else 1
    return half, sign * offset_min, bool(found["utc"] or found["sign"]), 1


def _days(
    table: pd.DataFrame, column: str, texts: list[str], text_of: np.ndarray, order: DateOrder | None
) -> np.ndarray:
    """Each row's date, in the one order of day, month and year that suits the whole column."""
    possible = [order] if order else list(ORDERS)
    read: dict[str, dict[DateOrder, date]] = {}
    for at, text in enumerate(texts):
        if text in read:
            continue
        read[text] = readings(text, order)
        if not read[text]:
            why = f"is not a date in the order {order}." if readings(text) else _NOT_A_TIME
            raise cell_error(table, column, text_of == at, why)
        if not read[text].keys() & possible:
            why = f"does not fit the dates above it ({possible[0]}). Write all dates one way."
            raise cell_error(table, column, text_of == at, why)
        possible = [each for each in possible if each in read[text]]
    for at, text in enumerate(texts):
        if len({read[text][each] for each in possible}) > 1:
            choices = " or ".join(f"{read[text][each]:%d %B %Y} (--date-order {each})" for each in possible)
            raise cell_error(table, column, text_of == at, f"could be {choices}. Say which.")
    days: np.ndarray = np.array([read[text][possible[0]] for text in texts], "datetime64[D]")
    return days[text_of]
