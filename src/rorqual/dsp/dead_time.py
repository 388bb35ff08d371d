"""Find the samples that hold no sound: dropouts, digital silence, a railed input, NaN and corrupt floats."""

from collections.abc import Iterable, Iterator

import numba
import numpy as np

# Longer than half a cycle of a clipped 20 Hz pulse, and than any chance repeat in quiet audio at a low rate.
MIN_RUN_S = 0.1
MIN_RUN_SAMPLES = 32
_LARGEST = 1e12  # above any sound, even in micropascals. Squares of much more overflow, and spoil a whole study.


class DeadTime:
    """Passes blocks on, with what is not a number zeroed, and notes the dead spans in them."""

    def __init__(self, blocks: Iterable[np.ndarray], rate: float) -> None:
        self._blocks = blocks
        self._min_run = max(MIN_RUN_SAMPLES, round(MIN_RUN_S * rate))
        self.spans: list[tuple[int, int]] = []
        """First and last + 1 frame of each dead span, complete once the blocks are used up. They may overlap."""

    def __iter__(self) -> Iterator[np.ndarray]:
        frames = run_begin = 0
        held = np.nan
        for block in self._blocks:
            if not len(block):
                continue
            if block.dtype.kind == "f" and not _all_valid(block):
                block = self._without_invalid(block, frames)
            runs, run_begin = _constant_runs(block, frames, held, run_begin, self._min_run)
            self.spans += map(tuple, runs.tolist())
            frames, held = frames + len(block), float(block[-1])
            yield block
        if frames - run_begin >= self._min_run:
            self.spans.append((run_begin, frames))

    def _without_invalid(self, block: np.ndarray, origin: int) -> np.ndarray:
        """What lies between two invalid samples that are close together is no sound either."""
        invalid, block = np.flatnonzero(~(np.abs(block) < _LARGEST)), block.copy()
        for near in np.split(invalid, np.flatnonzero(np.diff(invalid) > self._min_run) + 1):
            block[near[0] : near[-1] + 1] = 0
            self.spans.append((origin + int(near[0]), origin + int(near[-1]) + 1))
        return block


@numba.njit(cache=True, nogil=True)
def _all_valid(block: np.ndarray) -> bool:
    valid = True
    for i in range(len(block)):
        valid &= abs(block[i]) < np.float32(_LARGEST)
    return valid


@numba.njit(cache=True, nogil=True)
def _constant_runs(block: np.ndarray, first: int, held: float, run_begin: int, min_run: int) -> tuple[np.ndarray, int]:
    """The long runs of one value that end in this block, and where the run still open at its end began.

    A long run must cover one of the probes, which are `min_run` apart, so most samples are never read.
    """
    runs = np.empty((len(block) // min_run + 2, 2), np.int64)
    count = end = 0
    while end < len(block) and block[end] == held:
        end += 1
    begin = run_begin - first
    while end < len(block):
        if end - begin >= min_run:
            runs[count, 0], runs[count, 1] = first + begin, first + end
            count += 1
        floor = end
        begin = end = min(end + min_run, len(block)) - 1
        while begin > floor and block[begin - 1] == block[begin]:
            begin -= 1
        while end < len(block) and block[end] == block[begin]:
            end += 1
    return runs[:count], first + begin
