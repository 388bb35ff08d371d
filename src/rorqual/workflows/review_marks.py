"""Record which of a review's decisions a study's tables follow, and open the study to follow more."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from rorqual.errors import Problem
from rorqual.settings import S, Settings
from rorqual.study import OpenStudy, Study, open_study
from rorqual.study.decisions import Decisions
from rorqual.study.timeline import Timeline

log = logging.getLogger(__name__)

AUTOMATIC = "automatic"
"""The folder in which a humpback study keeps its results as they were before any correction."""


def mark_review(study: OpenStudy, revision: int, results: pd.DataFrame | None = None, note: str = "") -> None:
    """Record in study.json the revision of the decisions that was applied to the uncorrected `results`."""
    study.manifest["review"] = {"revision": revision} | ({"note": note} if revision and note else {})
    if results is not None:
        study.manifest["review"]["run"] = run_name(results, revision)


def stray_decisions(study: Study, timeline: Timeline) -> list[Problem]:
    """A row of problems.csv for each recording with decisions that cannot be used. They are warned of too."""
    rows = Decisions(study.path).table()
    strays = rows["recording"][np.isnan(timeline.of_boxes(rows)[:, 0])]
    if len(strays):
        log.warning(
            "Decisions on audio that is not in this study, such as %s, are kept but not used: %d. "
            "If the recordings were moved, run 'rorqual review STUDY --moved OLD_FOLDER=NEW_FOLDER'.",
            strays.iloc[0],
            len(strays),
        )
    cause = "review decisions on audio that is not in the study under this path are kept, but not used"
    return [Problem(path, "review", f"{cause}: {count:,}") for path, count in strays.value_counts(sort=False).items()]


def run_name(results: pd.DataFrame, revision: int = 0) -> str:
    """What a Raven table carries in its `run` column, so that what was changed in it can be told later."""
    return f"r{hashlib.sha256(pd.util.hash_pandas_object(results, index=False).to_numpy()).hexdigest()[:8]}.{revision}"


def is_current(study: Study) -> bool:
    """Whether the study's tables and report follow all its decisions."""
    return study.manifest.get("review", {}).get("revision", 0) == Decisions(study.path).revision()


def run_column(study: Study) -> dict[str, str]:
    """The `run` column for the study's Raven table of phrases or matches, if it can be reviewed."""
    return {"run": study.manifest["review"]["run"]} if "review" in study.manifest else {}


@contextmanager
def reopen(study: Study) -> Iterator[OpenStudy]:
    """Open a humpback study to write again all that follows from its automatic results."""
    with open_study(study.path, "review", Settings(), extends=study.command) as again:
        again.keep("effort.csv", "recordings.csv", f"{AUTOMATIC}/*", "earlier/*")
        again.problems += [problem for problem in again.saved_problems() if problem.kind != "review"]
        again.recordings = again.table("recordings.csv")
        yield again


def settings_of(study: Study, part: type[S]) -> S:
    """Some of the settings that a study was made with."""
    return part(**{name: value for name, value in study.settings.items() if name in part.model_fields})
