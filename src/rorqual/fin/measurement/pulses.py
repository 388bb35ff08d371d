"""Measures pulses in batches, and keeps each one off its neighbours' peaks."""

import numpy as np

from rorqual.dsp.audio import Audio, Columns
from rorqual.fin.measurement import paper
from rorqual.fin.settings import Profile

COLUMNS = ("time_s", "center_hz", "peak_hz", "bandwidth_hz", "snr_db", "level_db")
BATCH = 32
OVERLAP_S = 1.0


def measure_pulses(audio: Audio, times_s: np.ndarray, profile: Profile = "global") -> Columns:
    """Measure the pulse near each time, in seconds from the first sample: one row for each, in the order given."""
    times_s = np.asarray(times_s, float)
    order = np.argsort(times_s, kind="stable")
    times_s = times_s[order].clip(0, audio.duration_s)
    fences = np.concatenate([[0], (times_s[1:] + times_s[:-1]) / 2, [audio.duration_s]])
    columns = {name: np.empty(len(times_s)) for name in COLUMNS}
    for first in range(0, len(times_s), BATCH):
        rows = slice(first, first + BATCH)
        for name, values in paper.measure(audio, times_s[rows], fences[:-1][rows], fences[1:][rows]).items():
            columns[name][order[rows]] = values
    return columns
