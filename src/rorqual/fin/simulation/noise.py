"""The ocean's steady noise."""

from dataclasses import dataclass

import numpy as np

from rorqual.fin import RATE
from rorqual.fin.simulation.signals import amplitude, band, log_uniform, wander

GRID_HZ = np.linspace(0, RATE / 2, 401, dtype=np.float32)


@dataclass(frozen=True)
class Ocean:
    """Amplitude spectra on `GRID_HZ`, where white noise of unit variance is 1."""

    ambient: np.ndarray
    chorus: np.ndarray
    """The hum of many far fin whales."""

    @property
    def total(self) -> np.ndarray:
        """The spectrum of both together."""
        return np.hypot(self.ambient, self.chorus)


def on_bins(spectrum: np.ndarray, hz: np.ndarray) -> np.ndarray:
    """A spectrum on `GRID_HZ`, read at other frequencies."""
    return np.interp(hz, GRID_HZ, spectrum).astype(np.float32)


def plain_ocean() -> Ocean:
    """Noise that falls by 3 dB an octave, with no chorus."""
    return Ocean(np.sqrt(20 / np.maximum(GRID_HZ, 3)), np.zeros_like(GRID_HZ))


def random_ocean(rng: np.random.Generator, chorus_chance: float) -> Ocean:
    """Noise of any slope and ripple, perhaps with swell below 2 Hz and a chorus near 20 Hz."""
    ambient = (np.maximum(GRID_HZ, 2) / 20) ** rng.uniform(-1.5, 0.6)
    ambient *= 10 ** (wander(rng, len(GRID_HZ), rng.uniform(8, 80)) * rng.uniform(0, 4) / 20)
    ambient += band(GRID_HZ, 0.1, 0.5, 4) * log_uniform(rng, 0.1, 1000)
    chorus = np.zeros_like(GRID_HZ)
    if rng.random() < chorus_chance:
        low_hz = rng.uniform(16, 19.5)
        chorus = band(GRID_HZ, low_hz, 100, 16) * band(GRID_HZ, 1, low_hz + rng.uniform(2, 6), rng.uniform(5, 12))
        chorus *= amplitude(rng.uniform(0, 24))
    return Ocean(ambient, chorus)
