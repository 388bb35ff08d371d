"""Tell song from other sounds: song is a pattern of different, voiced units that comes again, but not by clockwork."""

import numpy as np
import pandas as pd
from scipy import ndimage

from rorqual.humpback.structure.alignment import phrase_distances, successive_distances
from rorqual.humpback.structure.description import voiced
from rorqual.humpback.structure.spectra import FRAME_S
from rorqual.humpback.structure.stream import Phrases, Stream
from rorqual.humpback.structure.unit_types import without_rhythm

CLIP_S = 130
"""Audio this short may not hold a repeat, so a varied series of clear calls is taken as song too."""

_LOWEST_HZ = 70  # blue and fin whales sing below this
_CALL_DB, _CALL_S = 14, 0.3  # the tonality and length of a clear call

_CHANCE = 0.05  # the evidence that the best cuts through random sounds gain
_LEAST, _MOST = -0.08, 0.18  # limits on what one pair of phrases can show
_PER_CALL = 0.03  # in a clip
_PROOF = 0.25  # so one pair is never enough
_FAMILIAR = 0.15  # a distance to a known phrase
_BRIDGE = 6  # phrases between two proven parts that are song as well

_TWIN, _TWIN_REACH = 0.06, 12  # a unit's twin is the next one this like it, within this many
_TICKS = 3
_BLOCK = 256


def is_song(phrases: Phrases, sounds: pd.DataFrame, known: Phrases) -> np.ndarray:
    """Whether each of a bout's candidate phrases is song.

    `sounds` has a row for each unit, with its measurements, its `box` (a labelled phrase is song) and `in_clip`.
    A phrase with a clear call that is close to one of the `known` is song too, repeated or not.
    """
    units, firsts = phrases.units, phrases.edges[:-1]
    alive = voiced(units.sounds) & (sounds["peak_hz"].to_numpy() > _LOWEST_HZ)
    alive &= ~_clockwork(units, sounds["stretch_s"].to_numpy())
    has_voice = np.logical_or.reduceat(alive, firsts)
    calls = np.add.reduceat(
        alive & (sounds["tonality_db"].to_numpy() > _CALL_DB) & (units.duration_s > _CALL_S), firsts
    )
    aligned, shuffled = successive_distances(phrases)

    # A train of one sound matches itself in any order. Only order that matters is evidence.
    evidence = shuffled - 1.5 * aligned - _CHANCE
    if sounds["in_clip"].any():
        pair_calls = calls[:-1] + calls[1:]
        evidence = np.where(
            (pair_calls >= 3) & (shuffled > 0.3), np.maximum(evidence, _PER_CALL * pair_calls), evidence
        )
    evidence = np.where(has_voice[:-1] & has_voice[1:], evidence.clip(_LEAST, _MOST), _LEAST)
    best_run = _running_total(evidence) + _running_total(evidence[::-1])[::-1] - evidence
    proven = _either_side((evidence > 0) & (best_run >= _PROOF))
    proven |= np.logical_or.reduceat(sounds["box"].to_numpy() >= 0, firsts)
    candidates = np.flatnonzero(~proven & (calls > 0) & (np.diff(phrases.edges) > 1))
    proven[candidates] = phrase_distances(phrases[candidates], known).min(axis=1, initial=1) < _FAMILIAR

    plausible = (calls > 0) | has_voice & _either_side(aligned < 0.4)
    song = ndimage.binary_propagation(proven, mask=plausible | proven)
    song = ndimage.binary_dilation(song, mask=has_voice)  # the first or last phrase may have no like beside it
    return ndimage.binary_closing(np.pad(song, _BRIDGE), np.ones(_BRIDGE + 1))[_BRIDGE:-_BRIDGE]


def _clockwork(units: Stream, begin_s: np.ndarray) -> np.ndarray:
    """Units that come again and again, the same and on time to a frame, as a sonar's or a pump's do."""
    units, twin = without_rhythm(units), np.arange(len(units))
    for first in range(0, len(units), _BLOCK):
        alike = units[first : first + _BLOCK].unlike(units[first : first + _BLOCK + _TWIN_REACH]) < _TWIN
        rows, columns = np.nonzero(np.tril(np.triu(alike, 1), _TWIN_REACH))
        twin[first + rows[::-1]] = first + columns[::-1]
    chain = [np.arange(len(units))]
    for _ in range(_TICKS):
        chain.append(twin[chain[-1]])
    lags_s = np.diff(begin_s[np.array(chain)], axis=0)
    period_s = lags_s.min(axis=0)
    ticks = np.round(lags_s / period_s.clip(min=FRAME_S)).clip(1, 3)  # another sound may hide a tick or two
    ticking = (period_s > 0) & (np.ptp(lags_s / ticks, axis=0) < 1.5 * FRAME_S)
    return np.isin(chain[0], np.array(chain)[:, ticking])


def _running_total(evidence: np.ndarray) -> np.ndarray:
    """The highest sum of any run of values that ends at each one."""
    total = np.r_[0, evidence.cumsum()]
    return total[1:] - np.minimum.accumulate(total[:-1])


def _either_side(pairs: np.ndarray) -> np.ndarray:
    """The phrases that belong to any of these pairs."""
    return np.r_[pairs, False] | np.r_[False, pairs]
