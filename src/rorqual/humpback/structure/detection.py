"""Find the separate sounds in audio. Which of them are song is decided later, by how they repeat."""

import numpy as np
from scipy import ndimage

from rorqual.dsp.audio import Audio, Columns
from rorqual.humpback.structure.description import FEATURES, MEASURES, describe
from rorqual.humpback.structure.spectra import FRAME_S, WINDOW, band_levels

MARGIN_S = 30
"""The context that the noise estimate needs on each side of a piece."""

# Salience is the root sum of squares, over the bands, of the decibels clear of the noise.
_AUDIBLE, _PEAK = 1.0, 3.5
_VALLEY = 0.45  # a dip to this share of the peaks on both sides parts two sounds
_EDGE = 0.3  # a sound ends at this share of its peak, so that reverberation does not lengthen it
_ECHO, _ECHO_S = 0.25, 1.5  # a sound this much weaker than one this recent is its echo, or a far singer
_SHORTEST_PAUSE_S = 0.15


def detect_units(audio: Audio) -> Columns:
    """Each sound in audio at `spectra.RATE`: `time_s` (its start), `duration_s`, measurements and `features`."""
    spans, times_s, described = np.empty((0, 2), int), np.empty(0), []
    if len(audio.samples) >= 4 * WINDOW:
        levels = band_levels(audio)
        spans, times_s = _spans(ndimage.gaussian_filter1d(np.linalg.norm(levels.clear_db, axis=1), 1.5)), levels.times_s
        described = [describe(levels, first, last) for first, last in spans]
    measures = np.array([each for each, _ in described]).reshape(-1, len(MEASURES))
    return {
        "time_s": times_s[spans[:, 0]] - FRAME_S / 2,
        "duration_s": (spans[:, 1] - spans[:, 0]) * FRAME_S,
        **dict(zip(MEASURES, measures.T.round(1), strict=True)),
        "features": np.array([each for _, each in described], np.float16).reshape(-1, FEATURES),
    }


def _spans(salience: np.ndarray) -> np.ndarray:
    """The first frame of each sound, and the one after its last."""
    waiting = np.flatnonzero(np.diff(salience > _AUDIBLE, prepend=False, append=False)).reshape(-1, 2).tolist()[::-1]
    spans: list[list[int]] = []
    while waiting:
        first, last = waiting.pop()
        part = salience[first:last]
        if (peak := part.max()) < _PEAK:
            continue
        depth = part / np.minimum(np.maximum.accumulate(part), np.maximum.accumulate(part[::-1])[::-1])
        if depth[valley := int(depth.argmin())] < _VALLEY:
            waiting += [[first + valley + 1, last], [first, first + valley]]
            continue
        first, last = first + np.flatnonzero(part > _EDGE * peak)[[0, -1]] + [0, 1]
        if peak < _ECHO * salience[max(0, first - int(_ECHO_S / FRAME_S)) : last + int(_ECHO_S / 3 / FRAME_S)].max():
            continue
        if spans and (first - spans[-1][1]) * FRAME_S < _SHORTEST_PAUSE_S:
            spans[-1][1] = last
        else:
            spans.append([first, last])
    return np.array(spans, int).reshape(-1, 2)
