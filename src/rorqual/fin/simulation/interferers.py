"""Sounds that are not fin whale song, above all those that detectors mistake for it.

Each function adds one source to a track of white noise of unit variance, so levels are relative to the noise.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft

from rorqual.fin import RATE
from rorqual.fin.simulation.signals import (
    add_at,
    amplitude,
    band,
    filtered,
    frequencies,
    glide,
    log_uniform,
    phase_of,
    swell,
    wander,
    white,
)

Interferer = Callable[[np.random.Generator, np.ndarray], None]


def _regular(rng: np.random.Generator, track: np.ndarray, period_s: float) -> np.ndarray:
    """Times in a rhythm, through the whole track or a part of it."""
    duration_s = len(track) / RATE
    steps = period_s * (1 + log_uniform(rng, 0.002, 0.12) * rng.standard_normal(int(duration_s / period_s) + 2))
    times_s = np.cumsum(steps) - period_s * rng.uniform(0, 2)
    return times_s if rng.random() < 0.6 else times_s + rng.uniform(-0.7, 0.7) * duration_s


def _any_times(rng: np.random.Generator, track: np.ndarray) -> np.ndarray:
    """Times that are scattered, bunched or regular."""
    duration_s, pattern = len(track) / RATE, rng.random()
    if pattern < 0.55:
        return rng.uniform(0, duration_s, 1 + int(duration_s / log_uniform(rng, 4, 200)))
    if pattern < 0.75:
        return rng.uniform(0, duration_s) + rng.normal(0, log_uniform(rng, 2, 30), rng.integers(2, 20))
    return _regular(rng, track, log_uniform(rng, 3, 40))


def _repeat(
    rng: np.random.Generator, track: np.ndarray, sounds: list[np.ndarray], times_s: np.ndarray, level_db: float
) -> None:
    """Add one of the sounds at each time, with an energy of about `level_db` over the noise's spectral density."""
    sounds = [sound * np.sqrt(2 / (np.sum(sound**2) + 1e-20)) for sound in sounds]
    spread_db = rng.uniform(0.5, 6)
    for time_s in times_s:
        sound = sounds[rng.integers(len(sounds))]
        add_at(track, sound * amplitude(rng.normal(level_db, spread_db)), round(time_s * RATE))


def _level_db(rng: np.random.Generator) -> float:
    """Most sources are faint."""
    return 11 + min(rng.exponential(11), 45)


def _decay(length: int, rise_s: float, decay_s: float) -> np.ndarray:
    time_s = np.arange(length, dtype=np.float32) / RATE
    return -np.expm1(-time_s / rise_s) * np.exp(-time_s / decay_s) * np.linspace(1, 0, length, dtype=np.float32)


def _voice(rng: np.random.Generator, contour_hz: np.ndarray, envelope: np.ndarray, harmonics: np.ndarray) -> np.ndarray:
    """A tonal sound with the given harmonic amplitudes, leaving out those that the sample rate cannot hold."""
    phase, sound = phase_of(contour_hz), np.zeros(len(contour_hz))
    for number, strength in enumerate(harmonics, 1):
        audible = np.clip((RATE / 2 - number * contour_hz) / 4, 0, 1)
        sound += strength * audible * np.sin(number * phase + rng.uniform(0, 2 * np.pi))
    return sound * envelope


def _reverberant(rng: np.random.Generator, sound: np.ndarray) -> np.ndarray:
    """The sound by a direct path and a few later ones."""
    heard = np.pad(sound, (0, 2 * RATE))
    for _ in range(rng.integers(4)):
        add_at(heard, sound * rng.uniform(-0.7, 0.7), round(log_uniform(rng, 0.03, 2) * RATE))
    return heard


def knocks(rng: np.random.Generator, track: np.ndarray) -> None:
    """Blows on the mooring and electrical clicks: a sudden start, then a rattle or a dull thump."""
    hz, sounds = frequencies(1024), []
    high_hz, decay_s = log_uniform(rng, 14, 200), log_uniform(rng, 0.005, 0.6)
    low_hz = log_uniform(rng, 2, min(45, high_hz / 1.8))
    for _ in range(4):
        blow = np.pad(white(rng, 824) * _decay(824, 0.005, decay_s * rng.uniform(0.5, 2)), (200, 0))
        sounds.append(filtered(blow, band(hz, low_hz, high_hz * rng.uniform(0.8, 1.3), rng.uniform(1.5, 6))))
    _repeat(rng, track, sounds, _any_times(rng, track), _level_db(rng))


def ringing(rng: np.random.Generator, track: np.ndarray) -> None:
    """A struck frame or cable, which rings at its own steady frequencies."""
    modes_hz = [log_uniform(rng, 9, 45), *rng.uniform(6, 90, rng.integers(4))]
    time_s, decay_s, sounds = np.arange(800) / RATE, log_uniform(rng, 0.05, 1.5), []
    for _ in range(3):
        ring = sum(rng.uniform(0.3, 1) * np.sin(2 * np.pi * hz * time_s) for hz in modes_hz)
        blow = white(rng, 800) * _decay(800, 0.002, 0.03) * rng.uniform(0, 2)
        sounds.append(ring * _decay(800, 0.01, decay_s) + blow)
    _repeat(rng, track, sounds, _any_times(rng, track), _level_db(rng))


def creaks(rng: np.random.Generator, track: np.ndarray) -> None:
    """A working mooring: short groans, each of which excites a different few of its resonances."""
    hz, sounds = frequencies(1024), []
    step, depth_db = rng.uniform(1.5, 6) / hz[1], rng.uniform(4, 12)
    resonances = wander(rng, len(hz), step)
    slope = band(hz, log_uniform(rng, 3, 20), log_uniform(rng, 25, 150), 2)
    for _ in range(8):
        length = round(log_uniform(rng, 0.15, 1.8) * RATE)
        groan = np.pad(white(rng, length) * swell(length, rng.uniform(0.15, 0.5), 1), (300, 724 - length))
        ripple_db = depth_db * (resonances + 0.6 * wander(rng, len(hz), step))
        sounds.append(filtered(groan, slope * 10 ** (ripple_db / 20)))
    _repeat(rng, track, sounds, _any_times(rng, track), _level_db(rng))


def groans(rng: np.random.Generator, track: np.ndarray) -> None:
    """A line that sticks and slips, or a fish's grunt: as short and low as a back-beat, but rich in harmonics."""
    pitch_hz, duration_s, sounds = log_uniform(rng, 12, 28), log_uniform(rng, 0.4, 1.6), []
    timbre_db, wobble_hz = np.append(0, rng.normal(rng.uniform(-10, 2), 4, 6)), log_uniform(rng, 0.05, 0.8)
    for _ in range(8):
        length, start_hz = round(duration_s * rng.uniform(0.7, 1.3) * RATE), pitch_hz * rng.normal(1, 0.04)
        contour_hz = glide(start_hz, start_hz * rng.normal(1, 0.05), 0, length)
        contour_hz += wobble_hz * wander(rng, length, RATE / 5)
        harmonics = 10 ** ((timbre_db + rng.normal(0, 4, len(timbre_db))) / 20)
        envelope = swell(length, rng.uniform(0.25, 0.6), rng.uniform(0.5, 1.5))
        rasp = white(rng, length) * envelope * log_uniform(rng, 0.02, 1)
        sounds.append(_voice(rng, contour_hz, envelope, harmonics) + rasp)
    _repeat(rng, track, sounds, _any_times(rng, track), _level_db(rng) + 2)


def airguns(rng: np.random.Generator, track: np.ndarray) -> None:
    """A seismic survey: shots in a strict rhythm, rippled by the bubble and smeared by the path."""
    hz, high_hz = frequencies(2048), log_uniform(rng, 24, 120)
    gain = band(hz, log_uniform(rng, 4, high_hz / 2.2), high_hz, rng.uniform(2, 6))
    gain *= 1 + rng.uniform(0, 0.8) * np.cos(2 * np.pi * hz / rng.uniform(5, 14))
    # In the deep sound channel, high frequencies arrive last.
    dispersion = np.exp(-1j * np.pi * max(0.0, rng.uniform(-0.04, 0.06)) * hz**2)
    envelope = np.pad(_decay(1648, log_uniform(rng, 0.01, 1), log_uniform(rng, 0.04, 2)), (400, 0))
    shared, change = white(rng, 2048), rng.uniform(0, 1.5)
    sounds = [filtered((shared + change * white(rng, 2048)) * envelope, gain * dispersion) for _ in range(4)]
    _repeat(rng, track, sounds, _regular(rng, track, rng.uniform(6, 30)), _level_db(rng))


def earthquakes(rng: np.random.Generator, track: np.ndarray) -> None:
    """Rumbles of a few seconds to a few minutes."""
    for _ in range(rng.integers(1, 4)):
        length = fft.next_fast_len(round(log_uniform(rng, 4, 200) * RATE), real=True)
        gain = band(frequencies(length), rng.uniform(2, 10), log_uniform(rng, 8, 45), rng.uniform(2, 6))
        envelope = _decay(length, log_uniform(rng, 0.001, 0.5) * length / RATE, length / RATE / 4)
        envelope *= np.exp(rng.uniform(0, 0.5) * wander(rng, length, log_uniform(rng, 0.5, 8) * RATE))
        rumble = filtered(white(rng, length), gain) * envelope / envelope.max()
        add_at(track, rumble * amplitude(rng.uniform(3, 45)), int(rng.integers(-length // 2, len(track))))


def flow(rng: np.random.Generator, track: np.ndarray) -> None:
    """Gusts of noise from currents, surf and cavitating propellers."""
    high_hz = log_uniform(rng, 10, 150)
    gain = band(frequencies(len(track)), log_uniform(rng, 2, high_hz / 2), high_hz, rng.uniform(1.5, 8))
    gusts = np.exp(rng.uniform(0.3, 1.3) * wander(rng, len(track), log_uniform(rng, 0.2, 8) * RATE))
    gusts *= np.exp(rng.uniform(0, 1) * wander(rng, len(track), 40 * RATE))
    track += filtered(white(rng, len(track)) * gusts, gain) * amplitude(rng.uniform(-10, 14))


def strum(rng: np.random.Generator, track: np.ndarray) -> None:
    """A cable that hums in the current, swelling and fading, with harmonics."""
    length = min(len(track), round(log_uniform(rng, 20, 400) * RATE))
    drift = log_uniform(rng, 0.003, 0.05) * wander(rng, length, log_uniform(rng, 0.5, 20) * RATE)
    envelope = np.exp(rng.uniform(0.3, 1.3) * wander(rng, length, log_uniform(rng, 0.5, 8) * RATE))
    envelope *= swell(length, sharpness=0.5)
    hum = _voice(rng, log_uniform(rng, 5, 38) * (1 + drift), envelope, rng.random(rng.integers(1, 5)))
    add_at(track, hum * amplitude(rng.uniform(-16, 8)), int(rng.integers(len(track) - length + 1)))


def machinery(rng: np.random.Generator, track: np.ndarray) -> None:
    """The steady lines of ships' propellers and of the recorder's own electronics."""
    hz, lines = frequencies(len(track)), np.zeros(len(track) // 2 + 1, np.complex64)
    spacing_hz, width_hz, level_db = log_uniform(rng, 3, 30), log_uniform(rng, 0.002, 0.4), rng.uniform(-14, 16)
    width = max(1, round(width_hz / hz[1]))
    for line_hz in np.arange(spacing_hz, 95, spacing_hz):
        line = white(rng, 2 * width).view(np.complex64) * len(track) / np.sqrt(8 * width)
        add_at(lines, line * amplitude(rng.normal(level_db, 8)), round(line_hz / hz[1]))
    track += fft.irfft(lines, len(track))


def ship(rng: np.random.Generator, track: np.ndarray) -> None:
    """A passing ship, whose direct and surface paths interfere in gliding bands."""
    length, source = len(track), white(rng, len(track))
    time_s = np.arange(length) / RATE - rng.uniform(0, length / RATE)
    nearness = 1 / np.hypot(1, time_s / log_uniform(rng, 15, 200))
    delayed = source[(np.arange(length) - nearness * log_uniform(rng, 0.03, 0.5) * RATE).astype(int) % length]
    beat = 1 + rng.uniform(0, 0.7) * np.sin(2 * np.pi * rng.uniform(0.8, 8) * time_s)
    gain = band(frequencies(length), log_uniform(rng, 5, 50), 120, 2)
    track += filtered(((source - delayed) * beat * nearness).astype(np.float32), gain) * amplitude(rng.uniform(0, 25))


def blue_whale(rng: np.random.Generator, track: np.ndarray) -> None:
    """Tonal or pulsed moans of 6 to 20 s, in the fin whale's own band."""
    length, start_hz = round(rng.uniform(6, 20) * RATE), rng.uniform(14, 28)
    contour_hz = glide(start_hz, start_hz - rng.uniform(0, 2), rng.uniform(0, 3), length)
    if start_hz > 24:  # the Antarctic Z call steps down in its middle
        contour_hz -= 4 * (1 + np.tanh(np.linspace(-0.5, 0.5, length) * length / RATE / rng.uniform(0.5, 1.2)))
    envelope = swell(length, rng.uniform(0.3, 0.7), rng.uniform(0.3, 1))
    if rng.random() < 0.3:
        envelope *= np.sin(np.pi * rng.uniform(1, 2) * np.arange(length) / RATE) ** 2
    harmonics = np.array([1, *rng.random(4) ** 3])
    sounds = [_reverberant(rng, _voice(rng, contour_hz, envelope, harmonics)) for _ in range(2)]
    _repeat(rng, track, sounds, _regular(rng, track, rng.uniform(30, 130)), _level_db(rng) + 6)


def moans(rng: np.random.Generator, track: np.ndarray) -> None:
    """Level or rising calls of Bryde's whales, Omura's whales and fish."""
    start_hz, sounds = log_uniform(rng, 14, 60), []
    # Under a second and a half, a level call at 15 to 21 Hz is a fin whale's back-beat.
    duration_s = log_uniform(rng, 2.2 if start_hz < 23 else 0.4, 6)
    rise = rng.uniform(-0.04, 0.04) if rng.random() < 0.7 else rng.uniform(0.15, 0.8)
    harmonics = np.array([1, *rng.random(rng.integers(4)) ** 2])
    for _ in range(3):
        length = round(duration_s * rng.uniform(0.9, 1.2) * RATE)
        contour_hz = glide(start_hz, start_hz * (1 + rise), 0, length) + 0.2 * wander(rng, length, RATE / 2)
        envelope = swell(length, rng.uniform(0.25, 0.7), rng.uniform(0.4, 1.5))
        sounds.append(_reverberant(rng, _voice(rng, contour_hz, envelope, harmonics)))
    _repeat(rng, track, sounds, _any_times(rng, track), _level_db(rng))


def downsweeps(rng: np.random.Generator, track: np.ndarray) -> None:
    """The lowest notes of humpbacks, and the downsweeps of sei and blue whales, which all start above song."""
    end_hz, duration_s = log_uniform(rng, 23, 60), log_uniform(rng, 0.5, 4)
    start_hz, sounds = max(44, end_hz * rng.uniform(1.15, 2.8)), []
    harmonics = np.array([1, *rng.random(rng.integers(3))])
    for _ in range(3):
        length, pitch = round(duration_s * rng.uniform(0.8, 1.2) * RATE), rng.uniform(0.95, 1.1)
        contour_hz = pitch * glide(start_hz, end_hz, rng.uniform(-1, 2.5), length)
        envelope = swell(length, rng.uniform(0.25, 0.6), rng.uniform(0.4, 2))
        sounds.append(_reverberant(rng, _voice(rng, contour_hz, envelope, harmonics)))
    _repeat(rng, track, sounds, _any_times(rng, track), _level_db(rng) + 4)


def pulse_trains(rng: np.random.Generator, track: np.ndarray) -> None:
    """Minke whales' thumps, fishes' drumming and humpbacks' growls."""
    length, pulses_hz = fft.next_fast_len(round(log_uniform(rng, 0.6, 50) * RATE), True), log_uniform(rng, 1, 30)
    turns = phase_of(glide(pulses_hz, pulses_hz * rng.uniform(0.6, 1.6), 0, length)) // (2 * np.pi)
    low_hz = log_uniform(rng, 20, 70)
    gain = band(frequencies(length), low_hz, low_hz * rng.uniform(2, 4), 2)
    train = filtered(np.diff(turns, prepend=0) * swell(length, sharpness=0.6), gain)
    times_s = _regular(rng, track, length / RATE * rng.uniform(1.5, 5) + 3)
    _repeat(rng, track, [train], times_s, _level_db(rng) + 10 * np.log10(1 + length / RATE))


INTERFERERS: dict[Interferer, float] = {
    knocks: 5,
    ringing: 1.5,
    creaks: 3.5,
    groans: 3,
    airguns: 3.5,
    earthquakes: 1.5,
    flow: 3,
    strum: 1.5,
    machinery: 2.5,
    ship: 0.7,
    blue_whale: 1,
    moans: 1.5,
    downsweeps: 1.5,
    pulse_trains: 0.8,
}
"""Each source, and how often it is drawn."""


def interfere(rng: np.random.Generator, track: np.ndarray, count: int) -> None:
    """Add `count` random sources to a track of white noise."""
    sources, weights = list(INTERFERERS), np.array(list(INTERFERERS.values()))
    for choice in rng.choice(len(sources), count, p=weights / weights.sum()):
        sources[choice](rng, track)
