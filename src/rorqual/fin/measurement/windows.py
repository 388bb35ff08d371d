"""Array steps that both estimators share. Every array has one pulse on each row."""

import numpy as np

from rorqual.dsp.audio import Audio


def cut_windows(audio: Audio, times_s: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Windows of `length` samples centred on each time, and when each begins.

    Beyond the audio they hold its first or last value, since a step from an offset to zero would sound like a pulse.
    """
    first = np.rint(times_s * audio.rate).astype(np.int64) - length // 2
    windows = np.empty((len(first), length), np.float32)
    for window, begin in zip(windows, first.tolist(), strict=True):
        piece, lead = audio.samples[max(begin, 0) : begin + length], max(-begin, 0)
        window[:lead] = piece[0]
        window[lead : lead + len(piece)] = piece
        window[lead + len(piece) :] = piece[-1]
    return windows, first / audio.rate


def quantile_where(values: np.ndarray, wanted: np.ndarray, share: float) -> np.ndarray:
    """A quantile along the last axis, over the wanted entries; over all of them in a row that wants none."""
    wanted = wanted | ~wanted.any(axis=-1, keepdims=True)
    ordered = np.where(wanted, values, np.inf)
    ordered.sort(axis=-1)
    rank = (wanted.sum(axis=-1, keepdims=True) - 1) * share
    below, above = (np.take_along_axis(ordered, at.astype(int), axis=-1) for at in (np.floor(rank), np.ceil(rank)))
    return (below + (above - below) * (rank % 1).astype(values.dtype))[..., 0]


def band_edges(envelope: np.ndarray, peak: np.ndarray, hz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies either side of the bin `peak` where the envelope first falls to a quarter (-6 dB), interpolated."""
    rows = np.arange(len(envelope))
    excess = envelope - envelope[rows, peak, None] / 4
    edges = []
    for side in (-1, 1):
        steps = (np.arange(len(hz)) - peak[:, None]) * side
        reach = np.where((excess < 0) & (steps > 0), steps, steps.max(axis=1, keepdims=True)).min(axis=1)
        outer = peak + side * reach
        inner = outer - side * (reach > 0)
        inside, outside = excess[rows, inner], excess[rows, outer]
        share = np.divide(inside, inside - outside, out=np.ones_like(inside), where=(inside >= 0) & (outside < 0))
        edges.append(hz[inner] + share * (hz[outer] - hz[inner]))
    return edges[0], edges[1]


def bell(distance: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian of height 1."""
    return np.exp(-0.5 * (distance / sigma) ** 2)


def decibels(power: np.ndarray) -> np.ndarray:
    """Power in decibels; NaN where it is not positive and finite."""
    return 10 * np.log10(np.where((power > 0) & np.isfinite(power), power, np.nan))
