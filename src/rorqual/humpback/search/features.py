"""What the search hears: four coarse spectra a second, as levels over the background noise.

Levels depend on the audio alone, so a study keeps them for every later search.
"""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from rorqual.dsp.audio import Audio, Tables
from rorqual.dsp.spectrogram import spectrogram

RATE = 8000
MIN_RATE = 1000
FRAME_S = 0.25
BANDS_PER_OCTAVE = 9
BANDS_HZ = 45 * 2 ** (np.arange(58) / BANDS_PER_OCTAVE)
CONTEXT_S = 30.0
"""Audio wanted on either side of a frame, to judge its background."""

_WINDOW, _HOP = 1000, 500
_SPECTRA_PER_FRAME = round(FRAME_S * RATE / _HOP)
_STEPS_PER_DB = 2  # levels are stored as bytes
_USABLE_SHARE = 0.47  # of the sample rate; a recorder's filter takes the rest

_QUIET_QUANTILE = 0.3
_QUIET_TO_MEAN = 1.45  # in Gaussian noise
_NOISE_DEVIATIONS = 3.0
_DEEPEST_BACKGROUND = 1e-7  # of the loudest sound, for audio that was filtered or made without noise

_RANGES_DB = np.arange(10, 29, 3)
_PEAK_QUANTILE = 0.97
_FAINT_DB = 4.0
_NEARBY = round(1.25 / FRAME_S)  # frames that share one scale of loudness
_BLUR, _SURROUND = 0.6, 4.5  # bands
_SURROUND_WEIGHT = 0.7


def measure_levels(audio: Audio) -> Tables:
    """The table "frames": each frame's middle `time_s`, and its `levels` in every band."""
    frames = int(audio.duration_s / FRAME_S)
    levels = np.zeros((frames, len(BANDS_HZ)), np.uint8)
    if frames:
        spectra = spectrogram(np.pad(audio.samples, (_WINDOW - _HOP) // 2), RATE, window=_WINDOW, hop=_HOP)
        power = spectra.values[: frames * _SPECTRA_PER_FRAME].reshape(frames, _SPECTRA_PER_FRAME, -1).mean(axis=1)
        filters = _band_filters(spectra.frequencies_hz)
        # Noise varies less in a band that averages many bins. Neighbouring bins and spectra are not independent.
        deviation = np.sqrt(1.6 * (filters**2).sum(axis=0) / _SPECTRA_PER_FRAME)
        excess = (power / _background(power)) @ filters / (1 + _NOISE_DEVIATIONS * deviation)
        levels[:] = np.rint(_STEPS_PER_DB * 10 * np.log10(np.maximum(excess, 1)))
        levels[:, bands_at(audio.source_rate) :] = 0
    return {"frames": {"time_s": (np.arange(frames) + 0.5) * FRAME_S, "levels": levels}}


def bands_at(source_rate: float) -> int:
    """How many of the bands a recording at this sample rate holds."""
    return int(np.searchsorted(BANDS_HZ, _USABLE_SHARE * source_rate))


def audible_range_db(levels: np.ndarray) -> int:
    """How far the loud sounds stand above the noise, in a few coarse steps."""
    peak_db = np.quantile(levels.max(axis=1), _PEAK_QUANTILE) / _STEPS_PER_DB
    return int(_RANGES_DB[np.abs(_RANGES_DB - peak_db).argmin()])


def shapes(levels: np.ndarray, range_db: float) -> np.ndarray:
    """Levels as vectors that tell the shape of a sound and little of its loudness.

    A vector's length is near 1 at the peak of a clear unit, and near 0 in noise. Only the top `range_db` of each
    sound is kept, since a close singer shows weak harmonics and echoes that a distant one does not.
    """
    level_db = levels * np.float32(1 / _STEPS_PER_DB)
    level_db -= (maximum_filter1d(levels.max(axis=1), _NEARBY) / _STEPS_PER_DB - range_db).clip(min=0)[:, None]
    vectors = level_db.clip(min=0) @ _contrast(levels.shape[1])
    loudest = maximum_filter1d(np.einsum("ij,ij->i", vectors, vectors), _NEARBY)
    return np.asarray(vectors / np.sqrt(loudest + _FAINT_DB**2)[:, None], np.float32)


@cache
def _contrast(bands: int) -> np.ndarray:
    """Sets each band against those around it, so that harmonics count for more than broad noise."""
    blurred = gaussian_filter1d(np.eye(bands, dtype=np.float32), _BLUR, mode="constant")
    return np.asarray(blurred - _SURROUND_WEIGHT * gaussian_filter1d(blurred, _SURROUND, mode="constant"))


def _band_filters(bins_hz: np.ndarray) -> np.ndarray:
    widths_hz = np.maximum(BANDS_HZ * (2 ** (1 / BANDS_PER_OCTAVE) - 1), bins_hz[1])
    triangles = (1 - np.abs(bins_hz[:, None] - BANDS_HZ) / widths_hz).clip(min=0)
    return np.asarray(triangles / triangles.sum(axis=0), np.float32)


def _background(power: np.ndarray) -> np.ndarray:
    """The noise in each bin, which takes the recorder's gain and response and any steady hum with it."""
    length = round(CONTEXT_S / FRAME_S)
    blocks = np.array_split(power, max(1, round(len(power) / length)))
    quiet = np.array([np.sort(block, axis=0)[int(_QUIET_QUANTILE * len(block))] for block in blocks])
    floors = np.array([_DEEPEST_BACKGROUND * block.max() for block in blocks]) + 1e-30
    noise = np.maximum(_QUIET_TO_MEAN * quiet, floors[:, None].astype(np.float32))
    return np.asarray(uniform_filter1d(np.repeat(noise, list(map(len, blocks)), axis=0), length, axis=0))
