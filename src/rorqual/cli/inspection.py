"""Print what `rorqual inspect` found."""

import json
import statistics

import click
import pandas as pd

from rorqual.recordings.storage import common_folder

_NUMERIC = ("duration_s", "sample_rate", "channels", "stretch")
_GAPS_SHOWN = 3


def show_inspection(frame: pd.DataFrame, as_json: bool) -> int:
    """Print a table or one JSON array, and the totals. Returns the exit status."""
    columns = {name: _values(frame[name]) for name in frame.columns}
    if as_json:
        rows = (json.dumps(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True))
        click.echo("[\n" + ",\n".join(rows) + "\n]")
    else:
        click.echo(_table(columns))
    click.echo(_totals(frame), err=as_json)
    return 3 if frame["unread"].any() else 0


def _values(column: pd.Series) -> list:
    """Plain Python values, with None for what is missing and times in ISO 8601."""
    values = column.astype(object).where(column.notna(), None).tolist()
    if column.name == "start":
        return [time and time.isoformat().replace("000+00:00", "Z").replace("+00:00", "Z") for time in values]
    if column.name == "sample_rate":
        return [int(rate) if rate and rate.is_integer() else rate for rate in values]
    return values


def _table(columns: dict[str, list]) -> str:
    """Plain aligned text, which prints 100,000 rows at once and can be searched."""
    folder = common_folder(columns["recording"])
    shown = columns | {
        "recording": [path.removeprefix(folder) for path in columns["recording"]],
        "duration_s": [f"{seconds:.3f}" for seconds in columns["duration_s"]],
        "sample_rate": [rate and f"{rate:.9g}" for rate in columns["sample_rate"]],
        "gaps_s": [_gaps(gaps_s) for gaps_s in columns["gaps_s"]],
        "problems": ["; ".join(causes).replace(folder, "") for causes in columns["problems"]],
    }
    padded = []
    for name, values in shown.items():
        cells = [_printable("" if value is None else str(value)) for value in (name, *values)]
        if name != "unread" and (name == "start" or any(cells[1:])):
            width = 0 if name == "problems" else max(map(len, cells))
            padded.append([cell.rjust(width) if name in _NUMERIC else cell.ljust(width) for cell in cells])
    lines = ("  ".join(row).rstrip() for row in zip(*padded, strict=True))
    return "\n".join([f"In {_printable(folder)}", *lines, ""])


def _printable(text: str) -> str:
    """A file's name must not steer the terminal."""
    return text if text.isprintable() else ascii(text)[1:-1]


def _gaps(gaps_s: list[float]) -> str:
    if len(gaps_s) > _GAPS_SHOWN:
        return f"{len(gaps_s)} gaps, {sum(gaps_s):.9g} in all"
    return ", ".join(f"{gap_s:.9g}" for gap_s in gaps_s)


def _totals(frame: pd.DataFrame) -> str:
    totals = frame.attrs
    parts = [
        f"Recordings: {len(frame):,}",
        f"Audio: {totals['hours']:,.2f} hours",
        f"Stretches: {totals['stretches']:,}",
    ]
    if totals["duty_cycle"] is not None:
        gaps_s = [gap_s for own in frame["gaps_s"] for gap_s in own]
        usual = f" (median gap {statistics.median(gaps_s):.9g} s)" if gaps_s else ""
        parts.append(f"Duty cycle: {100 * totals['duty_cycle']:.3g}%{usual}")
    if troubled := sum(map(bool, frame["problems"])):
        parts.append(f"With problems: {troubled:,}")
    return ". ".join(parts) + "."
