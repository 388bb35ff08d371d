"""What is particular to Raven's selection tables: views, file sequences, and writing them."""

import io
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC
from itertools import accumulate, chain, islice
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from rorqual.recordings.times.names import read_name
from rorqual.tables import cell_error, find_column, numbers
from rorqual.tables.writing import delimited

BOX_COLUMNS = ("recording", "channel", "begin_s", "end_s", "low_hz", "high_hz")
FILE_OFFSET = ("File Offset (s)", "File Offset")  # Rraven and DeepSqueak leave out the unit

_DAY_S = 86_400
_ROUNDING_S = 0.0011  # Raven gives offsets and clock times to a millisecond, and Begin Time in full
_CLOCK = r"^(\d{1,2}):(\d\d):(\d\d(?:[.,]\d+)?)$"


def raven_table(events: pd.DataFrame, durations: Mapping[str, float]) -> str:
    """A selection table for Raven, numbered from 1 in time order.

    Args:
        events: `recording, channel, begin_s, end_s, low_hz, high_hz`, with times as offsets in
            the recording. Any other columns are written after Raven's own.
        durations: The length of every file that Raven will have open, in that order, including
            files with no events. Begin Time counts from the start of the first.
    """
    return next(raven_tables(events, [durations]))


def raven_tables(events: pd.DataFrame, sequences: Sequence[Mapping[str, float]]) -> Iterator[str]:
    """A `raven_table` for each sequence of files. All are laid out at once, since hundreds may be wanted."""
    places = {
        path: (number, round(origin, 6))
        for number, durations in enumerate(sequences)
        for path, origin in zip(durations, accumulate(durations.values(), initial=0.0), strict=False)
    }
    events = events.reset_index(drop=True)
    codes, paths = pd.factorize(events["recording"])
    if unknown := set(paths) - places.keys():
        raise ValueError(f"no duration was given for {min(unknown)}")
    sequence, origin = np.array([places[path] for path in paths]).reshape(-1, 2)[codes].T
    begin, end = (events[name].astype(float).round(6) for name in ("begin_s", "end_s"))
    table = pd.DataFrame(
        {
            "View": "Spectrogram 1",
            "Channel": events["channel"].astype(int),
            "Begin Time (s)": (origin + begin).round(6),
            "End Time (s)": (origin + end).round(6),
            # Raven refuses a table in which these are blank.
            "Low Freq (Hz)": events["low_hz"].astype(float).fillna(0).round(6),
            "High Freq (Hz)": events["high_hz"].astype(float).fillna(0).round(6),
            "Begin Path": pd.Categorical.from_codes(codes, list(paths)),
            "File Offset (s)": begin,
        }
    )
    labels = events.drop(columns=[*BOX_COLUMNS, *table.columns, "Selection"], errors="ignore")
    table = table.join(labels).iloc[np.lexsort((origin + begin, sequence))]
    counts = np.bincount(sequence.astype(int), minlength=len(sequences))
    table.insert(0, "Selection", np.arange(1, len(table) + 1) - np.repeat(counts.cumsum() - counts, counts))
    lines = chain.from_iterable(map(io.BytesIO, delimited(table, "\t")))
    header = next(lines)
    for count in counts:
        yield (header + b"".join(islice(lines, count))).decode()


def merge_views(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each selection, where Raven wrote one for each view. Each view fills the others' blanks."""
    selection, view = find_column(table, "Selection"), find_column(table, "View")
    if not selection or not view or table[view].nunique() < 2:
        return table
    # Numbers start again in tables that were pasted together, so the time and file must agree too.
    names = ("Channel", "Begin Time (s)", "Begin Path", "Begin File")
    keys = [selection, *(found for name in names if (found := find_column(table, name)))]
    group = table.groupby(keys, sort=False).ngroup().to_numpy()
    # Only a spectrogram's row is sure to hold the box's frequencies.
    order = np.argsort(~table[view].str.lower().str.startswith("spectrogram").to_numpy(), kind="stable")
    merged = table.where(table != "").iloc[order].groupby(group[order]).first().fillna("")
    merged.index = table.index[np.unique(group, return_index=True)[1]]
    merged.attrs = table.attrs
    return merged


def file_offsets(table: pd.DataFrame, files: pd.Series, begin_s: pd.Series) -> pd.Series:
    """Seconds into each selection's own file, given Raven's Begin Time, which runs on across files."""
    several = files.nunique() > 1
    if (column := find_column(table, *FILE_OFFSET)) and (table[column] != "").any():
        offset = numbers(table, column, required=True)
    else:
        offset = _offsets_by_clock(table, files)
        # A file cannot start before its sequence does. If it seems to, the clock is not the name's.
        offset = offset.where(begin_s - offset > -1)
        if not several:
            offset = offset.where((begin_s - offset).abs() > 1, begin_s)
        elif offset.isna().any():
            if _restarts_in_each_file(files, begin_s):
                return begin_s
            raise cell_error(
                table,
                str(files.name),
                offset.isna(),
                "is one of several files, and nothing says where in it the selection lies. "
                "In Raven, add the measurement 'File Offset (s)' and save the table again.",
            )
    return offset.where((begin_s - offset).abs() > _ROUNDING_S, begin_s)


def _restarts_in_each_file(files: pd.Series, begin_s: pd.Series) -> bool:
    """Whether the files' Begin Times interleave, as when tables of single files are pasted together."""
    spans = begin_s.groupby(files).agg(["min", "max"]).sort_values("min")
    return bool((spans["min"].to_numpy()[1:] <= spans["max"].to_numpy()[:-1]).all())


def _offsets_by_clock(table: pd.DataFrame, files: pd.Series) -> pd.Series:
    """The time of day of each selection less that in its file's name; NaN without both."""
    column = find_column(table, "Begin Clock Time", "Begin Date Time")
    if not column:
        return pd.Series(np.nan, index=table.index)
    parts = table[column].str.replace(r"^\S+\s+(?=\d)", "", regex=True).str.replace(",", ".").str.extract(_CLOCK)
    clock_s = parts.astype(float) @ np.array([3600, 60, 1])
    starts = files.map({name: _time_of_day(name) for name in files.unique()}).astype(float)
    return ((clock_s - starts) % _DAY_S).round(6)


def _time_of_day(recording: str) -> float:
    # Raven sets its clock from the digits of the name, whatever zone follows them.
    start = read_name(PureWindowsPath(recording).name).time
    return start.replace(tzinfo=UTC).timestamp() % _DAY_S if start else np.nan
