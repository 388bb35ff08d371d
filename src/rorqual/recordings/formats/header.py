"""What every format's header comes down to."""

from collections.abc import Generator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol

import numpy as np

from rorqual.recordings.storage import File

MAX_CHANNELS = 1024
MAX_RATE = 10_000_000
MAX_METADATA_BYTES = 1 << 22  # Above a HARP table of 65,535 records.


class FormatError(Exception):
    """A file holds no audio that can be read. The message is the cause."""


class Loss(NamedTuple):
    """Frames that a decoder had to step over."""

    frames: int
    cause: str
    kind: str = "damaged"


Blocks = Generator[np.ndarray | Loss, None, None]


class Decoder(Protocol):
    """Reads one channel of a file. Small and picklable, since it travels to workers."""

    def read(self, file: File, channel: int, first_frame: int, frames: int) -> Blocks:
        """Yield at most `frames` frames of a channel counted from 1; fewer if the file ends."""


class Segment(NamedTuple):
    """Frames that were recorded without a break. `start` is set by formats that keep time."""

    first_frame: int
    frames: int
    start: datetime | None = None


@dataclass(frozen=True, slots=True)
class Track:
    """One channel of a file. Only in miniSEED do a file's channels differ from each other."""

    rate: float
    segments: tuple[Segment, ...]
    decoder: Decoder
    sensor: str = ""

    @property
    def frames(self) -> int:
        """The frames present."""
        return self.segments[-1].first_frame + self.segments[-1].frames if self.segments else 0


class Fault(NamedTuple):
    """Something wrong with a file: a Problem that does not know its recording yet."""

    kind: str
    cause: str
    unread: bool = False

    @classmethod
    def wrong_length(cls, present_s: float) -> "Fault":
        """The header was never finished, as when a battery dies, but no audio is missing."""
        return cls("repaired", f"the header's length is wrong: all {present_s:g} s present are read")

    @classmethod
    def cut_short(cls, present_s: float, stated_s: float) -> "Fault":
        """The end of the file is lost."""
        return cls("truncated", f"cut short: {present_s:g} s are left of {stated_s:g} s", unread=True)


@dataclass(slots=True)
class Header:
    """A file's channels, its metadata by chunk name, and what had to be repaired."""

    tracks: tuple[Track, ...]
    metadata: dict[bytes, bytes] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    clock: str = ""
    """Where the segments' times come from, in formats that keep time."""
    gain: float = 1.0
    usable: bool = True


def check_shape(rate: float, channels: int) -> None:
    """Refuse a rate or a channel count that no recorder writes."""
    if not 0 < rate <= MAX_RATE:
        raise FormatError(f"the header gives a sample rate of {rate:g} Hz")
    if not 0 < channels <= MAX_CHANNELS:
        raise FormatError(f"the header gives {channels} channels")
