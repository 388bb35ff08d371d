"""The network of Best et al. (2022), sections 2.3 and 2.4."""

import numpy as np
import torch
from torch import nn

from rorqual.fin import RATE
from rorqual.fin.networks.base import PAPER_HZ, Network, paper_spectrogram

MEL_BANDS = 128


class PaperNetwork(Network):
    """Three depthwise convolutions over the time axis of a mel spectrogram: 35,970 parameters by default."""

    name = "paper"
    features = "standardized"
    hop = 32

    def __init__(self, width: int = 128, kernel: int = 5) -> None:
        super().__init__(width=width, kernel=kernel)
        self.spectrogram = paper_spectrogram()
        self.register_buffer("mel", torch.tensor(_mel_filters(), dtype=torch.float32), persistent=False)
        self.compression = nn.Parameter(torch.zeros(1))
        self.layers = nn.Sequential(
            *_separable(MEL_BANDS, width, kernel),
            *_activation(width),
            *_separable(width, width, kernel),
            *_activation(width),
            *_separable(width, 1, kernel),
        )

    def forward(self, waveform: torch.Tensor) -> torch.Tensor:
        """Score continuous audio, without the final maximum (section 2.6)."""
        return self._logits(self.spectrogram(waveform, padding=128))

    def classify(self, windows: torch.Tensor) -> torch.Tensor:
        """The log odds that each 5 s window holds a pulse: the maximum over its 24 frames."""
        return self.window_logits(windows).amax(dim=1)

    def window_logits(self, windows: torch.Tensor) -> torch.Tensor:
        """The log odds of a pulse in each frame of each window."""
        return self._logits(self.spectrogram(windows, padding=0))

    def _logits(self, power: torch.Tensor) -> torch.Tensor:
        return self.layers(torch.log1p(10**self.compression * (self.mel @ power.sqrt())))[:, 0]


def _separable(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    return [nn.Conv1d(inputs, inputs, kernel, padding=kernel // 2, groups=inputs), nn.Conv1d(inputs, outputs, 1)]


def _activation(width: int) -> list[nn.Module]:
    return [nn.BatchNorm1d(width), nn.LeakyReLU(), nn.Dropout1d(0.25)]


def _mel_filters() -> np.ndarray:
    """Triangles from 0 to 100 Hz, each summing to 1."""
    corners_hz = 700 * np.expm1(np.linspace(0, np.log1p(RATE / 2 / 700), MEL_BANDS + 2))
    filters = np.array([np.interp(PAPER_HZ, corners_hz[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)])
    return filters / filters.sum(axis=1, keepdims=True)
