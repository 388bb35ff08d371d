"""The first stage of resampling, which touches every sample of an archive: four products each, and no copy."""

import functools

import numba
import numpy as np
from numpy.lib.stride_tricks import as_strided

from rorqual.recordings import as_float, sample_step


@functools.cache
def low_pass(factor: int, band: float) -> np.ndarray:
    """Symmetric taps that silence all that would fold to below `band`, in cycles a sample. The band itself droops.

    A boxcar has a null in the middle of each range that folds down. Four in cascade, each shifted in frequency to
    one of Chebyshev's nodes, spread their nulls over the ranges.
    """
    shifts = band * np.cos(np.pi * np.arange(1, 8, 2) / 8)
    taps = functools.reduce(np.convolve, np.exp(2j * np.pi * np.outer(shifts, np.arange(factor)))).real
    return taps / taps.sum()


class Decimator:
    """Keeps one sample in `factor` of a stream, after `low_pass`. Before the stream, its `level` is held."""

    def __init__(self, factor: int, band: float, level: np.float32) -> None:
        taps = low_pass(factor, band)
        self._taps = np.pad(taps, (0, 4 * factor - len(taps))).astype(np.float32).reshape(4, factor)
        self._waiting = np.full(len(taps) // 2, level)

    def push(self, block: np.ndarray) -> np.ndarray:
        """The samples that this block completes."""
        if block.dtype != np.int16:
            block = np.ascontiguousarray(block, np.float32)
        elif block.strides != (2,):
            block = _one_of_two(block) if block.strides == (4,) and len(block) > 1 else block.copy()
        if self._waiting.dtype != block.dtype:
            waiting = as_float(self._waiting) / sample_step(block)
            self._waiting = waiting.round().clip(-32768, 32767).astype(np.int16) if block.dtype == np.int16 else waiting
        out, self._waiting = _across_blocks(self._waiting, block, self._taps, sample_step(block))
        return out


def _one_of_two(channel: np.ndarray) -> np.ndarray:
    """A copy of one channel of 16-bit stereo. Cutting 32-bit words short is many times faster than skipping samples."""
    samples = np.empty(len(channel), np.int16)
    samples[:-1] = as_strided(channel, (2 * len(channel) - 2,), (2,)).astype("<i2", copy=False).view("<i4")
    samples[-1] = channel[-1]
    return samples


@numba.njit(cache=True, nogil=True)
def _across_blocks(
    waiting: np.ndarray, block: np.ndarray, taps: np.ndarray, step: np.float32
) -> tuple[np.ndarray, np.ndarray]:
    """The output, and the samples that must wait for the next block. Only those near the seam are copied."""
    factor = taps.shape[1]
    out = np.empty((len(waiting) + len(block)) // factor, np.float32)
    seam = np.concatenate((waiting, block[: 7 * factor]))
    count = _filter(seam, taps, step, out)
    if len(block) <= 7 * factor:
        return out[:count], seam[count * factor :]
    count += _filter(block[count * factor - len(waiting) :], taps, step, out[count:])
    return out[:count], block[count * factor - len(waiting) :].copy()


@numba.njit(cache=True, nogil=True, fastmath=True)
def _filter(samples: np.ndarray, taps: np.ndarray, step: np.float32, out: np.ndarray) -> int:
    """Write outputs in fours, which share the loading and converting of seven rows of samples. Return their number."""
    # Unsigned indices need no check for wrapping, which would stop the loop from being vectorised.
    row, row2, row4 = np.uint64(taps.shape[1]), np.uint64(2 * taps.shape[1]), np.uint64(4 * taps.shape[1])
    count = 4 * max(0, (len(samples) // taps.shape[1] - 3) // 4)
    for first in range(0, count, 4):
        window = samples[first * taps.shape[1] :]
        sum0 = sum1 = sum2 = sum3 = np.float32(0)
        for i in range(row):
            p, q, r, s = taps[0, i], taps[1, i], taps[2, i], taps[3, i]
            a, b = np.float32(window[i]), np.float32(window[i + row])
            c, d = np.float32(window[i + row2]), np.float32(window[i + row2 + row])
            e, f = np.float32(window[i + row4]), np.float32(window[i + row4 + row])
            g = np.float32(window[i + row4 + row2])
            sum0 += a * p + b * q + c * r + d * s
            sum1 += b * p + c * q + d * r + e * s
            sum2 += c * p + d * q + e * r + f * s
            sum3 += d * p + e * q + f * r + g * s
        out[first], out[first + 1], out[first + 2], out[first + 3] = sum0 * step, sum1 * step, sum2 * step, sum3 * step
    return count
