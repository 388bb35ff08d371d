"""Audio with what is known about its pulses, from a simulation or from a person."""

from dataclasses import dataclass, field

import numpy as np

from rorqual.dsp.audio import Audio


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

    def without_pulse(self, times_s: np.ndarray, clearance_s: float) -> np.ndarray:
        """Whether each time is labelled, and more than `clearance_s` from any pulse or unsure sound."""
        spans = np.array([[0, self.audio.duration_s]]) if self.complete_s is None else self.complete_s.reshape(-1, 2)
        sounds_s = np.concatenate([self.pulses_s, self.unsure_s])
        labelled = _within(times_s, spans[:, 0], spans[:, 1])
        return labelled & ~_within(times_s, sounds_s - clearance_s, sounds_s + clearance_s)


def _within(times_s: np.ndarray, begins_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(begins_s), times_s, "right") > np.searchsorted(np.sort(ends_s), times_s, "left")
