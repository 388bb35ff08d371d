"""Write the tables and report of `humpback segment` from its automatic results and its review."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rorqual.humpback.structure.analysis import StructureSettings
from rorqual.recordings import Stretch
from rorqual.report.humpback.structure import write_structure_report
from rorqual.study import OpenStudy, Study
from rorqual.study.decisions import Decisions
from rorqual.study.outputs import read_manifest
from rorqual.study.timeline import Stretches, Timeline
from rorqual.workflows.humpback_structure import write_structure
from rorqual.workflows.phrase_corrections import corrected_structure
from rorqual.workflows.review_marks import is_current, reopen, settings_of

log = logging.getLogger(__name__)


def write_phrases(
    study: OpenStudy, effort: pd.DataFrame, stretches: Sequence[Stretch], settings: StructureSettings
) -> None:
    """Write all that follows `save_automatic`."""
    found = corrected_structure(study, Timeline(effort))
    write_structure_report(study, write_structure(study, found, effort), found.phrases, settings, stretches)


def refresh_phrases(study: Study) -> None:
    with reopen(study) as again:
        timeline = Timeline(again.table("effort.csv"))
        write_phrases(again, timeline.effort, Stretches(timeline), settings_of(again, StructureSettings))


def catch_up(path: Path | None) -> None:
    """If this is a `humpback segment` study, or its catalogue, apply any decisions that are newer than its tables."""
    if path is None:
        return
    folder = path if path.is_dir() else path.parent
    if Decisions(folder).path.exists() and (read_manifest(folder) or {}).get("command") == "humpback segment":
        study = Study(folder)
        if not is_current(study):
            log.info("Bringing %s up to date with its review.", folder)
            refresh_phrases(study)
