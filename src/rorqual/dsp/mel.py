"""Mel spectra of short frames, transformed `LANES` at a time. SciPy's transforms take over twice as long."""

import numba
import numpy as np

from rorqual.dsp.lanes import LANES, load, root, spread, store
from rorqual.dsp.spectrogram import Spectrogram, frame_times, hann

_compiled = numba.njit(cache=True, nogil=True, fastmath={"contract"})


def mel_spectrogram(
    samples: np.ndarray, rate: float, *, window: int, bands: int, low_hz: float, high_hz: float
) -> Spectrogram:
    """The magnitudes of `spectrogram` at half overlap, through `mel_filters`. `window` is a power of two."""
    if window < 4 or window.bit_count() != 1:
        raise ValueError(f"the window must be a power of two from 4 up, not {window}")
    half = window // 2
    filters = mel_filters(rate, window, bands=bands, low_hz=low_hz, high_hz=high_hz).T.copy()
    reaches = np.column_stack([(filters > 0).argmax(axis=1), np.count_nonzero(filters, axis=1)]).cumsum(axis=1)
    mirrored = np.arange(half).reshape([2] * (half.bit_length() - 1)).T.ravel()  # each number with its bits reversed
    turns = np.exp(-2j * np.pi * np.arange(half + 1) / window).astype(np.complex64)
    times_s = frame_times(len(samples), rate, window=window, hop=half)
    values = np.empty((len(times_s), bands), np.float32)
    _fill(values, np.ascontiguousarray(samples, np.float32), hann(window), turns, mirrored, filters, reaches)
    return Spectrogram(values, times_s, mel_frequencies(bands + 2, low_hz, high_hz)[1:-1])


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


@_compiled
def _fill(
    values: np.ndarray,
    samples: np.ndarray,
    taper: np.ndarray,
    turns: np.ndarray,
    mirrored: np.ndarray,
    filters: np.ndarray,
    reaches: np.ndarray,
) -> None:
    """Each frame takes a lane. `reaches` holds each filter's first bin and the one after its last."""
    half, bands = len(mirrored), len(filters)
    hops, frames = np.zeros((half, LANES + 1), np.float32), np.zeros((2 * half, LANES), np.float32)
    spectra, mels = np.zeros((half + 1, LANES), np.float32), np.zeros((bands, LANES), np.float32)
    for first in range(0, len(values), LANES):
        count = min(LANES, len(values) - first)
        for lane in range(count + 1):
            for row in range(half):
                hops[row, lane] = samples[np.uintp((first + lane) * half + row)]
        for row in range(half):
            store(frames, row, 0, load(hops, row, 0) * taper[row])
            store(frames, half + row, 0, load(hops, row, 1) * taper[half + row])
        _transform(frames, turns, mirrored)
        _magnitudes(frames, turns, mirrored, spectra)
        for band in range(bands):
            total = spread(0)
            for row in range(reaches[band, 0], reaches[band, 1]):
                total += load(spectra, row, 0) * filters[band, np.uintp(row)]
            store(mels, band, 0, total)
        for lane in range(count):
            for band in range(bands):
                values[first + lane, band] = mels[band, lane]


@_compiled
def _transform(frames: np.ndarray, turns: np.ndarray, mirrored: np.ndarray) -> None:
    """Cooley and Tukey's FFT, in place, of even rows as real parts and odd rows as imaginary parts.

    Term k ends in the pair of rows whose number is k with its bits `mirrored`.
    """
    gap = len(mirrored)
    while gap > 1:
        for block in range(len(mirrored) // gap):
            turn = turns[mirrored[block]]
            for low in range(2 * block * gap, (2 * block + 1) * gap, 2):
                a, b = load(frames, low, 0), load(frames, low + 1, 0)
                c, d = load(frames, low + gap, 0), load(frames, low + gap + 1, 0)
                c, d = c * turn.real - d * turn.imag, c * turn.imag + d * turn.real
                store(frames, low, 0, a + c)
                store(frames, low + 1, 0, b + d)
                store(frames, low + gap, 0, a - c)
                store(frames, low + gap + 1, 0, b - d)
        gap //= 2


@_compiled
def _magnitudes(frames: np.ndarray, turns: np.ndarray, mirrored: np.ndarray, spectra: np.ndarray) -> None:
    """Terms k and -k give the spectra of the even and of the odd samples, and these that of the whole frame."""
    mask = len(mirrored) - 1
    for term, turn in enumerate(turns):
        ahead, behind = 2 * mirrored[term & mask], 2 * mirrored[-term & mask]
        a, b = load(frames, ahead, 0), load(frames, ahead + 1, 0)
        c, d = load(frames, behind, 0), load(frames, behind + 1, 0)
        real = a + c + (b + d) * turn.real + (a - c) * turn.imag
        imaginary = b - d + (b + d) * turn.imag - (a - c) * turn.real
        store(spectra, term, 0, root(real * real + imaginary * imaginary) * 0.5)
