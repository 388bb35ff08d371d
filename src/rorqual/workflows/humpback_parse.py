"""`rorqual humpback parse`: from transcripts of units to phrases, themes and song cycles."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pandas as pd
from pydantic import Field

from rorqual.annotations import read_annotations
from rorqual.annotations.names import full_path
from rorqual.errors import Problem, RorqualError, UsageError
from rorqual.humpback.repeats import find_repeats
from rorqual.humpback.spellings import ORIGIN_COLUMNS
from rorqual.humpback.structure.analysis import StructureSettings
from rorqual.humpback.structure.catalogue import Catalogue, load_catalogue
from rorqual.humpback.structure.from_transcript import parse_song
from rorqual.report.humpback.structure import write_structure_report
from rorqual.settings import Inputs, PathLike, as_paths, matching_paths, takes
from rorqual.study import Study, open_study
from rorqual.tables import cell_error, find_column
from rorqual.tables.columns import MISSING, name_key
from rorqual.workflows.humpback_structure import read_labels, with_labels, write_structure

_UNNAMED = "?"
_PLACE = ["recording", "channel", "begin_s", "end_s", "low_hz", "high_hz"]
_SINGING = ["site", "singer", "season", "year"]  # where one of these changes, another song begins
_FACTS = ORIGIN_COLUMNS | {
    "season": ("season",),  # a transcript keeps its year apart
    "year": ("year",),
    "date": ("date", "Begin Date", "Begin Date Time"),
}
_OURS = ["time", "start", "unit", "phrase", "phrase_type", "theme", "cycle", "stretch", "stretch_s", "box", "bout"]


class ParseSettings(StructureSettings):
    label_column: str | None = Field(
        default=None, description="The column of names in --labels or, without them, in the transcripts themselves."
    )
    column: dict[str, str] = Field(
        default_factory=dict, description="Read a table's column as one of ours: OURS=THEIRS, such as unit=Type."
    )
    site: str = Field(default="", description="The site, for tables with no column of sites or locations.")


@takes(ParseSettings)
def humpback_parse(inputs: Inputs, out: PathLike, settings: ParseSettings) -> Study:
    """Find phrases, themes and cycles in transcripts of units: Raven tables, or tables of `recording` and `unit`.

    Times are used where a table has them. Without them, the rows of each recording must be in the order sung.
    """
    saved = load_catalogue(settings.catalogue) if settings.catalogue else Catalogue(source="transcript")
    problems: list[Problem] = []
    units = _join({str(path): _read_transcript(path, settings) for path in _table_paths(inputs)}, problems)
    if units.empty:
        raise RorqualError(f"{as_paths(inputs)[0]}: the transcript has no units")
    if settings.labels:
        if units["begin_s"].isna().all():
            raise UsageError(
                f"{as_paths(inputs)[0]}: has no times, so --labels cannot be placed in it. "
                "Name the phrases in a column of the transcript, and give that as --label-column."
            )
        units = with_labels(units, read_labels(units["recording"].unique(), settings))
    elif settings.label_column and (units["label"] == "").all():
        raise UsageError(f"{as_paths(inputs)[0]}: no phrase is named in a column {settings.label_column!r}")
    found = parse_song(units, saved, settings.lumping)
    facts = found.units.groupby("phrase")[[name for name in _FACTS if name in units and name != "site"]].first()
    found = replace(found, phrases=found.phrases.join(facts, on="phrase"))
    with open_study(out, "humpback parse", settings) as study:
        study.problems += problems
        write_structure_report(study, write_structure(study, found), found.phrases, settings)
    return study


def _table_paths(inputs: Inputs) -> list[Path]:
    """The tables named, with patterns expanded for shells that do not."""
    paths = []
    for given in as_paths(inputs):
        if Path(given).is_dir():
            raise UsageError(f"{given}: is a folder. Name the transcripts in it, as in {Path(given, '*.units.txt')}")
        paths += [Path(match).resolve() for match in matching_paths(given)]
    if not paths:
        raise UsageError("no transcript was given")
    return list(dict.fromkeys(paths))


def _join(tables: dict[str, pd.DataFrame], problems: list[Problem]) -> pd.DataFrame:
    """One table without repeats, in which `stretch` and `box` count on from each transcript to the next."""
    units = pd.concat(tables.values(), ignore_index=True)
    source = pd.Series(list(tables)).repeat([len(each) for each in tables.values()]).reset_index(drop=True)
    path = [name for table, own in tables.items() for name in own["recording"].map(cache(partial(full_path, table)))]
    facts = [name for name in _SINGING if name in units]
    kept = ~find_repeats(
        units[[*_PLACE, *facts]].assign(source=source, path=path, label=units["unit"]), facts, problems
    )["repeated"]
    units, source = units[kept].reset_index(drop=True), source[kept].reset_index(drop=True)
    stretch, box = (units.groupby([source, name], sort=False).ngroup() for name in ("stretch", "box"))
    return units.assign(stretch=stretch, box=box.where(units["box"] >= 0, -1))


def _read_transcript(path: Path, settings: ParseSettings) -> pd.DataFrame:
    """The units, and after our columns the table's others, as text."""
    rows = read_annotations(path, columns=settings.column, require_times=False)
    unit = find_column(rows, "unit") or "label"
    names = find_column(rows, settings.label_column) if settings.label_column and not settings.labels else None
    if len(rows) and ((rows[unit] == "").all() or (names and rows[names].equals(rows[unit]))):
        raise RorqualError(f"{path}: no column names the units. Say which does with --column unit=NAME.")
    sources = {fact: column for fact, spellings in _FACTS.items() if (column := find_column(rows, *spellings))}
    for column in {names, *sources.values()} - {None, sources.get("site")}:  # NA may be the North Atlantic
        rows[column] = rows[column].mask(rows[column].isin(MISSING), "")
    if names and (lone := _named_alone(rows[names])).any():
        raise cell_error(rows, names, lone, "names one unit alone. Write the name beside every unit of its phrase.")
    # People often write a recording's facts on its first row alone.
    facts = rows[list(sources.values())].set_axis(list(sources), axis=1).replace("", None)
    facts = facts.groupby(rows["recording"]).ffill().groupby(rows["recording"]).bfill().fillna("")
    units = rows[_PLACE].assign(
        site=facts.pop("site").replace("", settings.site) if "site" in facts else settings.site,
        time=pd.Series(pd.NaT, rows.index, "datetime64[us, UTC]"),
        unit=rows[unit].replace("", _UNNAMED),
        stretch_s=rows["begin_s"],
        **facts,
    )
    singing = [name for name in _SINGING if name in units]
    units["stretch"] = units.groupby(["recording", "channel", *singing], sort=False).ngroup()
    units["label"], units["box"] = rows[names] if names else "", -1
    if names and (number := find_column(rows, "phrase")) not in (None, names):
        boxed = (units["label"] != "") & (rows[number] != "")
        units["box"] = units.groupby(["stretch", "label", rows[number]]).ngroup().where(boxed, -1)
    others = rows.drop(columns=[*_PLACE, "label", unit, *sources.values()])
    taken = {*map(name_key, [*_OURS, *_FACTS])}
    return units.join(others.rename(columns=lambda name: f"their_{name}" if name_key(name) in taken else name))


def _named_alone(names: pd.Series) -> pd.Series:
    return (names != "") & (names.shift(fill_value="") == "") & (names.shift(-1, fill_value="") == "")
