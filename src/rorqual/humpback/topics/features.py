"""Sound as standardised frames: mel spectra, or a network's embeddings."""

from typing import Any, Literal, Self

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
    magnitudes *= 2**31 * RATE / audio.rate  # the scale for which MBARI chose PCEN's bias
    if settings.embedding == "spectra":
        times_s, features = mel.times_s, np.zeros(mel.values.shape, np.int8)
        if magnitudes.size:
            features[:, : magnitudes.shape[1]] = _standardise(_clean(magnitudes, settings), settings)
    else:
        times_s, vectors = embed(audio, settings)
        features = (_standardise(vectors, settings) if len(vectors) else vectors).astype(np.int8)
    contrast_db = _contrast_db(magnitudes, mel.times_s, times_s)
    return {"frames": {"time_s": times_s, "features": features, "contrast_db": contrast_db}}


def _clean(magnitudes: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """Log spectra after PCEN, or before a Gaussian blur, with MBARI's constants."""
    if settings.filter == "pcen":
        frame_rate = RATE / _HOP
        values = pcen(magnitudes, frame_rate, gain=0.5, initial=magnitudes[: round(frame_rate)].mean(axis=0))
        values += 1e-6
        return np.log(values, out=values)
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(np.log(magnitudes + 1), 2))


def _standardise(values: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """Zero mean and unit spread in each band, and then in each frame if asked, in whole steps. Changes `values`."""
    for axis in (0, 1) if settings.normalize == "both" else (0,):
        values -= values.mean(axis=axis, keepdims=True)
        spread = np.sqrt(np.einsum(values, [0, 1], values, [0, 1], [1 - axis]) / values.shape[axis])
        values *= np.expand_dims(np.where(spread > 1e-3, _STEPS, 0) / (spread + 1e-6), axis)
    return np.rint(values, out=values).clip(-127, 127, out=values)


def _contrast_db(magnitudes: np.ndarray, frames_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """How far the most prominent band stands over its own noise floor, in the quarter second around each time."""
    blocks = len(magnitudes) // _CONTRAST_FRAMES
    if not blocks or not magnitudes.size:
        return np.zeros(len(times_s), np.float16)
    average = np.full(_CONTRAST_FRAMES, 1 / _CONTRAST_FRAMES, np.float32)
    levels, middles_s = (
        average @ values[: blocks * _CONTRAST_FRAMES].reshape(blocks, _CONTRAST_FRAMES, -1)
        for values in (magnitudes, frames_s)
    )
    floors = np.sort(levels, axis=0)[int(_FLOOR_SHARE * blocks)]
    ratios = (levels + 1) / (floors + 1)
    return np.interp(times_s, middles_s[:, 0], 20 * np.log10(ratios.max(axis=1))).astype(np.float16)
