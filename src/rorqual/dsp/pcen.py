"""Per-channel energy normalisation (Wang et al. 2017; Lostanlen et al. 2019)."""

import numba
import numpy as np


def pcen(
    values: np.ndarray,
    frame_rate: float,
    *,
    gain: float = 0.98,
    bias: float = 2.0,
    power: float = 0.5,
    time_constant_s: float = 0.4,
    eps: float = 1e-6,
    initial: float | np.ndarray = 1.0,
) -> np.ndarray:
    """Divide each band by its own recent level, then compress. `values` is frames by bands, not negative.

    Equal to `librosa.pcen` on the transposed array, to float32 precision. `initial` is each band's level before
    the first frame. librosa's value of 1 makes the first second too loud or too quiet, unless the input has
    that scale; pass the mean of the first frames to avoid it.
    """
    values = np.ascontiguousarray(values, np.float32)
    frames = time_constant_s * frame_rate
    weight = (np.sqrt(1 + 4 * frames**2) - 1) / (2 * frames**2)
    result: np.ndarray = _smooth(values, weight, np.full(values.shape[1], initial, np.float64), eps)
    np.log(result, out=result)
    result *= -gain
    np.exp(result, out=result)
    result *= values
    if power == 0:
        np.log1p(result, out=result)
    elif bias == 0:
        result **= power
    else:
        # (x + bias)^power - bias^power, in a form that keeps its precision for small x.
        result /= bias
        np.log1p(result, out=result)
        result *= power
        np.expm1(result, out=result)
        result *= bias**power
    return result


@numba.njit(cache=True, nogil=True)
def _smooth(values: np.ndarray, weight: float, level: np.ndarray, eps: float) -> np.ndarray:
    smoothed = np.empty_like(values)
    for frame in range(values.shape[0]):
        for band in range(values.shape[1]):
            level[band] += weight * (values[frame, band] - level[band])
            smoothed[frame, band] = level[band] + eps
    return smoothed
