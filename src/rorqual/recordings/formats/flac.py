"""FLAC headers, with the metadata that libsndfile does not show."""

from typing import BinaryIO

from rorqual.recordings.formats.compressed import Compressed, checked_header
from rorqual.recordings.formats.header import MAX_METADATA_BYTES, FormatError, Header
from rorqual.recordings.storage import File

MAGIC = b"fLaC"
_STREAM_INFO, _APPLICATION, _COMMENTS = 0, 2, 4
_MAX_BLOCKS = 100


def read_flac(stream: BinaryIO, file: File) -> Header:
    """Read a header. Its metadata are the chunks kept from the original WAV, with the comments under `LIST`."""
    info, chunks = b"", dict[bytes, bytes]()
    position = len(MAGIC)
    for _ in range(_MAX_BLOCKS):
        stream.seek(position)
        if len(head := stream.read(4)) < 4:
            break
        kind, size = head[0] & 0x7F, int.from_bytes(head[1:], "big")
        if kind in (_STREAM_INFO, _APPLICATION, _COMMENTS) and size <= MAX_METADATA_BYTES:
            body = stream.read(size)
            if kind == _STREAM_INFO:
                info = body
            elif kind == _COMMENTS:
                chunks.setdefault(b"LIST", body)
            elif body.startswith(b"riff"):
                chunks[body[4:8]] = body[12:]
        position += 4 + size
        if head[0] & 0x80:
            break
    if len(info) < 18 or position > file.size:
        raise FormatError("the FLAC header is cut short or damaged")
    # 20 bits of rate, 3 of channels less one, 5 of width, and 36 of frames, which is 0 if it was never written.
    packed = int.from_bytes(info[10:18], "big")
    frames = packed % 2**36 if position < file.size else 0
    header = checked_header(file, packed >> 44, (packed >> 41) % 8 + 1, frames or None, Compressed())
    header.metadata = chunks
    return header
