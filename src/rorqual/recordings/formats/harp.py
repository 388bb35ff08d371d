"""HARP x.wav and x.flac: a table of raw files, each with its own start, over audio stored back to back."""

import struct
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from rorqual.recordings.formats.header import Fault, FormatError, Header, Segment, Track, check_shape

_RECORD = struct.Struct("<6BHIIIIB7x")
_SAME_TIME_S = 0.0015  # The table counts in milliseconds.


class RawFile(NamedTuple):
    """One record of the table. `start` is None if its date is impossible."""

    start: datetime | None
    frames: int
    rate: int
    gain: int


def read_raw_files(chunk: bytes, channels: int, width: int) -> list[RawFile]:
    """Read the table in a `harp` chunk, for samples of `width` bytes."""
    extra = 4 * channels if chunk[:1] in (b"\x02", b"2") else 0
    count, first, step = int.from_bytes(chunk[36:38], "little"), 56 + extra, _RECORD.size + extra
    if count == 0 or len(chunk) < first + count * step:
        raise FormatError("the HARP table of raw files is damaged, so the audio cannot be placed in time")
    raw_files = []
    for offset in range(first, first + count * step, step):
        year, month, day, hour, minute, second, ms, _, size, _, rate, gain = _RECORD.unpack_from(chunk, offset)
        try:
            start = datetime(2000 + year, month, day, hour, minute, tzinfo=UTC) + timedelta(0, second, 0, ms)
        except ValueError:
            start = None
        raw_files.append(RawFile(start, size // (channels * width), rate, gain))
    return raw_files


def gaps_s(raw_files: list[RawFile]) -> list[float]:
    """The time from the end of each raw file to the start of the next."""
    return [
        (later.start - earlier.start).total_seconds() - earlier.frames / earlier.rate
        for earlier, later in pairwise(raw_files)
        if earlier.start and later.start
    ]


def apply_harp_table(header: Header) -> None:
    """Give a header the times, rate and gain of its `harp` chunk."""
    track, channels = header.tracks[0], len(header.tracks)
    bits = int.from_bytes(header.metadata.get(b"fmt ", b"")[14:16], "little") or 16
    raw_files = [raw for raw in read_raw_files(header.metadata[b"harp"], channels, -(-bits // 8)) if raw.frames]
    if not raw_files:
        raise FormatError("the HARP table lists no audio")
    rate = raw_files[0].rate
    check_shape(rate, channels)
    if any(raw.rate != rate for raw in raw_files) or _mostly_overlap(raw_files):
        cause = "inconsistent HARP header: its raw files' times, lengths and rates disagree, so the rate is unknown"
        header.faults.append(Fault("inconsistent", cause, unread=True))
        header.usable = False

    segments = _segments(raw_files, rate, track.frames)
    if untimed := sum(segment.frames for segment in segments if segment.start is None):
        header.faults.append(Fault("no_time", f"the HARP table gives no time for {untimed / rate:g} s of the audio"))
    header.tracks = (Track(float(rate), tuple(segments), track.decoder),) * channels
    header.gain = raw_files[0].gain or 1
    header.clock = "HARP header"


def _mostly_overlap(raw_files: list[RawFile]) -> bool:
    """A clock steps back now and then. If it seems to at most raw files, the stated rate is wrong."""
    backward = sum(gap < -1 for gap in gaps_s(raw_files))
    return backward > max(1, (len(raw_files) - 1) / 2)


def _segments(raw_files: list[RawFile], rate: int, present: int) -> list[Segment]:
    segments: list[Segment] = []
    frame = 0
    for raw in raw_files:
        if (frames := min(raw.frames, present - frame)) == 0:
            break
        if segments and _continues(segments[-1], raw, rate):
            segments[-1] = segments[-1]._replace(frames=segments[-1].frames + frames)
        else:
            segments.append(Segment(frame, frames, raw.start))
        frame += frames
    return [*segments, Segment(frame, present - frame)] if frame < present else segments


def _continues(segment: Segment, raw: RawFile, rate: int) -> bool:
    if segment.start is None or raw.start is None:
        return False
    return abs((raw.start - segment.start).total_seconds() - segment.frames / rate) < _SAME_TIME_S
