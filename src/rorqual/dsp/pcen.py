"""Per-channel energy normalisation (Wang et al. 2017; Lostanlen et al. 2019)."""

import numba
import numpy as np

_BATCH_VALUES = 1 << 15  # few enough to stay in the processor's cache through every step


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
    level, result = np.full(values.shape[1], initial, np.float64), np.empty_like(values)
    step = max(1, _BATCH_VALUES // max(1, values.shape[1]))
    for first in range(0, len(values), step):
        given, out = values[first : first + step], result[first : first + step]
        _smooth(given, weight, level, eps, out)
        out **= gain
        np.divide(given, out, out=out)
        _compress(out, bias, power)
    return result


def _compress(values: np.ndarray, bias: float, power: float) -> None:
    """(x + bias)^power - bias^power in place, in a form that keeps its precision for small x."""
    if power == 0:
        np.log1p(values, out=values)
    elif bias == 0:
        values **= power
    elif power == 0.5:
        values /= np.sqrt(values + bias) + bias**0.5
    else:
        values[:] = bias**power * np.expm1(power * np.log1p(values / bias))


@numba.njit(cache=True, nogil=True)
def _smooth(values: np.ndarray, weight: float, level: np.ndarray, eps: float, out: np.ndarray) -> None:
    for frame in range(values.shape[0]):
        for band in range(values.shape[1]):
            level[band] += weight * (values[frame, band] - level[band])
            out[frame, band] = level[band] + eps
