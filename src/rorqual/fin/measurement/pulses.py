"""Measures pulses in batches, and keeps each one off its neighbours' peaks."""

import numpy as np

from rorqual.dsp.audio import Audio, Columns
from rorqual.fin.measurement import paper, wideband
from rorqual.fin.measurement.pooling import pool_centers
from rorqual.fin.settings import Profile

COLUMNS = ("time_s", "center_hz", "peak_hz", "bandwidth_hz", "snr_db", "level_db")
OVERLAP_S = 1.0


def measure_pulses(audio: Audio, times_s: np.ndarray, profile: Profile = "global") -> Columns:
    """Measure the pulse near each time, in seconds from the first sample: one row for each, in the order given.

    `time_s` is the energy peak, and `level_db` the peak of the spectrogram in dB re full scale. `own_center_hz` comes
    from the pulse alone; under the global profile, `center_hz` also draws on its neighbours. No pulse is sought more
    than half way to the next time given, and `overlapped` marks those that end up within a second of another: they
    share their sound, or are one pulse given twice. What cannot be measured is NaN.
    """
    times_s = np.asarray(times_s, float)
    order = np.argsort(times_s, kind="stable")
    times_s = times_s[order].clip(0, audio.duration_s)
    fences = np.concatenate([[0], (times_s[1:] + times_s[:-1]) / 2, [audio.duration_s]])
    estimator = paper if profile == "mediterranean" else wideband

    found: Columns = {name: np.empty(len(times_s)) for name in COLUMNS}
    found["spectrum"] = np.empty((len(times_s), len(wideband.HZ)))
    for first in range(0, len(times_s), estimator.BATCH):
        rows = slice(first, first + estimator.BATCH)
        for name, values in estimator.measure(audio, times_s[rows], fences[:-1][rows], fences[1:][rows]).items():
            found[name][rows] = values

    silent = np.isnan(found["level_db"])
    for name in COLUMNS[1:]:
        found[name][silent] = np.nan
    found["time_s"] = np.where(silent, times_s, found["time_s"]).clip(0, (len(audio.samples) - 1) / audio.rate)
    found["own_center_hz"] = found["center_hz"].copy()
    spectra = found.pop("spectrum")
    if estimator is wideband:
        found["center_hz"] = pool_centers(found, spectra)
    close = np.diff(found["time_s"], prepend=-np.inf, append=np.inf) < OVERLAP_S
    found["overlapped"] = close[:-1] | close[1:]
    back = np.argsort(order)
    return {name: values[back] for name, values in found.items()}
