"""Random scenes to train on: any ocean, any singers, any nuisance and any recorder."""

import numpy as np
from scipy import fft

from rorqual.dsp.audio import Audio
from rorqual.fin import RATE
from rorqual.fin.labels import LabelledAudio
from rorqual.fin.simulation.interferers import interfere
from rorqual.fin.simulation.noise import GRID_HZ, on_bins, random_ocean
from rorqual.fin.simulation.populations import POPULATIONS, random_population
from rorqual.fin.simulation.propagation import add_singer
from rorqual.fin.simulation.signals import amplitude, band, filtered, frequencies, log_uniform, wander, white

SCENE_S = 192
AUDIBLE_DB = 8.0
"""Fainter arrivals are labelled unsure."""
INAUDIBLE_DB = 4.0
"""Fainter arrivals are part of the noise."""

_LENGTH = SCENE_S * RATE
_HZ = frequencies(_LENGTH)
_SOURCE_RATES = {200: 0.45, 125: 0.03, 100: 0.38, 80: 0.03, 62.5: 0.03, 50: 0.08}


def random_scene(rng: np.random.Generator) -> LabelledAudio:
    """Up to `SCENE_S` seconds of audio with every pulse labelled. About half of all scenes hold no song."""
    singers = rng.choice(4, p=[0.5, 0.3, 0.13, 0.07])
    ocean = random_ocean(rng, chorus_chance=0.55 if singers else 0.25)
    source_rate = rng.choice(list(_SOURCE_RATES), p=list(_SOURCE_RATES.values()))
    passband = band(GRID_HZ, 0.01, source_rate * rng.uniform(0.42, 0.47), 30)

    track = white(rng, _LENGTH) * 10 ** (rng.uniform(0, 0.08) * wander(rng, _LENGTH, log_uniform(rng, 3, 60) * RATE))
    interfere(rng, track, rng.choice(3, p=[0.5, 0.35, 0.15]) if singers else rng.integers(1, 5))
    spectrum = fft.rfft(track) * on_bins(ocean.ambient, _HZ)
    if ocean.chorus.any():
        swells = np.exp(rng.uniform(0, 0.25) * wander(rng, _LENGTH, log_uniform(rng, 1, 10) * RATE))
        spectrum += fft.rfft(white(rng, _LENGTH) * swells) * on_bins(ocean.chorus, _HZ)

    song, arrivals = np.zeros(_LENGTH, np.float32), [np.empty((0, 2))]
    masking = ocean.total / np.maximum(passband, 1e-4)
    for _ in range(singers):
        named = rng.random() < 0.12
        population = POPULATIONS[rng.choice(list(POPULATIONS))] if named else random_population(rng)
        arrivals.append(add_singer(rng, song, population, _song_level_db(rng), masking))
    times_s, levels_db = np.concatenate(arrivals).T

    audio = _record(rng, fft.irfft(spectrum) + song, passband, source_rate)
    whole = (times_s > 0.3) & (times_s < audio.duration_s - 0.3)
    sure = whole & (levels_db >= AUDIBLE_DB)
    return LabelledAudio(audio, np.sort(times_s[sure]), unsure_s=times_s[~sure & (levels_db >= INAUDIBLE_DB)])


def _song_level_db(rng: np.random.Generator) -> float:
    """Most singers are far away."""
    return rng.uniform(*[(9, 19), (17, 32), (30, 65)][rng.choice(3, p=[0.5, 0.38, 0.12])])


def _record(rng: np.random.Generator, sound: np.ndarray, passband: np.ndarray, source_rate: float) -> Audio:
    """What a recorder with its usual faults makes of a sound."""
    if rng.random() < 0.15:
        limit = max(5 * np.median(np.abs(sound)), np.abs(sound).max() * log_uniform(rng, 0.1, 0.9))
        sound = np.clip(sound, -limit, limit)
    if rng.random() < 0.05:
        sound[rng.integers(_LENGTH) :] *= amplitude(rng.uniform(-20, 20))
    if rng.random() < 0.08:
        for first in rng.integers(_LENGTH, size=rng.integers(1, 5)):
            sound[first : first + round(log_uniform(rng, 0.01, 2) * RATE)] = 0
    sound = filtered(sound, on_bins(passband, _HZ))
    if rng.random() < 0.25:
        # Audio that was filtered or upsampled is empty above a band that its rate does not reveal.
        sound += white(rng, _LENGTH) * amplitude(rng.uniform(-70, -20))
        source_rate = RATE
    if rng.random() < 0.18:
        sound = sound[: round((60 if rng.random() < 0.6 else log_uniform(rng, 4, 120)) * RATE)]
    return Audio(sound.astype(np.float32), RATE, source_rate)
