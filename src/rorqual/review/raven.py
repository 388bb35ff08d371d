"""Send a review to Raven, and take back the tables that were corrected there."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from rorqual.annotations import annotations_for
from rorqual.annotations.names import KINDS
from rorqual.errors import RorqualError, UsageError
from rorqual.review.desk import Desk
from rorqual.study.decisions import Decision
from rorqual.study.raven import raven_files
from rorqual.tables import find_column

log = logging.getLogger(__name__)

_WORDS = {"yes": "yes", "y": "yes", "no": "no", "n": "no", "unsure": "unsure", "u": "unsure", "?": "unsure", "": ""}


def export_tables(desk: Desk, folder: Path) -> list[Path]:
    """Write the results with their decisions as selection tables. No file is ever replaced."""
    boxes = desk.boxes().assign(run=f"{desk.run}.{desk.store.revision()}")
    if boxes.empty:
        raise RorqualError(f"{desk.study.path}: nothing has been decided yet; the detections are in its raven folder")
    files = {folder / name: text for name, text in raven_files(desk.level, boxes, desk.study.table("recordings.csv"))}
    if taken := next((path for path in files if path.exists()), None):
        raise UsageError(f"{taken}: exists, and may hold your corrections. Export to a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        path.write_bytes(text.encode())
    return list(files)


def import_tables(desk: Desk, tables: Sequence[Path], complete: bool) -> list[Decision]:
    """Store what was changed in some tables, or folders of them, as one action."""
    for table in tables:
        if not table.exists():
            raise UsageError(f"{table}: no such table")
        kinds = {*KINDS, "cycles"}.intersection(table.name.lower().split(".")[1:])
        if kinds and desk.level not in kinds:
            raise UsageError(f"{table}: is a table of {min(kinds)}, and this study's review is of {desk.level}")
    durations = desk.study.table("recordings.csv").set_index("recording")["duration_s"].to_dict()
    by_recording = annotations_for(durations, tables, kind=desk.level)
    if not by_recording:
        raise UsageError(f"{tables[0]}: holds no table of {desk.level} for any of the study's recordings")
    decisions = []
    for recording, boxes in by_recording.items():
        revision = _revision(desk, boxes, recording, complete)
        if boxes.empty and not complete:
            log.warning("The table for %s is empty. If that means no %s, import it as complete.", recording, desk.level)
        decisions += desk.changes(_place(desk, boxes, recording), recording, revision, complete)
    desk.store.add(decisions)
    return decisions


def _revision(desk: Desk, boxes: pd.DataFrame, recording: str, complete: bool) -> int | None:
    runs = set(boxes[column]) - {""} if (column := find_column(boxes, "run")) else set()
    ours = [run.partition(".") for run in runs if re.fullmatch(r"r[0-9a-f]{8}\.\d+", run)]
    if len(ours) == 1 and ours[0][0] == desk.run:
        return int(ours[0][2])
    if len(ours) > 1:
        raise UsageError(f"the tables for {recording} were written at different times. Import them one by one.")
    if ours and not complete:
        raise UsageError(
            f"the table for {recording} comes from another run, so what you changed in it cannot be told. "
            "If every box in it is right and none is missing, import it as complete (--complete)."
        )
    return None


def _place(desk: Desk, boxes: pd.DataFrame, recording: str) -> pd.DataFrame:
    """The boxes that lie in analysed audio, with their `begin` and `end` positions."""
    place = boxes[["recording", "channel", "begin_s", "end_s"]]
    begin, end = desk.timeline.of_boxes(place).T
    middle = desk.timeline.of_places(place.assign(offset_s=(boxes["begin_s"] + boxes["end_s"]) / 2))
    half_s = (boxes["end_s"] - boxes["begin_s"]).to_numpy(float) / 2
    begin, end = np.where(np.isnan(begin), [middle - half_s, middle + half_s], [begin, end])
    if lost := np.isnan(begin).sum():
        log.warning("%s: boxes in audio or channels that were not analysed are left out: %d.", recording, lost)
    return boxes.assign(begin=begin, end=end).dropna(subset="begin")


def read_verdicts(boxes: pd.DataFrame) -> np.ndarray:
    """Each box's verdict or "", from its `verdict` column or, where that is blank, from its annotation."""
    words = boxes["label"].str.lower().map(_WORDS).fillna("")
    if column := find_column(boxes, "verdict"):
        stated = boxes[column].str.lower().map(_WORDS)
        if stated.isna().any():
            box = boxes[stated.isna()].iloc[0]
            raise UsageError(f"{box['recording']} at {box['begin_s']:g} s: {box[column]!r} is not yes, no or unsure")
        words = stated.where(stated != "", words)
    return words.to_numpy(str)


def changed_verdicts(
    before: np.ndarray, matched: np.ndarray, said: np.ndarray, ours: bool, complete: bool
) -> tuple[np.ndarray, np.ndarray]:
    """What a table adds to the verdicts `before`, given the index there of each box (or -1) and what it `said`.

    Gives each box's new verdict or "", and which of `before` were deleted. A box that was left alone in one of our
    own tables has not been judged, unless the table is complete.
    """
    old = np.append(before, "")[matched].astype("U6")
    vouched = (matched < 0) | (not ours) | (complete & (old == ""))
    new = np.where((said == "") & vouched, "yes", said)
    deleted = ~np.isin(np.arange(len(before)), matched) & (before != "no") & (ours or complete)
    return np.where(new == old, "", new), deleted


def tally(decisions: Sequence[Decision]) -> str:
    """An import in a few words."""
    names = {"phrase": "phrases drawn", "not phrase": "phrases cleared", "complete": "spans complete"}
    counts = Counter(names.get(each.kind, each.value) for each in decisions if each.kind != "letter")
    return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or "no change"
