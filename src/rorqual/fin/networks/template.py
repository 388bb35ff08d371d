"""The paper's baseline (section 2.5.1): correlation of the spectrogram with the average pulse."""

import torch
from torch import nn

from rorqual.fin.networks.base import PAPER_HZ, Network, paper_spectrogram

FRAMES = 13
"""Two seconds."""


class TemplateMatcher(Network):
    """Its odds are the power under the template, over that of white noise of unit variance."""

    name = "template"
    features = "standardized"
    hop = 32

    def __init__(self) -> None:
        super().__init__()
        self.spectrogram = paper_spectrogram()
        self.register_buffer("template", torch.zeros(1, len(PAPER_HZ), FRAMES))

    def forward(self, waveform: torch.Tensor) -> torch.Tensor:
        return self._logits(self.spectrogram(waveform, padding=128))

    def classify(self, windows: torch.Tensor) -> torch.Tensor:
        """The best match in each 5 s window."""
        return self._logits(self.spectrogram(windows, padding=0)).amax(dim=1)

    def _logits(self, power: torch.Tensor) -> torch.Tensor:
        return torch.log(nn.functional.conv1d(power, self.template, padding=FRAMES // 2)[:, 0] + 1e-12)

    def fit(self, windows: torch.Tensor) -> None:
        """Make the template from standardized windows with a pulse in the middle of each."""
        average = self.spectrogram(windows, padding=128).mean(dim=0)
        first = round(windows.shape[1] / 2 / self.hop) - FRAMES // 2
        pulse = (average - average.median(dim=1, keepdim=True).values)[:, first : first + FRAMES]
        # The paper zeroes pixels under a power of 10, in units that it does not give. Here it is 10 dB under the top.
        pulse[pulse < pulse.max() / 10] = 0
        self.template[0] = pulse / pulse.sum() / self.spectrogram.real[0].square().sum()
