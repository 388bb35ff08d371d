"""A recording of a named population at a chosen signal-to-noise ratio."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import fft

from rorqual.dsp.audio import Audio
from rorqual.errors import UsageError
from rorqual.fin import RATE
from rorqual.fin.simulation.interferers import interfere
from rorqual.fin.simulation.noise import on_bins, plain_ocean
from rorqual.fin.simulation.populations import POPULATIONS, Population
from rorqual.fin.simulation.signals import add_at, amplitude, filtered, frequencies, white

NOISE_SCALE = 0.003
"""Puts the noise 50 dB under full scale, so that loud song fits in 16 bits."""
INTERFERENCE_SPAN = 300 * RATE
ECHO_LOSS_DB = 4.0
SINGER_LOSS_DB = 4.0
TRUTH_COLUMNS = ["time_s", "singer", "song", "type", "peak_hz", "snr_db", "echo"]


@dataclass(frozen=True)
class Simulation:
    """A simulated recording, the same without its noise, and a row for each arrival of a pulse.

    `truth` has `time_s` (the energy peak), `singer`, `song`, `type` ("A" or "B"), `peak_hz` (the frequency at the
    energy peak), `snr_db` and `echo`, in order of time.
    """

    audio: Audio
    clean: Audio
    truth: pd.DataFrame


def simulate(
    population: str | Population = "mediterranean",
    duration_s: float = 600,
    snr_db: float = 20,
    *,
    seed: int = 0,
    singers: int = 1,
    echo_delays_s: Sequence[float] = (),
    interferers: int = 0,
) -> Simulation:
    """Simulate fin whale song in ocean noise, at 200 Hz.

    `snr_db` follows equation 3 of Best et al.: the top of the noise-free pulse's spectrogram (1.024 s Hann window)
    over the noise's median at 15 to 25 Hz. It is about 10 dB more than the pulse's mean power over the noise
    power in that band. Measured in noise, a faint pulse reads higher: noise alone gives about 6 dB.

    Each further singer is 4 dB fainter than the last, with its own tempo and pitch; `singers=0` gives noise alone.
    Each echo is 4 dB fainter than the last. `interferers` other sources sound in every five minutes.
    """
    if isinstance(population, str):
        if population not in POPULATIONS:
            raise UsageError(f"No simulated population is called {population!r}: choose from {', '.join(POPULATIONS)}.")
        population = POPULATIONS[population]
    noise_rng, *singer_rngs = np.random.default_rng(seed).spawn(1 + singers)
    clean = np.zeros(round(duration_s * RATE), np.float32)
    rows = [
        row
        for singer, rng in enumerate(singer_rngs)
        for row in _add_singer(rng, clean, population, singer, snr_db - SINGER_LOSS_DB * singer, echo_delays_s)
    ]
    truth = pd.DataFrame(rows, columns=TRUTH_COLUMNS).astype({"time_s": float, "echo": bool})
    truth["song"] = truth.groupby(["singer", "song"]).ngroup()
    noisy = clean + _noise(noise_rng, len(clean), interferers)
    return Simulation(
        Audio(noisy * NOISE_SCALE, RATE, RATE),
        Audio(clean * NOISE_SCALE, RATE, RATE),
        truth.sort_values("time_s", ignore_index=True),
    )


def _noise(rng: np.random.Generator, length: int, interferers: int) -> np.ndarray:
    track = white(rng, fft.next_fast_len(max(length, INTERFERENCE_SPAN), real=True))
    for span in np.array_split(track, len(track) // INTERFERENCE_SPAN):
        interfere(rng, span, interferers)
    return filtered(track, on_bins(plain_ocean().ambient, frequencies(len(track))))[:length]


def _add_singer(
    rng: np.random.Generator,
    track: np.ndarray,
    population: Population,
    singer: int,
    snr_db: float,
    echo_delays_s: Sequence[float],
) -> list[tuple[object, ...]]:
    """Mix one singer into the track, and return its rows of the truth table. Only whole notes are sung."""
    tempo, pitch_hz = 1 + 0.13 * singer, 0.5 * singer
    # The plain ocean's mean power is 1 at 20 Hz, and the median of noise power is ln 2 of its mean.
    gains = [np.sqrt(np.log(2) / note.peak_power()) for note in population.notes]
    rows: list[tuple[object, ...]] = []
    for time_s, kind, song in zip(*population.sing(rng, len(track) / RATE / tempo), strict=True):
        note, shift_hz = population.notes[kind], rng.normal(pitch_hz, population.jitter_hz, 1)
        sound = note.waveforms(shift_hz, rng.uniform(0, 2 * np.pi, 1))[0] * gains[kind]
        for path, delay_s in enumerate([0.0, *echo_delays_s]):
            first, level_db = round((time_s * tempo + delay_s) * RATE), snr_db - ECHO_LOSS_DB * path
            if 0 <= first <= len(track) - len(sound):
                add_at(track, sound * amplitude(level_db), first)
                peak_s, peak_hz = (first + note.peak_sample) / RATE, note.peak_hz + shift_hz[0]
                rows.append((peak_s, singer + 1, song, "AB"[kind], peak_hz, level_db, path > 0))
    return rows
