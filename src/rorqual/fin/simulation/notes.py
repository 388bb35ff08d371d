"""The fin whale's note: a downsweep of about a second near 20 Hz."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rorqual.fin import RATE
from rorqual.fin.simulation.signals import glide, phase_of, swell

PAPER_WINDOW = np.hanning(round(1.024 * RATE))


@dataclass(frozen=True)
class Note:
    """The shape of one type of note. `bend`, `peak` and `sharpness` are as in `glide` and `swell`."""

    start_hz: float
    end_hz: float
    duration_s: float
    bend: float = 0.0
    peak: float = 0.5
    sharpness: float = 2.0
    harmonic: float = 0.0
    """The amplitude of the second harmonic."""
    overtone: float = 0.0
    """The amplitude of the level tone that southern populations sing above each note."""
    overtone_hz: float = 89.0

    @property
    def contour_hz(self) -> np.ndarray:
        """The frequency at each sample."""
        return glide(self.start_hz, self.end_hz, self.bend, round(self.duration_s * RATE))

    @property
    def peak_sample(self) -> int:
        """Where the energy peaks."""
        return round(self.peak * (round(self.duration_s * RATE) - 1))

    @property
    def peak_hz(self) -> float:
        """The frequency at the energy peak."""
        return float(self.contour_hz[self.peak_sample])

    def waveforms(self, shifts_hz: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """One rendition of unit amplitude for each frequency shift and starting phase, as rows."""
        phase = (phase_of(self.contour_hz + shifts_hz[:, None]) + phases[:, None]).astype(np.float32)
        envelope = swell(phase.shape[1], self.peak, self.sharpness).astype(np.float32)
        overtone = self.overtone * np.sin(2 * np.pi * self.overtone_hz / RATE * np.arange(len(envelope)))
        return envelope * (np.sin(phase) + self.harmonic * envelope * np.sin(2 * phase) + overtone)

    def peak_power(self) -> float:
        """The top of the note's spectrogram in the paper's window, where white noise of unit variance averages 1."""
        padded = np.pad(self.waveforms(np.zeros(1), np.zeros(1))[0], len(PAPER_WINDOW))
        frames = sliding_window_view(padded, len(PAPER_WINDOW))[::4] * PAPER_WINDOW
        return float(np.abs(np.fft.rfft(frames, 1024)).max() ** 2 / np.sum(PAPER_WINDOW**2))
