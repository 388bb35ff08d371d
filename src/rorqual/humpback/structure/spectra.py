"""The spectrogram in which units are found and described: semitone bands, in decibels over the noise."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from rorqual.dsp.audio import Audio
from rorqual.dsp.spectrogram import spectrogram

RATE = 8000
MIN_RATE = 1900  # a nominal 2 kHz that runs a little slow
WINDOW, HOP = 768, 256
FRAME_S = HOP / RATE
BANDS_HZ = 40 * 2 ** (np.arange(79) / 12)
WIDTHS_HZ = np.maximum(0.06 * BANDS_HZ, RATE / WINDOW)

_SMOOTH_FRAMES = 5
_NOISE_STEP_S, _NOISE_SPAN_S = 10, 40
_LONGEST_UNIT_S = 5  # a band that stays loud for longer is an engine or a disk drive
_CHANCE_DB, _CHANCE_SPREADS = 1, 2.75  # low, since stray sounds are dropped later but a lost unit changes its phrase
_MAX_SPREAD_DB = 2.5  # a wider spread is the song's own doing


@dataclass(frozen=True)
class Levels:
    """Decibels by frame and band, for the bands that the recording holds."""

    times_s: np.ndarray
    noise_db: np.ndarray
    """The background, in dB re full scale."""
    sharp_db: np.ndarray
    """Over the background, frame by frame."""
    smooth_db: np.ndarray
    """Over the background, averaged over a few frames, and with steady sounds taken out."""
    clear_db: np.ndarray
    """How far `smooth_db` rises above what the background reaches by chance, or 0."""


def band_levels(audio: Audio) -> Levels:
    """The levels of audio at `RATE`, which must fill at least one window."""
    spectra = spectrogram(audio.samples, RATE, window=WINDOW, hop=HOP)
    bands = np.count_nonzero(0.47 * audio.source_rate > BANDS_HZ)
    filters = (1 - np.abs(spectra.frequencies_hz[:, None] - BANDS_HZ[:bands]) / WIDTHS_HZ[:bands]).clip(min=0)
    power = spectra.values @ (filters / filters.sum(axis=0) / (WINDOW / 4) ** 2).astype(np.float32)
    smooth = _decibels(ndimage.convolve1d(power, np.full(_SMOOTH_FRAMES, 1 / _SMOOTH_FRAMES), axis=0))
    noise, spread = _background(smooth)
    smooth -= noise
    smooth -= ndimage.grey_opening(smooth, size=(int(_LONGEST_UNIT_S / FRAME_S), 1)).clip(min=0)
    clear = (smooth - _CHANCE_DB - _CHANCE_SPREADS * np.minimum(spread, _MAX_SPREAD_DB)).clip(min=0)
    return Levels(spectra.times_s, noise, _decibels(power) - noise, smooth, clear)


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power.clip(min=1e-24))


def _background(level_db: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each band's running level and its standard deviation, from low quantiles, which song does not reach."""
    frames, step, span = len(level_db), int(_NOISE_STEP_S / FRAME_S), int(_NOISE_SPAN_S / FRAME_S)
    firsts = (np.arange(0, frames + step, step) - span // 2).clip(0, max(0, frames - span))
    ranked = np.sort([level_db[first : first + span : 3].T for first in firsts])
    low, usual = (ranked[..., int(share * ranked.shape[-1])] for share in (0.08, 0.3))
    knot, beyond = np.divmod(np.arange(frames), step)
    level = usual[knot] + np.diff(usual, axis=0)[knot] * (beyond / step).astype(np.float32)[:, None]
    return level, np.median(usual - low, axis=0) / 0.88  # the two quantiles lie 0.88 deviations apart
