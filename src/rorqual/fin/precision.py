"""A detector's precision and a better threshold, from verdicts on random samples of its output."""

from dataclasses import dataclass
from typing import Any

import numpy as np

MIN_VERDICTS = 30
"""Fewer verdicts of yes or no give no estimate, unless they cover every detection."""
MOST_SKIPPED = 0.1

_CONFIDENCE = 0.95
_CLEAR_GAIN = 2.0  # standard errors


@dataclass(frozen=True, eq=False)
class Judged:
    """A uniformly random sample from a `population`, with each member's score and verdict ("" if skipped)."""

    population: int
    scores: np.ndarray
    verdicts: np.ndarray

    @classmethod
    def first_of(cls, population: int, scores: np.ndarray, verdicts: np.ndarray) -> "Judged":
        """As much of a random order as has been worked through, with few skipped.

        Verdicts past that point are left out, for whoever picks what to judge makes the sample their own.
        """
        skipped = np.cumsum(verdicts == "")
        ends = np.flatnonzero((verdicts != "") & (skipped <= MOST_SKIPPED * np.arange(1, len(verdicts) + 1)))
        size = ends[-1] + 1 if len(ends) else 0
        return cls(population, scores[:size], verdicts[:size])

    def count(self, verdict: str) -> int:
        return int((self.verdicts == verdict).sum())

    @property
    def enough(self) -> bool:
        sure = self.count("yes") + self.count("no")
        return sure >= MIN_VERDICTS or (sure > 0 and len(self.verdicts) == self.population)


def true_share(sample: Judged) -> dict[str, Any]:
    """The share of the population that are pulses, or None if too few were judged.

    The interval is Clopper and Pearson's. Its lower end takes every unsure or skipped member as wrong, and its upper
    end as right.
    """
    from scipy.special import betaincinv

    size, yes, no = len(sample.verdicts), sample.count("yes"), sample.count("no")
    counts = {"population": sample.population, "sample": size, "yes": yes, "no": no, "unsure": size - yes - no}
    if not sample.enough:
        return counts | {"share": None, "ci": None}

    def least(count: int) -> float:
        if size == sample.population or not count:
            return count / size
        return float(betaincinv(count, size - count + 1, (1 - _CONFIDENCE) / 2))

    return counts | {"share": yes / (yes + no), "ci": [least(yes), 1 - least(no)]}


def suggest_threshold(accepted: Judged, rejected: Judged, threshold: float) -> dict[str, Any] | None:
    """The threshold that surest lowers the sum of false and missed pulses, or the present one if none clearly does.

    Each verdict stands for its share of its own population. Without enough rejected ones, only higher thresholds
    are tried. `false_change` and `missed_change` are what the move would do in the whole study.
    """
    if not accepted.enough:
        return None
    options = [(0.0, threshold, 0.0, 0.0)]
    for sample, upwards in (accepted, True), (rejected, False):
        if sample.enough:
            options += _moves(sample, upwards)
    _, best, false_change, missed_change = max(options, key=lambda option: option[0])
    return {
        "threshold": best,
        "false_change": round(false_change),
        "missed_change": round(missed_change),
        "lower_tried": rejected.enough,
    }


def _moves(sample: Judged, upwards: bool) -> list[tuple[float, float, float, float]]:
    """For each threshold between the sample's scores: the gain that is sure, the threshold, and its two effects."""
    sure = np.isin(sample.verdicts, ["yes", "no"])
    sign, weight = 1 if upwards else -1, sample.population / len(sample.verdicts)
    order = np.argsort(sign * sample.scores[sure], kind="stable")
    scores, true = sample.scores[sure][order].astype(float), (sample.verdicts[sure] == "yes")[order]
    false_change, missed_change = -sign * weight * np.cumsum(~true), sign * weight * np.cumsum(true)
    gain = -(false_change + missed_change) - _CLEAR_GAIN * weight * np.sqrt(np.arange(1, len(scores) + 1))
    beyond = np.append(scores[1:], 1.0 if upwards else 0.9 * scores[-1])
    return [
        (float(gain[k]), _between(scores[k], beyond[k]), float(false_change[k]), float(missed_change[k]))
        for k in np.flatnonzero(np.abs(beyond - scores) > 5e-5)
    ]


def _between(first: float, second: float) -> float:
    """A short number near the middle of two."""
    middle, reach = float(first + second) / 2, abs(second - first) / 4
    return next(short for digits in range(1, 9) if abs((short := round(middle, digits)) - middle) <= reach)
