"""Review the matches of a phrase search."""

import math

import numpy as np
import pandas as pd

from rorqual.dsp.audio import Audio
from rorqual.errors import UsageError
from rorqual.recordings import clip
from rorqual.report.media import HUMPBACK, read_span
from rorqual.review.desk import Desk, Json, Order
from rorqual.review.raven import changed_verdicts, read_verdicts
from rorqual.study import Study
from rorqual.study.decisions import Decision
from rorqual.study.timeline import Timeline, covered
from rorqual.workflows.humpback_find import match_boxes, refresh_matches
from rorqual.workflows.match_corrections import AutomaticMatches, same_span

_CONTEXT_S = 2


class MatchDesk(Desk):
    level = "matches"
    view = HUMPBACK
    samples = ("best", "doubtful", "earliest", "latest")

    def __init__(self, study: Study) -> None:
        super().__init__(study, Timeline(study.table("effort.csv")))
        self._examples = study.summary["examples"]
        self.automatic = AutomaticMatches(study, self.timeline, self._examples)
        self.run = study.manifest["review"]["run"].partition(".")[0]

    def status(self) -> Json:
        verdicts = self.automatic.judged()["verdict"]
        return {
            "progress": f"{(verdicts != '').sum():,} of {len(verdicts):,} matches judged",
            "examples": [each["end_s"] - each["begin_s"] for each in self._examples],
        }

    def example(self, number: int) -> Audio:
        if not 0 <= number < len(self._examples):
            raise UsageError("no such example")
        stretch = clip(**self._examples[number])
        return read_span(stretch, 0, stretch.duration_s)

    def items(self, sample: str, count: int) -> list[Json]:
        rows = self.automatic.judged().query("verdict == ''")
        if sample == "doubtful":
            rows = rows.sort_values("score", key=lambda score: (score - self.study.settings["threshold"]).abs())
        elif sample != "best":  # what the first and last dates rest on
            rows = rows[rows["heard"] & rows["time"].notna()].sort_values("time", ascending=sample == "earliest")
        rows = rows.head(count)
        return self.cards(self.timeline.of_boxes(rows), _CONTEXT_S, rows["score"].tolist())

    def decisions(self, order: Order) -> list[Decision]:
        if order.action != "judge" or order.sample not in self.samples:
            raise UsageError(f"cannot {order.action} a match")
        self.check(order.at, order.at)
        if order.to <= order.at:
            raise UsageError("a match must end after it begins")
        return self.anchor("match", [order.at, order.to], order.verdict(), order.sample, self.automatic.about)

    def refresh(self) -> None:
        refresh_matches(Study(self.study.path))

    def boxes(self) -> pd.DataFrame:
        judged = self.automatic.judged()
        return match_boxes(judged, self.study.table("recordings.csv")).assign(verdict=judged["verdict"])

    def changes(self, boxes: pd.DataFrame, recording: str, revision: int | None, complete: bool) -> list[Decision]:
        judged = self.automatic.judged(math.inf if revision is None else revision)
        judged = judged[covered(self.timeline.of_rows(judged), self.covered_by(boxes, recording, revision is not None))]
        known, drawn = self.timeline.of_boxes(judged), boxes[["begin", "end"]].to_numpy(float, copy=True)
        matched = np.full(len(drawn), -1)
        for row, span in enumerate(drawn):
            if (same := np.flatnonzero(same_span(known, *span))).size:
                matched[row] = same[np.abs(known[same] - span).sum(axis=1).argmin()]
        before = judged["verdict"].to_numpy(str)
        verdicts, deleted = changed_verdicts(before, matched, read_verdicts(boxes), revision is not None, complete)
        return [
            *self.anchor("match", known[deleted], "no", "raven", self.automatic.about),
            *self.anchor("match", drawn[verdicts != ""], verdicts[verdicts != ""], "raven", self.automatic.about),
        ]
