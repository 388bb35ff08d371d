"""Reading labelled boxes of time and frequency from any kind of table."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from rorqual.annotations.names import implied_recording
from rorqual.annotations.raven import BOX_COLUMNS, FILE_OFFSET, file_offsets, merge_views
from rorqual.errors import RorqualError
from rorqual.settings import PathLike
from rorqual.tables import cell_error, find_column, integers, numbers, read_table
from rorqual.tables.columns import name_key, table_name

COLUMNS = (*BOX_COLUMNS, "label")

# Each of our columns under the names that people and programs give it, the surest first.
_RAVEN_BEGIN = ("Begin Time (s)", "Begin Time")
_ONSET = ("onset_s", "onset")
_BEGIN = ("begin_s", *_RAVEN_BEGIN, "start_s", "Start Time (s)", "start_time", *_ONSET, "begin", "start", "offset_s")
_END = ("end_s", "End Time (s)", "end_time", "stop_s", "Stop Time (s)", "stop_time", "end", "stop")
_DURATION = ("duration_s", "Delta Time (s)", "duration")
_FILE = ("recording", "Begin Path", "Begin File", "path", "file", "filename", "audio_file", "sound.files")
_LOW = ("low_hz", "Low Freq (Hz)", "low_freq", "low_f", "min_hz", "freq_min", "fmin")
_HIGH = ("high_hz", "High Freq (Hz)", "high_freq", "high_f", "max_hz", "freq_max", "fmax")
_LABEL = (
    *("label", "annotation", "unit", "phrase_type", "category", "species"),
    *("call_type", "sound_type", "type", "phrase", "class", "tags"),
)
_REMARK = re.compile(r"(?i)comments?|notes?|remarks?")
_MEASUREMENT = re.compile(
    r"(?i).*\(.+\)|.*_(s|hz|db)|.* rel(\.|ative)|pfc .*|(beg|begin|end) .*"
    r"|file ?offset|selection|view|channel|duration|time|date|year|site|location|recorder|column_\d+"
)
_AUDACITY = ("begin_s", "end_s", "label")


class NotAnnotations(RorqualError):
    """A table has no column that says when anything begins."""


def read_annotations(
    path: PathLike,
    *,
    label_column: str | None = None,
    columns: Mapping[str, str] | None = None,
    require_times: bool = True,
) -> pd.DataFrame:
    """Read a Raven selection table, Audacity labels, or a plain CSV or xlsx table.

    Gives one row for each annotation, in the file's order and indexed by its line:
    `recording, channel, begin_s, end_s, low_hz, high_hz, label`, then the table's other columns
    as text. Times are seconds into `recording`. If the table names no recording, that is the
    audio beside it, or else the table's own name. No rows means "reviewed, no calls".

    Args:
        path: The table.
        label_column: The column of labels. By default the likeliest; `attrs["label_column"]` says which.
        columns: Our name for a column, mapped to theirs.
        require_times: If false, a transcript without times is read too, with NaN for them.
    """
    rows = read_rows(Path(path), label_column, columns, require_times)
    if (unnamed := rows["recording"] == "").any():
        rows.loc[unnamed, "recording"] = implied_recording(Path(path))
    return rows


def read_rows(
    path: Path, label_column: str | None, columns: Mapping[str, str] | None = None, require_times: bool = True
) -> pd.DataFrame:
    """As `read_annotations`, but `recording` is blank if the table does not name it."""
    expect = (*_BEGIN, *_END, *_FILE, *_LABEL, "Selection", "channel", label_column or "label")
    table = read_table(path, expect=expect, columns=columns, headerless=_AUDACITY)
    table = merge_views(_fold_frequency_lines(table))

    file = _filled_column(table, *_FILE)
    if file and (blank := table[file] == "").any():
        raise cell_error(table, file, blank, "must name a recording, as the other rows do.")
    recording = table[file] if file else pd.Series("", index=table.index, dtype="str")
    begin_s, end_s, timing = _span(table, recording, require_times)
    channel, low, high = find_column(table, "channel"), find_column(table, *_LOW), find_column(table, *_HIGH)
    used = {file, channel, low, high, *timing}
    label = _label_column(table, label_column, used)
    rows = pd.DataFrame(
        {
            "recording": recording,
            "channel": _channels(table, channel) if channel else 1,
            "begin_s": begin_s,
            "end_s": end_s,
            # Audacity writes -1 for a frequency that was not set.
            "low_hz": numbers(table, low).where(lambda hz: hz >= 0) if low else np.nan,
            "high_hz": numbers(table, high).where(lambda hz: hz >= 0) if high else np.nan,
            "label": table[label] if label else pd.Series("", index=table.index, dtype="str"),
        }
    )
    ours = {name_key(name) for name in COLUMNS}
    rows = rows.join(table[[name for name in table.columns if name not in used and name_key(name) not in ours]])
    rows.attrs = table.attrs | {"label_column": label}
    return rows


def _filled_column(table: pd.DataFrame, *names: str) -> str | None:
    """The first of the named columns that holds anything."""
    found = (find_column(table, name) for name in names)
    return next((column for column in found if column and (table[column] != "").any()), None)


def _fold_frequency_lines(table: pd.DataFrame) -> pd.DataFrame:
    """Audacity gives a label's frequencies on the next line, after a backslash."""
    if tuple(table.columns) != _AUDACITY or not (extra := table["begin_s"] == "\\").any():
        return table
    if (stray := extra & extra.shift(1, fill_value=True)).any():
        raise cell_error(table, "begin_s", stray, "starts a line of frequencies that follows no label.")
    below = table.where(extra, "", axis=0).shift(-1, fill_value="")
    return table.assign(low_hz=below["end_s"], high_hz=below["label"])[~extra]


def _span(
    table: pd.DataFrame, recording: pd.Series, required: bool
) -> tuple[pd.Series | float, pd.Series | float, list[str | None]]:
    """When each row begins and ends in its own recording, and the columns that said so."""
    begin = find_column(table, *_BEGIN)
    if not required and (begin is None or (table[begin] == "").all()):
        return np.nan, np.nan, []
    if begin is None:
        raise NotAnnotations(
            f"{table_name(table)} has no column of begin times, such as 'begin_s' or 'Begin Time (s)'. "
            f"Its columns are: {', '.join(table.columns)[:500]}."
        )
    # Beside an onset, an offset is where the sound ends. Alone, it is the time of a pulse.
    end = find_column(table, *_END, *(("offset_s", "offset") if begin == find_column(table, *_ONSET) else ()))
    length = find_column(table, *_DURATION)
    begin_s = numbers(table, begin, required=True)
    if end:
        end_s = numbers(table, end, required=True)
    else:
        end_s = begin_s + (numbers(table, length, required=True) if length else 0)
    if (begin_s < 0).any():
        raise cell_error(table, begin, begin_s < 0, "is before the recording starts.")
    if (end_s < begin_s).any():
        raise cell_error(table, end or length or begin, end_s < begin_s, "ends the annotation before it begins.")
    in_sequence = _filled_column(table, "Begin Path", "Begin File", *FILE_OFFSET)
    if begin == find_column(table, *_RAVEN_BEGIN) and in_sequence and (recording != "").any():
        offset_s = file_offsets(table, recording, begin_s)
        begin_s, end_s = offset_s, end_s.where(offset_s == begin_s, (offset_s + end_s - begin_s).round(6))
    return begin_s, end_s, [begin, end]


def _channels(table: pd.DataFrame, column: str) -> pd.Series:
    channel = integers(table, column).fillna(1).astype("int64")
    if (channel < 1).any():
        raise cell_error(table, column, channel < 1, "is not a channel: they count from 1.")
    return channel


def _label_column(table: pd.DataFrame, stated: str | None, used: set[str | None]) -> str | None:
    if stated:
        return find_column(table, stated, required=not table.empty)
    # Raven adds a blank label column of its own. In any other table a blank one is meant.
    if not find_column(table, "Selection") and (known := find_column(table, *_LABEL)):
        return _filled_column(table, *_LABEL) or known
    others = [name for name in table.columns if name not in used and not _MEASUREMENT.fullmatch(name)]
    return _filled_column(table, *_LABEL, *sorted(others, key=lambda name: bool(_REMARK.fullmatch(name))))
