"""The unit that is sorted, trimmed and joined: one channel of a file between two of its gaps."""

from dataclasses import dataclass, replace

from rorqual.errors import Problem
from rorqual.recordings.recording import Recording
from rorqual.recordings.stretch import Part

# In units of a span's slack. Two names that are each a second off, and cut to whole seconds, differ by under 3.
SURE = 3.0
# A step that the files on both sides agree on is believed from here up.
LASTING = 1.95


def header_slack_s(rate: float) -> float:
    """How far off a time in a header may be."""
    return max(0.5 / rate, 0.005)


@dataclass(frozen=True, slots=True)
class Span:
    """`begin_s` is the part's start in Unix time, and NaN if it has none."""

    recording: Recording
    part: Part
    channel: int
    rate: float
    begin_s: float

    @property
    def duration_s(self) -> float:
        return self.part.frames / self.rate

    @property
    def end_s(self) -> float:
        return self.begin_s + self.duration_s

    @property
    def slack_s(self) -> float:
        """How far off its start may be: a second for a name, half a sample for a header that keeps time."""
        return header_slack_s(self.rate) if self.recording.keeps_time else 1.0

    def without_first(self, frames: int) -> "Span":
        part = self.part.cut(frames, self.part.frames, self.rate)
        return replace(self, part=part, begin_s=self.begin_s + frames / self.rate)

    def problem(self, kind: str, cause: str) -> Problem:
        return Problem(self.recording.path, kind, cause)
