"""The estimator of Best et al. (2022), section 2.7."""

import numpy as np

from rorqual.dsp.audio import Audio, Columns
from rorqual.fin.measurement.windows import band_edges, cut_windows, decibels, quantile_where

WINDOW_S = 8
RATE = 250
FRAME, FFT, HOP = 256, 1024, 8
BATCH = 16
BINS = 205  # up to 50 Hz; the band-pass leaves nothing above


def measure(audio: Audio, times_s: np.ndarray, earliest_s: np.ndarray, latest_s: np.ndarray) -> Columns:
    """Equations 1 to 3 for a batch of pulses, each sought between its earliest and latest time."""
    windows, begin_s = cut_windows(audio, times_s, round(WINDOW_S * audio.rate))
    power = _spectrogram(windows, audio.rate)
    hz = np.arange(BINS) * RATE / FFT
    frame_s = begin_s[:, None] + (HOP * np.arange(power.shape[2]) + FRAME / 2) / RATE
    half_frame_s, half_hop_s = FRAME / 2 / RATE, HOP / 2 / RATE
    recorded = (frame_s >= half_frame_s) & (frame_s <= audio.duration_s - half_frame_s)

    allowed = (frame_s >= earliest_s[:, None] - half_hop_s) & (frame_s <= latest_s[:, None] + half_hop_s)
    loudest = np.where(allowed, power[:, (hz >= 18) & (hz <= 22)].max(axis=1), -1).argmax(axis=1)
    time_s = frame_s[np.arange(len(loudest)), loudest]
    lag_s = frame_s - time_s[:, None]

    envelope = power.max(axis=2, where=(np.abs(lag_s) <= 0.6)[:, None], initial=0)
    envelope -= quantile_where(power, recorded[:, None], 0.5)
    peak = envelope.argmax(axis=1)
    low_hz, high_hz = band_edges(envelope, peak, hz)

    band = power[:, (hz >= 15) & (hz <= 25)]
    quiet = recorded & ((lag_s < -1) | (lag_s > 3))
    background = quantile_where(band.reshape(len(band), -1), np.tile(quiet, band.shape[1]), 0.5)
    level_db = decibels(envelope.max(axis=1))
    return {
        "time_s": time_s,
        "center_hz": (low_hz + high_hz) / 2,
        "peak_hz": hz[peak],
        "bandwidth_hz": high_hz - low_hz,
        "snr_db": np.where(quiet.any(axis=1), level_db - decibels(background), np.nan),
        "level_db": level_db,
    }


def _spectrogram(windows: np.ndarray, rate: float) -> np.ndarray:
    """Power by pulse, frequency and frame, scaled so that a steady tone reads its mean square."""
    from scipy import fft, signal

    band_pass = signal.butter(3, [10, 30], "bandpass", fs=rate, output="sos")
    filtered = signal.resample(signal.sosfiltfilt(band_pass, windows), WINDOW_S * RATE, axis=1)
    taper = np.hanning(FRAME)
    taper *= np.sqrt(2) / taper.sum()
    frames = np.lib.stride_tricks.sliding_window_view(filtered.astype(np.float32), FRAME, axis=1)[:, ::HOP]
    spectra = fft.rfft(frames * taper.astype(np.float32), FFT)[..., :BINS]
    return np.ascontiguousarray(np.abs(spectra).transpose(0, 2, 1)) ** 2
