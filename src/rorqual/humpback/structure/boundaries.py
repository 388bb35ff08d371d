"""Cut a bout of units into phrases.

Every way to cut it has a cost, and the cheapest is found by dynamic programming. A phrase is cheap if it repeats
a neighbour, lasts about as long as phrases do, and starts on a unit that is likely to open one. Repetition fixes
the period. The opening unit, and the places where the theme changes, fix where in the repeat a phrase starts.
"""

from dataclasses import dataclass

import numba
import numpy as np
from scipy import ndimage

from rorqual.humpback.structure.alignment import FAR, nearest_distances, repeat_distances
from rorqual.humpback.structure.stream import Phrases, Stream, evenly

MOST_UNITS = 48
LONGEST_S = 36

_BLOCK, _RECUT = 600, 3  # a long bout is cut this many units at a time, and the last few phrases cut again
_UNRELATED = 0.6  # phrases this far apart have nothing in common, and farther costs no more
_CHAIN = 0.7  # weight of the distance to the next phrase, beside that to the nearer neighbour
_SAME_OPENING = 0.5  # themes in a row often share their opening unit
_HABIT, _HABIT_SAMPLE = 3.0, 2000
_HABIT_DOUBT = 10  # like units that it takes to half believe a habit
_GIVEN = 1000.0  # outweighs all else


@dataclass(frozen=True)
class _Scale:
    """What phrases are like, in seconds or, without times, in units."""

    usual: float
    spread: float
    """Of the logarithm of a phrase's size."""
    evidence: float
    """What a distance of 1 costs, for each second or unit."""
    steady: float
    """What a change of size from one phrase to the next adds to their distance."""
    unique: float
    """What it costs if the opening unit comes again inside the phrase."""


_TIMED = _Scale(usual=13, spread=0.45, evidence=0.46, steady=0.5, unique=0.0)
_UNTIMED = _Scale(usual=5, spread=0.65, evidence=0.7, steady=0.3, unique=1.0)


def timing_cues(units: Stream, peak_hz: np.ndarray | None = None) -> np.ndarray:
    """How much each unit of a bout looks like an opening one: long, low, after a pause, and before another."""
    pause_s = np.r_[3, (units.interval_s - units.duration_s)[:-1]].clip(min=0.3)
    cues = 0.4 * np.log(pause_s) + 0.2 * np.log(units.duration_s + 0.2) + 0.15 * np.log(units.interval_s)
    return _locally(cues if peak_hz is None else cues - 0.3 * np.log2(peak_hz))


def habit_cues(units: Stream, edges: np.ndarray) -> np.ndarray:
    """How often, with these `edges`, a phrase opens between units like each one and the one before it."""
    sample = evenly(len(units), _HABIT_SAMPLE)
    opens, shares = np.isin(sample, edges), np.zeros(len(units))
    for first in range(0, len(units), _BLOCK):
        rows = np.arange(first, min(first + _BLOCK, len(units)))
        alike = (1 - units[rows].unlike(units[sample])) * (1 - units[rows - 1].unlike(units[sample - 1]))
        alike *= alike**2
        shares[rows] = (alike @ opens + _HABIT_DOUBT * opens.mean()) / (alike.sum(axis=1) + _HABIT_DOUBT)
    return _HABIT * _locally(shares)


def find_phrases(units: Stream, cues: np.ndarray, known: Phrases, given: np.ndarray) -> np.ndarray:
    """The edges of the phrases of one bout, from 0 to its length.

    Args:
        units: The bout.
        cues: The log odds that each unit opens a phrase, from anything but repetition.
        known: Phrases from a catalogue or from labels. Their likes are cut as they are.
        given: At a unit that opens a labelled phrase, how many units that has. Elsewhere 0.
    """
    edges, first = [], 0
    while first + _BLOCK < len(units):
        rows = slice(first, first + _BLOCK)
        *settled, first = first + _cut(units[rows], cues[rows], known, given[rows])[: 1 - _RECUT]
        edges += settled
    return np.r_[edges, first + _cut(units[first:], cues[first:], known, given[first:]), len(units)].astype(int)


def _cut(units: Stream, cues: np.ndarray, known: Phrases, given: np.ndarray) -> np.ndarray:
    """The first unit of each phrase. Tables here have a row for each first unit and a column for each length."""
    count, scale = len(units), _TIMED if units.timed else _UNTIMED
    unlike, index = units.unlike(units), np.arange(count)
    if units.timed:
        weight, clock = units.weight, np.r_[0, units.interval_s.cumsum()]
    else:
        weight = 1 + 0.5 * np.log(units.count)
        clock = np.r_[0, weight.cumsum()]
    most = (np.searchsorted(clock, clock[:-1] + LONGEST_S, "right") - 1 - index).clip(1, MOST_UNITS)
    first, fits = index[:, None], np.arange(most.max()) < most[:, None]
    after = (first + 1 + np.arange(most.max())).clip(max=count)
    following = after.clip(max=count - 1)
    size = (clock[after] - clock[first]).astype(np.float32)

    repeats = repeat_distances(unlike, weight, most)
    repeats += scale.steady * np.log(size[:, :, None] / size[following]) ** 2
    to_previous = np.full((count + 1, most.max()), FAR, np.float32)
    np.minimum.at(to_previous, after[fits], repeats[fits])
    distance = np.minimum(repeats.min(axis=2), to_previous[:-1]).clip(max=_UNRELATED)
    if len(known):
        to_known = nearest_distances(known.units.unlike(units), known.units.weight, known.edges, weight, most)
        distance = np.minimum(distance, to_known) + to_known.clip(max=_UNRELATED)

    odd_size = 0.5 * (np.log(size / scale.usual) / scale.spread) ** 2
    cut_short = ((first == 0) | (after == count)) & (size < scale.usual)
    recurs = np.maximum.accumulate((1 - unlike[first, after - 1]) * (after - 1 > first), axis=1)
    opening = cues + 0.6 * _locally(np.r_[1, np.diag(unlike, 1)])
    alone = scale.evidence * size * distance + np.where(cut_short, odd_size.clip(max=0.5), odd_size)
    alone += scale.unique * recurs - opening[:, None] - _GIVEN * (after - first == given[:, None])
    paired = _CHAIN * scale.evidence * repeats.clip(max=_UNRELATED) * (size[:, :, None] + size[following]) / 2
    paired += _SAME_OPENING * (unlike[first, following] - _UNRELATED / 2)[:, :, None]
    return _cheapest(alone, paired, most)


def _locally(values: np.ndarray) -> np.ndarray:
    """Values less their neighbours' mean, so that a cue moves a cut and does not add one."""
    return values - ndimage.uniform_filter1d(values, 15)


@numba.njit(cache=True)
def _cheapest(alone: np.ndarray, paired: np.ndarray, most: np.ndarray) -> np.ndarray:
    count = len(most)
    best, before = np.full(alone.shape, np.inf), np.zeros(alone.shape, np.int64)
    for a in range(most[0]):
        best[0, a] = alone[0, a]
    lowest, first = np.inf, 0
    for i in range(count):
        for a in range(most[i]):
            j = i + a + 1
            if j == count:
                if best[i, a] < lowest:
                    lowest, first = best[i, a], i
                continue
            for b in range(most[j]):
                cost = best[i, a] + paired[i, a, b] + alone[j, b]
                if cost < best[j, b]:
                    best[j, b], before[j, b] = cost, i
    opens, last = np.zeros(count, np.bool_), count
    while last:
        opens[first] = True
        first, last = before[first, last - first - 1], first
    return np.flatnonzero(opens)
