"""Simulated humpback song in ocean noise, with the truth about every unit and phrase.

A song's design (its units, phrases and theme order) has one seed and the singer another, so several singers can
sing one song, each at its own pitch and tempo and with its own numbers of repeats.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from string import ascii_uppercase

import numpy as np
import pandas as pd
import scipy.fft

from rorqual.errors import UsageError

NOISE_RMS = 0.01
UNIT_COLUMNS = ["begin_s", "end_s", "low_hz", "high_hz", "unit", "phrase", "phrase_type", "theme", "cycle"]

# Pitch (Hz), length (s), contour (octaves at even steps), and the share of the sound that comes in pulses.
_KINDS: dict[str, tuple[tuple[float, float], tuple[float, float], tuple[float, ...], float]] = {
    "moan": ((110, 420), (1.0, 2.4), (0, 0.05, 0.05, -0.05), 0),
    "whup": ((90, 260), (0.2, 0.45), (0, 0.1, 0.5, 1.4), 0),
    "rising-cry": ((280, 560), (0.7, 1.6), (0, 0.1, 0.35, 0.7), 0),
    "growl": ((70, 160), (0.8, 1.9), (0, 0.1, 0, -0.1), 0.9),
    "falling-cry": ((420, 820), (0.7, 1.7), (0, -0.1, -0.45, -0.8), 0),
    "grunt": ((80, 200), (0.18, 0.35), (0.2, 0, -0.2), 0.5),
    "arch": ((220, 520), (0.8, 1.7), (0, 0.5, 0.6, 0.4, -0.1), 0),
    "warble": ((300, 700), (1.1, 2.1), (0, 0.25, -0.05, 0.25, -0.05, 0.25, 0), 0),
    "shriek": ((1200, 2600), (0.5, 1.3), (0, 0.3, 0.35, 0.1), 0),
    "chirp": ((520, 800), (0.15, 0.3), (0.2, 0, -0.6), 0),
}


@dataclass(frozen=True)
class Simulation:
    """Simulated audio and its truth.

    `units` has `begin_s, end_s, low_hz, high_hz, unit, phrase, phrase_type, theme, cycle`; it leaves out units
    too high for the sample rate. `phrases` has the same columns but `unit`. A phrase runs from the start of its
    first unit to the end of its last. `phrase` and `cycle` count from 1, and `theme` is the theme's place in the song.
    """

    samples: np.ndarray
    rate: float
    units: pd.DataFrame
    phrases: pd.DataFrame


@dataclass(frozen=True)
class _Unit:
    name: str
    pitch_hz: float
    duration_s: float
    contour: np.ndarray
    pulsed: float
    pulse_hz: float
    formant_hz: float
    level_db: float


@dataclass(frozen=True)
class _Subphrase:
    units: tuple[_Unit, ...]
    repeats: int
    pause_s: float


@dataclass(frozen=True)
class _Theme:
    subphrases: tuple[_Subphrase, ...]
    phrases: int
    glide: float  # octaves from the theme's first phrase to its last


def simulate_song(
    duration_s: float = 600.0,
    rate: float = 16000,
    *,
    song_seed: int = 0,
    singer_seed: int = 0,
    themes: int = 5,
    snr_db: float = 15.0,
    phrases_per_theme: int | None = None,
) -> Simulation:
    """One whale singing from the first theme on, in whole phrases, for `duration_s`.

    `snr_db` is a typical unit's level over the noise below 1 kHz. Themes have 3 to 7 phrases of about 8 to 20 s
    unless `phrases_per_theme` sets their usual number. The same seeds give the same song at every rate.
    """
    if not 1 <= themes <= len(ascii_uppercase):
        raise UsageError(f"themes must be from 1 to {len(ascii_uppercase)}, not {themes}")
    design = _compose(np.random.default_rng([song_seed, 0]), themes, phrases_per_theme)
    singer, voice, sea = (np.random.default_rng([song_seed, singer_seed, stream]) for stream in (1, 2, 3))
    samples = ocean_noise(duration_s, rate, seed=int(sea.integers(2**32)))
    response = _sea_response(sea, rate)
    rows = []
    for number, (cycle, theme, notes) in enumerate(_perform(design, singer), start=1):
        if notes[-1][1] > duration_s:
            break
        for begin_s, end_s, pitch_hz, unit in notes:
            contour_hz = pitch_hz * 2**unit.contour
            if contour_hz.min() > 0.45 * rate:
                continue
            swell_db = 3 * np.sin(begin_s / 47 + singer_seed)  # the singer turns and drifts
            level = NOISE_RMS * 10 ** ((snr_db + unit.level_db + swell_db + voice.normal(0, 1.5)) / 20)
            _mix(samples, level * _voice(unit, contour_hz, end_s - begin_s, rate, voice), response, begin_s * rate)
            band = (0.9 * contour_hz.min(), min(rate / 2, max(3 * contour_hz.max(), 2 * unit.formant_hz)))
            rows.append((begin_s, end_s, *band, unit.name, number, ascii_uppercase[theme], theme + 1, cycle))
    samples /= max(1.0, float(np.abs(samples).max(initial=0)) / 0.99)
    units = pd.DataFrame(rows, columns=UNIT_COLUMNS)
    extent = {"begin_s": "min", "end_s": "max", "low_hz": "min", "high_hz": "max"}
    phrases = units.groupby(["phrase", "phrase_type", "theme", "cycle"], as_index=False).agg(extent)
    return Simulation(samples, rate, units, phrases[[name for name in UNIT_COLUMNS if name != "unit"]])


def ocean_noise(duration_s: float, rate: float = 16000, *, seed: int = 0) -> np.ndarray:
    """Sea noise without song, as float32: wind and shipping that swell and fade, an engine's hum, and snaps."""
    rng = np.random.default_rng([seed, 4])
    length, hop = round(duration_s * rate), scipy.fft.next_fast_len(round(2 * rate), real=True)
    hz = np.fft.rfftfreq(2 * hop, 1 / rate)
    shape = (1 + (hz / rng.uniform(80, 300)) ** 2) ** -rng.uniform(0.3, 0.5) * hz / np.hypot(hz, 15)
    for line_hz in rng.uniform(45, 120) * np.arange(1, 4):
        shape *= 1 + rng.uniform(0, 3) * np.exp(-0.5 * ((hz - line_hz) / 0.7) ** 2)
    shape *= NOISE_RMS * np.sqrt(hop / np.sum(shape[hz < 1000] ** 2))
    taper = np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop))  # its square sums to one at half overlap
    samples, swell_db = np.zeros(length + 3 * hop, np.float32), 0.0
    for first in range(0, length + hop, hop):
        swell_db = 0.95 * swell_db + rng.normal(0, 0.5)
        white = scipy.fft.rfft(rng.standard_normal(2 * hop, np.float32))
        samples[first : first + 2 * hop] += scipy.fft.irfft(white * shape) * taper * 10 ** (swell_db / 20)
    decay = np.exp(-np.arange(round(0.01 * rate)) / (0.002 * rate))
    for first in rng.integers(hop, length + hop + 1, rng.poisson(0.2 * duration_s)):
        samples[first : first + len(decay)] += NOISE_RMS * rng.uniform(1, 6) * decay * rng.normal(size=len(decay))
    return samples[hop : hop + length]


def _compose(rng: np.random.Generator, themes: int, phrases_per_theme: int | None) -> list[_Theme]:
    """Themes of two subphrases. The first opens with a unit of its own; the others are shared, as in real song."""
    low = [str(kind) for kind in rng.permutation([kind for kind in _KINDS if kind != "shriek"])]
    kinds = [low[index % len(low)] for index in range(themes)]
    kinds += [str(kind) for kind in rng.choice(list(_KINDS), themes + 1, replace=themes >= len(_KINDS))]
    units = [_invent_unit(rng, kind, number) for number, kind in enumerate(kinds, start=1)]
    design = []
    for opening, closing in zip(units[:themes], units[themes:], strict=False):
        shared = units[themes + rng.integers(themes + 1)]
        groups = [(opening, shared) if rng.random() < 0.4 else (opening,), (closing,)]
        length_s, share = rng.uniform(9, 18), rng.uniform(0.35, 0.65)
        subphrases = []
        for group, span_s in zip(groups, (share * length_s, (1 - share) * length_s), strict=True):
            pause_s = rng.uniform(0.3, 0.6) + rng.uniform(0.3, 0.7) * group[0].duration_s
            repeats = round(span_s / sum(unit.duration_s + pause_s for unit in group))
            subphrases.append(_Subphrase(group, min(max(repeats, 1), 8), pause_s))
        phrases, glide = int(rng.integers(3, 8)), rng.normal(0, 0.15) * (rng.random() < 0.5)
        design.append(_Theme(tuple(subphrases), phrases_per_theme or phrases, glide))
    return design


def _invent_unit(rng: np.random.Generator, kind: str, number: int) -> _Unit:
    pitch_hz, duration_s, contour, pulsed = _KINDS[kind]
    pitch = float(np.exp(rng.uniform(*np.log(pitch_hz))))
    return _Unit(
        name=f"{kind}-{number}",
        pitch_hz=pitch,
        duration_s=rng.uniform(*duration_s),
        contour=np.array(contour) * rng.uniform(0.7, 1.3) + rng.normal(0, 0.03, len(contour)),
        pulsed=pulsed,
        pulse_hz=rng.uniform(14, 40),
        formant_hz=pitch * rng.uniform(1, 3.5),
        level_db=rng.normal(0, 2.5),
    )


def _perform(
    design: list[_Theme], rng: np.random.Generator
) -> Iterator[tuple[int, int, list[tuple[float, float, float, _Unit]]]]:
    """Phrases without end, as cycle, theme, and each unit's begin, end, pitch and type."""
    octaves, tempo, now_s = rng.uniform(-0.15, 0.15), rng.uniform(0.88, 1.14), rng.uniform(1, 3)
    habits = rng.integers(-1, 2, (len(design), 2))
    for cycle in count(1):
        for index, theme in enumerate(design):
            for progress in np.linspace(-0.5, 0.5, max(2, theme.phrases + int(rng.integers(-1, 2)))):
                notes = []
                for subphrase, habit in zip(theme.subphrases, habits[index], strict=True):
                    # Whales vary the count of a quick series, and keep that of a few long units.
                    change = habit + rng.choice([-1, 0, 0, 0, 1]) if subphrase.repeats >= 4 else 0
                    for unit in subphrase.units * int(subphrase.repeats + change):
                        end_s = now_s + unit.duration_s * tempo * rng.lognormal(0, 0.06)
                        shift = octaves + theme.glide * progress + rng.normal(0, 0.025)
                        notes.append((now_s, end_s, unit.pitch_hz * 2**shift, unit))
                        now_s = end_s + subphrase.pause_s * tempo * rng.lognormal(0, 0.08)
                now_s += tempo * rng.uniform(0.4, 0.8)
                yield cycle, index, notes


def _voice(unit: _Unit, contour_hz: np.ndarray, duration_s: float, rate: float, rng: np.random.Generator) -> np.ndarray:
    """One unit at unit power: harmonics of a wavering contour, shaped by a formant."""
    place = np.linspace(0, 1, round(duration_s * rate))
    knots, corners = np.linspace(-1 / 16, 17 / 16, 37), np.linspace(0, 1, len(contour_hz))
    smooth_hz = np.convolve(np.interp(knots, corners, contour_hz), np.ones(5) / 5, "valid")
    hz = np.interp(place, knots[2:-2], smooth_hz * rng.lognormal(0, 0.006, len(smooth_hz)))
    phase = 2 * np.pi * np.cumsum(hz) / rate
    turn, harmonic = np.exp(1j * phase).astype(np.complex64), np.ones(len(place), np.complex64)
    sound, energy = np.zeros(len(place), np.float32), 0.0
    for order in range(1, 13):
        harmonic *= turn
        weight = (0.35 + np.exp(-2 * np.log2(order * unit.pitch_hz / unit.formant_hz) ** 2)) / order
        energy += weight**2 / 2
        if order * hz.min() < 0.48 * rate:
            sound += harmonic.imag * (weight * np.clip((0.48 * rate - order * hz) / (0.02 * rate), 0, 1))
    pulses = 1 + unit.pulsed * np.sin(2 * np.pi * unit.pulse_hz * duration_s * place)
    envelope = np.sin(np.pi / 2 * np.minimum(place / 0.1, (1 - place) / 0.15).clip(0, 1))
    return np.asarray(sound * pulses * envelope / np.sqrt(energy))


def _sea_response(rng: np.random.Generator, rate: float) -> np.ndarray:
    """The direct path, a few reflections from the surface and the floor, and a tail of reverberation."""
    delays_s, gains = rng.uniform(0.01, 0.25, 3), rng.uniform(0.1, 0.35, 3) * [-1, 1, -1]
    times_s = np.arange(round(rate)) / rate
    tail = np.exp(-times_s / rng.uniform(0.08, 0.2)) * rng.normal(size=len(times_s))
    response = 0.25 * tail / np.linalg.norm(tail)
    response[0] = 1
    response[(delays_s * rate).astype(int)] += gains
    return np.asarray(response)


def _mix(samples: np.ndarray, sound: np.ndarray, response: np.ndarray, begin: float) -> None:
    target = samples[round(begin) :][: len(sound) + len(response)]
    size = scipy.fft.next_fast_len(len(sound) + len(response), real=True)
    target += scipy.fft.irfft(scipy.fft.rfft(sound, size) * scipy.fft.rfft(response, size), size)[: len(target)]
