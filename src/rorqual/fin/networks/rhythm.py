"""The default network. It judges each sound by its shape, then again by the rhythm and sounds around it."""

import functools

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from rorqual.fin import RATE
from rorqual.fin.networks.base import FilterBank, Network

_TAPS = 175
_NOISE = 0.55
# Window length in seconds, sweep in hertz a second, and centre frequencies.
_SWEEPS = [
    (0.87, 0, np.arange(12, 31, 1.0)),  # back-beats, and tones to tell from them
    (0.87, -6, np.arange(15, 28, 1.2)),  # slow notes
    (0.8, -13, np.arange(16, 30, 1.8)),
    (0.6, -24, np.arange(18, 34, 2.6)),  # steep notes
    (0.8, 11, np.arange(16, 29, 3.0)),  # no fin whale sweeps up, while a knock fills both directions alike
    (0.3, 0, np.arange(11, 48, 4.0)),  # onsets, and the bands beside the song
    (0.8, 0, np.arange(32, 47, 2.0)),
    (0.2, 0, np.arange(53, 92, 7.5)),
]
_LAGS = range(13, 77)  # in half seconds: intervals of 6.5 to 38 s
_RHYTHM_CUES = 6
_SCENE_CUES = 16
_SCENE_STEP = 8  # frames, so two seconds
_SCENE_SPAN = 41  # steps


class RhythmNetwork(Network):
    """Dilated convolutions over a bank of matched sweeps, and a second look that knows the minutes around."""

    name = "rhythm"
    features = "whitened"
    hop = 50

    def __init__(self, width: int = 48) -> None:
        super().__init__(width=width)
        self.bank = FilterBank(_sweep_filters(), self.hop // 2)
        self.stem = nn.Conv1d(self.bank.count, width, 3, stride=2, padding=1)
        self.blocks = nn.Sequential(*(_Residual(width, dilation) for dilation in (1, 2, 4, 8)))
        self.first_look = nn.Conv1d(width, 1, 1)
        self.scene = nn.Conv1d(width, _SCENE_CUES, 1)
        self.from_sound = nn.Conv1d(width, 32, 1)
        self.from_rhythm = nn.Conv1d(_RHYTHM_CUES, 32, 1)
        self.from_scene = nn.Conv1d(2 * _SCENE_CUES, 32, 1)
        self.second_look = nn.Sequential(nn.ReLU(), nn.Conv1d(32, 32, 1), nn.ReLU(), nn.Conv1d(32, 1, 1))
        nn.init.constant_(self.first_look.bias, -4)

    def forward(self, waveform: torch.Tensor) -> torch.Tensor:
        return self.both_looks(waveform)[1]

    def both_looks(self, waveform: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The log odds from the nearest four seconds alone, and the final ones."""
        levels = torch.log(_NOISE + self.bank(waveform, padding=_TAPS // 2))  # averages zero in noise
        sound = self.blocks(self.stem(levels))
        first = self.first_look(sound)
        context = self.from_rhythm(_rhythm_cues(first.detach()))
        scene = self.from_scene(_scene_cues(functional.relu(self.scene(sound))))
        context = context + _stretch(scene, _SCENE_STEP // 2)[:, :, : context.shape[2]]
        final = first + self.second_look(self.from_sound(sound) + _stretch(context, 2)[:, :, : sound.shape[2]])
        return first[:, 0], final[:, 0]


class _Residual(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.spread = nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation)
        self.mix = nn.Conv1d(width, width, 1)

    def forward(self, sound: torch.Tensor) -> torch.Tensor:
        return sound + self.mix(functional.relu(self.spread(sound)))


def _sweep_filters() -> np.ndarray:
    """Windowed linear sweeps, through which noise of unit variance has a power of `_NOISE`."""
    time_s = (np.arange(_TAPS) - _TAPS // 2) / RATE
    filters = []
    for length_s, slope, centres_hz in _SWEEPS:
        window = np.cos(np.pi * np.clip(time_s / length_s, -0.5, 0.5)).round(9) ** 1.3
        turns = centres_hz[:, None] * time_s + slope * time_s**2 / 2
        filters.append(window * np.sqrt(_NOISE / np.sum(window**2)) * np.exp(2j * np.pi * turns))
    return np.concatenate(filters)


def _rhythm_cues(logits: torch.Tensor) -> torch.Tensor:
    """Twice a second: how well the best interval lines that moment up with other likely pulses."""
    evidence = functional.max_pool1d((logits.clamp(-5, 5) + 5) / 5, 5, stride=2, padding=2)[:, 0]
    before2, before, after, after2 = _at_lags(evidence, beats=(-2, -1, 1, 2))
    pairs = [(before, after), (before2, before), (after, after2), (before2, after2)]
    cues = [torch.minimum(*pair) for pair in pairs]
    cues += [(before2 + before + after + after2) / 2, torch.maximum(before, after)]
    # ONNX Runtime takes a maximum of slices five times as fast as one along an axis.
    return torch.stack([functools.reduce(torch.maximum, cue.split(8, dim=1)).amax(dim=1) for cue in cues], dim=1)


def _at_lags(evidence: torch.Tensor, beats: tuple[int, ...]) -> list[torch.Tensor]:
    """For each number of beats, the evidence that many intervals away, as (batch, interval, frame).

    Copies of a signal end to end, cut into rows a little longer than it is, slide past each other row by row.
    That takes a third of the time of indexing.
    """
    reach, frames = max(map(abs, beats)) * _LAGS.stop, evidence.shape[1]
    length = frames + 2 * reach
    copies = functional.pad(evidence, (reach, reach)).repeat(1, len(_LAGS) + 2)
    shifted = []
    for beat in beats:
        first = reach + beat * _LAGS.start
        rows = copies[:, first : first + len(_LAGS) * (length + beat)]
        shifted.append(rows.reshape(evidence.shape[0], len(_LAGS), -1)[:, :, :frames])
    return shifted


def _scene_cues(cues: torch.Tensor) -> torch.Tensor:
    """The mean and the maximum of each cue over the nearest 80 s, which tell a noisy mooring from a quiet one."""
    steps = functional.max_pool1d(cues, _SCENE_STEP + 1, _SCENE_STEP, _SCENE_STEP // 2)
    pools = (functional.avg_pool1d, functional.max_pool1d)
    return torch.cat([pool(steps, _SCENE_SPAN, 1, _SCENE_SPAN // 2) for pool in pools], dim=1)


def _stretch(cues: torch.Tensor, factor: int) -> torch.Tensor:
    return functional.interpolate(cues, scale_factor=float(factor))
