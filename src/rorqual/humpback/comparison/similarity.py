"""Indices of how alike two songs are, from 0 to 1.

A song is a string with one character for each theme. It is sung round and round, and where it starts is only
a convention, so two songs are always compared at the rotation that suits them best.
"""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

_TILE = 256  # songs whose rotations are compared with all others at once


def lsi(songs: Sequence[str]) -> np.ndarray:
    """The Levenshtein similarity index of each pair: 1 - edits / length of the longer. An empty song scores 0."""
    distinct, which = distinct_songs(songs)
    similarity = np.zeros((len(distinct), len(distinct)))
    for first in range(0, len(distinct), _TILE):
        tile = distinct[first : first + _TILE]
        turned = [song[at:] + song[:at] for song in tile for at in range(len(song) or 1)]
        each = cdist(turned, distinct, scorer=Levenshtein.normalized_similarity, dtype=np.float64)
        starts = np.cumsum([0, *(len(song) or 1 for song in tile[:-1])])
        similarity[first : first + _TILE] = np.maximum.reduceat(each, starts)
    if "" in distinct:
        similarity[distinct.index("")] = 0
    return similarity[np.ix_(which, which)]


def dice(heard: np.ndarray) -> np.ndarray:
    """Dice's index of each pair of rows, whose columns say which phrase types were heard."""
    heard = (heard > 0).astype(float)
    counts = heard.sum(axis=1)
    return 2 * (heard @ heard.T) / (counts[:, None] + counts)


class Pool:
    """Songs to be stood for by their set median: the one of them that is most like all the rest."""

    def __init__(self, songs: Sequence[str]) -> None:
        distinct, which = distinct_songs(songs)
        # Of equally central songs the fullest wins, since singers leave themes out more often than they add them.
        order = np.argsort([-len(song) for song in distinct], kind="stable")
        self._songs = [distinct[at] for at in order]
        self._counts = np.bincount(which)[order]
        self._similarity = lsi(self._songs)

    def median(self, rng: np.random.Generator | None = None) -> str:
        """The set median of the songs or, given `rng`, of a resample of them."""
        counts = self._counts
        if rng is not None and len(counts) > 1:
            counts = rng.multinomial(counts.sum(), counts / counts.sum())
        return self._songs[np.where(counts > 0, (self._similarity @ counts).round(9), -1).argmax()]


def distinct_songs(songs: Sequence[str]) -> tuple[list[str], list[int]]:
    """Each song once, in order of appearance, and where each of `songs` is among them."""
    number: dict[str, int] = {}
    which = [number.setdefault(song, len(number)) for song in songs]
    return list(number), which
