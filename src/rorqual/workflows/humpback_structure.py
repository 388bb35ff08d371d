"""What `humpback segment` and `humpback parse` share: the user's labels going in, and the tables coming out."""

import logging
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from rorqual.annotations import annotations_for
from rorqual.errors import UsageError
from rorqual.humpback.scores import labelled
from rorqual.humpback.structure import catalogue
from rorqual.humpback.structure.analysis import Structure, StructureSettings
from rorqual.humpback.structure.summary import cycle_table, summarise, theme_table
from rorqual.study import OpenStudy
from rorqual.workflows.review_marks import run_column

log = logging.getLogger(__name__)

_BOX = ["recording", "channel", "begin_s", "end_s", "low_hz", "high_hz"]
_RAVEN_LABELS = {
    "units": ["unit", "phrase", "phrase_type"],
    "phrases": ["phrase_type", "phrase", "theme", "cycle", "confidence", "transitional", "unheard"],
    "themes": ["phrase_type", "theme", "cycle", "phrases"],
    "cycles": ["theme_order", "cycle", "phrases"],
}


def read_labels(
    recordings: Iterable[str] | Mapping[str, float], settings: StructureSettings
) -> dict[str, pd.DataFrame]:
    """The user's named boxes in each recording."""
    if not settings.labels:
        return {}
    tables = annotations_for(recordings, settings.labels, kind="phrases", label_column=settings.label_column)
    if not any((boxes["label"] != "").any() for boxes in tables.values()):
        raise UsageError(f"{settings.labels[0]}: no named box in the labels belongs to any of the recordings")
    return tables


def with_labels(units: pd.DataFrame, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The units with `box` and `label`: the number and name of the box around each one's middle, or -1 and ""."""
    box, names = np.full(len(units), -1), list[str]()
    middle_s = (units["begin_s"] + units["end_s"]).to_numpy(float) / 2
    where = units.groupby(["recording", "channel"]).indices if tables else {}
    for (recording, channel), rows in where.items():
        if recording not in tables:
            continue
        for begin_s, end_s, name in labelled(tables[recording], channel)[["begin_s", "end_s", "label"]].to_numpy():
            inside = rows[(middle_s[rows] >= begin_s) & (middle_s[rows] < end_s)]
            if not len(inside):
                log.warning("%s: the label %r at %.1f s holds no unit, and is not used.", recording, name, begin_s)
            box[inside] = len(names)
            names.append(name)
    return units.assign(box=box, label=pd.array([*names, ""], "str")[box])


def write_structure(study: OpenStudy, found: Structure, effort: pd.DataFrame | None = None) -> pd.DataFrame:
    """Write the tables of every level, the catalogue and the summary. Return the units as written."""
    leading = ["recording", "channel", "site", "begin_s", "end_s", "time", "unit", "phrase", "phrase_type"]
    units = found.units[[*leading, *found.units.columns.drop([*leading, "box", "label", "bout"], errors="ignore")]]
    themes = theme_table(found.phrases)
    tables = {"units": units, "phrases": found.phrases, "themes": themes, "cycles": cycle_table(themes)}
    for level, table in tables.items():
        study.write_table(f"{level}.csv", table)
        boxes = table.loc[table["begin_s"].notna(), [*_BOX, *_RAVEN_LABELS[level]]]
        study.write_raven(level, boxes.assign(**run_column(study)) if level == "phrases" else boxes)
    study.write_text(catalogue.FILE, found.catalogue.model_dump_json())
    study.write_json("summary.json", summarise(found.phrases, effort))
    return units
