"""Score each match in the light of its neighbours.

A whale sings a phrase several times over and changes it as it goes. A weak match among good ones that sound like
it is probably the phrase too, and one good match in a run of poor ones that sound like it is probably chance.
"""

import numpy as np

from rorqual.humpback.search.features import FRAME_S
from rorqual.humpback.search.warping import energies, likenesses, warp

_NEIGHBOURS = 2  # on each side
_LONGEST_GAP = round(40 / FRAME_S)
_SLACK = round(1 / FRAME_S)
_WORTH_WEIGHING = 0.25  # where no match is this similar, their order is of no interest
_PULL = 25.0  # of an identical neighbour, against 1 for a match's own similarity
_OWN_SHARE = 0.15  # keeps the order within a theme
_NO_UNITS = np.empty((0, 2), np.int64)


def supported_scores(similarity: np.ndarray, first: np.ndarray, last: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """Similarities smoothed along chains of like matches. The matches are in order, as frames of `heard`."""
    padded, energy = np.pad(heard, ((1, 1), (0, 0))), energies(heard)
    count, spans = len(similarity), list(zip(first.tolist(), (last + 1).tolist(), strict=True))
    links = np.zeros((count, count))
    for one, (begin, end) in enumerate(spans):
        others = [k for k in range(one + 1, min(count, one + 1 + _NEIGHBOURS)) if spans[k][0] - end <= _LONGEST_GAP]
        if not others or similarity[max(0, one - _NEIGHBOURS) : others[-1] + _NEIGHBOURS + 1].max() < _WORTH_WEIGHING:
            continue
        low, high = max(0, spans[others[0]][0] - _SLACK), spans[others[-1]][1] + _SLACK
        likeness = likenesses((padded[begin : end + 2] @ padded[low : high + 2].T)[None])
        alike, _ = warp(likeness, energy[begin:end], energy[low:high], np.arange(end - begin), _NO_UNITS)
        for other in others:
            ends = alike[max(0, sum(spans[other]) // 2 - low) : max(1, spans[other][1] + _SLACK - low)]
            links[one, other] = links[other, one] = ends.max()
    # Two themes may share units. What parts them is that each phrase is far more like another in its own.
    relative = links / (links.max(axis=1, initial=0) + 1e-6)
    pull = _PULL * (links * relative * relative.T) ** 2
    smoothed = np.linalg.solve(np.diag(1 + pull.sum(axis=1)) - pull, similarity)
    # A near copy of the example needs no support.
    return np.asarray(np.maximum(_OWN_SHARE * similarity + (1 - _OWN_SHARE) * smoothed, similarity**2))
