"""Finding pulses in continuous audio."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from rorqual.dsp.audio import Audio, Columns
from rorqual.fin.model import load_model
from rorqual.fin.settings import Profile, ProfileSettings

SEPARATION_S: dict[Profile, float] = {"global": 1.25, "mediterranean": 2.0}
"""A pulse has the highest score within this time on either side. The paper's window is 4 s wide."""
EDGE_S = 0.25
"""A sound that peaks closer than this to either end of the audio is cut off, and cannot be judged."""
SHORTEST_S = 3.0
"""Shorter audio holds too little background to compare a pulse with."""


class DetectionSettings(ProfileSettings):
    model: str = Field(
        default="default",
        description="'default', 'paper' (the network of Best et al.), 'template' (their baseline), or an ONNX file.",
    )
    threshold: float | None = Field(
        default=None, gt=0, lt=1, description="Lowest score that counts as a pulse. The model's own by default."
    )


def detect_pulses(audio: Audio, settings: DetectionSettings) -> Columns:
    """The `time_s` and `score` (0 to 1) of each pulse in audio at 200 Hz. An echo counts as a pulse."""
    model = load_model(settings.model)
    if audio.duration_s < SHORTEST_S:
        return {"time_s": np.empty(0), "score": np.empty(0)}
    peaks = pick_peaks(*model.logits(audio), SEPARATION_S[settings.profile])
    whole = (peaks["time_s"] >= EDGE_S) & (peaks["time_s"] <= audio.duration_s - EDGE_S)
    kept = whole & (peaks["score"] >= detection_threshold(settings))
    return {name: column[kept] for name, column in peaks.items()}


def pick_peaks(times_s: np.ndarray, logits: np.ndarray, separation_s: float) -> Columns:
    """The `time_s` and `score` of every frame that is the highest within `separation_s` on either side."""
    step_s = times_s[1] - times_s[0]
    reach = int(separation_s / step_s + 1e-6)
    frames = np.flatnonzero((logits[1:-1] > logits[:-2]) & (logits[1:-1] >= logits[2:])) + 1
    around = sliding_window_view(np.pad(logits, reach, constant_values=-np.inf), 2 * reach + 1)
    frames = frames[around[frames].argmax(axis=1) == reach]
    before, top, after = (logits[frames + shift].astype(float) for shift in (-1, 0, 1))
    vertex = (before - after) / (before - 2 * top + after) / 2
    return {"time_s": times_s[frames] + vertex * step_s, "score": np.exp(-np.logaddexp(0, -top))}


def detection_threshold(settings: DetectionSettings) -> float:
    """The threshold in force: the user's, or else the model's own."""
    return settings.threshold or load_model(settings.model).info.threshold


def model_hash(settings: DetectionSettings) -> str:
    """The SHA-256 of the model's file. Raises UsageError if it is missing or is not a model."""
    return load_model(settings.model).sha256
