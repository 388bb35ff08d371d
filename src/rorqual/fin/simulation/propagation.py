"""A singer as heard through the sea: blurred by close paths, repeated by far ones, fading with range."""

import numpy as np
from scipy import fft

from rorqual.fin import RATE
from rorqual.fin.simulation.noise import on_bins
from rorqual.fin.simulation.populations import Population
from rorqual.fin.simulation.signals import add_at, amplitude, frequencies, log_uniform, wander, white

_LENGTH = 1024
_LEAD = 64  # room for a filter to ring before the note
_HZ = frequencies(_LENGTH)
_THINNING = 4  # envelopes are found at a quarter of the rate
_ENVELOPE_SMOOTHING = np.exp(-2 * (np.pi * 0.15 * fft.rfftfreq(_LENGTH // _THINNING, _THINNING / RATE)) ** 2)


def add_singer(
    rng: np.random.Generator, track: np.ndarray, population: Population, level_db: float, noise: np.ndarray
) -> np.ndarray:
    """Mix a singer into a track, and return a row of (energy peak in seconds, level, path) for each arrival.

    A level is the energy below 40 Hz over the spectral density of `noise`: the SNR of a matched filter.
    Path 0 is the direct one.
    """
    lead_s = rng.uniform(10, 200)  # so that the track may open anywhere in a song or a rest
    times_s, kinds, _ = population.sing(rng, len(track) / RATE + lead_s)
    times_s, kinds = times_s[times_s > lead_s - 8] - lead_s, kinds[times_s > lead_s - 8]
    count = len(times_s)
    if not count:
        return np.empty((0, 3))
    spectra = _note_spectra(rng, population, kinds)
    weights = on_bins(noise, _HZ) ** -2 * (_HZ < 40)
    levels_db = level_db + rng.uniform(0, 3) * wander(rng, count, 6) + rng.normal(0, rng.uniform(0.3, 2), count)
    levels_db += rng.uniform(-7, 2) * kinds
    arrivals = []
    for path, (delay_s, loss_db) in enumerate(_paths(rng)):
        turn = np.linspace(0, rng.uniform(0, 1.2), count, dtype=np.float32)[:, None]
        close_paths = rng.choice(6, p=[0.38, 0.2, 0.15, 0.1, 0.1, 0.07])
        tail_s = log_uniform(rng, 0.15, 1.1) if rng.random() < 0.35 else 0
        early, late = (_response(rng, close_paths, tail_s) for _ in range(2))
        heard = spectra * (np.cos(turn) * early + np.sin(turn) * late)
        wanted_db = levels_db - loss_db + rng.normal(0, 0.7, count)
        heard *= np.sqrt(10 ** (wanted_db / 10) * _LENGTH / (np.abs(heard) ** 2 @ weights))[:, None]
        firsts = np.round((times_s + delay_s) * RATE).astype(int) - _LEAD
        for first, sound in zip(firsts, fft.irfft(heard), strict=True):
            add_at(track, sound, first)
        arrivals.append(np.column_stack([(firsts + _energy_peaks(heard)) / RATE, wanted_db, np.full(count, path)]))
    return np.concatenate(arrivals)


def _note_spectra(rng: np.random.Generator, population: Population, kinds: np.ndarray) -> np.ndarray:
    sounds = np.zeros((len(kinds), _LENGTH), np.float32)
    for kind, note in enumerate(population.notes):
        count = np.count_nonzero(kinds == kind)
        renditions = note.waveforms(rng.normal(0, population.jitter_hz, count), rng.uniform(0, 2 * np.pi, count))
        sounds[kinds == kind, _LEAD : _LEAD + renditions.shape[1]] = renditions
    return fft.rfft(sounds)


def _paths(rng: np.random.Generator) -> list[tuple[float, float]]:
    """The delay and loss of each separate arrival. In deep water the first is not always the loudest."""
    paths, spacing_s = [(0.0, 0.0)], rng.uniform(1.7, 4.5)
    for bounce in range(1, 1 + rng.choice(4, p=[0.45, 0.25, 0.2, 0.1])):
        paths.append((spacing_s * bounce * rng.uniform(0.95, 1.1), rng.uniform(-4, 12) + 5 * (bounce - 1)))
    return paths


def _response(rng: np.random.Generator, close_paths: int, tail_s: float) -> np.ndarray:
    """The spectrum of one arrival's impulse response: paths too close to tell apart, and perhaps a diffuse tail."""
    impulse = np.zeros(_LENGTH, np.float32)
    impulse[0] = 1
    for _ in range(close_paths):
        delay_s = log_uniform(rng, 0.015, 0.3) if rng.random() < 0.4 else rng.uniform(0.2, 1.2)
        impulse[round(delay_s * RATE)] += rng.uniform(-1.1, 1.1)
    if tail_s:
        tail = white(rng, 600) * np.exp(-np.arange(600) / RATE / tail_s)
        impulse[:600] += tail / np.linalg.norm(tail) * amplitude(rng.uniform(-18, 6))
    return fft.rfft(impulse) * (np.maximum(_HZ, 8) / 20) ** np.float32(rng.uniform(-1.5, 1.5))


def _energy_peaks(spectra: np.ndarray) -> np.ndarray:
    power = np.abs(fft.ifft(spectra[:, : _LENGTH // _THINNING])) ** 2
    return fft.irfft(fft.rfft(power) * _ENVELOPE_SMOOTHING).argmax(axis=1) * _THINNING
