"""Per-channel energy normalisation (Wang et al. 2017; Lostanlen et al. 2019)."""

import numba
import numpy as np

_BIAS, _TIME_CONSTANT_S, _EPS = 2.0, 0.4, 1e-6


def pcen(values: np.ndarray, frame_rate: float, initial: np.ndarray, scale: float = 1.0) -> None:
    """Divide each band by the root of its own recent level, then compress, in place.

    `values` is float32, frames by bands, and not negative. `initial` is each band's level before the first frame.
    Both are taken times `scale`. The result equals that of `librosa.pcen` with a gain of 0.5, on the transposed array.
    """
    frames = _TIME_CONSTANT_S * frame_rate
    weight = (np.sqrt(1 + 4 * frames**2) - 1) / (2 * frames**2)
    _normalise(values, np.float32(scale), np.float32(weight), np.array(scale * initial, np.float32))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _normalise(values: np.ndarray, scale: np.float32, weight: np.float32, level: np.ndarray) -> None:
    bias, eps = np.float32(_BIAS), np.float32(_EPS)
    for frame in range(values.shape[0]):
        for band in range(values.shape[1]):
            value = scale * values[frame, band]
            level[band] += weight * (value - level[band])
            gained = value / np.sqrt(level[band] + eps)
            # sqrt(gained + bias) - sqrt(bias), in a form that keeps its precision for small values
            values[frame, band] = gained / (np.sqrt(gained + bias) + np.sqrt(bias))
