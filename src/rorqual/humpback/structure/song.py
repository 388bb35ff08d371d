"""Tell song from other sounds: song is a pattern of different, voiced units that comes again, but not by clockwork."""

import numpy as np
from scipy import ndimage

from rorqual.humpback.structure.alignment import phrase_distances
from rorqual.humpback.structure.description import voiced
from rorqual.humpback.structure.spectra import FRAME_S
from rorqual.humpback.structure.stream import Phrases

_CHANCE = 0.05  # what the best cuts through random sounds gain
_LEAST, _MOST = -0.08, 0.18  # limits on what one pair of phrases can prove
_PROOF = 0.25
_LOWEST_HZ = 70  # blue and fin whales sing below this
_REACH = 3  # phrases by which song extends past its proof, through a change of theme or a plain one


def is_song(phrases: Phrases, peak_hz: np.ndarray, vouched: np.ndarray) -> np.ndarray:
    """Whether each of a bout's candidate phrases is song. Those `vouched` for by a label or a catalogue are."""
    units, firsts = phrases.units, phrases.edges[:-1]
    has_voice = np.logical_or.reduceat(voiced(units.sounds) & (peak_hz > _LOWEST_HZ), firsts)
    aligned, shuffled = np.reshape([_compare(phrases[k : k + 2]) for k in range(len(phrases) - 1)], (-1, 2)).T
    # A train of one sound matches itself in any order. Only order that matters is evidence.
    evidence = (shuffled - 1.5 * aligned - _CHANCE).clip(_LEAST, _MOST)
    evidence[~(has_voice[:-1] & has_voice[1:])] = _LEAST
    evidence[_clockwork(phrases)] = _LEAST / 2

    best_run = _running_total(evidence) + _running_total(evidence[::-1])[::-1] - evidence
    song = vouched | _either_side((evidence > 0) & (best_run >= _PROOF))
    bridged = ndimage.binary_closing(np.pad(song, _REACH), np.ones(2 * _REACH + 1))[_REACH:-_REACH]
    plausible = has_voice & _either_side((aligned < 0.4) | (shuffled - aligned > 0.15))
    return bridged | ndimage.binary_dilation(song, iterations=_REACH, mask=plausible)


def _compare(pair: Phrases) -> tuple[float, float]:
    """The distance between two phrases when aligned, and when their units are paired at random."""
    first, second = pair
    shares = np.split(pair.shares, [len(first)])
    return phrase_distances(pair)[0, 1], shares[0] @ first.unlike(second) @ shares[1]


def _clockwork(phrases: Phrases) -> np.ndarray:
    """Pairs among three phrases in a row that last the same to a frame, as a sonar's or an airgun's do."""
    lengths_s = np.add.reduceat(phrases.units.interval_s, phrases.edges[:-1])
    return ndimage.binary_opening(np.abs(np.diff(lengths_s)) < 1.5 * FRAME_S, np.ones(2))


def _running_total(evidence: np.ndarray) -> np.ndarray:
    """The highest sum of any run of values that ends at each one."""
    total = np.r_[0, evidence.cumsum()]
    return total[1:] - np.minimum.accumulate(total[:-1])


def _either_side(pairs: np.ndarray) -> np.ndarray:
    """The phrases that belong to any of these pairs."""
    return np.r_[pairs, False] | np.r_[False, pairs]
