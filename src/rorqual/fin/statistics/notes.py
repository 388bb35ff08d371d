"""The table that all statistics work on: one row for each note of a song, in sung order."""

import numpy as np
import pandas as pd

ALL = "(all)"
"""The group or site of a result that covers all of them."""
UNNAMED = "unnamed"
MEASURES = {"ipi_s": float, "center_hz": float, "peak_hz": np.float32, "bandwidth_hz": np.float32}
MONTHS = ["January", "February", "March", "April", "May", "June", "July"]
MONTHS += ["August", "September", "October", "November", "December"]

_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
_DAY_S = 86400
_LONGEST_BLOCK_S = 2 * _DAY_S  # a chorus can chain one bout through a whole winter


def names(column: pd.Series) -> pd.Series:
    """A column as categories of text, with a name for blanks."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    labels = pd.Categorical([UNNAMED if pd.isna(value) or value == "" else str(value) for value in values])
    return pd.Series(labels.take(codes), index=column.index)


def seconds(times: pd.Series) -> np.ndarray:
    """Seconds since 1970, NaN where unknown."""
    return (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)


def note_table(pulses: pd.DataFrame, group_by: str) -> pd.DataFrame:
    """The columns that the statistics need, from pulses sorted by song and time.

    `month` counts from January of year 0 (-1 when unknown) and `year` is decimal. A `block` holds the bouts
    that start on one day at one site, which may well be one whale. It begins in `block_month`.
    """
    notes = pulses[["song", "bout", "time"]].astype({"song": np.int32, "bout": np.int32})
    notes[list(MEASURES)] = pulses.reindex(columns=list(MEASURES)).astype(MEASURES)
    for ours, theirs in (("group", group_by), ("site", "site"), ("recorder", "recorder")):
        notes[ours] = names(pulses[theirs])

    clock = seconds(notes["time"])
    dated = np.isfinite(clock)
    months = notes["time"].dt.tz_localize(None).to_numpy().astype("datetime64[M]").astype(np.int64)
    notes["month"] = np.where(dated, months + 1970 * 12, -1).astype(np.int32)
    notes["year"] = 1970 + clock / (365.2425 * _DAY_S)

    start = pd.Series(clock).groupby(notes["bout"].to_numpy()).transform("min").to_numpy()
    day = (start + (clock - start) // _LONGEST_BLOCK_S * _LONGEST_BLOCK_S) // _DAY_S
    key = np.where(dated, day * len(notes["site"].cat.categories) + notes["site"].cat.codes, notes["bout"] + 0.5)
    notes["block"] = pd.factorize(key)[0].astype(np.int32)
    notes["block_month"] = notes.groupby("block")["month"].transform("min")
    return notes


def period_of(notes: pd.DataFrame, period: str) -> np.ndarray:
    """The number of each note's year, quarter or month; negative when unknown."""
    return notes["month"].to_numpy() // _MONTHS_IN[period]


def period_label(number: int, period: str) -> str:
    year, month = divmod(int(number) * _MONTHS_IN[period], 12)
    return {"year": f"{year}", "quarter": f"{year}-Q{month // 3 + 1}", "month": f"{year}-{month + 1:02}"}[period]
