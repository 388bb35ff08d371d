"""Read the phrases that `humpback compare` is given, from studies and from people's tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from rorqual.annotations import read_annotations
from rorqual.annotations.names import KINDS
from rorqual.annotations.pairing import SUFFIXES
from rorqual.errors import Problem, RorqualError, UsageError
from rorqual.humpback.repeats import content_of
from rorqual.humpback.spellings import ORIGIN_COLUMNS
from rorqual.humpback.structure.themes import UNCLEAR
from rorqual.settings import Inputs, as_paths, matching_paths
from rorqual.study import Study
from rorqual.study.outputs import read_manifest
from rorqual.tables import TableSettings, find_column, numbers, times
from rorqual.tables.columns import MISSING, name_key
from rorqual.workflows.phrase_refresh import catch_up

_STUDIES = ("humpback segment", "humpback parse", "humpback topics")
_TYPE_COLUMNS = ("phrase_type", "label", "annotation", "category", "type", "phrase", "theme")
_TEXT = ORIGIN_COLUMNS | {"recorder": ("recorder",), "given_cycle": ("cycle", "song_cycle")}
_UNSURE = ("", "?", UNCLEAR)


class LabelSettings(TableSettings):
    """Where in people's tables the phrase types are."""

    label_column: str | None = Field(default=None, description="The tables' column of phrase types.")
    label_pattern: str | None = Field(
        default=None, description="A regular expression for the part of a label that is its type, such as [A-Z][a-z]."
    )

    @field_validator("label_pattern", "name_pattern", check_fields=False)
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern


@dataclass(frozen=True)
class Source:
    """One input's phrases and, where they are known, the units in each."""

    path: Path
    phrases: pd.DataFrame
    units: pd.DataFrame | None
    study: Study | None = None


class _NoPhrases(RorqualError):
    """An input is sound, but holds nothing to compare."""


def read_sources(inputs: Inputs, settings: LabelSettings, problems: list[Problem], skip: set[Path]) -> list[Source]:
    """Every study and phrase table among files, folders and globs, except the paths in `skip`."""
    paths = [path for path in dict.fromkeys(_find(inputs)) if path not in skip]
    sources = []
    for path in paths:
        try:
            sources.append(_read_study(path, settings) if path.is_dir() else _read_table(path, settings, problems))
        except RorqualError as error:
            if len(paths) == 1:
                raise
            problems.append(
                Problem(
                    str(path),
                    "skipped",
                    str(error).removeprefix(str(path)).lstrip(":, "),
                    unread=not isinstance(error, _NoPhrases),
                )
            )
    if not sources:
        causes = [
            f"{problem.recording}: {problem.cause}"
            for problem in sorted(problems, key=lambda problem: not problem.unread)
        ]
        raise RorqualError(causes[0] if causes else f"{as_paths(inputs)[0]}: holds no humpback study or phrase table")
    return sources


def _find(inputs: Inputs) -> Iterator[Path]:
    for matches in map(matching_paths, as_paths(inputs)):
        for path in (Path(match).resolve() for match in matches):
            if path.is_dir():
                yield from [path] if read_manifest(path) else _search(path)
            elif study := _study_of(path):
                yield study  # its type names hold only inside it, so its tables are never read as people's
            elif len(matches) == 1 or _may_hold_phrases(path):
                yield path


def _study_of(table: Path) -> Path | None:
    for folder in table.parents[:2]:
        manifest = read_manifest(folder)
        if manifest and manifest["command"] in _STUDIES and table.relative_to(folder).as_posix() in manifest["files"]:
            return folder
    return None


def _search(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")):
            continue
        if not path.is_dir():
            yield from [path] if _may_hold_phrases(path) else ()
        elif manifest := read_manifest(path):
            yield from [path] if manifest["command"] in _STUDIES else ()
        elif not path.is_symlink():
            yield from _search(path)


def _may_hold_phrases(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not set(path.name.lower().split(".")[1:]) & (KINDS - {"phrases"})


def _read_study(path: Path, settings: LabelSettings) -> Source:
    catch_up(path)
    study = Study(path)
    if study.command not in _STUDIES:
        raise UsageError(f"{path}: a '{study.command}' study has no phrases; give one of humpback segment or parse")
    rows = study.table("phrases.csv", text=["singer", "season", "year", "date"])
    rows = rows[~rows["phrase_type"].isin(_UNSURE)]
    if rows.empty:
        raise _NoPhrases(f"{path}: the study found no phrases")
    units = study.table("units.csv") if study.command == "humpback parse" else None
    dated = study.command == "humpback parse" and "date" in rows
    phrases = _phrases(rows, rows["phrase_type"], _times(rows[["date"]], settings) if dated else rows.get("time"), path)
    if units is not None:  # two runs may cut one transcript's units into other phrases
        phrases["content"] = rows["recording"].map(content_of(units.assign(label=units["unit"]), units["recording"]))
    if study.command == "humpback segment":
        recorders = study.table("effort.csv").groupby("stretch")["recorder"].first()
        phrases = phrases.assign(stretch=rows["stretch"], recorder=rows["stretch"].map(recorders))
    return Source(path, phrases, _units(units), study)


def _read_table(path: Path, settings: LabelSettings, problems: list[Problem]) -> Source:
    rows = read_annotations(path, label_column=settings.label_column, columns=settings.column, require_times=False)
    if rows.empty:
        raise _NoPhrases(f"{path}: the table has no rows")
    named = None if settings.label_column else find_column(rows, "phrase_type")
    column = named or rows.attrs["label_column"] or ""
    untimed_guess = rows["begin_s"].isna().all() and name_key(column) not in map(name_key, _TYPE_COLUMNS)
    if not settings.label_column and (untimed_guess or name_key(column) in ("", "unit")):
        raise _NoPhrases(f"{path}: no column of phrase types; name it with --label-column, or run humpback parse")

    labels = rows[named or "label"]
    types = labels.map({label: _type_of(label, settings.label_pattern) for label in labels.unique()})
    if (unsure := types.isin(_UNSURE)).any():
        cause = f"with no phrase type in {column!r}, such as {labels[unsure].iloc[0]!r} on line {unsure.idxmax()}"
        if unsure.all():
            raise RorqualError(f"{path}: every row is one {cause}; see --label-pattern and --label-column")
        problems.append(Problem(str(path), "unlabelled", f"left out {unsure.sum()} of {len(rows)} rows, {cause}"))
    rows, types = rows[~unsure], types[~unsure]

    time = _times(rows, settings)
    number, unit = find_column(rows, "phrase"), find_column(rows, "unit")
    if not unit or name_key(column) == "unit":
        phrases = _phrases(rows, types, time, path)
        return Source(path, phrases, _units_beside(path, phrases))
    if not number or number == column:
        raise RorqualError(
            f"{path}: has a row for each unit; say which column numbers the phrases: --column phrase=..."
        )
    keys = rows[["recording", number]].assign(phrase_type=types)
    rendition = (keys != keys.shift()).any(axis=1).cumsum()
    phrases = _phrases(rows.assign(end_s=rows["end_s"].groupby(rendition).transform("max")), types, time, path)
    units = rows.assign(phrase=rendition, phrase_type=types, unit=rows[unit])
    return Source(path, phrases[~rendition.duplicated()], _units(units))


def _type_of(label: str, pattern: str | None) -> str:
    if pattern is None:
        return label
    found = re.search(pattern, label)
    return (found[min(1, found.re.groups)] or "") if found else ""


def _times(rows: pd.DataFrame, settings: LabelSettings) -> pd.Series | None:
    for name in ("time", "Begin Date Time", "date", "Begin Date"):
        # A column called time may be a clock time or a number of seconds, which say nothing of the year.
        if (column := find_column(rows, name)) and rows[column].str.contains(r"\d[-/. ]\w+[-/. ]\d|^\d{8}").any():
            return times(rows, column, date_order=settings.date_order)
    return None


def _phrases(rows: pd.DataFrame, types: pd.Series, time: pd.Series | None, path: Path) -> pd.DataFrame:
    phrases = rows.reindex(columns=["recording", "channel", "begin_s", "end_s"])
    for ours, names in _TEXT.items():
        column = find_column(rows, *names)
        text = rows[column].astype("str").fillna("") if column else pd.Series("", rows.index, "str")
        phrases[ours] = text.where(~text.isin(MISSING), "") if ours in ("season", "given_cycle") else text
    time = pd.Series(pd.NaT if time is None else time, rows.index, "datetime64[us, UTC]")
    return phrases.assign(phrase_type=types, time=time, source=str(path), stretch=np.nan)


def _units(rows: pd.DataFrame | None) -> pd.DataFrame | None:
    """The named units that lie in phrases, with whatever was measured of them."""
    if rows is None:
        return None
    rows = rows[~rows["phrase_type"].isin(_UNSURE) & (rows["unit"] != "")]
    frequencies = [name for name in rows.columns if re.fullmatch(r"(low|high|peak|center)(freq)?hz", name_key(name))]
    measured = {name_key(name).replace("freq", "")[:-2] + "_hz": numbers(rows, name) for name in frequencies}
    return rows[["phrase_type", "phrase", "unit"]].assign(duration_s=rows["end_s"] - rows["begin_s"], **measured)


def _units_beside(path: Path, phrases: pd.DataFrame) -> pd.DataFrame | None:
    """The units of `X.units.txt` that lie in the phrases of `X.phrases.txt`."""
    beside = path.with_name(path.name.replace(".phrases.", ".units."))
    if beside == path or not beside.is_file() or phrases["recording"].nunique() > 1:
        return None
    units, phrases = read_annotations(beside).sort_values("begin_s"), phrases.sort_values("begin_s")
    middle_s = ((units["begin_s"] + units["end_s"]) / 2).to_numpy()
    at = np.searchsorted(phrases["begin_s"], middle_s, side="right") - 1
    inside = (at >= 0) & (middle_s <= phrases["end_s"].to_numpy()[at])
    return _units(
        units.assign(phrase=at, phrase_type=phrases["phrase_type"].to_numpy()[at], unit=units["label"])[inside]
    )
