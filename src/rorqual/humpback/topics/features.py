"""Sound as standardised frames: mel spectra, or a network's embeddings."""

from typing import Any, Literal, Self

import numba
import numpy as np
from pydantic import Field, model_validator

from rorqual.dsp.audio import Audio, Tables
from rorqual.dsp.pcen import pcen
from rorqual.dsp.spectrogram import mel_spectrogram
from rorqual.humpback.topics.embeddings import EmbeddingSettings, embed, embedding_rate, embedding_step_s

RATE = 16000
PIECE_S = 600.0
"""Frames are standardised over pieces of this length."""
MARGIN_S = 4.0
"""Ten time constants of PCEN, and a whole number of frames."""

_WINDOW, _HOP = 512, 256  # 32 ms at half overlap
_STEPS = 16  # of a stored frame's bytes, per standard deviation
_USABLE = 0.95  # of the recorded band; the resampler's edge lies above
_CONTRAST_FRAMES = 16
_FLOOR_SHARE = 0.3  # of the time, a band is quieter than its noise floor


class FeatureSettings(EmbeddingSettings):
    mel_bands: int = Field(default=128, ge=8, le=256, description="Mel bands in a frame.")
    low_hz: float = Field(default=50, ge=0, description="Lowest frequency analysed.")
    high_hz: float = Field(default=8000, le=RATE / 2, description="Highest frequency analysed.")
    filter: Literal["pcen", "gaussian"] = Field(default="pcen", description="How the spectrogram is cleaned.")
    normalize: Literal["bands", "both"] = Field(
        default="bands", description="Standardise each band over time, or both that and then each frame."
    )

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.high_hz < self.low_hz + 100:
            raise ValueError(f"high_hz ({self.high_hz:g}) must be at least 100 Hz above low_hz ({self.low_hz:g})")
        return self


def analysis_rates(settings: FeatureSettings) -> tuple[float, ...]:
    """The rates of audio that `describe` takes. Spectra have the same bins and frames at each, as far as it reaches."""
    return (RATE / 8, RATE / 4, RATE / 2, RATE) if settings.embedding == "spectra" else (embedding_rate(settings),)


def frame_step_s(settings: FeatureSettings) -> float:
    return _HOP / RATE if settings.embedding == "spectra" else embedding_step_s(settings)


def describe(audio: Audio, settings: FeatureSettings) -> Tables:
    """The table `frames`: `time_s`, `features` (bytes, by frame) and `contrast_db`, the height over the noise."""
    window, hop = (round(length * audio.rate / RATE) for length in (_WINDOW, _HOP))
    band: dict[str, Any] = {"bands": settings.mel_bands, "low_hz": settings.low_hz, "high_hz": settings.high_hz}
    mel = mel_spectrogram(audio.samples, audio.rate, window=window, hop=hop, power=1, **band)
    magnitudes = mel.values
    # Standardising a band that was never recorded would turn rounding errors into sound.
    if audio.source_rate < 2 * settings.high_hz:
        magnitudes = magnitudes[:, : np.searchsorted(mel.frequencies_hz, _USABLE * audio.source_rate / 2)].copy()
    scale = 2**31 * RATE / audio.rate  # that for which MBARI chose PCEN's bias
    if settings.embedding == "spectra":
        times_s, features = mel.times_s, np.zeros(mel.values.shape, np.int8)
        contrast_db = _contrast_db(magnitudes, scale, times_s, times_s)
        vectors = _clean(magnitudes, scale, settings) if magnitudes.size else magnitudes
    else:
        times_s, vectors = embed(audio, settings)
        features, contrast_db = np.zeros(vectors.shape, np.int8), _contrast_db(magnitudes, scale, mel.times_s, times_s)
    if vectors.size:
        _standardise(vectors, settings, features)
    return {"frames": {"time_s": times_s, "features": features, "contrast_db": contrast_db}}


def _clean(magnitudes: np.ndarray, scale: float, settings: FeatureSettings) -> np.ndarray:
    """Log spectra after PCEN, or before a Gaussian blur, with MBARI's constants. Changes `magnitudes`."""
    if settings.filter == "pcen":
        frame_rate = RATE / _HOP
        pcen(magnitudes, frame_rate, magnitudes[: round(frame_rate)].mean(axis=0), scale)
        magnitudes += 1e-6
        return np.log(magnitudes, out=magnitudes)
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(np.log(scale * magnitudes + 1), 2))


def _standardise(values: np.ndarray, settings: FeatureSettings, out: np.ndarray) -> None:
    """Fill the first columns of `out`: zero mean and unit spread in each band, then in each frame if asked."""
    values = np.ascontiguousarray(values, np.float32)
    means, gains = _moments(values)
    if settings.normalize == "both":
        by_frame = np.ascontiguousarray(((values - means) * gains).T)
        means, gains = _moments(by_frame)
        _to_steps(by_frame, means, gains, out.T)
    else:
        _to_steps(values, means, gains, out)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and the gain that makes its standard deviation `_STEPS`. A constant column's gain is 0."""
    rows, columns = values.shape
    sums, squares = np.zeros(columns), np.zeros(columns)
    for row in range(rows):
        for column in range(columns):
            value = np.float64(values[row, column])
            sums[column] += value
            squares[column] += value * value
    means, gains = np.zeros(columns, np.float32), np.zeros(columns, np.float32)
    for column in range(columns):
        means[column] = mean = sums[column] / rows
        variance = squares[column] / rows - mean * mean
        if variance > 1e-6:
            gains[column] = _STEPS / np.sqrt(variance)
    return means, gains


@numba.njit(cache=True, nogil=True)
def _to_steps(values: np.ndarray, means: np.ndarray, gains: np.ndarray, out: np.ndarray) -> None:
    most = np.float32(127)
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            out[row, column] = min(max(np.rint((values[row, column] - means[column]) * gains[column]), -most), most)


def _contrast_db(magnitudes: np.ndarray, scale: float, frames_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """How far the most prominent band stands over its own noise floor, in the quarter second around each time."""
    blocks = len(magnitudes) // _CONTRAST_FRAMES
    if not blocks or not magnitudes.size:
        return np.zeros(len(times_s), np.float16)
    average = np.full(_CONTRAST_FRAMES, 1 / _CONTRAST_FRAMES, np.float32)
    levels, middles_s = (
        average @ values[: blocks * _CONTRAST_FRAMES].reshape(blocks, _CONTRAST_FRAMES, -1)
        for values in (magnitudes, frames_s)
    )
    levels += 1 / scale
    rank = int(_FLOOR_SHARE * blocks)
    ratios = levels / np.partition(levels, rank, axis=0)[rank]
    return np.interp(times_s, middles_s[:, 0], 20 * np.log10(ratios.max(axis=1))).astype(np.float16)
