"""Tables of pulses or intervals, ours or anyone's."""

from collections.abc import Iterable, Mapping
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rorqual.errors import Problem, RorqualError, UsageError
from rorqual.fin.songs.train import MAX_INTERVAL_S, Train
from rorqual.fin.statistics.analysis import LITERATURE_COLUMNS
from rorqual.fin.statistics.note_types import PAIRS, TYPES
from rorqual.fin.statistics.notes import seconds
from rorqual.tables import DateOrder, cell_error, find_column, flags, integers, numbers, read_batches, read_table, times
from rorqual.tables.columns import MISSING

LABELS = ("recording", "site", "recorder", "song", "bout", "type")
NUMBERS = ("offset_s", "score", "center_hz", "peak_hz", "bandwidth_hz", "snr_db", "level_db", "ipi_s")
COLUMNS = ("time", "channel", *LABELS, *NUMBERS)
"""What `--column` can map."""

LONGEST_INTERVAL_S = 600
"""Pulses of a named song that lie further apart have no interval: the whale rested, or the name was used twice."""

_SPELLINGS = {
    "center_hz": ("centre_hz", "center freq", "center frequency", "centre frequency"),
    "peak_hz": ("peak freq", "peak frequency"),
    "bandwidth_hz": ("bandwidth",),
    "snr_db": ("snr",),
}
_CLOCK_SLACK_S = 120  # a spreadsheet may have saved the times without their seconds
_EXACT = ("offset_s", "stretch", "stretch_s", "line", "center_hz", "ipi_s")
_RANGES = {"center_hz": (1, 200), "peak_hz": (1, 200), "bandwidth_hz": (0, 200)}


def read_pulses(
    path: Path,
    problems: list[Problem],
    *,
    extra: str,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    timezone: tzinfo = UTC,
    ours: bool = False,
) -> pd.DataFrame:
    """The known columns of a table, and the label column `extra` if it has one. `ours` keeps all its numbers."""
    columns = columns or {}
    if unknown := sorted(columns.keys() - {*COLUMNS, extra}):
        raise UsageError(f"--column {unknown[0]}: not one of Rorqual's columns, which are {', '.join(COLUMNS)}")
    batches = read_batches(path, expect=COLUMNS, columns=columns)
    pulses = join_tables(_convert(batch, extra, ours=ours) for batch in batches)
    if "time" in pulses and not ours:
        pulses.attrs = {"path": str(path), "sources": dict(columns)}
        pulses["time"] = times(pulses, "time", date_order=date_order, timezone=timezone)
        pulses.attrs = {}
    elif not {"time", "offset_s", "ipi_s", "song"}.intersection(pulses.columns):
        raise UsageError(f"{path} has no column time, offset_s or ipi_s. Name yours, as in --column time=date.")
    pa.default_memory_pool().release_unused()
    if "type" in pulses and not ours:
        _check_types(pulses, path, stated="type" in columns)
    if not ours:
        source = pd.Categorical.from_codes(np.zeros(len(pulses), np.int8), [str(path)])
        pulses = pulses.assign(table=source, line=pulses.index.astype(np.int32))
    pulses = _complete(pulses).reset_index(drop=True)
    if not ours:
        for name in {"site", extra}.intersection(pulses.select_dtypes("category")) - {"recording", "song"}:
            problems += _unify_case(pulses, name, path)
        _place_in_songs(pulses)
        _refuse_shared_times(pulses, path)
        problems += _blank_impossible_intervals(pulses, path)
    return pulses


def _convert(cells: pd.DataFrame, extra: str, *, ours: bool) -> pd.DataFrame:
    """Text becomes numbers and categories at once, since millions of rows of it would not fit in memory."""
    known = {
        name: find_column(cells, name, *_SPELLINGS.get(name, ()))
        for name in (*COLUMNS, *Train._fields[2:], "stretch", "stretch_s", extra)
    }
    found = {name: column for name, column in known.items() if column}
    if ours:
        found = {name: name for name in cells.columns if name not in found.values()} | found
    converted: dict[str, Any] = {}
    for name, column in sorted(found.items(), key=lambda item: cells.columns.get_loc(item[1])):
        if name == "time":
            # Whether a foreign date has its day or its month first is only clear from the whole column.
            converted[name] = times(cells, column) if ours else cells[column]
        elif name == "channel":
            converted[name] = integers(cells, column).fillna(1).astype(np.int16)
        elif name in (*NUMBERS, "stretch", "stretch_s", "line") or name.endswith(("_s", "_hz", "_db")):
            values = numbers(cells, column)
            low, high = _RANGES.get(name, (-1e12, 1e12))
            if not ours and (wrong := values.notna() & ~values.between(low, high)).any():
                raise cell_error(cells, column, wrong, f"cannot be {name}, which lies from {low:g} to {high:g}.")
            converted[name] = values if name in _EXACT else values.astype(np.float32)
        elif name not in (*LABELS, extra) and (booleans := flags(cells, column)) is not None:
            converted[name] = booleans
        else:
            text = cells[column]
            converted[name] = (text.mask(text.isin(MISSING)) if name in ("song", "bout", "type") else text).astype(
                "category"
            )
    return pd.DataFrame(converted, index=cells.index, copy=False)


def join_tables(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Stack tables column by column, using them up, so that no row is held twice and categories stay categories."""
    parts = list(tables)
    if len(parts) == 1:
        return parts[0]
    index = parts[0].index.append([part.index for part in parts[1:]])
    joined = {}
    for name in list(dict.fromkeys(name for part in parts for name in part.columns)):
        pieces = [part.pop(name) if name in part else pd.Series(np.nan, part.index) for part in parts]
        if any(isinstance(piece.dtype, pd.CategoricalDtype) for piece in pieces):
            labels = [piece.astype("category").cat.rename_categories(str).array for piece in pieces]
            joined[name] = pd.api.types.union_categoricals(
                [each.set_categories(each.categories.astype("str")) for each in labels]
            )
        else:
            joined[name] = pd.concat(pieces).array
    return pd.DataFrame(joined, index=index, copy=False)


def take_rows(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """`table.iloc[rows]` with a fresh index, using the table up column by column."""
    return pd.DataFrame({name: table.pop(name).array.take(rows) for name in list(table.columns)}, copy=False)


def _check_types(pulses: pd.DataFrame, path: Path, *, stated: bool) -> None:
    """A table's own types are kept if they are asked for, or if there are no frequencies to find them from."""
    types = pulses["type"].map(str.upper, na_action="ignore")
    wrong = types.notna() & ~types.isin(TYPES)
    if stated and wrong.any():
        pulses.attrs["path"] = str(path)
        raise cell_error(pulses, "type", wrong, "is not a note type. Write A for the higher note and B for the lower.")
    del pulses["type"]
    if stated or not (wrong.any() or "center_hz" in pulses):
        pulses["type"] = types.astype("category")


def _unify_case(pulses: pd.DataFrame, name: str, path: Path) -> list[Problem]:
    """Give labels that differ only in letter case their commonest spelling."""
    usual: dict[str, str] = {}
    spelled = {label: usual.setdefault(label.casefold(), label) for label in pulses[name].value_counts().index}
    changed = [f"{name} {label!r} is read as {ours!r}" for label, ours in spelled.items() if label != ours]
    if changed:
        pulses[name] = pulses[name].map(spelled).astype("category")
    return [Problem(str(path), "spelling", cause) for cause in changed]


def _complete(pulses: pd.DataFrame) -> pd.DataFrame:
    blank = pd.Categorical.from_codes(np.zeros(len(pulses), np.int8), [""])
    unknown = pd.Series(pd.NaT, pulses.index, "datetime64[us, UTC]")
    defaults = {
        "recording": blank,
        "channel": np.int16(1),
        "site": blank,
        "recorder": blank,
        "offset_s": np.nan,
        "time": unknown,
    }
    pulses = pulses.assign(**{name: value for name, value in defaults.items() if name not in pulses})
    return pulses[[*defaults, *pulses.columns.difference(list(defaults), sort=False)]]


def _place_in_songs(pulses: pd.DataFrame) -> None:
    """Give a table's rows what `find_songs` needs: `song` and `ipi_s`, or else `stretch` and `stretch_s`."""
    clock = seconds(pulses["time"])
    dated = np.isfinite(clock)
    place = pulses[["site", "recorder", "channel"]].assign(recording=pulses["recording"].cat.codes.mask(dated, -1))
    if "stretch" not in pulses or "stretch_s" not in pulses:
        pulses["stretch_s"] = np.where(dated, clock - np.nanmin(clock, initial=np.inf), pulses["offset_s"])
        pulses["stretch"] = place.groupby(list(place), observed=True).ngroup().where(pulses["stretch_s"].notna())
    else:
        pulses["stretch"] = _separate_stretches(place.assign(stretch=pulses["stretch"]), pulses["stretch_s"], clock)
    if "song" not in pulses and "ipi_s" not in pulses:
        return
    stretch, position_s = pulses.pop("stretch").fillna(-1), pulses.pop("stretch_s")
    if "song" not in pulses:
        # Rows of one song share its start time, or follow each other by their intervals.
        rows = pd.DataFrame({"stretch": stretch, "at": position_s, "ipi_s": pulses["ipi_s"]}).sort_values(
            ["stretch", "at"]
        )
        rest = rows["at"].diff() > np.fmax(rows["ipi_s"].shift() + 2, MAX_INTERVAL_S)
        pulses["song"] = (rest | (rows["stretch"].diff() != 0)).cumsum().astype(str).astype("category")
    rows = place.iloc[:, :3].assign(name=pulses["song"].cat.codes)
    song = rows.groupby(list(rows), observed=True, sort=False).ngroup()
    order = np.lexsort((position_s, stretch, song))
    if "ipi_s" not in pulses:
        step = -position_s.iloc[order].groupby([song, stretch], sort=False).diff(-1)
        pulses["ipi_s"] = step.round(6).where(pulses["song"].notna())


def _separate_stretches(place: pd.DataFrame, stretch_s: pd.Series, clock: np.ndarray) -> pd.Series:
    """Every study numbers its stretches from 0, so in tables that were pasted together one number means several."""
    number = place.groupby(list(place), observed=True, dropna=False).ngroup().to_numpy()
    order = np.lexsort((stretch_s, clock, number))
    began = (clock - stretch_s.to_numpy())[order]
    opens = (np.diff(number[order], prepend=-1) != 0) | (np.abs(np.diff(began, prepend=np.nan)) > _CLOCK_SLACK_S)
    number = np.empty_like(number)
    number[order] = opens.cumsum() - 1
    return pd.Series(number, place.index).where(place["stretch"].notna() & stretch_s.notna())


def _refuse_shared_times(pulses: pd.DataFrame, path: Path) -> None:
    """Pulses that are still to be linked would make no song if their times were a file's start, or whole minutes."""
    if "stretch" not in pulses:
        return
    placed = pulses[["stretch", "stretch_s"]].dropna()
    if (shared := placed.duplicated()).sum() > len(placed) / 3:
        cause = f"{shared.sum():,} rows repeat another's time, the first on line {pulses['line'][shared.idxmax()]}"
        raise RorqualError(f"{path}: {cause}. Each row needs its own pulse's time, with the seconds.")


def _blank_impossible_intervals(pulses: pd.DataFrame, path: Path) -> list[Problem]:
    if "ipi_s" not in pulses or not (wrong := (pulses["ipi_s"] <= 0) | (pulses["ipi_s"] > LONGEST_INTERVAL_S)).any():
        return []
    cause = f"intervals that are not between 0 and {LONGEST_INTERVAL_S} s: {wrong.sum():,}"
    cause += f", the first on line {pulses['line'][wrong].iloc[0]}"
    if wrong.sum() > pulses["ipi_s"].count() / 2:
        raise RorqualError(f"{path}: {cause}. Each row needs its own pulse's time, or its interval in seconds.")
    pulses.loc[wrong, "ipi_s"] = np.nan
    return [Problem(str(path), "interval", f"{cause}. Their pulses are kept, without an interval")]


def read_literature(path: Path) -> pd.DataFrame:
    """Published intervals: `year` (decimal, or whole for its middle), `pair`, `ipi_s` and optionally `source`."""
    cells = read_table(path, expect=LITERATURE_COLUMNS)
    year, ipi_s = (numbers(cells, name, required=True) for name in ("year", "ipi_s"))
    column = find_column(cells, "pair", required=True)
    pair = cells[column].str.upper().replace("ALL", "all")
    if not pair.isin(PAIRS).all():
        raise cell_error(cells, column, ~pair.isin(PAIRS), f"is not one of {', '.join(PAIRS)}.")
    if not year.between(1900, 2200).all():
        raise RorqualError(f"{path}: write each year in full, as in 1999 or 1999.7")
    source = cells[found] if (found := find_column(cells, "source")) else ""
    return pd.DataFrame({"year": year + 0.5 * (year % 1 == 0), "pair": pair, "ipi_s": ipi_s, "source": source})
