"""How the paper trains its network (sections 2.2 to 2.4): on 5 s windows that do or do not hold a pulse."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from rorqual.errors import RorqualError
from rorqual.fin import RATE
from rorqual.fin.features import PAPER_WINDOW_S
from rorqual.fin.labels import LabelledAudio
from rorqual.fin.networks.paper import PaperNetwork
from rorqual.fin.networks.template import TemplateMatcher
from rorqual.fin.training.loop import beside
from rorqual.fin.training.settings import EPOCHS

WINDOW = PAPER_WINDOW_S * RATE
OVERSAMPLING = 4
NOISE_SNR_DB = -3.0
BATCH = 16
LEARNING_RATE = 1e-3
DECAY = 0.97
WEIGHT_DECAY = 0.04
_CENTRE = slice(9, 15)  # of the 24 frames, those within half a second of the middle


@dataclass(frozen=True, eq=False)
class Windows:
    """Standardized 5 s windows as rows: those centred on a pulse, and those with none."""

    positive: np.ndarray
    negative: np.ndarray


def cut_windows(sources: Iterable[LabelledAudio]) -> Windows:
    """A window around each pulse, and windows end to end through the labelled time without one."""
    positive, negative = [np.empty((0, WINDOW), np.float32)], [np.empty((0, WINDOW), np.float32)]
    for labelled in sources:
        positive.append(_around(labelled.audio.samples, labelled.pulses_s))
        negative.append(_around(labelled.audio.samples, labelled.empty_windows_s()))
    return Windows(np.concatenate(positive), np.concatenate(negative))


def _around(samples: np.ndarray, centres_s: np.ndarray) -> np.ndarray:
    firsts = np.round(centres_s * RATE).astype(int) - WINDOW // 2
    firsts = firsts[(firsts >= 0) & (firsts <= len(samples) - WINDOW)]
    return _standardized(samples[firsts[:, None] + np.arange(WINDOW)])


def _standardized(windows: np.ndarray) -> np.ndarray:
    return (windows - windows.mean(axis=1, keepdims=True)) / (windows.std(axis=1, keepdims=True) + 1e-20)


def with_brown_noise(windows: np.ndarray, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    """Standardized windows, with brown noise that is `snr_db` weaker than they are."""
    noise = _standardized(np.cumsum(rng.standard_normal(windows.shape, dtype=np.float32), axis=1))
    return windows + noise * 10 ** (-snr_db / 20)


def window_scores(network: PaperNetwork | TemplateMatcher, windows: np.ndarray) -> np.ndarray:
    """The score, from 0 to 1, of each standardized window."""
    batches = np.array_split(windows, len(windows) // 256 + 1)
    with torch.no_grad():
        logits = torch.cat([network.eval().classify(beside(network, batch)) for batch in batches])
    return logits.double().sigmoid().cpu().numpy()


def balanced_threshold(network: PaperNetwork | TemplateMatcher, windows: Windows) -> float:
    """The paper's threshold (section 2.6): where the true positive and true negative rates are equal."""
    positive, negative = (np.sort(window_scores(network, part)) for part in (windows.positive, windows.negative))
    missed = np.arange(len(positive)) / len(positive)
    accepted = 1 - np.searchsorted(negative, positive) / len(negative)
    threshold = positive[np.abs(missed - accepted).argmin()]
    if positive[0] > negative[-1]:  # the rates are equal all across the gap, and its middle leaves a margin
        threshold = (positive[0] + negative[-1]) / 2
    return float(np.clip(threshold, 1e-6, 1 - 1e-6))


class PaperRecipe:
    """Adam on shuffled batches, with the positives four times over and brown noise added.

    The paper lets any frame claim a window's pulse. With few labels, the network then often learns to fire at the
    window's edge, which is quiet beside a loud pulse. If `centred`, only the frames at the pulse may.
    """

    def __init__(
        self, network: PaperNetwork, windows: Windows, seed: int, epochs: int = EPOCHS, *, centred: bool = False
    ) -> None:
        if not len(windows.positive) or not len(windows.negative):
            raise RorqualError("the paper's network needs both pulses and labelled time without them to train on")
        self.network, self._seed, self._centred = network, seed, centred
        self._windows, self._positives = np.concatenate([windows.positive, windows.negative]), len(windows.positive)
        rows = np.arange(len(self._windows))
        self._rows = np.repeat(rows, np.where(rows < self._positives, OVERSAMPLING, 1))
        self._epoch_steps = -(-len(self._rows) // BATCH)
        self._shuffled = (-1, self._rows)
        self.steps = epochs * self._epoch_steps
        self.optimizer = torch.optim.Adam(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)

    def learning_rate(self, step: int) -> float:
        return LEARNING_RATE * DECAY ** (step // self._epoch_steps)

    def loss(self, step: int, rng: np.random.Generator) -> torch.Tensor:
        epoch, batch = divmod(step, self._epoch_steps)
        if self._shuffled[0] != epoch:
            self._shuffled = (epoch, np.random.default_rng([self._seed, epoch, 1]).permutation(self._rows))
        rows = self._shuffled[1][batch * BATCH :][:BATCH]
        noisy, positive = with_brown_noise(self._windows[rows], NOISE_SNR_DB, rng), rows < self._positives
        frames, targets = self.network.window_logits(beside(self.network, noisy)), beside(self.network, positive)
        logits = frames.amax(dim=1)
        if self._centred:
            logits = torch.where(targets > 0, frames[:, _CENTRE].amax(dim=1), logits)
        return functional.binary_cross_entropy_with_logits(logits, targets)
