"""Short-time spectra in float32, with frames on the first axis and the time of each frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

_BATCH_SAMPLES = 1 << 17  # frames are transformed in batches that stay in the processor's cache
_BAND_GROUP = 32


@dataclass(frozen=True)
class Spectrogram:
    """Values by frame and band. A frame's time is its middle, in seconds from the first sample."""

    values: np.ndarray
    times_s: np.ndarray
    frequencies_hz: np.ndarray


def spectrogram(
    samples: np.ndarray, rate: float, *, window: int, hop: int, fft_size: int | None = None, power: float = 2.0
) -> Spectrogram:
    """Hann-windowed spectra of every whole frame; the ends are not padded, so short audio gives no frames.

    `window`, `hop` and `fft_size` (the window, plus any zero padding) are in samples. `power` is 1 for
    magnitude and 2 for power. The scale is that of the plain Fourier sum, as in librosa.
    """
    fft_size = fft_size or window
    times_s = frame_times(len(samples), rate, window=window, hop=hop)
    values = np.empty((len(times_s), fft_size // 2 + 1), np.float32)
    for rows, spectra in _batches(samples, window, hop, fft_size, power):
        values[rows] = spectra
    return Spectrogram(values, times_s, np.fft.rfftfreq(fft_size, 1 / rate))


def mel_spectrogram(
    samples: np.ndarray,
    rate: float,
    *,
    window: int,
    hop: int,
    bands: int,
    low_hz: float,
    high_hz: float,
    fft_size: int | None = None,
    power: float = 2.0,
) -> Spectrogram:
    """`spectrogram` through `mel_filters`, without ever holding the full spectra."""
    fft_size = fft_size or window
    filters = mel_filters(rate, fft_size, bands=bands, low_hz=low_hz, high_hz=high_hz)
    times_s = frame_times(len(samples), rate, window=window, hop=hop)
    values = np.zeros((len(times_s), bands), np.float32)
    groups = list(_filter_groups(filters))
    for rows, spectra in _batches(samples, window, hop, fft_size, power):
        for bins, columns, weights in groups:
            np.matmul(spectra[:, bins], weights, out=values[rows, columns])
    return Spectrogram(values, times_s, mel_frequencies(bands + 2, low_hz, high_hz)[1:-1])


def frame_times(length: int, rate: float, *, window: int, hop: int) -> np.ndarray:
    """The middle, in seconds, of each whole frame in `length` samples."""
    return (np.arange(0, length - window + 1, hop) + window / 2) / rate


def mel_frequencies(count: int, low_hz: float, high_hz: float) -> np.ndarray:
    """Frequencies evenly spaced on Slaney's mel scale, which is linear up to 1 kHz and logarithmic above."""
    knee_hz, knee_mel, log_step = 1000.0, 15.0, np.log(6.4) / 27
    low, high = (
        knee_mel * hz / knee_hz if hz < knee_hz else knee_mel + np.log(hz / knee_hz) / log_step
        for hz in (low_hz, high_hz)
    )
    mels = np.linspace(low, high, count)
    return np.where(mels < knee_mel, mels / knee_mel, np.exp((mels - knee_mel) * log_step)) * knee_hz


def mel_filters(rate: float, fft_size: int, *, bands: int, low_hz: float, high_hz: float) -> np.ndarray:
    """Triangular filters of unit area, as a matrix of Fourier bins by bands (librosa's, transposed)."""
    edges = mel_frequencies(bands + 2, low_hz, high_hz)
    left, middle, right = edges[:-2], edges[1:-1], edges[2:]
    bins = np.fft.rfftfreq(fft_size, 1 / rate)[:, None]
    triangles = np.minimum((bins - left) / (middle - left), (right - bins) / (right - middle)).clip(min=0)
    return np.asarray(triangles * 2 / (right - left), np.float32)


def _filter_groups(filters: np.ndarray) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """The bins, bands and weights of neighbouring filters. Most of the whole matrix is zeros."""
    for first in range(0, filters.shape[1], _BAND_GROUP):
        columns = slice(first, first + _BAND_GROUP)
        if len(used := np.flatnonzero(filters[:, columns].any(axis=1))):
            bins = slice(used[0], used[-1] + 1)
            yield bins, columns, filters[bins, columns].copy()


def _batches(
    samples: np.ndarray, window: int, hop: int, fft_size: int, power: float
) -> Iterator[tuple[slice, np.ndarray]]:
    if len(samples) < window:
        return
    frames = sliding_window_view(np.asarray(samples, np.float32), window)[::hop]
    taper = np.hanning(window + 1)[:-1].astype(np.float32)
    step = max(1, _BATCH_SAMPLES // fft_size)
    for first in range(0, len(frames), step):
        rows = slice(first, first + step)
        spectra = np.abs(scipy.fft.rfft(frames[rows] * taper, fft_size))
        if power != 1:
            spectra **= power
        yield rows, spectra
