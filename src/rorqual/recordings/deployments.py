"""The deployments table: a site, time zone and sensitivity for the files that match each pattern."""

import fnmatch
import math
import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

from rorqual.errors import UsageError
from rorqual.recordings.settings import ReadSettings
from rorqual.recordings.storage import File, common_folder
from rorqual.recordings.times.names import format_pattern
from rorqual.recordings.times.zones import parse_timezone

_COLUMNS = {
    "pattern": ("pattern", "path pattern", "path", "glob", "folder", "files", "file", "recording"),
    "site": ("site", "site name", "station", "location"),
    "timezone": ("timezone", "tz", "zone", "utc offset"),
    "time_format": ("time format",),
    "recorder": ("recorder",),
    "sensitivity_db": ("sensitivity db", "sensitivity", "hydrophone sensitivity", "hydrophone sensitivity db"),
    "gain_db": ("gain db", "gain"),
    "full_scale_v": ("full scale v",),
}


@dataclass(frozen=True, slots=True)
class Deployment:
    """What the user has said about some files."""

    site: str = ""
    timezone: str = "UTC"
    time_format: str | None = None
    recorder: str = ""
    sensitivity_db: float | None = None
    listed: bool = True
    """False for files that no row of a given table matches."""


def assign_deployments(files: list[File], settings: ReadSettings) -> list[Deployment]:
    """Each file's deployment: the first row that matches it, with the settings filling its blanks."""
    fallback = Deployment(settings.site or "", settings.timezone, settings.time_format, listed=not settings.deployments)
    if settings.deployments is None:
        return [fallback] * len(files)
    rows = _read_rows(settings.deployments, fallback)
    # A row that matches the archive's own folders is not tried on those above: `*north*` is not /home/north/.
    locations = [normalize("NFC", file.location) for file in files]  # macOS spells accents apart from their letters.
    above = len(common_folder(locations).rstrip("/").rpartition("/")[0])
    skips = [above if any(pattern.search(path[above:]) for path in locations) else 0 for pattern, _ in rows]

    def match(path: str) -> Deployment:
        matching = (row for (pattern, row), skip in zip(rows, skips, strict=True) if pattern.search(path[skip:]))
        return next(matching, fallback)

    return [match(path) for path in locations]


def _read_rows(path: Path, fallback: Deployment) -> list[tuple[re.Pattern[str], Deployment]]:
    from rorqual.tables import find_column, numbers, read_table

    table = read_table(path, expect=[name for names in _COLUMNS.values() for name in names])
    find_column(table, *_COLUMNS["pattern"], required=True)
    columns = {ours: theirs for ours, names in _COLUMNS.items() if (theirs := find_column(table, *names))}
    _refuse_near_misses(path, [name for name in table.columns if name not in columns.values()], set(columns))
    cells = {
        ours: numbers(table, theirs) if ours.endswith(("_db", "_v")) else table[theirs].str.strip()
        for ours, theirs in columns.items()
    }
    rows: dict[str, tuple[re.Pattern[str], Deployment, int]] = {}
    for line in table.index:
        row = {ours: column[line] for ours, column in cells.items()}
        try:
            deployment = Deployment(
                row.get("site") or fallback.site,
                row.get("timezone") or fallback.timezone,
                row.get("time_format") or fallback.time_format,
                row.get("recorder", ""),
                _calibration(*(row.get(name, math.nan) for name in ("sensitivity_db", "gain_db", "full_scale_v"))),
            )
            parse_timezone(deployment.timezone)
            if deployment.time_format:
                format_pattern(deployment.time_format)
            pattern = _compile(normalize("NFC", row["pattern"]))
            _, earlier, its_line = rows.setdefault(pattern.pattern.lower(), (pattern, deployment, line))
            if earlier != deployment:
                raise ValueError(
                    f"line {its_line} has the same pattern, so this row would never be used; "
                    "tell the deployments apart by folder, or by the dates in their names, as in *_2019*"
                )
        except ValueError as error:
            raise UsageError(f"{path}, line {line}: {error}") from error
    return [(pattern, deployment) for pattern, deployment, _ in rows.values()]


def _refuse_near_misses(path: Path, unused: list[str], filled: set[str]) -> None:
    """Other columns are ignored, but one that was meant to set a site, time or level must not be."""
    roles = {
        name: ours for ours in {"site", "timezone", "sensitivity_db", "gain_db"} - filled for name in _COLUMNS[ours]
    }
    for theirs in unused:
        if re.search("zone|sensitiv", theirs, re.IGNORECASE):
            raise UsageError(f"{path}: name the column {theirs!r} timezone or sensitivity_db, or remove it")
        if close := get_close_matches(theirs.lower().replace("_", " "), roles, 1, 0.85):
            raise UsageError(f"{path}: name the column {theirs!r} {roles[close[0]]}, or remove it")


def _calibration(sensitivity_db: float, gain_db: float, full_scale_v: float) -> float | None:
    """The level of full scale in dB re 1 uPa. Makers give sensitivity with either sign, and mean the same."""
    if math.isnan(sensitivity_db):
        return None
    if not math.isfinite(sensitivity_db) or full_scale_v <= 0:
        raise ValueError("the sensitivity must be a number of dB, and full_scale_v must be above 0")
    volts_db = 0.0 if math.isnan(full_scale_v) else 20 * math.log10(full_scale_v)
    return float(abs(sensitivity_db) - (0.0 if math.isnan(gain_db) else gain_db) + volts_db)


def _compile(pattern: str) -> re.Pattern[str]:
    """Wildcards match whole folders and names, anywhere in a path. Plain text matches whole words."""
    pattern = re.sub(r"^(?:\.\.?/)+", "", pattern.replace("\\", "/").replace("**/", "*")).rstrip("/")
    if not pattern:
        raise ValueError("the pattern is blank")
    if not re.search(r"[*?]", pattern):
        # A folder called `north` is not `north_2`, but a serial number is a word in a file's name.
        text = re.escape(pattern.lstrip("/"))
        return re.compile(rf"(?:^|/){text}(?:/|$)|(?<![a-z\d]){text}(?![a-z\d])[^/]*$", re.IGNORECASE)
    anywhere = "" if pattern.startswith(("*", "/")) else "*/"
    choices = (f"{before}{pattern}{after}" for before in ("", anywhere) for after in ("", "/*"))
    return re.compile(f"^(?:{'|'.join(map(fnmatch.translate, choices))})", re.IGNORECASE)
