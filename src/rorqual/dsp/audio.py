"""Audio at the rate that an analysis wants, with dead time taken out."""

from dataclasses import dataclass

import numpy as np

from rorqual.dsp.dead_time import DeadTime
from rorqual.dsp.resample import resample_blocks
from rorqual.errors import Problem
from rorqual.recordings import Stretch

Columns = dict[str, np.ndarray]
"""A table as arrays, with the rows on their first axis."""

Tables = dict[str, Columns]

_GUARD = 48  # samples at the lower rate in which the resampler still rings with the step into dead time
_MIN_RUN_S = 1.0  # a scrap between two dropouts is too short to analyse


@dataclass(frozen=True, eq=False)
class Audio:
    """One channel of unbroken sound, as float32 with a full scale of 1."""

    samples: np.ndarray
    rate: float
    source_rate: float
    """The rate as recorded. Nothing above half of it is signal."""
    begin_s: float = 0.0
    """Seconds from the start of the stretch that it was read from."""

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate


def listen(stretch: Stretch, rate: float, problems: list[Problem] | None = None) -> list[Audio]:
    """Read a stretch at `rate`, as the runs of live audio between its dead spans."""
    dead = DeadTime(stretch.blocks([] if problems is None else problems), stretch.rate)
    samples = resample_blocks(dead, stretch.rate, rate, stretch.frames)
    scale = rate / stretch.rate
    guard = 0 if scale == 1 else _GUARD * max(1, scale)
    shortest = _MIN_RUN_S * rate if dead.spans else 1
    spans = [(int(first * scale - guard), int(np.ceil(last * scale + guard))) for first, last in sorted(dead.spans)]
    runs, begin = [], 0
    for first, last in [*spans, (len(samples), len(samples))]:
        if first - begin >= shortest:
            runs.append(Audio(samples[begin:first], rate, stretch.rate, begin / rate))
        begin = max(begin, last)
    return runs


def load(stretch: Stretch, rate: float) -> Audio:
    """Read a whole stretch at `rate`, with its dead spans silent."""
    samples = np.zeros(round(stretch.frames * rate / stretch.rate), np.float32)
    runs = listen(stretch, rate)
    for run in runs:
        samples[round(run.begin_s * rate) :][: len(run.samples)] = run.samples
    return Audio(samples, rate, stretch.rate)
