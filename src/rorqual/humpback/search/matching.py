"""Find the matches to some examples in a run of frames."""

from collections.abc import Sequence
from functools import cache

import numba
import numpy as np

from rorqual.dsp.audio import Columns
from rorqual.humpback.search.alignment import Pattern
from rorqual.humpback.search.examples import Example
from rorqual.humpback.search.features import BANDS_PER_OCTAVE, FRAME_S, audible_range_db, shapes
from rorqual.humpback.search.support import supported_scores

_LEAST_SIMILARITY = 0.1
_MOST_OVERLAP = 0.4  # of a match, with better ones
_OVERHANG = round(3 / FRAME_S)  # an example's opening or closing pause may lie outside the audio


class Matcher:
    """Compares audio with each example in the bands, and at the height above the noise, that both reach."""

    def __init__(self, examples: Sequence[Example], semitones: float) -> None:
        self._examples, self._shifts = examples, round(semitones * BANDS_PER_OCTAVE / 12)
        self._pattern = cache(self._make_pattern)

    def find(self, levels: np.ndarray) -> Columns:
        """Each match's `first` and `last` frame, `score`, `similarity`, and closest `example`, in order of time."""
        padded, aligned = np.pad(levels, ((_OVERHANG, _OVERHANG), (0, 0))), []
        for example in self._examples:
            bands = min(levels.shape[1], example.levels.shape[1])
            range_db = min(audible_range_db(levels[:, :bands]), example.range_db(bands))
            heard, (pattern, ceiling) = shapes(padded[:, :bands], range_db), self._pattern(example, bands, range_db)
            similarity, first = pattern.align(heard)
            aligned.append((ceiling * similarity, first))
        similarities, firsts = map(np.array, zip(*aligned, strict=True))
        closest = similarities.argmax(axis=0), np.arange(len(padded))
        similarity, first = similarities[closest], firsts[closest]
        best_first = np.argsort(-similarity, kind="stable")[: np.count_nonzero(similarity >= _LEAST_SIMILARITY)]
        last = np.flatnonzero(_choose_apart(best_first, first))
        similarity, first = similarity[last].astype(float), first[last]
        return {
            "first": (first - _OVERHANG).clip(0, len(levels) - 1),
            "last": (last - _OVERHANG).clip(0, len(levels) - 1),
            "score": supported_scores(similarity, first, last, heard),
            "similarity": similarity,
            "example": closest[0][last],
        }

    def _make_pattern(self, example: Example, bands: int, range_db: int) -> tuple[Pattern, float]:
        """The pattern, and the most that a match can score: units too high to be recorded count as missing."""
        whole = example.sound(example.levels.shape[1])
        share = np.minimum(2 * example.sound(bands), whole).sum() / whole.sum()
        return Pattern(example.shapes(bands, range_db), self._shifts), float(2 * share / (1 + share))


@numba.njit(cache=True)
def _choose_apart(best_first: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Whether the alignment that ends at each frame is a match: it is unless better ones overlap it much."""
    taken, chosen = np.zeros(len(first), np.bool_), np.zeros(len(first), np.bool_)
    for last in best_first:
        span = taken[first[last] : last + 1]
        if not span[len(span) // 2] and span.sum() <= _MOST_OVERLAP * len(span):
            span[:] = chosen[last] = True
    return chosen
