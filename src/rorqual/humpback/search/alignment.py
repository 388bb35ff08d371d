"""Align a phrase with a run of frames at other pitches and tempos, and with other numbers of repeated units."""

import numpy as np

from rorqual.humpback.search.features import FRAME_S
from rorqual.humpback.search.warping import energies, likenesses, warp

TEMPOS = (1.0, 0.84, 1.19)
"""Warping covers the tempos between and a little beyond."""

_SHIFT_COST = 0.02  # share of the likeness lost for each band of pitch shift
_UNIT_PERIODS_S = (0.5, 4.0)
_REPEAT_LIKENESS = 0.6


class Pattern:
    """A phrase's shapes, made ready for alignment.

    The whole phrase may be heard up to `shifts` bands higher or lower, but each unit must then lie within a
    band of its place.
    """

    def __init__(self, phrase: np.ndarray, shifts: int) -> None:
        padded, bands = np.pad(phrase, ((1, 1), (shifts, shifts))), phrase.shape[1]
        self._shifted = np.array(
            [padded[:, at : at + bands] * (1 - _SHIFT_COST * abs(at - shifts)) for at in range(2 * shifts + 1)]
        )
        self._energy, units = energies(phrase), _repeated_units(phrase)
        tempos = [np.linspace(0, len(phrase) - 1, round(len(phrase) * tempo)).round().astype(int) for tempo in TEMPOS]
        self._tempos = [(rows, np.searchsorted(rows, units)) for rows in tempos]

    def align(self, heard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The similarity and the first frame of the best alignment that ends at each frame of `heard`."""
        shifts, rows, bands = self._shifted.shape
        products = (self._shifted.reshape(-1, bands) @ np.pad(heard, ((1, 1), (0, 0))).T).reshape(shifts, rows, -1)
        energy, found = energies(heard), []
        for lowest in range(0, max(1, shifts - 1), 2):
            likeness = likenesses(products[lowest : lowest + 3])
            found += [warp(likeness, self._energy, energy, *tempo) for tempo in self._tempos]
        similarity, first = np.array(found).transpose(1, 0, 2)
        best = similarity.argmax(axis=0), np.arange(len(heard))
        return similarity[best], np.minimum(first[best].astype(np.int64), best[1])


def _repeated_units(phrase: np.ndarray) -> np.ndarray:
    """The spans, in order, of a unit and its pause wherever the next one repeats it. They do not overlap."""
    products = phrase @ phrase.T
    before = np.concatenate([[0], np.cumsum(products.diagonal())])
    shortest, longest = (round(period_s / FRAME_S) for period_s in _UNIT_PERIODS_S)
    pairs = []
    for period in range(shortest, min(longest, len(phrase) // 2) + 1):
        first = np.arange(len(phrase) - 2 * period + 1)
        shared, between = (
            np.convolve(products.diagonal(lag), np.ones(period), "valid")[first] for lag in (period, period // 2)
        )
        alike = 2 * shared / (before[first + 2 * period] - before[first] + 0.3)
        # A held note resembles itself at any lag. A series does so more at its period than at half of it.
        pairs += [(period, -alike[at], at) for at in first[(alike > _REPEAT_LIKENESS) & (shared > 1.5 * between)]]
    taken, units = np.zeros(len(phrase), bool), []
    for period, _, at in sorted(pairs):
        if not taken[at : at + period].any():
            taken[at : at + period] = True
            units.append((at, at + period))
    return np.array(sorted(units), np.int64).reshape(-1, 2)
