"""Sort units into types by their sound and length."""

from dataclasses import replace

import numpy as np

from rorqual.humpback.structure.clustering import merge_groups
from rorqual.humpback.structure.stream import Stream, evenly

_LIMIT = 0.3
_SAMPLE = 1500
_CHUNK = 4096


def type_units(units: Stream, known: Stream) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's type, and the most central unit of each new type. `known` has one such unit for each old type."""
    units, known = without_rhythm(units), without_rhythm(known)
    strange = np.flatnonzero(_nearest(units, known)[1] > _LIMIT)
    sample = strange[evenly(len(strange), _SAMPLE)]
    centres = []
    if count := len(sample):
        unlike = units[sample].unlike(units[sample])
        unlike = np.maximum(unlike, unlike.T)
        group = merge_groups(unlike, np.arange(count), _LIMIT, np.full(count, -1), np.zeros(count, bool))
        sizes = np.bincount(group)
        for number in np.flatnonzero(sizes >= (2 if len(known) else min(2, sizes.max()))):
            members = np.flatnonzero(group == number)
            centres.append(sample[members[unlike[np.ix_(members, members)].sum(axis=1).argmin()]])
    new = np.sort(np.array(centres, int))
    return _nearest(units, known + units[new])[0], new


def without_rhythm(units: Stream) -> Stream:
    """The units, to be compared whatever pauses follow them."""
    return replace(units, interval_s=np.ones(len(units)))


def _nearest(units: Stream, centres: Stream) -> tuple[np.ndarray, np.ndarray]:
    which, distance = np.zeros(len(units), int), np.ones(len(units))
    for first in range(0, len(units) if len(centres) else 0, _CHUNK):
        rows = slice(first, first + _CHUNK)
        unlike = units[rows].unlike(centres)
        which[rows], distance[rows] = unlike.argmin(axis=1), unlike.min(axis=1)
    return which, distance
