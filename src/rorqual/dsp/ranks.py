"""Running quantiles of a spectrogram, for all its bins at once."""

import functools

import numba
import numpy as np

_TILE = 64  # columns sorted together, which fit the first-level cache


def ranked_in_windows(values: np.ndarray, firsts: np.ndarray, span: int, rank: int) -> np.ndarray:
    """`np.sort(values[first : first + span], axis=0)[rank]` for each of `firsts`, several times as fast."""
    return _select(values, firsts, span, rank, _exchanges(span, rank))


@functools.cache
def _exchanges(count: int, rank: int) -> np.ndarray:
    """The pairs of places that Batcher's odd-even merge sort puts in order, without those that cannot reach `rank`."""
    sizes = [1 << power for power in range(count.bit_length())]
    pairs = [
        (low, low + gap)
        for size in sizes
        for gap in sizes[: size.bit_length()][::-1]
        for start in range(gap % size, count - gap, 2 * gap)
        for low in range(start, min(start + gap, count - gap))
        if low // (2 * size) == (low + gap) // (2 * size)
    ]
    needed, places = [], {rank}
    for pair in reversed(pairs):
        if places.intersection(pair):
            needed.append(pair)
            places.update(pair)
    return np.array(needed[::-1], np.uint64).reshape(-1, 2)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _select(values: np.ndarray, firsts: np.ndarray, span: int, rank: int, exchanges: np.ndarray) -> np.ndarray:
    # Every column takes the same steps, so one vector instruction serves many.
    columns = values.shape[1]
    out = np.empty((len(firsts), columns), values.dtype)
    rows = np.zeros((span, _TILE), values.dtype)
    for number, first in enumerate(firsts):
        for left in range(0, columns, _TILE):
            width = min(_TILE, columns - left)
            for row in range(span):
                source = values[first + row, left:]
                for i in range(width):
                    rows[row, i] = source[i]
            for step in range(len(exchanges)):
                low, high = exchanges[step, 0], exchanges[step, 1]
                for i in range(_TILE):
                    a, b = rows[low, i], rows[high, i]
                    rows[low, i], rows[high, i] = min(a, b), max(a, b)
            for i in range(width):
                out[number, left + i] = rows[rank, i]
    return out
