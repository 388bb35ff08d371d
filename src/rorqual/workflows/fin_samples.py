"""A fin whale study's detections and near misses, and the samples of them that a person reviews."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from rorqual.errors import UsageError
from rorqual.settings import PathLike
from rorqual.study import OpenStudy, Run, Study
from rorqual.study.decisions import SAME_PULSE_S, VERDICTS
from rorqual.study.timeline import Timeline, nearest
from rorqual.tables import numbers, read_batches
from rorqual.workflows.review_marks import run_name

CANDIDATES_FILE = "candidates.parquet"
MAX_CANDIDATES = 2_000_000

Sample = Literal["accepted", "rejected", "doubtful"]

_COLUMNS = {"stretch": np.int32, "stretch_s": np.float64, "score": np.float32}
_EQUAL_DOUBT = 0.5  # in log odds


def write_candidates(study: OpenStudy, run: Run) -> None:
    """Keep the peaks that scored under the threshold: all, or else the best `MAX_CANDIDATES`."""
    rows = pd.DataFrame(run.columns("candidates")).rename(columns={"time_s": "stretch_s"})
    candidates = rows[list(_COLUMNS)].astype(_COLUMNS)
    if len(candidates) > MAX_CANDIDATES:
        candidates = candidates.nlargest(MAX_CANDIDATES, "score").sort_index()
    candidates.to_parquet(study.draft(CANDIDATES_FILE), index=False)


def read_candidates(study: Study) -> pd.DataFrame:
    """`stretch, stretch_s, score` of the peaks under the threshold. Only `fin detect` keeps any."""
    return pd.read_parquet(study.file(CANDIDATES_FILE)) if study.command == "fin detect" else _no_candidates()


def detector_run(detectors: Sequence[Mapping[str, Any]]) -> str:
    """The `run` column of the Raven tables of pulses that were detected like this."""
    return run_name(pd.DataFrame(detectors)[["model_sha256", "threshold", "profile"]])


def _no_candidates() -> pd.DataFrame:
    return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)


class Verdicts:
    """Those of `Decisions.pulses()` that lie in analysed audio: their `positions`, in order, and their `values`."""

    def __init__(self, timeline: Timeline, decided: pd.DataFrame) -> None:
        positions = timeline.of_places(decided)
        order = np.argsort(positions, kind="stable")[: np.isfinite(positions).sum()]
        self.positions, self.values = positions[order], decided["verdict"].to_numpy(str)[order]

    def at(self, positions: np.ndarray) -> pd.Categorical:
        """The verdict on the pulse at each position, or ""."""
        return pd.Categorical([*self.values, ""], ["", *VERDICTS])[nearest(positions, self.positions, SAME_PULSE_S)]


class Detections:
    """Pulses and candidates together, in the order of their `positions` on the `timeline`."""

    def __init__(
        self, timeline: Timeline, pulses: pd.DataFrame, candidates: pd.DataFrame, detectors: Sequence[Mapping[str, Any]]
    ) -> None:
        self.timeline = timeline
        found, short = timeline.of_rows(pulses), timeline.of_rows(candidates)
        # Measurement may have moved a pulse onto a candidate, and then a verdict on one would fall on both.
        short[nearest(short, np.sort(found[np.isfinite(found)]), 2 * SAME_PULSE_S) >= 0] = np.nan
        positions = np.concatenate([found, short])
        order = np.argsort(positions, kind="stable")[: np.isfinite(positions).sum()]
        self.positions = positions[order]
        self.scores = np.concatenate([each["score"].to_numpy(np.float32) for each in (pulses, candidates)])[order]
        self.accepted = order < len(pulses)
        self.threshold: float = min(each["threshold"] for each in detectors)
        # A model trained on one sample must be judged on another.
        self._salt = hashlib.sha256(str([each["model_sha256"] for each in detectors]).encode()).hexdigest()
        self._orders: dict[Sample, np.ndarray] = {}

    def order(self, sample: Sample) -> np.ndarray:
        """The rows of a sample, in the order drawn.

        For "accepted" and "rejected" it is uniformly random, so that any first few are a fair sample. It stays the
        same when recordings are added or the threshold moves. "doubtful" starts at the threshold and works outwards.
        """
        if sample not in self._orders:
            rows = np.flatnonzero({"accepted": self.accepted, "rejected": ~self.accepted}.get(sample, self.scores > 0))
            rows = rows[np.argsort(self.timeline.lots(self.positions[rows], self._salt + sample), kind="stable")]
            if sample == "doubtful":
                distance = np.abs(_log_odds(self.scores[rows]) - _log_odds(self.threshold)) / _EQUAL_DOUBT
                rows = rows[np.argsort(distance.astype(np.int8), kind="stable")]
            self._orders[sample] = rows
        return self._orders[sample]

    def waiting(self, sample: Sample, decided: pd.DataFrame, count: int) -> np.ndarray:
        """The first `count` rows of a sample that it has no verdict on, given `Decisions.pulses()`.

        A random sample also draws pulses that were judged elsewhere: to pass over them would bias it.
        """
        done = decided if sample == "doubtful" else decided[decided[sample]]
        first = self.order(sample)[: count + 3 * len(done)]
        return first[Verdicts(self.timeline, done).at(self.positions[first]) == ""][:count]

    def draw(self, sample: Sample, decided: pd.DataFrame, count: int) -> pd.DataFrame:
        """The `table` of the rows that are `waiting`."""
        return self.table(self.waiting(sample, decided, count))

    def around(self, begin: float, end: float) -> np.ndarray:
        """The rows between two positions."""
        return np.arange(*np.searchsorted(self.positions, [begin, end]))

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        """The columns of `Timeline.locate`, with `position`, `score` and `accepted`."""
        return self.timeline.locate(self.positions[rows]).assign(
            position=self.positions[rows], score=self.scores[rows].astype(float).round(4), accepted=self.accepted[rows]
        )


def load_detections(path: PathLike) -> Detections:
    """The detections of a `fin detect` study, or of a `fin analyze` study of such studies."""
    study = Study(path)
    if not study.manifest.get("detections"):
        raise UsageError(f"{path}: this '{study.command}' study holds no pulses that were detected in recordings")
    timeline = Timeline(study.table("effort.csv"))
    batches = read_batches(study.file("pulses.csv"))
    pulses = pd.concat(pd.DataFrame({name: numbers(cells, name) for name in _COLUMNS}) for cells in batches)
    return Detections(timeline, pulses, read_candidates(study), study.manifest["detections"])


def _log_odds(score: np.ndarray | float) -> np.ndarray:
    score = np.clip(score, 1e-5, 1 - 1e-5)
    return np.log(score / (1 - score))
