"""Staged resampling: a short, fast filter down to about four times the wanted rate, then soxr.

The band up to `BAND` of the lower rate is flat within 0.1 dB, and whatever folds into it is 80 dB down.
Output sample k lies exactly k / rate seconds after the first input sample.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from rorqual.dsp.decimate import Decimator, low_pass
from rorqual.recordings import as_float

BAND = 0.45

_OVERSAMPLING = 3.6
_LANES = 16  # samples in a vector register
_MIN_FACTOR = 5
_RING = 128  # samples at the lower rate over which soxr's filter dies away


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
    factor = factor // _LANES * _LANES or factor
    edges = _Edges(blocks, source_rate, rate)
    stage: Iterator[np.ndarray]
    if factor < _MIN_FACTOR:
        factor, stage = 1, map(as_float, edges)
    else:
        stage = _gathered(map(Decimator(factor, BAND * rate / source_rate, edges.first_level).push, edges))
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
    while some := list(itertools.islice(chunks, 12)):
        yield np.concatenate(some)


def _join(blocks: Iterable[np.ndarray], expected: int) -> np.ndarray:
    """Blocks end to end as float32, each copied as it comes. Fresh memory costs more than the copying."""
    samples, filled = np.empty(expected, np.float32), 0
    for block in blocks:
        end = filled + len(block)
        if end > len(samples):
            samples = np.concatenate([samples[:filled], np.empty(end, np.float32)])
        as_float(block, samples[filled:end])
        filled = end
    return samples[:filled]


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
        samples = np.concatenate([np.empty(0, np.float32), *map(as_float, blocks)])[span]
        return samples.mean() if len(samples) else np.float32(0)


@functools.cache
def _droop_correction(factor: int, source_rate: float, rate: float) -> np.ndarray:
    """A short symmetric filter, at the final rate, that undoes the first stage's slope across the band."""
    hz = np.linspace(0, BAND * rate, 64)
    taps = low_pass(factor, BAND * rate / source_rate)
    droop = np.cos(2 * np.pi * np.outer(hz / source_rate, np.arange(len(taps)) - len(taps) // 2)) @ taps
    cosines = np.cos(2 * np.pi * np.outer(hz / rate, np.arange(5)))
    half = np.linalg.lstsq(cosines, 1 / droop)[0]
    half /= half.sum()  # a DC offset passes unchanged
    return np.concatenate([half[:0:-1] / 2, half[:1], half[1:] / 2]).astype(np.float32)
