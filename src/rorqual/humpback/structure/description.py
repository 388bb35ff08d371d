"""Describe a unit by its spectrum and texture, and say how unlike two units sound."""

import numpy as np
from scipy import ndimage

from rorqual.humpback.structure.spectra import BANDS_HZ, WIDTHS_HZ, Levels

MEASURES = ("low_hz", "high_hz", "peak_hz", "snr_db", "level_db", "tonality_db")

_STEP = 3  # semitones between the points at which a spectrum is kept
_BLUR = 4.0  # semitones: a unit stays itself while its pitch glides about this far
_POINTS_HZ = BANDS_HZ[::_STEP]
_SMEAR = np.exp(-0.5 * ((np.arange(len(BANDS_HZ))[:, None] - np.arange(0, len(BANDS_HZ), _STEP)) / _BLUR) ** 2)
_SLOPES = np.arange(6) * np.pi / 6
_DOUBLED_SLOPES = np.c_[np.cos(2 * _SLOPES), np.sin(2 * _SLOPES)].astype(np.float32)
_RANGE_DB = 25
_SPECTRUM_WEIGHT, _TEXTURE_WEIGHT = 0.8, 1.3

FEATURES = 1 + len(_SLOPES) + 2 * len(_POINTS_HZ)
"""How many spectrum points the recording holds, the texture, then the early and late level at each point."""


def describe(levels: Levels, first: int, last: int) -> tuple[list[float], np.ndarray]:
    """The `MEASURES` and the features of the unit in these frames."""
    over_db, bands = levels.smooth_db[first:last].astype(float), levels.smooth_db.shape[1]
    level = 10 ** ((over_db + levels.noise_db[first:last]) / 10) * WIDTHS_HZ[:bands] / WIDTHS_HZ[0]
    power = level * (levels.clear_db[first:last] / 3).clip(1e-9, 1)
    lateness = (np.arange(last - first) + 0.5) / (last - first)
    spectrum = np.array([1 - lateness, lateness]) @ (power / power.max()) ** 0.3 @ _SMEAR[:bands]
    texture = _texture(levels.sharp_db[max(0, first - 3) : last + 3] - max(5, over_db.max() - _RANGE_DB))
    features = np.hstack([len(range(0, bands, _STEP)), texture, (spectrum / np.linalg.norm(spectrum)).T.ravel()])

    by_band = power.sum(axis=0)
    low, high = np.searchsorted(by_band.cumsum() / by_band.sum(), [0.01, 0.99])
    edges_hz = BANDS_HZ[low] - WIDTHS_HZ[low], BANDS_HZ[high] + WIDTHS_HZ[high]
    loudness = [over_db.max(), 10 * np.log10(power.sum(axis=1).max())]
    return [*edges_hz, BANDS_HZ[by_band.argmax()], *loudness, _tonality(levels.sharp_db[first:last])], features


def _tonality(level_db: np.ndarray) -> float:
    """How far the sharpest ridge stands above the bands on both sides of it, in a typical frame."""
    level_db = level_db.clip(min=3)
    heights = (level_db - ndimage.maximum_filter1d(ndimage.minimum_filter1d(level_db, 7), 7)).max(axis=1)
    return np.sort(heights)[len(heights) // 2]


def _texture(level_db: np.ndarray) -> np.ndarray:
    """How much of the picture's contrast lies at each slope: flat first, then through upright. Pitch drops out."""
    along_time, along_pitch = np.gradient(ndimage.gaussian_filter(level_db.clip(min=0), (1.0, 0.7)))
    doubled = (along_pitch + 1.5j * along_time).ravel() ** 2  # at twice its angle, a ridge's two flanks agree
    doubled = doubled[np.abs(doubled) > 1e-6]
    contrast = np.abs(doubled)
    cosines = (_DOUBLED_SLOPES @ np.array([doubled.real / contrast, doubled.imag / contrast])).clip(min=0)
    shares = (cosines * cosines**2) @ contrast
    return np.sqrt(shares / max(shares.sum(), 1e-9))


def voiced(features: np.ndarray) -> np.ndarray:
    """Whether each unit has a pitch. A click, a knock or a burst of noise is upright in a spectrogram."""
    return features[:, 1 + len(_SLOPES) // 2] ** 2 < 0.3


def sound_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Squared distances between two sets of features, each pair over the band that both recordings hold."""
    distances = np.empty((len(first), len(second)), np.float32)
    held = np.unique(np.r_[first[:, 0], second[:, 0]])
    for points in held[::-1]:
        each = squared_distances(_vectors(first, int(points)), _vectors(second, int(points)))
        np.copyto(distances, each, where=points == held[-1] or (first[:, :1] == points) | (second[:, 0] == points))
    return distances


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between each row of `first` and each row of `second`."""
    distances = first @ (-2 * second.T)
    distances += (first**2).sum(axis=1)[:, None]
    distances += (second**2).sum(axis=1)
    return distances.clip(min=0, out=distances)


def _vectors(features: np.ndarray, points: int) -> np.ndarray:
    texture, spectrum = np.split(features[:, 1 : 1 + len(_SLOPES) + 2 * points].astype(np.float32), [len(_SLOPES)], 1)
    length = np.linalg.norm(spectrum, axis=1, keepdims=True).clip(min=1e-3)
    return np.hstack([_TEXTURE_WEIGHT * texture, _SPECTRUM_WEIGHT * spectrum / length])
