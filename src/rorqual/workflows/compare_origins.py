"""Where and when the phrases given to `humpback compare` were sung."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path, PureWindowsPath

import pandas as pd
from pydantic import Field

from rorqual.annotations.names import full_path, stem_of
from rorqual.errors import UsageError
from rorqual.humpback.spellings import ORIGIN_COLUMNS
from rorqual.recordings import ReadSettings, start_from_name
from rorqual.recordings.deployments import assign_deployments
from rorqual.recordings.settings import TimeFormat
from rorqual.recordings.storage import File
from rorqual.recordings.times.names import read_name
from rorqual.settings import Settings
from rorqual.tables import cell_error, find_column, read_table

_DAY_IN_NAME = (
    (r"(?<!\d)\d{6}[-_T]\d{4}(?!\d)", "%y%m%d%H%M"),
    (r"(?<!\d)(?:19|20)\d\d([-_]?)\d\d\1\d\d(?!\d)", "%Y%m%d"),
)
_TIME = "datetime64[us, UTC]"
_YEAR = r"(?:19[5-9]|20\d)\d"


class OriginSettings(Settings):
    """What the inputs themselves may not say."""

    metadata: Path | None = Field(
        default=None, description="A table of recording and any of site, year and singer, which wins over all else."
    )
    name_pattern: str | None = Field(
        default=None, description="A regular expression on recordings' paths, with groups (?P<site>...), (?P<year>...)."
    )
    site: str | None = Field(default=None, description="The site of inputs that name none.")
    deployments: Path | None = Field(default=None, description="A table with a path pattern and site a deployment.")
    time_format: TimeFormat = Field(default=None, description="Pattern of the time in file names, such as %d%m%Y.")
    season_start: int | None = Field(
        default=None, ge=1, le=12, description="The month that a song season starts in. By default, from the dates."
    )


def add_origins(phrases: pd.DataFrame, settings: OriginSettings) -> pd.DataFrame:
    """Fill in `site`, `season`, `singer` and `time`, and add `path`, `date`, `series` and any stated `year`.

    What the user says in the settings comes first, then the input's own columns, then the recording's name.
    """
    which = phrases.groupby(["source", "recording"], sort=False).ngroup()
    files = phrases.loc[~which.duplicated(), ["source", "recording"]].reset_index(drop=True)
    paths = [full_path(*file) for file in files.itertuples(index=False)]
    reading = ReadSettings(site=settings.site, deployments=settings.deployments, time_format=settings.time_format)
    deployments = assign_deployments([File(path, 0, "") for path in paths], reading)

    def each_phrase(values: object, dtype: str = "str") -> pd.Series:
        return which.map(pd.Series(values, dtype=dtype)).astype(dtype)

    named = list(zip(paths, deployments, strict=True))
    starts = each_phrase([start_from_name(path, each.timezone, each.time_format) for path, each in named], _TIME)
    days = each_phrase([None if each.time_format else _day_in(path) for path, each in named], _TIME)
    by_name = (starts + pd.to_timedelta(phrases["begin_s"], unit="s")).astype(_TIME)
    given = phrases["time"]
    # A date without a clock time gives the season, but must not make two recordings seem to follow on.
    phrases = phrases.assign(
        path=each_phrase(paths),
        time=given.where(given != given.dt.floor("D")).fillna(by_name),
        date=given.fillna(by_name).fillna(starts).fillna(days).dt.floor("D"),
    )
    # Tables of one recording each can follow on, unless they number their own cycles.
    lone = ~each_phrase(files["source"].duplicated(keep=False), "bool") & (phrases["given_cycle"] == "")
    series = each_phrase([_series_of(path, each.time_format) for path, each in named])
    phrases["series"] = series.where(lone.groupby(which).transform("all"), phrases["source"])
    phrases["site"] = _or(phrases["site"], each_phrase([each.site for each in deployments]))
    phrases["season"] = _or(phrases["season"], each_phrase([*map(_year_in, paths)]).where(phrases["date"].isna(), ""))
    for stated in (_from_pattern(paths, settings.name_pattern), _from_metadata(files, settings.metadata)):
        for fact in stated.columns:
            phrases[fact] = _or(each_phrase(stated[fact]), phrases[fact])
    phrases["site"] = phrases["site"].groupby(phrases["site"].str.casefold()).transform("first")
    year = phrases["season"].str.extract(f"^({_YEAR})$")[0]
    return phrases.assign(year=pd.to_numeric(year))


def _or(first: pd.Series, second: pd.Series) -> pd.Series:
    return first.where(first != "", second)


def _series_of(path: str, time_format: str | None) -> str:
    """What the files of one recorder share: their folder, and their name without its time."""
    return f"{path.rpartition('/')[0]}/{read_name(path, time_format).rest}"


def _day_in(path: str) -> datetime | None:
    """A date in a name that is too coarse to time a recording by, but good for its season."""
    for pattern, layout in _DAY_IN_NAME:
        if found := re.search(pattern, PureWindowsPath(path).name):
            with suppress(ValueError):
                day = datetime.strptime(re.sub(r"\D", "", found[0]), layout).replace(tzinfo=UTC)
                return day if day.date() <= date.today() else None
    return None


def _year_in(path: str) -> str:
    """The one year that stands as a word in a name, or else as the name of its folder."""
    file = PureWindowsPath(path)
    years = set(re.findall(rf"(?<!\d){_YEAR}(?!\d)", file.name) or re.findall(f"^{_YEAR}$", file.parent.name))
    return years.pop() if len(years) == 1 and int(min(years)) <= date.today().year else ""


def _from_pattern(paths: list[str], pattern: str | None) -> pd.DataFrame:
    if pattern is None:
        return pd.DataFrame()
    names = set(re.compile(pattern).groupindex)
    if not names or names - {"site", "year", "singer"}:
        raise UsageError(f"name_pattern = {pattern!r}: name its groups site, year or singer, as in (?P<site>[A-Z]+)")
    # The name is tried first, so that a loose pattern does not seize on the folders above it.
    found = [re.search(pattern, PureWindowsPath(path).name) or re.search(pattern, path) for path in paths]
    if None in found:
        raise UsageError(f"name_pattern = {pattern!r}: does not match {paths[found.index(None)]}")
    facts = pd.DataFrame([each.groupdict("") for each in found if each]).rename(columns={"year": "season"})
    if "season" in facts:
        facts["season"] = facts["season"].str.replace(r"^([6-9]\d)$", r"19\1", regex=True)
        facts["season"] = facts["season"].str.replace(r"^(\d\d)$", r"20\1", regex=True)
    return facts


def _from_metadata(files: pd.DataFrame, path: Path | None) -> pd.DataFrame:
    """Each file's row, found by the name of its recording or else of its table or study."""
    if path is None:
        return pd.DataFrame()
    table = read_table(path, expect=["recording", "site", "year", "singer"])
    key = find_column(table, "recording", "file", "study", "table", required=True)
    columns = {theirs: ours for ours, names in ORIGIN_COLUMNS.items() if (theirs := find_column(table, *names))}
    if not columns:
        raise UsageError(f"{path}: has no column site, year or singer")
    facts = table[list(columns)].rename(columns=columns).set_axis(table[key].map(stem_of))
    if facts.index.has_duplicates:
        raise cell_error(table, key, facts.index.duplicated(), "has a row already.")
    keys = []
    for source, recording in files.itertuples(index=False):
        choices = (stem_of(name) for name in (recording, Path(source).name, Path(source).stem))
        keys.append(next((choice for choice in choices if choice in facts.index), None))
    if not any(keys):
        raise UsageError(f"{path}: names none of the inputs, such as {files['recording'][0]}")
    return facts.reindex(keys).fillna("").reset_index(drop=True)
