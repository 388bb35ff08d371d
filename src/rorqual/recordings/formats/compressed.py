"""FLAC, OGG, MP3, AIFF and whatever else libsndfile decodes."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from soundfile import LibsndfileError, SoundFile

from rorqual.recordings.formats.header import Blocks, Fault, FormatError, Header, Loss, Segment, Track, check_shape
from rorqual.recordings.formats.wav import measure_audio
from rorqual.recordings.storage import File, is_url

_BLOCK_SAMPLES = 1 << 17
_CAREFUL_FRAMES = 512
# libsndfile lands wrong in an OGG's last page, and an MP3 frame needs bits from earlier ones. Decoding from this
# many frames back gives the same samples as decoding from the start.
_RUN_UP = {"OGG": 1 << 18, "MP3": 1 << 16}
# Only silence packs tighter than this, so a header that claims more is checked by decoding.
_MAX_FRAMES_PER_BYTE = 200
_LARGEST_BITRATE_RATIO = 40

Patch = tuple[int, bytes]
"""A position in a header, and the bytes that belong there."""


class _Sound(SoundFile):
    def seekable(self) -> bool:
        """Stop soundfile from seeking after every read, which is slow in FLAC and garbles MP3."""
        return False


class _Feed:
    """Bytes for libsndfile, which cannot pass exceptions on: they are kept in `error`.

    libsndfile guesses the length of an MP3 that states none from the file's size, and never reads
    past its guess. A larger `size` than the real one lifts that limit. It believes a stale length in a
    header too, which a `patch` puts right.
    """

    def __init__(self, stream: BinaryIO, size: int, patch: Patch | None) -> None:
        self.stream, self.size, self.patch, self.position = stream, size, patch, 0
        self.error: BaseException | None = None

    def tell(self) -> int:
        return self.position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.size)[whence])
        return self.position

    def read(self, count: int) -> bytes:
        data = b""
        if self.error is None and self.position < self.size:
            try:
                self.stream.seek(self.position)
                data = self.stream.read(count)
            except BaseException as error:
                self.error = error
        if self.position + count == self.size:  # The decoder looks for a tag at the very end.
            data = data.ljust(count, b"\0")
        if self.patch and -len(self.patch[1]) < (at := self.patch[0] - self.position) < len(data):
            data = (data[: max(at, 0)] + self.patch[1][max(-at, 0) :] + data[at + len(self.patch[1]) :])[: len(data)]
        self.position += len(data)
        return data


@contextmanager
def _open(file: File, decoder: "Compressed") -> Iterator[SoundFile]:
    # Opening the stream first gives a missing or forbidden file its own error.
    with file.open() as stream, ExitStack() as stack:
        feed = _Feed(stream, file.size * (_LARGEST_BITRATE_RATIO if decoder.open_ended else 1), decoder.patch)
        path = file.path if os.name == "nt" else os.fsencode(file.path)
        # soundfile takes any file named .raw for bare samples, and demands their rate.
        fed = decoder.open_ended or decoder.patch or is_url(file.path) or file.path.lower().endswith(".raw")
        try:
            yield stack.enter_context(_Sound(feed if fed else path))
        finally:
            if feed.error:
                raise feed.error


@dataclass(frozen=True, slots=True)
class Compressed:
    """Samples that libsndfile decodes. Damage is stepped over, and decoding goes on after it."""

    open_ended: bool = False
    patch: Patch | None = None

    def read(self, file: File, channel: int, first_frame: int, frames: int) -> Blocks:
        """Yield int16 if the file holds 16 bits, and otherwise float32."""
        frame, end = first_frame, first_frame + frames
        good_until, careful_until, step = frame, -1, _CAREFUL_FRAMES
        while frame < end:
            with suppress(LibsndfileError), _open(file, self) as sound:
                for block in _decode(sound, frame, end, careful_until):
                    if frame > good_until:
                        yield Loss(frame - good_until, "the file is damaged there")
                    good_until = frame = frame + len(block)
                    step = _CAREFUL_FRAMES
                    yield block[:, channel - 1]
            # A failed block is read again in small ones, to keep what comes before the damage.
            if frame < careful_until:
                frame, step = frame + step, step + step // 2
            careful_until = frame + _BLOCK_SAMPLES


def _decode(sound: SoundFile, frame: int, end: int, careful_until: int = -1) -> Iterator[np.ndarray]:
    dtype = "int16" if sound.subtype == "PCM_16" else "float32"
    buffer = np.empty((_BLOCK_SAMPLES // sound.channels, sound.channels), dtype)
    position = max(0, frame - _RUN_UP.get(sound.format, 0))
    if position and sound.seek(position) != position:
        return
    while position < end:
        space = buffer[: (frame if position < frame else end) - position]
        if frame <= position < careful_until:
            space = space[:_CAREFUL_FRAMES]
        if not (count := sound.buffer_read_into(space, dtype)):
            return
        if position >= frame:
            yield space[:count]
        position += count


def read_compressed(file: File) -> Header:
    """Read the header of any file that libsndfile knows."""
    with file.open() as stream:
        patch, cut_short = _check_length(stream, file.size)
    try:
        with _open(file, Compressed(patch=patch)) as sound:
            rate, channels, frames, is_mp3 = sound.samplerate, sound.channels, sound.frames, sound.format == "MP3"
    except LibsndfileError as error:
        raise FormatError("not an audio file, or its header is damaged") from error
    open_ended = is_mp3 and not _mp3_states_length(file)
    header = checked_header(file, rate, channels, None if open_ended else frames, Compressed(open_ended, patch))
    if patch:
        header.faults.append(Fault.wrong_length(frames / rate))
    if cut_short:
        header.faults.append(Fault("truncated", f"cut short: {frames / rate:g} s are left", unread=True))
    return header


def checked_header(file: File, rate: int, channels: int, stated: int | None, decoder: Compressed) -> Header:
    """A header with the stated number of frames, or with a count of them if there is none to believe."""
    check_shape(rate, channels)
    frames = (
        stated if stated is not None and stated <= file.size * _MAX_FRAMES_PER_BYTE else _count_frames(file, decoder)
    )
    faults = [] if frames == stated or decoder.open_ended else [Fault.wrong_length(frames / rate)]
    if stated is not None and frames < stated < 2**36:
        faults = [Fault.cut_short(frames / rate, stated / rate)]
    return Header((Track(float(rate), (Segment(0, frames),), decoder),) * channels, faults=faults)


def _count_frames(file: File, decoder: Compressed) -> int:
    frames, endless = 0, 1 << 62
    for careful_until in (-1, endless):
        with suppress(LibsndfileError), _open(file, decoder) as sound:
            for block in _decode(sound, frames, endless, careful_until):
                frames += len(block)
            break
    return frames


def _check_length(stream: BinaryIO, size: int) -> tuple[Patch | None, bool]:
    """The cure for a header that states too little audio, and whether it states too much. libsndfile tells neither."""
    if (head := stream.read(24)).startswith(b"riff"):  # W64, which libsndfile reads to its end whatever it states
        return None, int.from_bytes(head[16:], "little") > size
    if not (audio := measure_audio(stream, size)):
        return None, False
    stale = audio.stated < audio.present < 2**32
    return (audio.position, audio.present.to_bytes(4, audio.order)) if stale else None, audio.stated > audio.present


def _mp3_states_length(file: File) -> bool:
    with file.open() as stream:
        tag = stream.read(10)
        tag_bytes = 10 + sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1]))
        stream.seek(tag_bytes if tag.startswith(b"ID3") else 0)
        first_frame = stream.read(64)
    return b"Xing" in first_frame or b"Info" in first_frame
