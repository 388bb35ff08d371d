"""Random scenes to train on: any ocean, any singers, any nuisance and any recorder."""

from dataclasses import replace

import numpy as np
from scipy import fft

from rorqual.dsp.audio import Audio
from rorqual.fin import RATE
from rorqual.fin.labels import LabelledAudio
from rorqual.fin.simulation.interferers import interfere
from rorqual.fin.simulation.noise import GRID_HZ, on_bins, random_ocean
from rorqual.fin.simulation.populations import POPULATIONS, random_population, variant
from rorqual.fin.simulation.propagation import add_singer
from rorqual.fin.simulation.signals import amplitude, band, filtered, frequencies, log_uniform, wander, white

SCENE_S = 192
CLEAR_DB = 14.0
"""Arrivals from this level up are always labelled as pulses."""
AUDIBLE_DB = 8.0
"""Fainter ones down to this level are too, unless they are echoes or other whales `BACKGROUND_DB` under the loudest."""
BACKGROUND_DB = 8.0
UNSURE_DB = 2.0
"""Arrivals that miss by less than this are unsure. The rest are part of the noise."""

_LENGTH = SCENE_S * RATE
_HZ = frequencies(_LENGTH)
# Mediterranean notes are narrow, so they are the hardest to tell from other blips and need the most examples.
_STYLES = {"any": 0.72, "mediterranean": 0.2, "atlantic": 0.04, "pacific": 0.04}
_SOURCE_RATES = {200: 0.45, 125: 0.03, 100: 0.38, 80: 0.03, 62.5: 0.03, 50: 0.08}


def random_scene(rng: np.random.Generator) -> LabelledAudio:
    """Up to `SCENE_S` seconds of audio with every pulse labelled. About half of all scenes hold no song."""
    singers = rng.choice(4, p=[0.5, 0.3, 0.13, 0.07])
    ocean = random_ocean(rng, chorus_chance=0.55 if singers else 0.25)
    source_rate = rng.choice(list(_SOURCE_RATES), p=list(_SOURCE_RATES.values()))
    passband = band(GRID_HZ, 0.01, source_rate * rng.uniform(0.42, 0.47), 30)

    track = white(rng, _LENGTH) * 10 ** (rng.uniform(0, 0.08) * wander(rng, _LENGTH, log_uniform(rng, 3, 60) * RATE))
    interfere(rng, track, int(rng.choice(3, p=[0.5, 0.35, 0.15]) if singers else rng.integers(1, 5)))
    spectrum = fft.rfft(track) * on_bins(ocean.ambient, _HZ)
    if ocean.chorus.any():
        swells = np.exp(rng.uniform(0, 0.25) * wander(rng, _LENGTH, log_uniform(rng, 1, 10) * RATE))
        spectrum += fft.rfft(white(rng, _LENGTH) * swells) * on_bins(ocean.chorus, _HZ)

    song = np.zeros(_LENGTH, np.float32)
    times_s, margins_db = _add_whales(rng, song, singers, noise=ocean.total / np.maximum(passband, 1e-4)).T
    if rng.random() < 0.12:  # an overloaded amplifier splatters loud sound over the whole band
        song *= 1 + white(rng, _LENGTH) * amplitude(rng.uniform(-28, -6))
    audio = _record(rng, fft.irfft(spectrum) + song, passband, source_rate)
    sure = (margins_db >= 0) & (times_s > 0.3) & (times_s < audio.duration_s - 0.3)
    return LabelledAudio(audio, np.sort(times_s[sure]), unsure_s=times_s[~sure & (margins_db > -UNSURE_DB)])


def _add_whales(rng: np.random.Generator, track: np.ndarray, singers: int, noise: np.ndarray) -> np.ndarray:
    """Mix in the singers, and return a row for each arrival: its time, and its level over what counts as a pulse."""
    songs = []
    for _ in range(singers):
        style = rng.choice(list(_STYLES), p=list(_STYLES.values()))
        population = variant(rng, POPULATIONS[style]) if style in POPULATIONS else random_population(rng)
        songs.append(add_singer(rng, track, population, _song_level_db(rng), noise))
    levels_db = [np.quantile(rows[:, 1], 0.8) if len(rows) else 0 for rows in songs]
    loudest_db = max(levels_db, default=0)
    background_db = np.clip(loudest_db - BACKGROUND_DB, AUDIBLE_DB, CLEAR_DB)
    arrivals = [np.empty((0, 2))]
    for (times_s, heard_db, paths), level_db in zip(map(np.transpose, songs), levels_db, strict=True):
        leading = (paths == 0) & (level_db == loudest_db)
        arrivals.append(np.column_stack([times_s, heard_db - np.where(leading, AUDIBLE_DB, background_db)]))
    if rng.random() < 0.35:
        # One or two faint notes of a far whale are no song, and nobody could confirm them.
        strays = replace(random_population(rng), song_s=(1, 25), rest_s=(20, 120))
        arrivals.append(add_singer(rng, track, strays, rng.uniform(6, 12), noise)[:, :2] - [0, CLEAR_DB + 1])
    return np.concatenate(arrivals)


def _song_level_db(rng: np.random.Generator) -> float:
    """Most singers are far away."""
    return rng.uniform(*[(9, 19), (17, 32), (30, 65)][rng.choice(3, p=[0.42, 0.43, 0.15])])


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
    if rng.random() < 0.26:
        sound = sound[: round((60 if rng.random() < 0.6 else log_uniform(rng, 4, 120)) * RATE)]
    return Audio(sound.astype(np.float32), RATE, source_rate)
