"""What a network is given: the waveform, with the recorder's gain taken out locally."""

from collections.abc import Callable

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from rorqual.dsp.audio import Audio
from rorqual.dsp.ranks import ranked_in_windows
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
    _fade(np.subtract(audio.samples, audio.samples.mean(), out=padded[_HOP + lead :][:length]))
    spectra = fft.rfft(sliding_window_view(padded, 2 * _HOP)[::_HOP] * _WINDOW)

    first = -(-lead // _HOP)
    heard = slice(first, max(first + 1, (lead + length) // _HOP))
    passed = np.clip(_HZ - _LOWEST_HZ, 0, 1) * np.clip(0.48 * audio.source_rate - _HZ, 0, 1) * np.sqrt(_HOP)
    _apply(passed.astype(np.float32) / np.sqrt(_background(spectra, heard, blocks)), spectra)

    frames = fft.irfft(spectra)
    return _overlapped(frames, _WINDOW, padded)[lead : lead + length]


def _fade(samples: np.ndarray) -> None:
    """Ease both ends to zero, or an offset would make a click there."""
    fade = _FADE[: len(samples)]
    samples[: len(fade)] *= fade
    samples[::-1][: len(fade)] *= fade


def _background(spectra: np.ndarray, heard: slice, blocks: int) -> np.ndarray:
    """The noise power in each bin at the start of each block, and at the end of the last."""
    power = np.abs(spectra[heard])
    power *= power
    span = min(_SPAN, len(power))
    firsts = np.clip(np.arange(blocks + 1) * _BLOCK - span // 2 - heard.start, 0, len(power) - span)
    level = ranked_in_windows(power, firsts, span, int(_QUANTILE * span)) / np.float32(-np.log(1 - _QUANTILE))
    level[:, 1:-1] = (level[:, :-2] + 2 * level[:, 1:-1] + level[:, 2:]) / 4
    loudest = sliding_window_view(power[:, _SONG_BAND].max(axis=1), span)[firsts].max(axis=1)
    floor = np.maximum(1e-5 * level[:, _SONG_BAND].min(axis=1), 1e-7 * loudest)
    return np.maximum(level, floor[:, None] + np.float32(1e-30))


@numba.njit(cache=True, nogil=True)
def _apply(gains: np.ndarray, spectra: np.ndarray) -> None:
    """Scale each frame by gains that glide from one block's to the next's."""
    for frame in range(len(spectra)):
        share = np.float32(frame % _BLOCK / _BLOCK)
        before, after, spectrum = gains[frame // _BLOCK], gains[frame // _BLOCK + 1], spectra[frame]
        for i in range(len(spectrum)):
            spectrum[i] *= before[i] + (after[i] - before[i]) * share


@numba.njit(cache=True, nogil=True)
def _overlapped(frames: np.ndarray, window: np.ndarray, out: np.ndarray) -> np.ndarray:
    for frame in range(len(frames) - 1):
        ending, beginning, target = frames[frame, _HOP:], frames[frame + 1], out[frame * _HOP :]
        for i in range(_HOP):
            target[i] = ending[i] * window[_HOP + i] + beginning[i] * window[i]
    return out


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
