"""What all detectors share."""

from typing import ClassVar, Literal

import numpy as np
import torch
from torch import nn

from rorqual.fin import RATE


class Network(nn.Module):
    """Maps waveforms (batch, samples) to the log odds of a pulse (batch, frames). Frame k is at sample k * hop."""

    name: ClassVar[str]
    features: ClassVar[Literal["whitened", "standardized"]]
    hop: ClassVar[int]

    def __init__(self, **arguments: int) -> None:
        super().__init__()
        self.arguments = arguments


class FilterBank(nn.Module):
    """The power in each of a set of fixed complex filters (filters, taps), every `hop` samples."""

    def __init__(self, filters: np.ndarray, hop: int) -> None:
        super().__init__()
        self.hop, self.count = hop, len(filters)
        kernels = np.concatenate([filters.real, filters.imag])[:, None]
        self.register_buffer("kernels", torch.tensor(kernels, dtype=torch.float32), persistent=False)

    def forward(self, waveform: torch.Tensor, padding: int) -> torch.Tensor:
        parts = nn.functional.conv1d(waveform[:, None], self.kernels, stride=self.hop, padding=padding)
        real, imaginary = parts.split(self.count, dim=1)
        return real * real + imaginary * imaginary


def paper_spectrogram() -> FilterBank:
    """The paper's STFT: 256 points under a symmetric Hann window, with a hop of 32."""
    return FilterBank(np.hanning(256) * np.exp(-2j * np.pi * np.outer(np.arange(129), np.arange(256)) / 256), 32)


PAPER_HZ = np.linspace(0, RATE / 2, 129)
