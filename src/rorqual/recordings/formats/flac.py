"""The metadata of a FLAC file, which libsndfile does not show."""

from typing import BinaryIO

from rorqual.recordings.formats.header import MAX_METADATA_BYTES

MAGIC = b"fLaC"
_APPLICATION, _COMMENTS = 2, 4
_MAX_BLOCKS = 100


def read_flac_metadata(stream: BinaryIO) -> dict[bytes, bytes]:
    """The chunks kept from the WAV that the file was made from, with its comments under `LIST`."""
    chunks: dict[bytes, bytes] = {}
    position = len(MAGIC)
    for _ in range(_MAX_BLOCKS):
        stream.seek(position)
        if len(head := stream.read(4)) < 4:
            break
        kind, size = head[0] & 0x7F, int.from_bytes(head[1:], "big")
        if kind in (_APPLICATION, _COMMENTS) and size <= MAX_METADATA_BYTES:
            body = stream.read(size)
            if kind == _COMMENTS:
                chunks.setdefault(b"LIST", body)
            elif body.startswith(b"riff"):
                chunks[body[4:8]] = body[12:]
        if head[0] & 0x80:
            break
        position += 4 + size
    return chunks
