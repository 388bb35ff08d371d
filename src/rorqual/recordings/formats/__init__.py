"""Audio formats: each gives a Header, and a Decoder for its samples."""

from rorqual.recordings.formats import wav
from rorqual.recordings.formats.compressed import read_compressed
from rorqual.recordings.formats.header import FormatError, Header
from rorqual.recordings.storage import File


def read_header(file: File) -> Header:
    """Read a file's header, going by its content and not by its name."""
    if file.size == 0:
        raise FormatError("the file is empty")
    with file.open() as stream:
        header = wav.read_wav(stream, file.size) if stream.read(4) in wav.MAGIC else None
    return header or read_compressed(file)
