"""Audio with what is known about its pulses, from a simulation or from a person."""

from dataclasses import dataclass, field

import numpy as np

from rorqual.dsp.audio import Audio
from rorqual.fin.features import PAPER_WINDOW_S


@dataclass(frozen=True, eq=False)
class LabelledAudio:
    """Audio at 200 Hz and its labels. All times are seconds from the first sample."""

    audio: Audio
    pulses_s: np.ndarray
    """The energy peak of each pulse."""
    complete_s: np.ndarray | None = None
    """Rows of (begin, end) within which every pulse is listed; None for all the audio. Other time is unlabelled."""
    unsure_s: np.ndarray = field(default_factory=lambda: np.empty(0))
    """Sounds that count neither as pulses nor against them."""

    @property
    def spans_s(self) -> np.ndarray:
        """`complete_s`, with all the audio spelled out."""
        return np.array([[0, self.audio.duration_s]]) if self.complete_s is None else self.complete_s.reshape(-1, 2)

    def empty_windows_s(self) -> np.ndarray:
        """Centres of the paper's 5 s windows, end to end through the labelled time without a pulse."""
        centres_s = np.concatenate([np.empty(0), *(_tile(*span_s) for span_s in self.spans_s)])
        return centres_s[self.without_pulse(centres_s, PAPER_WINDOW_S / 2 + 0.5)]

    def without_pulse(self, times_s: np.ndarray, clearance_s: float) -> np.ndarray:
        """Whether each time is labelled, and more than `clearance_s` from any pulse or unsure sound."""
        sounds_s = np.concatenate([self.pulses_s, self.unsure_s])
        labelled = _within(times_s, *self.spans_s.T)
        return labelled & ~_within(times_s, sounds_s - clearance_s, sounds_s + clearance_s)


def _tile(begin_s: float, end_s: float) -> np.ndarray:
    """Centres of windows that fill a span. A short span, such as a rejected detection, gets one."""
    count = max(1, int((end_s - begin_s) / PAPER_WINDOW_S))
    return (begin_s + end_s) / 2 + PAPER_WINDOW_S * (np.arange(count) - (count - 1) / 2)


def _within(times_s: np.ndarray, begins_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(begins_s), times_s, "right") > np.searchsorted(np.sort(ends_s), times_s, "left")
