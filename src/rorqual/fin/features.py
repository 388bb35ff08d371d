"""What a network is given: the waveform, with the recorder's gain taken out locally."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from rorqual.dsp.audio import Audio
from rorqual.fin import RATE

PAPER_WINDOW_S = 5

_HOP = RATE
_HZ = np.arange(_HOP + 1) / 2
_SONG_BAND = (_HZ >= 15) & (_HZ <= 25)
# Squares of this window sum to 1 at half overlap, and it leaks little of the swell into the song's band.
_WINDOW = np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(2 * _HOP) + 0.5) / (2 * _HOP)) ** 2).astype(np.float32)
_FADE = np.sin(np.linspace(0, np.pi / 2, round(0.4 * RATE), dtype=np.float32)) ** 2
_BLOCK = 10  # frames between estimates of the background
_GRID = 2 * _BLOCK * _HOP  # samples that hold a whole number of blocks, and of every network's frames
_SPAN = 50  # frames in each estimate
_QUANTILE = 0.4  # under the median, since song and its echoes can fill half the time
_LOWEST_HZ = 8  # many recorders pass nothing lower but their own distortion


def grid_lead(audio: Audio) -> int:
    """Samples since the last point of a grid fixed to the stretch, on which overlapping pieces agree."""
    return round(audio.begin_s * RATE) % _GRID


def whiten(audio: Audio) -> np.ndarray:
    """Divide each frequency by its own background over the nearest minute, which leaves noise of unit variance.

    The recorder's gain and response drop out, and so do steady tones. Bands that hold no signal stay empty.
    """
    lead, length = grid_lead(audio), len(audio.samples)
    blocks = -(-(lead + length + _HOP) // (_BLOCK * _HOP))
    padded = np.zeros((blocks * _BLOCK + 1) * _HOP, np.float32)
    padded[_HOP + lead :][:length] = _faded(audio.samples)
    spectra = fft.rfft(sliding_window_view(padded, 2 * _HOP)[::_HOP] * _WINDOW)

    first = -(-lead // _HOP)
    heard = slice(first, max(first + 1, (lead + length) // _HOP))
    gains = _background(spectra, heard, blocks) ** -0.5
    gains *= np.clip(_HZ - _LOWEST_HZ, 0, 1) * np.clip(0.48 * audio.source_rate - _HZ, 0, 1) * np.sqrt(_HOP)
    share = np.arange(_BLOCK, dtype=np.float32)[:, None] / _BLOCK
    spectra *= (gains[:-1, None] * (1 - share) + gains[1:, None] * share).reshape(spectra.shape)

    frames = fft.irfft(spectra) * _WINDOW
    return (frames[:-1, _HOP:] + frames[1:, :_HOP]).ravel()[lead : lead + length]


def _faded(samples: np.ndarray) -> np.ndarray:
    """The samples with both ends eased to zero, or an offset would make a click there."""
    faded = samples - samples.mean()
    fade = _FADE[: len(faded)]
    faded[: len(fade)] *= fade
    faded[::-1][: len(fade)] *= fade
    return faded


def _background(spectra: np.ndarray, heard: slice, blocks: int) -> np.ndarray:
    """The noise power in each bin at the start of each block, and at the end of the last."""
    power = np.ascontiguousarray(np.abs(spectra[heard]).T) ** 2
    frames = power.shape[1]
    span = min(_SPAN, frames)
    firsts = np.clip(np.arange(blocks + 1) * _BLOCK - span // 2 - heard.start, 0, frames - span)
    ranked = sliding_window_view(power, span, axis=1).transpose(1, 0, 2)[firsts]
    ranked.sort()
    level = ranked[:, :, int(_QUANTILE * span)] / np.float32(-np.log(1 - _QUANTILE))
    level[:, 1:-1] = (level[:, :-2] + 2 * level[:, 1:-1] + level[:, 2:]) / 4
    floor = np.maximum(1e-5 * level[:, _SONG_BAND].min(axis=1), 1e-7 * ranked[:, _SONG_BAND, -1].max(axis=1))
    return np.maximum(level, floor[:, None] + np.float32(1e-30))


def standardize(audio: Audio) -> np.ndarray:
    """The paper's scaling of each 5 s window to zero mean and unit variance, as a window that slides."""
    centred = audio.samples - _running_mean(audio.samples)
    return (centred / np.sqrt(np.maximum(_running_mean(centred**2), 1e-30))).astype(np.float32)


def _running_mean(values: np.ndarray) -> np.ndarray:
    half = PAPER_WINDOW_S * RATE // 2
    sums = np.cumsum(np.pad(values, (half + 1, half), "reflect"), dtype=np.float64)
    return (sums[2 * half + 1 :] - sums[: len(values)]) / (2 * half + 1)


FEATURES: dict[str, Callable[[Audio], np.ndarray]] = {"whitened": whiten, "standardized": standardize}
"""By the name that a model gives in its metadata."""
