"""Staged resampling: a short, fast filter down to about four times the wanted rate, then soxr.

The band up to `BAND` of the lower rate is flat within 0.1 dB, and whatever folds into it is 80 dB down.
Output sample k lies exactly k / rate seconds after the first input sample.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator

import numba
import numpy as np
import soxr
from numpy.lib.stride_tricks import as_strided

BAND = 0.45

# Five boxcars in cascade put a deep null on every band that folds down, for five products a sample.
_BOXCARS = 5
_OVERSAMPLING = 3.6
_LINE = 16  # samples in a cache line. Windows that start on one are read a third faster.
_MIN_FACTOR = 5
_TILE = 4096  # samples converted at a time, so that they stay in the first-level cache
_RING = 128  # samples at the lower rate over which soxr's filter dies away


def full_scale(block: np.ndarray) -> np.float32:
    """What brings a block's samples to a full scale of 1."""
    return np.float32(2.0**-15 if block.dtype == np.int16 else 1.0)


def resample(samples: np.ndarray, source_rate: float, rate: float) -> np.ndarray:
    """Resample one channel to `rate`, as float32. int16 is scaled to a full scale of 1."""
    return resample_blocks([samples], source_rate, rate, len(samples))


def resample_blocks(blocks: Iterable[np.ndarray], source_rate: float, rate: float, frames: int = 0) -> np.ndarray:
    """Resample one channel that arrives in blocks. The result does not depend on their sizes.

    Knowing how many `frames` will come saves time and half the memory.
    """
    if source_rate == rate:
        return _join(blocks, frames)
    factor = int(source_rate / (_OVERSAMPLING * rate))
    factor = factor // _LINE * _LINE or factor
    edges = _Edges(blocks, source_rate, rate)
    stage: Iterator[np.ndarray]
    if factor < _MIN_FACTOR:
        factor, stage = 1, map(_as_float, edges)
    else:
        stage = _gathered(map(_Decimator(factor, edges.first_level).push, edges))
    # soxr starts from silence, so the opening level is taken off: a DC offset would otherwise ring like a click.
    stream = soxr.ResampleStream(source_rate / factor, rate, 1, dtype="float32", quality="HQ")

    def chunks() -> Iterator[np.ndarray]:
        yield from (stream.resample_chunk(chunk - edges.first_level) for chunk in stage)
        yield stream.resample_chunk(np.empty(0, np.float32), last=True)

    samples = _join(chunks(), round((frames + edges.tail_frames) * rate / source_rate) + 1)
    if factor > 1:
        samples = np.convolve(samples, _droop_correction(factor, source_rate, rate), "same")
    samples += edges.first_level
    return samples[: round(edges.frames * rate / source_rate)]


def _gathered(chunks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Chunks joined by dozens. soxr takes twice as long over short ones that come between large reads."""
    while some := list(itertools.islice(chunks, 24)):
        yield np.concatenate(some)


def _join(blocks: Iterable[np.ndarray], expected: int) -> np.ndarray:
    """Blocks end to end as float32, each copied as it comes. Fresh memory costs more than the copying."""
    samples, filled = np.empty(expected, np.float32), 0
    for block in blocks:
        end = filled + len(block)
        if end > len(samples):
            samples = np.concatenate([samples[:filled], np.empty(end, np.float32)])
        _as_float(block, samples[filled:end])
        filled = end
    return samples[:filled]


def _as_float(block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return np.multiply(block, full_scale(block), out=out, dtype=np.float32)


class _Edges:
    """The blocks, followed by their last level held long enough to flush the filters."""

    def __init__(self, blocks: Iterable[np.ndarray], source_rate: float, rate: float) -> None:
        self.frames = 0
        self._period = max(1, round(source_rate / rate))
        self.tail_frames = _RING * self._period
        self._rest, self._head = iter(blocks), []
        for block in self._rest:
            self._head.append(block)
            if sum(map(len, self._head)) >= self._period:
                break
            self._head[-1] = block.copy()
        self.first_level = self._level([block[: self._period] for block in self._head], slice(self._period))

    def __iter__(self) -> Iterator[np.ndarray]:
        tail: list[np.ndarray] = []
        for block in itertools.chain(self._head, self._rest):
            self.frames += len(block)
            tail = [*(tail if len(block) < self._period else []), block[-self._period :].copy()]
            yield block
        yield np.full(self.tail_frames, self._level(tail, slice(-self._period, None)))

    @staticmethod
    def _level(blocks: list[np.ndarray], span: slice) -> np.float32:
        samples = np.concatenate([np.empty(0, np.float32), *map(_as_float, blocks)])[span]
        return samples.mean() if len(samples) else np.float32(0)


class _Decimator:
    """The first stage: low-pass and keep one sample in `factor`."""

    def __init__(self, factor: int, first_level: np.float32) -> None:
        self._factor, taps = factor, _boxcar_cascade(factor)
        self._taps = _aligned(np.pad(taps, (0, -len(taps) % 64)))  # whole vector registers, with no scalar remainder
        self._buffer = _aligned(np.full(_TILE + 2 * len(self._taps), first_level))
        self._filled = len(taps) // 2

    def push(self, block: np.ndarray) -> np.ndarray:
        if block.dtype != np.int16:
            block = block.astype(np.float32, copy=False)
        elif block.strides == (4,) and len(block) > 1:
            block = _one_of_two(block)
        out, self._filled = _decimate(block, full_scale(block), self._taps, self._factor, self._buffer, self._filled)
        return out


def _one_of_two(channel: np.ndarray) -> np.ndarray:
    """A copy of one channel of 16-bit stereo. Cutting 32-bit words short is many times faster than skipping samples."""
    samples = np.empty(len(channel), np.int16)
    samples[:-1] = as_strided(channel, (2 * len(channel) - 2,), (2,)).astype("<i2", copy=False).view("<i4")
    samples[-1] = channel[-1]
    return samples


@functools.cache
def _boxcar_cascade(factor: int) -> np.ndarray:
    taps = functools.reduce(np.convolve, [np.full(factor, 1 / factor)] * _BOXCARS)
    return taps if len(taps) % 2 else np.convolve(taps, [0.5, 0.5])  # an odd length centres it on a sample


def _aligned(values: np.ndarray) -> np.ndarray:
    room = np.empty(len(values) + _LINE, np.float32)
    placed = room[-(room.ctypes.data // room.itemsize) % _LINE :][: len(values)]
    placed[:] = values
    return placed


@functools.cache
def _droop_correction(factor: int, source_rate: float, rate: float) -> np.ndarray:
    """A short symmetric filter, at the final rate, that undoes the boxcars' slope across the band."""
    hz = np.linspace(0, BAND * rate, 64)
    taps = _boxcar_cascade(factor)
    droop = np.cos(2 * np.pi * np.outer(hz / source_rate, np.arange(len(taps)) - len(taps) // 2)) @ taps
    cosines = np.cos(2 * np.pi * np.outer(hz / rate, np.arange(6)))
    half = np.linalg.lstsq(cosines, 1 / droop)[0]
    half /= half.sum()  # a DC offset passes unchanged
    return np.concatenate([half[:0:-1] / 2, half[:1], half[1:] / 2]).astype(np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _decimate(
    block: np.ndarray, scale: np.float32, taps: np.ndarray, factor: int, buffer: np.ndarray, filled: int
) -> tuple[np.ndarray, int]:
    reach = 3 * factor + len(taps)
    out = np.empty(4 * max(0, (filled + len(block) - reach) // (4 * factor) + 1), np.float32)
    read = written = 0
    while read < len(block):
        source = block[read : read + len(buffer) - filled]
        target = buffer[filled:]
        for i in range(len(source)):
            target[i] = np.float32(source[i]) * scale
        read += len(source)
        filled += len(source)
        at = 0
        while at + reach <= filled:
            # Four outputs at once share each load of the taps, and keep the multipliers busy.
            a, b, c, d = buffer[at:], buffer[at + factor :], buffer[at + 2 * factor :], buffer[at + 3 * factor :]
            sum_a = sum_b = sum_c = sum_d = np.float32(0)
            for i in range(len(taps)):
                sum_a += a[i] * taps[i]
                sum_b += b[i] * taps[i]
                sum_c += c[i] * taps[i]
                sum_d += d[i] * taps[i]
            out[written], out[written + 1], out[written + 2], out[written + 3] = sum_a, sum_b, sum_c, sum_d
            written += 4
            at += 4 * factor
        filled -= at
        left = buffer[at:]
        for i in range(filled):
            buffer[i] = left[i]
    return out, filled
