"""How well a detector agrees with labels: by 5 s windows as in the paper, and by events."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rorqual.fin.detection import SEPARATION_S, pick_peaks
from rorqual.fin.features import PAPER_WINDOW_S, standardize
from rorqual.fin.labels import LabelledAudio
from rorqual.fin.model import Model

MATCH_S = 1.0
"""A detection this close to a pulse has found it."""
_WINDOW_REACH_S = 2.0  # the paper's 24 frames
_SEARCHED_S = 30  # a shorter empty span was picked for its sound, and says nothing about a rate


@dataclass(frozen=True, eq=False)
class Scores:
    """A model's scores, from 0 to 1, on labelled audio."""

    positive_windows: np.ndarray
    negative_windows: np.ndarray
    pulses: np.ndarray
    """The best detection at each pulse, or 0."""
    alarms: np.ndarray
    """Each detection in labelled time with no pulse."""
    searched_alarms: np.ndarray
    """Those of them in spans that were searched through, which last `hours` in all."""
    hours: np.ndarray

    @staticmethod
    def join(parts: Iterable["Scores"]) -> "Scores":
        return Scores(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def errors(self, threshold: float) -> dict[str, float]:
        """Counts and rates of events at one threshold."""
        found, alarms = int((self.pulses >= threshold).sum()), int((self.alarms >= threshold).sum())
        return {
            "pulses": len(self.pulses),
            "missed": len(self.pulses) - found,
            "false_alarms": alarms,
            "recall": _ratio(found, len(self.pulses)),
            "precision": _ratio(found, found + alarms) if len(self.negative_windows) else np.nan,
            "false_alarms_per_hour": _ratio((self.searched_alarms >= threshold).sum(), self.hours.sum()),
        }

    def roc(self) -> pd.DataFrame:
        """The true and false positive rates of windows, and their F1, at each threshold from the highest down."""
        thresholds = np.unique(np.concatenate([self.positive_windows, self.negative_windows, [np.inf]]))[::-1]
        hits, alarms = (_at_least(each, thresholds) for each in (self.positive_windows, self.negative_windows))
        return pd.DataFrame(
            {
                "threshold": thresholds,
                "true_positive_rate": hits / hits[-1],
                "false_positive_rate": alarms / alarms[-1],
                "f1": 2 * hits / (hits + alarms + hits[-1]),
            }
        )

    @property
    def has_roc(self) -> bool:
        return bool(len(self.positive_windows) and len(self.negative_windows))

    def window_summary(self) -> dict[str, float]:
        """AUC, peak F1, and the threshold at which the true positive and true negative rates are equal."""
        if not self.has_roc:
            return dict.fromkeys(["auc", "peak_f1", "equal_threshold", "equal_rate"], np.nan)
        roc = self.roc()
        true, false = roc["true_positive_rate"], roc["false_positive_rate"]
        equal = (true - (1 - false)).iloc[1:].abs().idxmin()
        return {
            "auc": float(np.trapezoid(true, false)),
            "peak_f1": roc["f1"].max(),
            "equal_threshold": roc["threshold"][equal],
            "equal_rate": (true[equal] + 1 - false[equal]) / 2,
        }

    def event_curve(self) -> pd.DataFrame:
        """Recall and false alarms an hour at each threshold. Empty unless some time was searched through."""
        thresholds = np.unique(self.pulses[self.pulses > 0])[::-1] if self.hours.sum() else np.empty(0)
        return pd.DataFrame(
            {
                "threshold": thresholds,
                "recall": _at_least(self.pulses, thresholds) / max(1, len(self.pulses)),
                "false_alarms_per_hour": _at_least(self.searched_alarms, thresholds) / (self.hours.sum() or 1),
            }
        )


def score_audio(model: Model, labelled: LabelledAudio) -> Scores:
    """Run a model over continuous audio, as `fin detect` would."""
    times_s, logits = model.logits(labelled.audio)
    peaks = pick_peaks(times_s, logits, SEPARATION_S["global"])
    scores = np.exp(-np.logaddexp(0, -logits.astype(float)))
    searched_s = labelled.spans_s[np.diff(labelled.spans_s)[:, 0] >= _SEARCHED_S]
    return Scores(
        _best_near(labelled.pulses_s, times_s, scores, _WINDOW_REACH_S),
        _best_near(labelled.empty_windows_s(), times_s, scores, _WINDOW_REACH_S),
        _best_near(labelled.pulses_s, peaks["time_s"], peaks["score"], MATCH_S),
        peaks["score"][labelled.without_pulse(peaks["time_s"], MATCH_S)],
        peaks["score"][replace(labelled, complete_s=searched_s).without_pulse(peaks["time_s"], MATCH_S)],
        np.diff(searched_s)[:, 0] / 3600,
    )


def add_brown_noise(labelled: LabelledAudio, snr_db: float, rng: np.random.Generator) -> LabelledAudio:
    """Add steady brown noise that is `snr_db` weaker, over 5 s, than the audio's median window."""
    audio = labelled.audio
    windows = np.array_split(audio.samples, max(1, int(audio.duration_s / PAPER_WINDOW_S)))
    level = np.median([window.std() for window in windows]) * 10 ** (-snr_db / 20)
    noise = standardize(replace(audio, samples=np.cumsum(rng.standard_normal(len(audio.samples)))))
    return replace(labelled, audio=replace(audio, samples=(audio.samples + level * noise).astype(np.float32)))


def _best_near(centres_s: np.ndarray, times_s: np.ndarray, scores: np.ndarray, reach_s: float) -> np.ndarray:
    firsts, lasts = np.searchsorted(times_s, [centres_s - reach_s, centres_s + reach_s])
    return np.array([scores[first:last].max(initial=0) for first, last in zip(firsts, lasts, strict=True)], float)


def _at_least(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return len(scores) - np.searchsorted(np.sort(scores), thresholds)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
