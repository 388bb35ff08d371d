"""Building blocks shared by the simulated whales and the simulated ocean."""

import numpy as np
from scipy import fft

from rorqual.fin import RATE


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A draw that is as likely to fall in any octave between two bounds."""
    return float(low * (high / low) ** rng.random())


def amplitude(level_db: float) -> float:
    """The amplitude ratio of a level in decibels."""
    return float(10 ** (level_db / 20))


def white(rng: np.random.Generator, length: int) -> np.ndarray:
    """Gaussian noise of unit variance."""
    return rng.standard_normal(length, dtype=np.float32)


def wander(rng: np.random.Generator, length: int, step: float) -> np.ndarray:
    """A random curve of about unit spread, which takes a new direction every `step` samples."""
    knots = rng.standard_normal(int(length / step) + 3)
    return np.interp(np.arange(length) / step + rng.random(), np.arange(len(knots)), knots).astype(np.float32)


def frequencies(length: int) -> np.ndarray:
    """The frequency of each bin in the real transform of `length` samples."""
    return fft.rfftfreq(length, 1 / RATE).astype(np.float32)


def band(hz: np.ndarray, low_hz: float, high_hz: float, order: float) -> np.ndarray:
    """The gain of a Butterworth-like band-pass filter."""
    beyond = np.stack([low_hz / np.maximum(hz, 0.05), hz / high_hz]).astype(np.float32)
    # Clipping keeps the powers of steep filters within float32, and stops 120 dB down.
    powers = np.clip(beyond, 10 ** (-6 / order), 10 ** (6 / order)) ** np.float32(2 * order)
    return 1 / np.sqrt((1 + powers).prod(axis=0))


def filtered(samples: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Samples after a filter, given as its gain at each of their `frequencies`."""
    return fft.irfft(fft.rfft(samples) * gain, samples.shape[-1])


def glide(start_hz: float, end_hz: float, bend: float, length: int) -> np.ndarray:
    """A frequency contour: straight when `bend` is 0, and steepest at its start when `bend` is positive."""
    progress = np.linspace(0, 1, length)
    if bend:
        progress = np.expm1(-bend * progress) / np.expm1(-bend)
    return start_hz + (end_hz - start_hz) * progress


def swell(length: int, peak: float = 0.5, sharpness: float = 2.0) -> np.ndarray:
    """An envelope that rises to 1 at the share `peak` of its length. The defaults give a Hann window."""
    warped = np.linspace(0, 1, length) ** (np.log(0.5) / np.log(peak))
    return np.abs(np.sin(np.pi * warped)) ** sharpness


def phase_of(contour_hz: np.ndarray) -> np.ndarray:
    """The running phase of a frequency contour, in radians."""
    return np.cumsum(contour_hz, axis=-1, dtype=np.float64) * (2 * np.pi / RATE)


def add_at(track: np.ndarray, sound: np.ndarray, first: int) -> None:
    """Mix a sound into a track from sample `first` on, dropping whatever falls outside the track."""
    begin, end = max(first, 0), min(first + len(sound), len(track))
    if begin < end:
        track[begin:end] += sound[begin - first : end - first]
