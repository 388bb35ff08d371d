"""Array steps that both estimators share. Every array has one pulse on each row."""

import numpy as np

from rorqual.dsp.audio import Audio


def cut_windows(audio: Audio, times_s: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Windows of `length` samples centred on each time, and when each begins. Beyond the audio they hold zeros."""
    first = np.rint(times_s * audio.rate).astype(np.int64) - length // 2
    windows = np.zeros((len(first), length), np.float32)
    for window, begin in zip(windows, first.tolist(), strict=True):
        piece = audio.samples[max(begin, 0) : begin + length]
        window[max(-begin, 0) :][: len(piece)] = piece
    return windows, first / audio.rate


def median_where(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Median along the last axis over the wanted entries; over all of them in a row that wants none."""
    wanted = wanted | ~wanted.any(axis=-1, keepdims=True)
    ordered = np.sort(np.where(wanted, values, np.inf), axis=-1)
    count = wanted.sum(axis=-1, keepdims=True)
    below, above = (np.take_along_axis(ordered, middle, axis=-1)[..., 0] for middle in ((count - 1) // 2, count // 2))
    return (below + above) / 2


def band_edges(envelope: np.ndarray, hz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies either side of each envelope's peak where it first falls to a quarter (-6 dB), interpolated."""
    rows, bins = np.arange(len(envelope)), np.arange(len(hz))
    peak = envelope.argmax(axis=1)
    excess = envelope - envelope[rows, peak, None] / 4
    edges = []
    for side in (-1, 1):
        steps = (bins - peak[:, None]) * side
        reach = np.where((excess < 0) & (steps > 0), steps, steps.max(axis=1, keepdims=True)).min(axis=1)
        outer = peak + side * reach
        inner = outer - side * (reach > 0)
        inside, outside = excess[rows, inner], excess[rows, outer]
        share = np.divide(inside, inside - outside, out=np.ones_like(inside), where=outside < 0)
        edges.append(hz[inner] + share * (hz[outer] - hz[inner]))
    return edges[0], edges[1]


def decibels(power: np.ndarray) -> np.ndarray:
    """Power in decibels; NaN where it is not positive and finite."""
    return 10 * np.log10(np.where((power > 0) & np.isfinite(power), power, np.nan))
