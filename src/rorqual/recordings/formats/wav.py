"""WAV and RF64 headers, checked against the bytes that are really there."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

from rorqual.recordings.formats.header import (
    MAX_METADATA_BYTES,
    Fault,
    FormatError,
    Header,
    Segment,
    Track,
    check_shape,
)
from rorqual.recordings.formats.pcm import Pcm

MAGIC = (b"RIFF", b"RF64", b"BW64")
METADATA = (b"harp", b"LIST", b"guan", b"wamd")

_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_MAX_CHUNKS = 1000
_TAIL_BYTES = 1 << 18
_PROBE_BYTES = 4096
# Sizes that programs write while they do not know the length yet.
_PLACEHOLDERS = (0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x7FFFEFFC)
_NAME = re.compile(rb"[\w ]{4}")
_KNOWN = re.compile(rb"LIST|id3 |ID3 |guan|wamd|bext|iXML|axml|cue |smpl|JUNK|junk|PEAK|_PMX|PAD ")


class _Chunk(NamedTuple):
    name: bytes
    offset: int
    size: int

    @property
    def end(self) -> int:
        return self.offset + self.size


def read_wav(stream: BinaryIO, size: int) -> Header | None:
    """Read a header, or give None for an encoding that is left to libsndfile."""
    chunks: dict[bytes, bytes] = {}
    for data in _chunks(stream, 12):
        if data.name == b"data":
            break
        _keep(stream, data, chunks)
    else:
        raise FormatError("the WAV header is cut short or damaged: it has no data chunk")
    if data.size == 0xFFFFFFFF and len(chunks.get(b"ds64", b"")) >= 16:
        data = data._replace(size=struct.unpack_from("<Q", chunks[b"ds64"], 8)[0])

    end = _audio_end(stream, data, size)
    if end + 8 < size:
        for chunk in _chunks(stream, _skip_pad(stream, end)):
            _keep(stream, chunk, chunks)
    layout = _layout(chunks.get(b"fmt ", b""), data.offset)
    if layout is None:
        return None
    rate, pcm = layout
    declared, present = data.size // pcm.frame_bytes, (end - data.offset) // pcm.frame_bytes
    track = Track(rate, (Segment(0, present),), pcm)
    header = Header((track,) * pcm.channels, chunks)
    if present < declared and data.size not in _PLACEHOLDERS:
        header.faults.append(Fault.cut_short(present / rate, declared / rate))
    elif present != declared:
        header.faults.append(Fault.wrong_length(present / rate))
    return header


class AudioSize(NamedTuple):
    """The bytes of audio that a header states and that are there, and where the header states it."""

    stated: int
    present: int
    position: int
    order: Literal["little", "big"]


def measure_audio(stream: BinaryIO, size: int) -> AudioSize | None:
    """The size of the audio in a WAV or AIFF file of any encoding. None for other files, or if it has no audio."""
    stream.seek(0)
    head = stream.read(8)
    if head[:4] not in (b"RIFF", b"RIFX", b"FORM"):
        return None
    order: Literal["little", "big"] = "little" if head[:4] == b"RIFF" else "big"
    if not (data := next((each for each in _chunks(stream, 12, order) if each.name in (b"data", b"SSND")), None)):
        return None
    chunks_follow = data.end + 8 <= 8 + int.from_bytes(head[4:], order) <= size
    end = data.end if chunks_follow and data.size else _audio_end(stream, data, size)
    return AudioSize(0 if data.size in _PLACEHOLDERS else data.size, end - data.offset, data.offset - 4, order)


def _chunks(stream: BinaryIO, position: int, order: Literal["little", "big"] = "little") -> Iterator[_Chunk]:
    for _ in range(_MAX_CHUNKS):
        stream.seek(position)
        head = stream.read(8)
        if len(head) < 8:
            return
        chunk = _Chunk(head[:4], position + 8, int.from_bytes(head[4:], order))
        yield chunk
        position = _skip_pad(stream, chunk.end) if chunk.size % 2 else chunk.end


def _skip_pad(stream: BinaryIO, position: int) -> int:
    """A chunk of odd length should be followed by a pad byte, but some writers leave it out."""
    stream.seek(position)
    return position if stream.read(1).isalnum() else position + position % 2


def _keep(stream: BinaryIO, chunk: _Chunk, chunks: dict[bytes, bytes]) -> None:
    if chunk.name in (b"fmt ", b"ds64", *METADATA):
        kept = chunks.get(chunk.name, b"")
        stream.seek(chunk.offset)
        chunks[chunk.name] = kept + stream.read(min(chunk.size, MAX_METADATA_BYTES - len(kept)))


def _layout(fmt: bytes, offset: int) -> tuple[float, Pcm] | None:
    if len(fmt) < 16:
        raise FormatError("the WAV header is damaged: it has no format chunk")
    encoding, channels, rate, _, align, bits = struct.unpack_from("<HHIIHH", fmt)
    if encoding == _EXTENSIBLE:
        encoding = int.from_bytes(fmt[24:26], "little")
    check_shape(rate, channels)
    # The sample width is trusted over the block alignment, which is often wrong.
    width = -(-bits // 8)
    padded = width == 3 and align == 4 * channels
    if padded or width not in {_INTEGER: (1, 2, 3, 4, 8), _FLOAT: (4, 8)}.get(encoding, ()):
        return None
    return float(rate), Pcm(offset, channels, width, floating=encoding == _FLOAT)


def _audio_end(stream: BinaryIO, data: _Chunk, size: int) -> int:
    """The byte at which the audio stops, whatever the header says."""
    if data.end <= size and _ends_audio(stream, data, size):
        return data.end
    first = max(data.offset, size - _TAIL_BYTES)
    stream.seek(first)
    tail = stream.read(_TAIL_BYTES)
    for _, match in zip(range(100), _KNOWN.finditer(tail), strict=False):
        if _only_chunks(stream, first + match.start(), size):
            return first + match.start()
    return size


def _ends_audio(stream: BinaryIO, data: _Chunk, size: int) -> bool:
    """Whether what follows the declared audio is chunks, tags or padding, and not more audio."""
    if size - data.end <= data.size % 2:
        return True
    position = _skip_pad(stream, data.end)
    stream.seek(position)
    following = stream.read(_PROBE_BYTES)
    is_tag = following.startswith((b"ID3\x02", b"ID3\x03", b"ID3\x04", b"APETAGEX")) or (
        following.startswith(b"TAG") and len(following) == 128
    )
    if is_tag or _KNOWN.match(following) or _only_chunks(stream, position, size):
        return True
    return data.size > 0 and _only_zeros(stream, position, size)


def _only_chunks(stream: BinaryIO, position: int, size: int) -> bool:
    for chunk in _chunks(stream, position):
        if not _NAME.fullmatch(chunk.name) or chunk.end > size:
            return False
        if size - chunk.end < 8:
            return True
    return False


def _only_zeros(stream: BinaryIO, position: int, size: int) -> bool:
    """Whether the rest looks like space that a recorder set aside and never used."""
    step = max(_PROBE_BYTES, (size - position) // 16)
    for first in (*range(position, size, step), max(position, size - _PROBE_BYTES)):
        stream.seek(first)
        if any(stream.read(_PROBE_BYTES)):
            return False
    return True
