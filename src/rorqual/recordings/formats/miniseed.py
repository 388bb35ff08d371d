"""miniSEED 2 and 3. Records are parsed one at a time, so that a damaged one costs only itself."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, BinaryIO

import numpy as np

from rorqual.errors import RorqualError, require
from rorqual.recordings.formats.header import (
    MAX_CHANNELS,
    MAX_RATE,
    Blocks,
    Fault,
    FormatError,
    Header,
    Loss,
    Segment,
    Track,
)
from rorqual.recordings.storage import File

SIGNATURE = re.compile(rb"MS\x03|[\d \0]{6}[DRQM][ \0]")
SUFFIXES = (".mseed", ".mseed2", ".mseed3", ".miniseed", ".msd", ".ms", ".seed")
NAME = re.compile(rf"(?:{'|'.join(map(re.escape, SUFFIXES))}|\.[A-Z]\.\d{{4}}\.\d{{3}})$", re.IGNORECASE)
FULL_SCALE_COUNTS = 2**23  # Seismic digitisers have 24 bits.

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_NS = 4102444800 * 10**9  # The year 2100.
_MIN_RATE = 1e-5
_MAX_RECORD_BYTES = 1 << 18
_WINDOW_BYTES = 1 << 20
_BLOCK_FRAMES = 1 << 16
_TEXT = 0


def _records(stream: BinaryIO, position: int) -> Iterator[tuple[int, Any]]:
    """Each sound record from a position on, with its own position. A record is valid until the next."""
    try:
        pymseed = require("pymseed", "seismic")
    except RorqualError as error:
        raise FormatError(str(error)) from error
    record = pymseed.MS3Record()
    while True:
        stream.seek(position)
        window = memoryview(stream.read(_WINDOW_BYTES))
        is_last = len(window) < _WINDOW_BYTES
        limit, at = len(window) - (0 if is_last else _MAX_RECORD_BYTES), 0
        while (match := SIGNATURE.search(window, at)) and match.start() < limit:
            at = match.start()
            try:
                record.parse_into(window[at : at + _MAX_RECORD_BYTES])
                record.sourceid  # noqa: B018 (raises if the bytes are not text)
            except (pymseed.MiniSEEDError, UnicodeError):
                at += 1
                continue
            length = max(record.reclen, 1)
            yield position + at, record
            at += length
        if is_last:
            return
        position += max(at, limit)


def _has_samples(record: Any) -> bool:
    """False for logs, and for records whose header cannot be true."""
    return (
        record.encoding != _TEXT
        and 0 < record.samplecnt <= 2 * record.reclen
        and _MIN_RATE <= record.samprate <= MAX_RATE
        and 0 <= record.starttime < _LAST_NS
    )


def _same_rate(rate: float, other: float) -> bool:
    return abs(rate - other) <= 1e-3 * rate


@dataclass(frozen=True, slots=True)
class MiniSeed:
    """One source's samples in the order of the file. `index` holds (frame, byte) for places to start from."""

    source: str
    rate: float
    index: tuple[tuple[int, int], ...]

    def read(self, file: File, channel: int, first_frame: int, frames: int) -> Blocks:
        """Yield float32, with many records in each block."""
        batch: list[np.ndarray] = []
        held = 0
        for samples in self._samples(file, first_frame, first_frame + frames):
            if batch and (isinstance(samples, Loss) or held >= _BLOCK_FRAMES):
                yield np.concatenate(batch)
                batch, held = [], 0
            if isinstance(samples, Loss):
                yield samples
            else:
                batch.append(samples)
                held += len(samples)
        if batch:
            yield np.concatenate(batch)

    def _samples(self, file: File, first: int, last: int) -> Blocks:
        frame, position = self.index[bisect_right(self.index, first, key=lambda entry: entry[0]) - 1]
        with file.open() as stream:
            for _, record in _records(stream, position):
                if not (record.sourceid == self.source and _has_samples(record)):
                    continue
                if not _same_rate(self.rate, record.samprate):
                    continue
                begin, frame = frame, frame + record.samplecnt
                if frame > first:
                    yield _unpack(record, max(first, begin) - begin, min(last, frame) - begin)
                if frame >= last:
                    return


def _unpack(record: Any, first: int, last: int) -> np.ndarray | Loss:
    import pymseed

    try:
        intact = record.unpack_data() == record.samplecnt
        # A Steim record that fails its own check sum is only warned about.
        intact = intact and not any("integrity" in message for message in pymseed.get_error_messages())
    except pymseed.MiniSEEDError:
        intact = False
    if not intact:
        return Loss(last - first, "a miniSEED record is damaged")
    samples = record.np_datasamples[first:last]
    with np.errstate(all="ignore"):
        return np.multiply(samples, 1 / FULL_SCALE_COUNTS if samples.dtype.kind == "i" else 1, dtype=np.float32)


@dataclass
class _Trace:
    """One source's records so far."""

    rate: float
    frames: int = 0
    starts: list[tuple[int, int]] = field(default_factory=list)
    index: list[tuple[int, int]] = field(default_factory=list)

    def add(self, position: int, start_ns: int, frames: int) -> None:
        # Measured from the segment's start and not from the last record, so that small errors cannot add up.
        first, first_ns = self.starts[-1] if self.starts else (0, 0)
        error_s = (start_ns - first_ns) * 1e-9 - (self.frames - first) / self.rate
        is_new = not self.starts or abs(error_s) > max(0.5 / self.rate, 2e-4)
        if is_new:
            self.starts.append((self.frames, start_ns))
        if is_new or position - self.index[-1][1] >= _MAX_RECORD_BYTES:
            self.index.append((self.frames, position))
        self.frames += frames

    def track(self, source: str) -> Track:
        ends = [first for first, _ in self.starts[1:]] + [self.frames]
        segments = tuple(
            Segment(first, end - first, _EPOCH + timedelta(microseconds=start_ns // 1000))
            for (first, start_ns), end in zip(self.starts, ends, strict=True)
        )
        return Track(self.rate, segments, MiniSeed(source, self.rate, tuple(self.index)), _sensor(source))


def _sensor(source: str) -> str:
    """`FDSN:1T_MONN_00_E_D_H` as seismologists write it: `1T.MONN.00.EDH`."""
    codes = source.removeprefix("FDSN:").split("_")
    return ".".join([*codes[:3], "".join(codes[3:])]) if len(codes) == 6 else source


def _usefulness(track: Track) -> tuple[bool, bool, bool, str]:
    """Channel 1 should be the one most likely to hear whales: a hydrophone, or else the vertical."""
    return track.rate < 40, not track.sensor.endswith("DH"), not track.sensor.endswith("Z"), track.sensor


def read_miniseed(stream: BinaryIO, size: int) -> Header:
    """Go through every record's header. Each source becomes a channel."""
    traces: dict[str, _Trace] = {}
    understood = other_rate = 0
    for position, record in _records(stream, 0):
        if _has_samples(record):
            source = record.sourceid
            trace = traces.get(source) or traces.setdefault(source, _Trace(record.samprate))
            if len(traces) > MAX_CHANNELS:
                raise FormatError(f"the file has more than {MAX_CHANNELS} channels")
            if _same_rate(trace.rate, record.samprate):
                trace.add(position, record.starttime, record.samplecnt)
            else:
                other_rate += 1
        elif record.samplecnt and record.encoding != _TEXT:
            continue
        understood += record.reclen
    if not traces:
        raise FormatError("no miniSEED record with samples could be read")
    tracks = sorted((trace.track(source) for source, trace in traces.items()), key=_usefulness)
    header = Header(tuple(tracks), clock="miniSEED header")
    if understood < size:
        cause = f"{size - understood} bytes are not sound miniSEED records; every good record is read"
        header.faults.append(Fault("damaged", cause, unread=True))
    if other_rate:
        cause = f"{other_rate} records have another sample rate than their channel, and are left out"
        header.faults.append(Fault("inconsistent", cause, unread=True))
    return header
