"""Continuous audio across files, and the way back from a moment in it to a file and a clock."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from rorqual.errors import Problem
from rorqual.recordings.formats.header import Decoder, FormatError, Loss
from rorqual.recordings.storage import File, explain

if TYPE_CHECKING:
    import pandas as pd

_LOST_BLOCK = 1 << 17


@dataclass(frozen=True, slots=True)
class Part:
    """Consecutive frames of one file.

    `start` is the clock time of the first of them. `pace` is the clock's seconds for each second
    of samples: 1, unless the recorder's sampling was seen to drift against its clock.
    """

    file: File
    decoder: Decoder
    first_frame: int
    frames: int
    start: datetime | None = None
    pace: float = 1.0

    @property
    def recording(self) -> str:
        """The file's absolute path or URL."""
        return self.file.path

    def cut(self, first: int, last: int, rate: float) -> "Part":
        """The frames from `first` up to `last`, counted from the start of this part."""
        start = self.start and self.start + timedelta(seconds=first / rate * self.pace)
        return replace(self, first_frame=self.first_frame + first, frames=last - first, start=start)


@dataclass(frozen=True)
class Stretch:
    """One channel of continuous audio. Add `sensitivity_db` to dB re full scale for dB re 1 uPa."""

    parts: tuple[Part, ...]
    rate: float
    channel: int = 1
    site: str = ""
    recorder: str = ""
    sensitivity_db: float | None = None

    @cached_property
    def _edges(self) -> list[int]:
        return list(accumulate((part.frames for part in self.parts), initial=0))

    @property
    def start(self) -> datetime | None:
        """The UTC time of the first frame, if it is known."""
        return self.parts[0].start

    @property
    def end(self) -> datetime | None:
        """The UTC time just after the last frame, if it is known."""
        last = self.parts[-1]
        return last.cut(last.frames, last.frames, self.rate).start

    @property
    def frames(self) -> int:
        """The length in samples."""
        return self._edges[-1]

    @property
    def duration_s(self) -> float:
        """The length in seconds."""
        return self.frames / self.rate

    def cut(self, first_frame: int, last_frame: int) -> "Stretch":
        """The frames from `first_frame` up to but not including `last_frame`, clamped."""
        edges = self._edges
        first = min(max(int(first_frame), 0), self.frames)
        last = min(max(int(last_frame), first), self.frames)
        low = min(bisect_right(edges, first), len(self.parts)) - 1
        high = max(bisect_left(edges, last), low + 1)
        parts = tuple(
            part.cut(max(first - edge, 0), min(last - edge, part.frames), self.rate)
            for part, edge in zip(self.parts[low:high], edges[low:high], strict=True)
        )
        return replace(self, parts=parts)

    def blocks(self, problems: list[Problem]) -> Iterator[np.ndarray]:
        """Yield exactly `frames` samples, in blocks that are valid until the next one.

        A block is int16 where the file is, and otherwise float32 with a full scale of 1. Audio
        that cannot be read comes as NaN, and its cause is appended to `problems`.
        """
        for part in self.parts:
            frame = part.first_frame
            for block in _read(part, self.channel):
                if not isinstance(block, Loss):
                    frame += len(block)
                    yield block
                    continue
                span = f"{frame / self.rate:.1f} to {(frame + block.frames) / self.rate:.1f} s"
                cause = f"no audio from {span}: {block.cause}"
                problems.append(Problem(part.recording, block.kind, cause, unread=True))
                frame += block.frames
                for done in range(0, block.frames, _LOST_BLOCK):
                    yield np.full(min(block.frames - done, _LOST_BLOCK), np.nan, np.float32)

    def fingerprint(self) -> str:
        """A key that changes whenever the samples could."""
        spans = [(part.file, part.first_frame, part.frames) for part in self.parts]
        return hashlib.sha256(ascii((self.rate, self.channel, spans)).encode()).hexdigest()[:32]


def sample_step(block: np.ndarray) -> np.float32:
    """What brings one of a stretch's blocks to a full scale of 1."""
    return np.float32(2.0**-15 if block.dtype == np.int16 else 1)


def as_float(block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """A block as float32 with a full scale of 1."""
    return np.multiply(block, sample_step(block), out=out, dtype=np.float32)


def _read(part: Part, channel: int) -> Iterator[np.ndarray | Loss]:
    """Account for every frame of a part, so that a bad file shifts nothing after it."""
    left, loss = part.frames, Loss(0, "the file is cut short", "truncated")
    try:
        for block in part.decoder.read(part.file, channel, part.first_frame, left) if left else ():
            left -= block.frames if isinstance(block, Loss) else len(block)
            yield block
    except (OSError, FormatError) as error:
        loss = Loss(0, explain(error), "unreachable")
    if left:
        yield loss._replace(frames=left)


def locate(stretches: Sequence[Stretch], stretch: ArrayLike, stretch_s: ArrayLike) -> "pd.DataFrame":
    """Place moments, given as seconds into numbered stretches, in their files and on the clock.

    The columns are recording, channel, site, recorder, offset_s and time (UTC, or NaT).
    """
    import pandas as pd

    seconds = np.asarray(stretch_s, np.float64)
    used, which = np.unique(np.asarray(stretch, np.int64), return_inverse=True)
    chosen = [stretches[number] for number in used]
    parts = [part for one in chosen for part in one.parts]
    rate = np.array([one.rate for one in chosen])[which]

    # With the stretches laid end to end, one search finds every moment's part.
    lengths = np.array([one.frames for one in chosen], np.int64)
    origin = (np.cumsum(lengths) - lengths)[which]
    edges = np.cumsum([0] + [part.frames for part in parts])
    frame = np.clip(np.nan_to_num(seconds) * rate + 1e-3, 0, np.maximum(lengths[which] - 1, 0))
    index = np.searchsorted(edges[:-1], origin + frame.astype(np.int64), "right") - 1
    into_s = seconds - (edges[index] - origin) / rate

    starts = pd.DatetimeIndex([part.start for part in parts], dtype="datetime64[us, UTC]")
    pace = np.array([part.pace for part in parts])[index]
    elapsed = np.rint(into_s * pace * 1e6).astype("timedelta64[us]")

    def text(values: list[str], rows: np.ndarray) -> "pd.Index[str]":
        return pd.Index(values, dtype="str").take(rows)

    return pd.DataFrame(
        {
            "recording": text([part.recording for part in parts], index),
            "channel": np.array([one.channel for one in chosen], np.int64)[which],
            "site": text([one.site for one in chosen], which),
            "recorder": text([one.recorder for one in chosen], which),
            "offset_s": np.array([part.first_frame for part in parts])[index] / rate + into_s,
            "time": starts.take(index) + elapsed,
        }
    )
