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
    """The power in each of a set of fixed complex filters (filters, taps), every `hop` samples.

    The taps must be a whole number of hops. Each hop of samples is folded into channels, which convolves much faster.
    """

    def __init__(self, filters: np.ndarray, hop: int) -> None:
        super().__init__()
        self.hop, self.count = hop, len(filters)
        folded = filters.reshape(self.count, -1, hop).transpose(0, 2, 1)
        for name, part in {"real": folded.real, "imaginary": folded.imag}.items():
            self.register_buffer(name, torch.tensor(part, dtype=torch.float32).contiguous(), persistent=False)

    def forward(self, waveform: torch.Tensor, padding: int) -> torch.Tensor:
        padded = nn.functional.pad(waveform, (padding, padding))
        hops = padded[:, : padded.shape[1] // self.hop * self.hop].reshape(waveform.shape[0], -1, self.hop)
        folded = hops.transpose(1, 2).contiguous()
        real, imaginary = nn.functional.conv1d(folded, self.real), nn.functional.conv1d(folded, self.imaginary)
        return real * real + imaginary * imaginary


def paper_spectrogram() -> FilterBank:
    """The paper's STFT: 256 points under a symmetric Hann window, with a hop of 32."""
    return FilterBank(np.hanning(256) * np.exp(-2j * np.pi * np.outer(np.arange(129), np.arange(256)) / 256), 32)


PAPER_HZ = np.linspace(0, RATE / 2, 129)
