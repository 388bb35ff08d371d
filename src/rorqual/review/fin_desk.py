"""Review fin whale pulses: samples of detections, and whole bouts."""

import functools
import logging
import threading
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from rorqual.errors import UsageError
from rorqual.fin.boxes import pulse_boxes
from rorqual.fin.measurement.pulses import OVERLAP_S
from rorqual.fin.precision import MIN_VERDICTS
from rorqual.fin.songs.bouts import BOUT_GAP_S
from rorqual.report.media import FIN
from rorqual.review.desk import Desk, Json, Order
from rorqual.review.raven import changed_verdicts, read_verdicts
from rorqual.study import Study
from rorqual.study.decisions import SAME_PULSE_S, Decision
from rorqual.study.timeline import covered, nearest
from rorqual.workflows.fin_analyze import fin_analyze
from rorqual.workflows.fin_corrections import any_corrected, find_peaks, judge_detector
from rorqual.workflows.fin_samples import Sample, Verdicts, detector_run, load_detections

log = logging.getLogger(__name__)

_CONTEXT_S = 25
_LONGEST_BOX_S = 10


class FinDesk(Desk):
    level = "pulses"
    view = replace(FIN, low_hz=8, high_hz=45, pixels_per_s=12, speed=20)
    row_s = 120
    samples = ("accepted", "doubtful", "rejected")

    def __init__(self, study: Study) -> None:
        self.found = load_detections(study.path)
        super().__init__(study, self.found.timeline)
        self.run = detector_run(study.manifest["detections"]).partition(".")[0]
        self._decided, self._reading = functools.lru_cache(maxsize=2)(self._read_decided), threading.Lock()

    def _decided_at(self, revision: int) -> tuple[Verdicts, np.ndarray]:
        with self._reading:  # a screen's rows ask all at once, and each would read every decision again
            return self._decided(revision)

    def _read_decided(self, revision: int) -> tuple[Verdicts, np.ndarray]:
        """The verdicts and the complete spans at a revision."""
        complete = self.timeline.of_spans(self.store.table("complete", until=revision))
        return Verdicts(self.timeline, self.store.pulses(revision)), complete

    def status(self) -> Json:
        decided = self.store.pulses()
        judged = judge_detector(self.found, decided)
        sample = judged["accepted"]
        if judged["precision"] is None:
            share = f"needs {max(1, MIN_VERDICTS - sample['yes'] - sample['no'])} more from Accepted"
        else:
            share = "{:.0%} ({:.0%} to {:.0%})".format(judged["precision"], *judged["precision_ci"])
        corrected = any_corrected(self.study.manifest.get("input_reviews", []))
        name = "true share after earlier reviews" if corrected else "precision"
        return {"progress": f"{len(decided):,} judged, {name} {share}"}

    def items(self, sample: str, count: int) -> list[Json]:
        rows = self.found.table(self.found.waiting(cast(Sample, sample), self.store.pulses(), count))
        return self.cards(rows[["position", "position"]].to_numpy(), _CONTEXT_S, rows["score"].tolist())

    @functools.cached_property
    def _by_clock(self) -> tuple[np.ndarray, np.ndarray]:
        positions = self.found.positions[self.found.accepted]
        clock = self.timeline.clock(positions)
        order = np.argsort(clock, kind="stable")
        return positions[order], clock[order]

    def rows(self, at: float) -> list[Json]:
        """The bout: all the detections that chain to this place by gaps of under two hours."""
        positions, clock = self._by_clock
        (now,) = self.timeline.clock(np.array([at]))
        here = int(np.searchsorted(clock, now))
        before = np.diff(clock[:here], append=now) >= BOUT_GAP_S
        after = np.diff(clock[here:], prepend=now) >= BOUT_GAP_S
        first = here - int(np.append(before[::-1], True).argmax())
        last = here + int(np.append(after, True).argmax())
        return self.tile(np.sort(np.append(positions[first:last], at)), at, bridge=2)

    def marks(self, begin: float, end: float) -> Json:
        state = self._state(self.found.around(begin, end), candidates=True)
        state = state[(state["at"] >= begin) & (state["at"] < end)]
        _, spans = self._decided_at(self.store.revision())
        complete = bool(covered(np.linspace(begin + 0.1, end - 0.1, 50), spans).all())
        return {"marks": state.astype(object).where(state.notna(), None).to_dict("records"), "complete": complete}

    def _state(self, rows: np.ndarray, *, candidates: bool = False, until: int | None = None) -> pd.DataFrame:
        """`at, score, accepted, verdict` of the detections among `rows`, and of every other pulse that was judged."""
        found = self.found
        verdicts, complete = self._decided_at(self.store.revision() if until is None else until)
        at, accepted = found.positions[rows], found.accepted[rows]
        verdict = np.asarray(verdicts.at(at), "U6")
        shown = accepted | (verdict != "") | candidates
        verdict[(verdict == "") & accepted & covered(at, complete)] = "no"
        scores = found.scores[rows].astype(float).round(4)
        listed = pd.DataFrame({"at": at, "score": scores, "accepted": accepted, "verdict": verdict})[shown]
        own = nearest(verdicts.positions, found.positions, SAME_PULSE_S) < 0
        others = pd.DataFrame({"at": verdicts.positions[own], "accepted": False, "verdict": verdicts.values[own]})
        return pd.concat([listed, others]).sort_values("at", ignore_index=True)

    def decisions(self, order: Order) -> list[Decision]:
        if order.action == "complete":
            return [decision for span in order.spans for decision in self._complete(*span)]
        self.check(order.at, order.at)
        if order.action == "judge" and order.sample in (*self.samples, "bout"):
            return self._pulses([order.at], order.verdict(), order.sample)
        if order.action == "add":
            return self._pulses(self._snap(np.array([order.at])), "yes", "bout")
        raise UsageError(f"cannot {order.action} a pulse")

    def _pulses(self, positions: np.ndarray | list[float], verdicts: np.ndarray | str, sample: str) -> list[Decision]:
        return self.anchor("pulse", np.repeat(positions, 2), verdicts, sample)

    def _snap(self, near: np.ndarray) -> np.ndarray:
        """The pulses that a person means by rough places: known ones where they are close, else energy peaks."""
        state = self._state(self.found.around(near.min() - 30, near.max() + 30))
        known = state.loc[state["verdict"] != "no", "at"].to_numpy()
        index = nearest(near, known, OVERLAP_S)
        peaks = np.append(known, np.nan)[index]
        peaks[index < 0] = find_peaks(self.timeline, near[index < 0], known)
        return peaks

    def _complete(self, begin: float, end: float) -> list[Decision]:
        self.check(begin, end)
        state = self._state(self.found.around(begin, end))
        silent = state.loc[state["verdict"] == "", "at"].to_numpy()
        spans = [Decision("complete", *span, sample="bout") for span in self.timeline.spans(begin, end)]
        return self._pulses(silent, "yes", "bout") + spans

    def refresh(self) -> None:
        fin_analyze(self.study.path, self.study.path)

    def boxes(self) -> pd.DataFrame:
        """Every detection and judged pulse in the recordings that have a decision."""
        reviewed = self.timeline.effort["recording"].isin(self.store.table()["recording"]).to_numpy()
        state = self._state(np.flatnonzero(reviewed[self.timeline.part(self.found.positions)]))
        pulses = self.timeline.locate(state["at"]).join(state).assign(center_hz=np.nan, bandwidth_hz=np.nan)
        return pulse_boxes(pulses, "verdict", "score", "accepted")

    def changes(self, boxes: pd.DataFrame, recording: str, revision: int | None, complete: bool) -> list[Decision]:
        ours, lengths_s = revision is not None, (boxes["end"] - boxes["begin"]).to_numpy()
        if (lengths_s > _LONGEST_BOX_S).any():
            begin_s = boxes["begin_s"].iloc[lengths_s.argmax()]
            raise UsageError(
                f"{recording}: the box at {begin_s:g} s lasts {lengths_s.max():.0f} s, so is not one pulse"
            )
        spans = self.covered_by(boxes, recording, ours)
        rows = np.concatenate([np.empty(0, int), *(self.found.around(*span) for span in spans)])
        state = self._state(rows, until=revision)
        state = state[covered(state["at"].to_numpy(), spans)]
        known, middles = state["at"].to_numpy(), boxes["begin"].to_numpy() + lengths_s / 2
        matched = nearest(middles, known, np.maximum(lengths_s / 2, SAME_PULSE_S))
        said = read_verdicts(boxes)
        if not ours and len(labels := boxes.loc[(said == "") & (boxes["label"] != ""), "label"].unique()) > 1:
            log.warning(
                "%s: every box is taken for a pulse, whatever its label (%s).", recording, ", ".join(labels[:5])
            )
        verdicts, deleted = changed_verdicts(state["verdict"].to_numpy(str), matched, said, ours, complete)
        deleted &= nearest(known, np.sort(known[matched[matched >= 0]]), SAME_PULSE_S) < 0
        at = np.append(known, np.nan)[matched]
        if (new := matched < 0).any():
            at[new] = find_peaks(self.timeline, middles[new], known[~deleted & (state["verdict"] != "no")])
        whole = [Decision("complete", *each, sample="raven") for span in spans for each in self.timeline.spans(*span)]
        return [
            *self._pulses(known[deleted], "no", "raven"),
            *self._pulses(at[verdicts != ""], verdicts[verdicts != ""], "raven"),
            *(whole if complete else []),
        ]
