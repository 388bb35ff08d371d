"""The default estimator: the paper's quantities, for notes anywhere from 15 to 30 Hz.

The band from 8 to 39 Hz is moved down to 31.25 complex samples a second, where a frame as long as the paper's
(1.024 s) is 32 samples and a spectrogram is one small matrix product.
"""

import functools

import numpy as np
from scipy import fft

from rorqual.dsp.audio import Audio, Columns
from rorqual.fin.measurement.windows import band_edges, bell, cut_windows, decibels, quantile_where

BATCH = 48
WINDOW_S = 20.48
FIRST_BIN, LENGTH, FRAME = 164, 640, 32
STEP_S = WINDOW_S / LENGTH
HZ = np.arange(10, 38.5, 0.4)
BIN_HZ = HZ[1] - HZ[0]

# Frame centres, in samples from the middle of the window: close together round the pulse, spread out for the noise.
NEAR = np.arange(-66, 67, 3)
FAR = np.array([step for step in range(-288, 289, 16) if not -32 <= step <= 64])
NEAR_S, FAR_S = NEAR * STEP_S, FAR * STEP_S

REACH_S = 1.15  # how far from the given time a pulse is sought: an arrival 2 s away stays out of it
GATE_S, GATE_END_S = 0.45, 0.85
SMOOTH_HZ = 0.5
MEAN_QUANTILE = 1 - 1 / np.e  # where the power of Gaussian noise, and of a steady tone, equals its mean
USABLE_BAND = 0.46  # of the source rate: a recorder's anti-alias filter falls away above it


def measure(audio: Audio, times_s: np.ndarray, earliest_s: np.ndarray, latest_s: np.ndarray) -> Columns:
    """Measure a batch of pulses, each by itself and between its earliest and latest time."""
    length = round(WINDOW_S * audio.rate)
    windows, begin_s = cut_windows(audio, times_s, length)
    middle_s = begin_s + WINDOW_S / 2
    baseband = fft.ifft(fft.rfft(windows, norm="forward")[:, FIRST_BIN:][:, :LENGTH], norm="forward")

    far_s = middle_s[:, None] + FAR_S
    recorded = (far_s >= 0.4) & (far_s <= audio.duration_s - 0.4)
    noise = quantile_where(_power(baseband, FAR).transpose(0, 2, 1).copy(), recorded[:, None], MEAN_QUANTILE)
    excess = _power(baseband, NEAR)
    excess -= noise[:, None]

    heard = USABLE_BAND * audio.source_rate >= HZ
    near_s = middle_s[:, None] + NEAR_S
    half_hop_s = (NEAR_S[1] - NEAR_S[0]) / 2
    allowed = (near_s >= earliest_s[:, None] - half_hop_s) & (near_s <= latest_s[:, None] + half_hop_s)
    offset_s, note = _find(excess, noise, allowed & (np.abs(NEAR_S) <= REACH_S), heard)

    lag_s = NEAR_S - offset_s[:, None]
    gate = (bell(lag_s, GATE_S) * (np.abs(lag_s) <= GATE_END_S)).astype(np.float32)
    spectrum = (gate[:, None] @ excess)[:, 0] @ _smoother(SMOOTH_HZ)
    peak, low_hz, high_hz = note_edges(spectrum, HZ[note])
    center_hz = (low_hz + high_hz) / 2
    blur_hz = 2 * np.sqrt(2 * np.log(4)) * SMOOTH_HZ
    bandwidth_hz = np.sqrt(np.maximum((high_hz - low_hz) ** 2 - blur_hz**2, 1))

    envelope = np.where(np.abs(lag_s[..., None]) <= 0.6, excess, 0).max(axis=1)
    level_db = decibels(envelope.max(axis=1, where=(low_hz[:, None] <= HZ) & (high_hz[:, None] >= HZ), initial=0))
    background = quantile_where(noise, heard & (np.abs(HZ - center_hz[:, None]) <= 5), 0.5) * np.log(2)

    # A sweep that is cut short, by the end of the audio or of its band, has no centre that can be known.
    time_s = middle_s + offset_s
    cut = (time_s < 0.4) | (time_s > audio.duration_s - 0.4)
    if not heard.all():
        top = max(heard.sum() - 1, 0)
        cut |= (high_hz > HZ[top]) & (spectrum[:, top] > spectrum[np.arange(len(peak)), peak] / 2)
    return {
        "time_s": time_s,
        "center_hz": np.where(cut, np.nan, center_hz),
        "peak_hz": HZ[peak] + BIN_HZ * _vertex(spectrum, peak),
        "bandwidth_hz": np.where(cut, np.nan, bandwidth_hz),
        "snr_db": np.where(recorded.any(axis=1), level_db - decibels(background), np.nan),
        "level_db": level_db,
        "spectrum": spectrum / np.maximum(background, 1e-9 * spectrum.max(axis=1) + 1e-30)[:, None],
    }


def note_edges(spectrum: np.ndarray, note_hz: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bin of each spectrum's top near `note_hz`, and the frequencies of that top's -6 dB edges."""
    peak = np.where(np.abs(HZ - note_hz[:, None]) <= 2.5, spectrum, -np.inf).argmax(axis=1)
    return peak, *band_edges(spectrum, peak, HZ)


def _find(excess: np.ndarray, noise: np.ndarray, allowed: np.ndarray, heard: np.ndarray) -> tuple[np.ndarray, ...]:
    """The time of each pulse's energy peak from the middle of its window, and the bin round which its note lies."""
    rows = np.arange(len(excess))
    smoother = _smoother(1.3)
    floor = noise @ smoother
    # Half whitened: enough that ship noise below the note is not taken for it, while an empty band stays empty.
    typical = np.median(floor[:, heard | ~heard.any()], axis=1, keepdims=True)
    floor = np.maximum((floor + typical) / 2, np.float32(1e-30))
    evidence = (excess.reshape(-1, len(HZ)) @ smoother).reshape(excess.shape)
    evidence /= floor[:, None]
    evidence += _prior()
    frame = np.where(allowed, evidence.max(axis=2), -np.inf).argmax(axis=1)
    note = evidence[rows, frame].argmax(axis=1)

    energy = (excess @ _smoother(3.5).T[note, :, None])[..., 0]
    frame = np.where(allowed & (np.abs(NEAR_S - NEAR_S[frame, None]) <= 0.5), energy, -np.inf).argmax(axis=1)
    return NEAR_S[frame] + (NEAR_S[1] - NEAR_S[0]) * _vertex(energy, frame), note


@functools.cache
def _prior() -> np.ndarray:
    """A handicap by frame and bin, in units of the noise, that matters only for a pulse barely above it."""
    unusual_hz = np.maximum(np.abs(HZ - 20.5) - 3, 0)
    handicap = np.minimum(0.35 * unusual_hz, 1.2) + 1.2 * NEAR_S[:, None] ** 2
    return np.where((HZ >= 14) & (HZ <= 31.5), -handicap, -np.inf).astype(np.float32)


def _power(baseband: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Power by pulse, frame and bin, scaled so that a steady tone reads its mean square."""
    frames = baseband.take(LENGTH // 2 + centres[:, None] + np.arange(FRAME) - FRAME // 2, axis=1)
    power = np.abs(frames.reshape(-1, FRAME) @ _transform())
    return np.square(power, out=power).reshape(len(baseband), len(centres), len(HZ))


@functools.cache
def _transform() -> np.ndarray:
    taper = np.hanning(FRAME + 1)[:-1]
    waves = np.exp(-2j * np.pi * np.outer(np.arange(FRAME) * STEP_S, HZ - FIRST_BIN / WINDOW_S))
    return (waves * taper[:, None] * np.sqrt(2) / taper.sum()).astype(np.complex64)


@functools.cache
def _smoother(sigma_hz: float) -> np.ndarray:
    """The matrix that blurs a spectrum by a Gaussian."""
    weights = bell(HZ - HZ[:, None], sigma_hz)
    weights[weights < 1e-4] = 0  # far tails would underflow, and subnormal numbers are slow
    return (weights / weights.sum(axis=0)).astype(np.float32)


def _vertex(curves: np.ndarray, at: np.ndarray) -> np.ndarray:
    """How far, in steps, each curve's true maximum lies from its sample `at`, by a parabola through three."""
    before, here, after = (curves[np.arange(len(at)), (at + step).clip(0, curves.shape[1] - 1)] for step in (-1, 0, 1))
    bend = 2 * (before - 2 * here + after)
    return np.divide(before - after, bend, out=np.zeros_like(bend), where=bend < 0).clip(-0.5, 0.5)
