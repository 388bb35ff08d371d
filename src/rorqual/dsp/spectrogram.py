"""Short-time spectra in float32, with frames on the first axis and the time of each frame."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_BATCH_SAMPLES = 1 << 17  # frames are transformed in batches that stay in the processor's cache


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
    import scipy.fft

    fft_size = fft_size or window
    times_s = frame_times(len(samples), rate, window=window, hop=hop)
    values = np.empty((len(times_s), fft_size // 2 + 1), np.float32)
    taper, step = hann(window), max(1, _BATCH_SAMPLES // fft_size)
    for first in range(0, len(values), step):
        some, spectra = samples[first * hop : (first + step - 1) * hop + window], values[first : first + step]
        frames = sliding_window_view(np.asarray(some, np.float32), window)[::hop]
        np.abs(scipy.fft.rfft(frames * taper, fft_size), out=spectra)
        if power != 1:
            spectra **= power
    return Spectrogram(values, times_s, np.fft.rfftfreq(fft_size, 1 / rate))


def hann(window: int) -> np.ndarray:
    """The periodic Hann window."""
    return np.hanning(window + 1)[:-1].astype(np.float32)


def frame_times(length: int, rate: float, *, window: int, hop: int) -> np.ndarray:
    """The middle, in seconds, of each whole frame in `length` samples."""
    return (np.arange(0, length - window + 1, hop) + window / 2) / rate
