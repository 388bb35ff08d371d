"""Apply a review to the matches of `humpback find`."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from rorqual.errors import Problem
from rorqual.study import OpenStudy, Study
from rorqual.study.decisions import Decisions
from rorqual.study.timeline import Timeline
from rorqual.workflows.review_marks import AUTOMATIC, mark_review, stray_decisions

MATCHES_FILE = f"{AUTOMATIC}/matches.parquet"

_LEAST_OVERLAP = 0.5  # of the longer of a match and a judged span


class AutomaticMatches:
    """A search's matches before any correction, best first, and the `examples` (as in summary.json) it sought."""

    def __init__(self, study: Study, timeline: Timeline, examples: Sequence[Mapping[str, Any]]) -> None:
        self._store, self.timeline = Decisions(study.path), timeline
        self.matches = pd.read_parquet(study.file(MATCHES_FILE))
        self.fingerprint = self.matches[["recording", "channel", "begin_s", "end_s", "score"]]
        self.spans = timeline.of_boxes(self.matches)
        self.about = " ".join(_example_key(each, PureWindowsPath(each["recording"]).name) for each in examples)
        """What marks a verdict as this search's. It holds for any search that shares an example, wherever that lies."""
        # Version 0.1.0 marked verdicts with the example's whole path.
        self._keys = {*self.about.split(), *(_example_key(each, each["recording"]) for each in examples)}

    def verdicts(self, until: float = math.inf) -> pd.DataFrame:
        """The stored decisions that are about this search."""
        rows = self._store.table("match", until=until)
        return rows[[not self._keys.isdisjoint(about.split()) for about in rows["about"]]] if len(rows) else rows

    def judged(self, until: float = math.inf) -> pd.DataFrame:
        """Every match with its `verdict` or "", and then a row for each other span that was accepted."""
        rows = self.verdicts(until)
        verdicts, others = np.full(len(self.matches), "", "U6"), list[tuple[float, float]]()
        order = np.argsort(self.spans[:, 0])
        begins = self.spans[order, 0]
        for (begin, end), verdict in zip(self.timeline.of_boxes(rows).tolist(), rows["value"], strict=True):
            near = order[slice(*np.searchsorted(begins, [2 * begin - end, end]))]
            same = near[same_span(self.spans[near], begin, end)]
            verdicts[same] = verdict
            others = [each for each in others if not same_span(np.array([each]), begin, end)[0]]
            if verdict == "yes" and not len(same) and not math.isnan(begin):
                others.append((begin, end))
        judged = self.matches.assign(verdict=verdicts)
        if not others:
            return judged
        begins, ends = np.array(others).T
        added = self.timeline.locate(begins).rename(columns={"offset_s": "begin_s"}).drop(columns="recorder")
        added = added.assign(end_s=(added["begin_s"] + ends - begins).round(4), is_example=False, verdict="yes")
        return pd.concat([judged, added.assign(heard=True)], ignore_index=True).astype({"example": "Int64"})


def corrected_matches(study: OpenStudy, automatic: AutomaticMatches) -> pd.DataFrame:
    """The matches less those rejected, which go to rejected_matches.csv. An accepted one is heard at any score."""
    revision = Decisions(study.path).revision()
    study.problems += stray_decisions(study, automatic.timeline)
    if others := len(Decisions(study.path).table("match")) - len(automatic.verdicts()):
        cause = f"verdicts that were given in searches for other examples are kept, but not used: {others:,}"
        study.problems.append(Problem(str(study.path), "review", cause))
    judged = automatic.judged(revision)
    yes, no = judged["verdict"] == "yes", judged["verdict"] == "no"
    note = (
        f"Matches accepted in review, which count as heard whatever their score: {yes.sum():,}. "
        f"Matches rejected, which are left out: {no.sum():,}."
    )
    reviewed = (judged["verdict"] != "").any()
    mark_review(study, revision, automatic.fingerprint, note if reviewed else "")
    if not reviewed:
        return automatic.matches
    judged["heard"] = (judged["heard"] | yes) & ~no
    study.write_table("rejected_matches.csv", judged[no])
    return judged[~no].reset_index(drop=True)


def same_span(spans: np.ndarray, begin: float, end: float) -> np.ndarray:
    """Whether each row of (begin, end) is much the same span as this one."""
    overlap = np.minimum(spans[:, 1], end) - np.maximum(spans[:, 0], begin)
    return overlap > _LEAST_OVERLAP * np.maximum(spans[:, 1] - spans[:, 0], end - begin)


def _example_key(example: Mapping[str, Any], file: str) -> str:
    place = f"{file}|{example['channel']}|{example['begin_s']:.0f}|{example['end_s']:.0f}"
    return hashlib.sha256(place.encode()).hexdigest()[:12]
