"""All that is taken from fin whale audio in its one pass. Workers import only this, so it stays light."""

import math

import numpy as np

from rorqual.dsp.audio import Audio, Tables
from rorqual.fin.detection import DetectionSettings, detect_pulses, detection_threshold
from rorqual.fin.measurement import measure_pulses
from rorqual.fin.noise import noise_levels

CANDIDATE_SHARE = 0.02
"""A peak that scores this share of the threshold or more is kept for review."""
CANDIDATES_PER_HOUR = 300
"""About as many as the pulses of unbroken song."""


def survey(settings: DetectionSettings, audio: Audio) -> Tables:
    """The measured `pulses`, the best `candidates` that fell short of the threshold, and the `noise` levels."""
    threshold = detection_threshold(settings)
    peaks = detect_pulses(audio, settings.model_copy(update={"threshold": CANDIDATE_SHARE * threshold}))
    accepted = peaks["score"] >= threshold
    best = np.argsort(-peaks["score"], kind="stable")[accepted.sum() :]
    best = np.sort(best[: math.ceil(audio.duration_s * CANDIDATES_PER_HOUR / 3600)])
    found, candidates = ({name: values[rows] for name, values in peaks.items()} for rows in (accepted, best))
    return {
        "pulses": found | measure_pulses(audio, found["time_s"], settings.profile),
        "candidates": candidates,
        "noise": noise_levels(audio),
    }
