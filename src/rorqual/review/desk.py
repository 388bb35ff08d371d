"""What the page needs from any kind of study. Places travel as positions on the study's timeline."""

import functools
import hashlib
import logging
import threading
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from rorqual.dsp.audio import Audio
from rorqual.errors import RorqualError, UsageError
from rorqual.report.humpback.players import file_name
from rorqual.report.media import View, read_span
from rorqual.study import Study
from rorqual.study.decisions import VERDICTS, Decision, Decisions, Kind
from rorqual.study.timeline import Timeline
from rorqual.workflows.review_marks import is_current

log = logging.getLogger(__name__)

Json = dict[str, Any]

LONGEST_CLIP_S = 200
ROWS_EACH_WAY = 600


class Order(BaseModel):
    """What the person did on the page, `at` a position and perhaps as far as `to`."""

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    action: Literal["judge", "add", "complete", "rename", "retype", "remove", "split", "join", "begin", "end"]
    at: float = 0
    to: float = 0
    value: str = Field(default="", max_length=200)
    sample: str = ""
    spans: list[tuple[float, float]] = Field(default=[], max_length=10)

    def verdict(self) -> str:
        if self.value not in VERDICTS:
            raise UsageError(f"{self.value!r} is not one of {', '.join(VERDICTS)}")
        return self.value


class Desk(ABC):
    """One study under review."""

    level: ClassVar[str]
    """What is reviewed, as Raven tables are named."""
    view: ClassVar[View]
    row_s: ClassVar[float] = 0
    samples: ClassVar[tuple[str, ...]] = ()
    run: str
    """Names the automatic results, as the `run` column of a Raven table does before its dot."""

    def __init__(self, study: Study, timeline: Timeline) -> None:
        self.study, self.timeline, self.store = study, timeline, Decisions(study.path)
        self.audio = functools.lru_cache(maxsize=32)(self._read)
        self._writing = threading.Lock()

    @functools.cached_property
    def token(self) -> str:
        """Differs wherever a position could mean another place, so that a page left open cannot misplace a decision."""
        effort = self.timeline.effort[["recording", "channel", "offset_s", "duration_s", "stretch"]]
        return hashlib.sha256(f"{self.study.path.resolve()} {self.run} {effort.to_csv()}".encode()).hexdigest()[:16]

    @abstractmethod
    def status(self) -> Json:
        """A line of `progress`, and whatever else the page shows of the whole study."""

    @abstractmethod
    def decisions(self, order: Order) -> list[Decision]:
        """What to store for an order."""

    @abstractmethod
    def refresh(self) -> None:
        """Write the study's tables and report again."""

    @abstractmethod
    def boxes(self) -> pd.DataFrame:
        """The results with their decisions, for Raven."""

    @abstractmethod
    def changes(self, boxes: pd.DataFrame, recording: str, revision: int | None, complete: bool) -> list[Decision]:
        """The decisions in one recording's `boxes` from Raven, which have `begin` and `end` positions.

        `revision` is that at which Rorqual wrote the table, if it did. `complete` says that the boxes are all right,
        and that there are no others.
        """

    def bring_up_to_date(self) -> None:
        """Refresh the study if it lags behind the decisions."""
        with self._writing:
            if not is_current(Study(self.study.path)):
                log.info("Updating the tables and the report.")
                self.refresh()

    def items(self, sample: str, count: int) -> list[Json]:
        """The next undecided cards of a sample."""
        raise UsageError("this study has no samples")

    def rows(self, at: float) -> list[Json]:
        """The rows of spectrogram round a position, each with how much it holds."""
        raise UsageError("this study is not shown in rows")

    def marks(self, begin: float, end: float) -> Json:
        """The `marks` on one row, and whether it is `complete`."""
        raise UsageError("this study is not shown in rows")

    def example(self, number: int) -> Audio:
        raise UsageError("this study has no examples")

    def anchor(self, kind: Kind, spans: Any, values: Any, sample: str = "", about: str = "") -> list[Decision]:
        """A decision for each row of (begin, end) positions, tied to the file in which it begins."""
        begins, ends = np.asarray(spans, float).reshape(-1, 2).T
        places = self.timeline.locate(begins)[["recording", "channel", "offset_s"]].to_numpy()
        return [
            Decision(kind, recording, channel, begin_s, round(begin_s + length_s, 4), str(value), sample, about)
            for (recording, channel, begin_s), length_s, value in zip(
                places, ends - begins, np.broadcast_to(values, len(begins)), strict=True
            )
        ]

    def captions(self, positions: Any) -> list[Json]:
        """Each position's `file`, `offset` and `time`, in words."""
        return [
            {
                "file": file_name(row.recording) + (f", channel {row.channel}" if row.channel != 1 else ""),
                "offset": row.offset_s,
                "time": "" if pd.isna(row.time) else f"{row.time:%Y-%m-%d %H:%M:%S}",
            }
            for row in self.timeline.locate(positions).itertuples()
        ]

    def cards(self, spans: np.ndarray, margin_s: float, scores: Any) -> list[Json]:
        """A card for each row of (begin, end) positions, with the `window` of audio that it shows."""
        return [
            caption | {"at": begin, "to": end, "score": score, "window": self.timeline.window(begin, end, margin_s)}
            for (begin, end), score, caption in zip(spans.tolist(), scores, self.captions(spans[:, 0]), strict=True)
        ]

    def tile(self, positions: np.ndarray, at: float, bridge: int) -> list[Json]:
        """The rows near `at` that hold any of the sorted `positions`, or lie within `bridge` rows of one that does."""
        middle, row_s = int(np.searchsorted(positions, at)), self.row_s
        positions = positions[max(0, middle - 30 * ROWS_EACH_WAY) : middle + 30 * ROWS_EACH_WAY]
        firsts, lasts = self.timeline.stretch_edges(positions)
        numbers = (positions - firsts) // row_s
        begins = firsts[:, None] + row_s * (numbers[:, None] + np.arange(-bridge, bridge + 1))
        begins = np.unique(begins[(begins >= firsts[:, None]) & (begins < lasts[:, None] - 0.5)])
        middle = int(np.searchsorted(begins, at))
        begins = begins[max(0, middle - ROWS_EACH_WAY) : middle + ROWS_EACH_WAY]
        ends = np.minimum(begins + row_s, self.timeline.stretch_edges(begins)[1])
        counts = np.searchsorted(positions, ends) - np.searchsorted(positions, begins)
        return [
            caption | {"window": (begin, end), "count": count}
            for caption, begin, end, count in zip(
                self.captions(begins), begins.tolist(), ends.tolist(), counts.tolist(), strict=True
            )
        ]

    def check(self, begin: float, end: float) -> None:
        """Refuse a span that is not a short piece of one stretch."""
        first, last = self.timeline.bounds(begin)
        if not first - 0.01 <= begin <= end <= min(last + 0.5, begin + LONGEST_CLIP_S):
            raise UsageError("that is not a span of this study's audio")

    def covered_by(self, boxes: pd.DataFrame, recording: str, ours: bool) -> np.ndarray:
        """The spans that a table speaks for. One that Rorqual did not write covers only the channels that it names."""
        effort = self.timeline.effort
        heard = effort["channel"].isin(boxes["channel"]) | ours | boxes.empty
        return self.timeline.part_spans((heard & (effort["recording"] == recording)).to_numpy(bool))

    def _read(self, begin: float, end: float) -> Audio:
        self.check(begin, end)
        stretch = self.timeline.audio(begin, end)
        audio = read_span(stretch, 0, stretch.duration_s, self.view)
        if abs(audio.duration_s - (end - begin)) > 1:
            raise RorqualError(f"{stretch.parts[0].recording}: is shorter than when it was analysed")
        return audio
