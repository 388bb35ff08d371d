"""A stream of units, which is all that the search for phrases sees of audio or of a transcript."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rorqual.humpback.structure.description import squared_distances

Distances = Callable[[np.ndarray, np.ndarray], np.ndarray]

_LONGEST_PAUSE_S = 8.0  # more silence than this says nothing more about a unit's rhythm
_RHYTHM_WEIGHT = 0.4


@dataclass(frozen=True)
class Stream:
    """Units in the order sung. Without times, a run of one unit stands as a single unit with a `count`."""

    sounds: np.ndarray
    """What `distances` compares: a row of acoustic features, or a label's number."""
    distances: Distances
    duration_s: np.ndarray
    interval_s: np.ndarray
    """From a unit's start to that of the next. Both times are NaN in a transcript that has none."""
    count: np.ndarray

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, rows: slice | np.ndarray) -> "Stream":
        return Stream(self.sounds[rows], self.distances, self.duration_s[rows], self.interval_s[rows], self.count[rows])

    def __add__(self, other: "Stream") -> "Stream":
        sounds, *rest = (
            np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("sounds", "duration_s", "interval_s", "count")
        )
        return Stream(sounds, self.distances, *rest)

    @property
    def timed(self) -> bool:
        return not np.isnan(self.duration_s).any()

    @property
    def weight(self) -> np.ndarray:
        """How much each unit counts in a phrase. Long units count for more, but do not drown a quick series."""
        return np.sqrt(np.nan_to_num(self.duration_s + 0.2, nan=1)) * self.count

    def unlike(self, other: "Stream") -> np.ndarray:
        """From 0 to 1, for each unit here and each in `other`: by sound and, where both have times, by rhythm."""
        distances = self.distances(self.sounds, other.sounds)
        ours, theirs = self._rhythm(), other._rhythm()
        if self.timed and other.timed:
            distances += squared_distances(ours, theirs)
        elif not (np.isnan(ours).all() or np.isnan(theirs).all()):
            distances += np.nan_to_num(squared_distances(ours, theirs))
        return 1 - np.exp(-distances)

    def _rhythm(self) -> np.ndarray:
        return (_RHYTHM_WEIGHT * np.log(np.c_[self.duration_s + 0.2, self.interval_s])).astype(np.float32)


@dataclass(frozen=True)
class Phrases:
    """Phrases laid end to end. Phrase `k` is `units[edges[k] : edges[k + 1]]`."""

    units: Stream
    edges: np.ndarray

    @staticmethod
    def of(units: Stream, firsts: Sequence[int] | np.ndarray, lasts: Sequence[int] | np.ndarray) -> "Phrases":
        """The phrases that run from each of `firsts` to just before each of `lasts`."""
        sizes = np.asarray(lasts, int) - np.asarray(firsts, int)
        edges = np.r_[0, sizes.cumsum()]
        return Phrases(units[np.arange(edges[-1]) + np.repeat(np.asarray(firsts, int) - edges[:-1], sizes)], edges)

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, rows: slice | np.ndarray) -> "Phrases":
        return Phrases.of(self.units, self.edges[:-1][rows], self.edges[1:][rows])

    def __iter__(self) -> Iterator[Stream]:
        return (self.units[first:last] for first, last in pairwise(self.edges))

    def __add__(self, other: "Phrases") -> "Phrases":
        return Phrases(self.units + other.units, np.r_[self.edges, self.edges[-1] + other.edges[1:]])

    @property
    def shares(self) -> np.ndarray:
        """Each unit's share of the weight of its phrase."""
        weight = self.units.weight
        return weight / np.repeat(np.add.reduceat(weight, self.edges[:-1]), np.diff(self.edges))


def intervals(begin_s: np.ndarray, end_s: np.ndarray, bout: np.ndarray) -> np.ndarray:
    """Each unit's `interval_s`. The last unit of a bout is given a usual pause."""
    following = np.where(np.diff(bout, append=-1) == 0, np.roll(begin_s, -1), end_s + 2)
    return (np.minimum(following, end_s + _LONGEST_PAUSE_S) - begin_s).clip(min=0.3)


def evenly(count: int, most: int) -> np.ndarray:
    """Up to `most` of the numbers below `count`, evenly spread."""
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def runs(values: np.ndarray) -> list[slice]:
    """The rows of each run of equal values."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return [slice(first, last) for first, last in pairwise(edges) if first < last]
