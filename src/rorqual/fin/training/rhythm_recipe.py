"""How the default network learns: from minutes of audio at a time, frame by frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from rorqual.errors import RorqualError
from rorqual.fin import RATE
from rorqual.fin.features import whiten
from rorqual.fin.labels import LabelledAudio
from rorqual.fin.networks.rhythm import RhythmNetwork
from rorqual.fin.training.loop import beside

PULSE, NO_PULSE, UNLABELLED = 1, 0, -1
CROP_FRAMES = 768  # 192 s
CLEARANCE_S = 1.0  # frames this close to a pulse are free to score high or low
WARM_UP = 0.03
FIRST_LOOK_WEIGHT = 0.5
TIMING_WEIGHT = 0.2
_HOP = RhythmNetwork.hop


@dataclass(frozen=True, eq=False)
class Example:
    """Whitened audio, and a label for each of the network's frames."""

    waveform: np.ndarray
    labels: np.ndarray


def prepare(labelled: LabelledAudio) -> Example:
    """Labelled audio of any length in the form that the recipe takes, at 1.4 MB an hour."""
    frames = -(-len(labelled.audio.samples) // _HOP)
    empty = labelled.without_pulse(np.arange(frames) * _HOP / RATE, CLEARANCE_S)
    labels = np.where(empty, NO_PULSE, UNLABELLED).astype(np.int8)
    pulses = np.round(labelled.pulses_s * RATE / _HOP).astype(int)
    labels[pulses[(pulses >= 0) & (pulses < frames)]] = PULSE
    limit = np.finfo(np.float16).max
    return Example(np.clip(whiten(labelled.audio), -limit, limit).astype(np.float16), labels)


class RhythmRecipe:
    """AdamW on random crops, with a rate that warms up and then falls to zero.

    Crops are drawn around labelled frames, so an example counts by its labelled time. `weights` overrides that with
    each example's share of the draws.
    """

    def __init__(
        self,
        network: RhythmNetwork,
        examples: Sequence[Example],
        steps: int,
        *,
        peak_rate: float = 3e-3,
        batch: int = 8,
        weights: Sequence[float] | None = None,
    ) -> None:
        self.network, self.steps = network, steps
        self._examples, self._peak_rate, self._batch = examples, peak_rate, batch
        labelled = np.array([np.count_nonzero(example.labels != UNLABELLED) for example in examples])
        if not labelled.any():
            raise RorqualError("there is no labelled audio to train on")
        self._cumulative_shares = np.cumsum(labelled if weights is None else np.multiply(weights, labelled > 0))
        self.optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), weight_decay=0.02, fused=True)
        self.optimizer.register_step_pre_hook(self._clip_gradients)

    def learning_rate(self, step: int) -> float:
        progress = (step + 0.5) / self.steps
        return self._peak_rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))

    def loss(self, step: int, rng: np.random.Generator) -> torch.Tensor:
        waveforms, labels = (beside(self.network, part) for part in self._crops(rng))
        first, final = self.network.both_looks(waveforms)
        return _frame_loss(final, labels) + FIRST_LOOK_WEIGHT * _frame_loss(first, labels)

    def _clip_gradients(self, *_: object) -> None:
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)

    def _crops(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        waveforms = np.zeros((self._batch, CROP_FRAMES * _HOP), np.float16)
        labels = np.full((self._batch, CROP_FRAMES), UNLABELLED, np.int8)
        draws = rng.uniform(0, self._cumulative_shares[-1], self._batch)
        for row, choice in enumerate(np.searchsorted(self._cumulative_shares, draws, "right")):
            example = self._examples[choice]
            anchor = rng.choice(np.flatnonzero(example.labels != UNLABELLED))
            first = max(0, min(anchor - rng.integers(CROP_FRAMES), len(example.labels) - CROP_FRAMES))
            # A shift by part of a frame makes the same audio new to the network.
            begin = first * _HOP + rng.integers(-_HOP // 4, _HOP // 4 + 1)
            sound = example.waveform[max(0, begin) : begin + CROP_FRAMES * _HOP]
            waveforms[row, max(0, -begin) :][: len(sound)] = sound
            labels[row, : len(example.labels) - first] = example.labels[first : first + CROP_FRAMES]
        return waveforms, labels


def _frame_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Cross-entropy for each minute of audio.

    A pulse is found if it scores within half a second, so doubt about its time does not lower its score. A second
    term asks for the highest score to fall on the right frame.
    """
    around = functional.pad(logits, (3, 3), value=-30).unfold(1, 7, 1)
    mistimed = around.logsumexp(dim=2) - logits
    missed = functional.softplus(-around[:, :, 1:-1].amax(dim=2)) + TIMING_WEIGHT * mistimed
    losses = missed * (labels == PULSE) + functional.softplus(logits) * (labels == NO_PULSE)
    return losses.mean() * (60 * RATE / _HOP)
