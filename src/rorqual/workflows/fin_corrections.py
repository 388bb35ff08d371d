"""Apply a review to a fin whale study's pulses, and say what it shows of the detector."""

from typing import Any

import numpy as np
import pandas as pd

from rorqual import fin
from rorqual.dsp.audio import load
from rorqual.errors import Problem, RorqualError
from rorqual.fin.measurement.pulses import COLUMNS, OVERLAP_S, measure_pulses
from rorqual.fin.precision import Judged, suggest_threshold, true_share
from rorqual.fin.pulse_table import join_tables, take_rows
from rorqual.fin.settings import Profile
from rorqual.study import OpenStudy, Study
from rorqual.study.decisions import SAME_PULSE_S, VERDICTS, Decisions
from rorqual.study.timeline import Timeline, covered, nearest
from rorqual.workflows.fin_samples import Detections, Sample, Verdicts, read_candidates
from rorqual.workflows.fin_sources import Source
from rorqual.workflows.review_marks import mark_review, stray_decisions

CORRECTIONS_FILE = "corrections.csv"

_MEASURED_TOGETHER_S = 600


def apply_review(study: Study, source: Source) -> None:
    """Correct `source.pulses` by the decisions in `study`, and add an account of them to `source.reviews`.

    A pulse is removed if its verdict is no, or if it has none in a span marked complete. A yes where nothing was
    detected adds one. Unsure leaves the detector's call. A study being written also gets corrections.csv.
    """
    store = Decisions(study.path)
    revision = store.revision()
    if isinstance(study, OpenStudy):
        mark_review(study, revision)
    if not revision or not source.detections:
        return
    timeline, pulses, decided = Timeline(source.effort), source.pulses, store.pulses()
    problems = study.problems if isinstance(study, OpenStudy) else source.problems
    problems += stray_decisions(study, timeline)
    found = Detections(timeline, pulses, read_candidates(study), source.detections)
    verdicts, positions = Verdicts(timeline, decided), timeline.of_rows(pulses)
    verdict, complete = verdicts.at(positions), timeline.of_spans(store.complete_spans())
    removed = (verdict == "no") | ((verdict == "") & covered(positions, complete))
    kept = np.sort(positions[~removed & np.isfinite(positions)])
    new = verdicts.positions[verdicts.values == "yes"]
    new = new[nearest(new, kept, OVERLAP_S) < 0]

    added = _measure(timeline, new, kept, source.detections[0]["profile"], problems)
    added["score"] = np.append(found.scores, np.nan)[nearest(new, found.positions, SAME_PULSE_S)].round(4)
    added = added.reindex(columns=pulses.columns.intersection(added.columns))
    added = added.astype(pulses.dtypes[added.select_dtypes("number").columns]).assign(review="added")
    if isinstance(study, OpenStudy):
        study.write_table(CORRECTIONS_FILE, pd.concat([pulses[removed].assign(review="removed"), added]))
    marks = pd.Series(verdict.rename_categories({"yes": "confirmed"}), pulses.index)
    if "review" in pulses:  # from the review of an input
        marks = marks.astype("str").where(marks != "", pulses["review"].astype("str")).astype("category")
    pulses["review"] = marks
    order = np.argsort(np.concatenate([positions, timeline.of_rows(added)]), kind="stable")
    order = order[~np.append(removed, np.zeros(len(new), bool))[order]]
    source.pulses = take_rows(join_tables([pulses, added]), order)
    source.reviews.append(
        {
            "study": study.path.resolve().name,
            "verdicts": {name: int((verdicts.values == name).sum()) for name in VERDICTS},
            "verdicts_outside": len(decided) - len(verdicts.positions),
            "removed": int(removed.sum()),
            "added": len(new),
            "already_corrected": any_corrected(source.reviews),
        }
        | judge_detector(found, decided)
    )


def any_corrected(reviews: list[dict[str, Any]]) -> bool:
    """Whether the pulses that these reviews left are no longer just what the detector found."""
    return any(each["removed"] or each["added"] for each in reviews)


def judge_detector(found: Detections, decided: pd.DataFrame) -> dict[str, Any]:
    """The precision before correction, and a suggested threshold, from the two random samples alone."""
    accepted, rejected = _judged(found, decided, "accepted"), _judged(found, decided, "rejected")
    samples = {"accepted": true_share(accepted), "rejected": true_share(rejected)}
    return samples | {
        "precision": samples["accepted"]["share"],
        "precision_ci": samples["accepted"]["ci"],
        "threshold": found.threshold,
        "suggestion": suggest_threshold(accepted, rejected, found.threshold),
    }


def _judged(found: Detections, decided: pd.DataFrame, sample: Sample) -> Judged:
    order, drawn = found.order(sample), decided[decided[sample]]
    first = order[: 3 * len(drawn)]
    verdicts = Verdicts(found.timeline, drawn).at(found.positions[first])
    return Judged.first_of(len(order), found.scores[first], np.asarray(verdicts, str))


def find_peaks(timeline: Timeline, near: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The energy peaks of pulses that a person pointed at, kept off the `others` (sorted)."""
    problems: list[Problem] = []
    peaks = timeline.of_rows(_measure(timeline, near, others, "global", problems, margin_s=15))
    if problems:
        raise RorqualError(problems[0].cause)
    return peaks


def _measure(
    timeline: Timeline,
    new: np.ndarray,
    others: np.ndarray,
    profile: Profile,
    problems: list[Problem],
    margin_s: float = fin.MARGIN_S,
) -> pd.DataFrame:
    """Rows of pulses.csv for the pulses near `new`, measured among their neighbours as detected pulses are."""
    columns = {name: np.full(len(new), np.nan) for name in (*COLUMNS, "own_center_hz")}
    columns |= {"time_s": new.copy(), "overlapped": np.zeros(len(new), bool)}
    everyone = np.sort(np.concatenate([others, new]))
    for rows in pd.Series(new).groupby(new // _MEASURED_TOGETHER_S).indices.values():
        begin, end = timeline.window(new[rows].min(), new[rows].max(), margin_s)
        try:
            audio = load(timeline.audio(begin, end), fin.RATE)
        except RorqualError as error:
            cause = f"pulses added in review could not be measured: {error}"
            problems.append(Problem(timeline.spans(begin, end)[0][0], "review", cause, unread=True))
            continue
        around = everyone[np.searchsorted(everyone, begin - 1) : np.searchsorted(everyone, end + 1)]
        measured = measure_pulses(audio, around - begin, profile)
        measured["time_s"] += begin
        for name, values in columns.items():
            values[rows] = measured[name][np.searchsorted(around, new[rows])]
    return timeline.locate(columns.pop("time_s")).join(pd.DataFrame(columns).round(4))
