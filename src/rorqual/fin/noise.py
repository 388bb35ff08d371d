"""Background sound around 20 Hz: its level, the fin whale chorus, and a coarse spectrum."""

from itertools import pairwise

import numpy as np
from scipy import fft

from rorqual.dsp.audio import Audio, Columns

BLOCK_S = 300
"""One row of levels covers this long. Blocks are counted from the start of the piece's margin, not of its hour."""

BAND_HZ = (17, 25)
FLANKS_HZ = ((11, 14), (30, 34))
SPECTRUM_HZ = np.arange(8, 48)
SPECTRUM_COLUMNS = [f"psd_{hz}hz_db" for hz in SPECTRUM_HZ]

_USABLE = 0.45  # of the source rate: the anti-alias filter bends the spectrum above


def noise_levels(audio: Audio) -> Columns:
    """Levels in dB re full scale for each five minutes: `noise_db` in the song's band, and the spectrum per hertz.

    Each is a median over one-second frames, so the pulses of a nearby whale hardly count. `chorus_db` is the
    excess of the band over the line between its flanks. Frequencies that the recording lacks are NaN.
    """
    size = round(audio.rate)
    frames = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    window = np.hanning(size + 1)[:-1].astype(np.float32)
    power = np.abs(fft.rfft(frames * window)[:, SPECTRUM_HZ[0] : SPECTRUM_HZ[-1] + 1]) ** 2

    block = (audio.begin_s + np.arange(len(frames)) + 0.5) // BLOCK_S
    edges = np.append(np.unique(block, return_index=True)[1], len(frames))
    medians = np.array([_median(power[first:last]) for first, last in pairwise(edges)], np.float64)
    # The median of a periodogram is ln 2 times its mean.
    density = medians.reshape(-1, len(SPECTRUM_HZ)) * 2 / (audio.rate * np.sum(window**2) * np.log(2))
    density[:, _USABLE * audio.source_rate < SPECTRUM_HZ] = np.nan

    top = min(BAND_HZ[1], _USABLE * audio.source_rate)
    band = _mean_db(density, BAND_HZ[0], max(BAND_HZ[0], top))
    flanks = np.mean([_mean_db(density, *flank) for flank in FLANKS_HZ], axis=0)
    return {
        "time_s": (edges[:-1] + edges[1:]) / 2,
        "duration_s": np.diff(edges).astype(np.float32),
        "noise_db": (band + _db(np.diff(BAND_HZ))).astype(np.float32),
        "chorus_db": (band - flanks).astype(np.float32),
        # Half precision is good to 0.1 dB, and keeps a year of spectra under 10 MB.
        **dict(zip(SPECTRUM_COLUMNS, _db(density).T.astype(np.float16), strict=True)),
    }


def _median(rows: np.ndarray) -> np.ndarray:
    ordered = np.sort(rows, axis=0)  # several times as fast as np.median
    return (ordered[(len(rows) - 1) // 2] + ordered[len(rows) // 2]) / 2


def _mean_db(density: np.ndarray, low_hz: float, high_hz: float) -> np.ndarray:
    return _db(density[:, (low_hz <= SPECTRUM_HZ) & (high_hz >= SPECTRUM_HZ)].mean(axis=1))


def _db(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, 1e-30))
