"""`rorqual humpback parse`: from transcripts of units to phrases, themes and song cycles."""

from pathlib import Path

import pandas as pd
from pydantic import Field

from rorqual.annotations import read_annotations
from rorqual.errors import RorqualError, UsageError
from rorqual.humpback.structure.analysis import StructureSettings
from rorqual.humpback.structure.catalogue import Catalogue, load_catalogue
from rorqual.humpback.structure.from_transcript import parse_song
from rorqual.report.humpback.structure import write_structure_report
from rorqual.settings import Inputs, PathLike, as_paths, matching_paths, takes
from rorqual.study import Study, open_study
from rorqual.tables import find_column
from rorqual.workflows.humpback_structure import read_labels, with_labels, write_structure

_UNNAMED = "?"


class ParseSettings(StructureSettings):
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
    tables = [_read_transcript(path, settings) for path in _table_paths(inputs)]
    units = pd.concat(tables, keys=range(len(tables)), names=["table"]).reset_index("table").reset_index(drop=True)
    if units.empty:
        raise RorqualError(f"{as_paths(inputs)[0]}: the transcript has no units")
    units["stretch"] = units.groupby(["table", "recording", "channel"], sort=False).ngroup()
    units = with_labels(units.drop(columns="table"), read_labels(units["recording"].unique(), settings))
    found = parse_song(units, saved, settings.lumping)
    with open_study(out, "humpback parse", settings) as study:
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


def _read_transcript(path: Path, settings: ParseSettings) -> pd.DataFrame:
    rows = read_annotations(path, columns=settings.column, require_times=False)
    unit, site = rows[find_column(rows, "unit") or "label"], find_column(rows, "site", "location")
    if len(rows) and (unit == "").all():
        raise RorqualError(f"{path}: no column names the units. Say which does with --column unit=NAME.")
    return rows[["recording", "channel", "begin_s", "end_s", "low_hz", "high_hz"]].assign(
        site=rows[site].replace("", settings.site) if site else settings.site,
        time=pd.Series(pd.NaT, rows.index, "datetime64[us, UTC]"),
        unit=unit.replace("", _UNNAMED),
        stretch_s=rows["begin_s"],
    )
