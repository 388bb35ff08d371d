"""24-bit samples, for which NumPy has no type. Apart from `pcm`, so that reading headers need not load Numba."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def unpack(words: np.ndarray, out: np.ndarray) -> None:
    """Turn every three 32-bit words into four samples with a full scale of 1."""
    step = np.float32(2.0**-31)
    for i in range(len(out) // 4):
        a, b, c = words[3 * i], words[3 * i + 1], words[3 * i + 2]
        out[4 * i] = np.float32(np.int32(a << 8)) * step
        out[4 * i + 1] = np.float32(np.int32(a >> 24 << 8 | b << 16)) * step
        out[4 * i + 2] = np.float32(np.int32(b >> 16 << 8 | c << 24)) * step
        out[4 * i + 3] = np.float32(np.int32(c >> 8 << 8)) * step
