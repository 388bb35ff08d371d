"""Audio formats: each gives a Header, and a Decoder for its samples."""

from rorqual.recordings.formats import flac, miniseed, wav
from rorqual.recordings.formats.compressed import read_compressed
from rorqual.recordings.formats.harp import apply_harp_table
from rorqual.recordings.formats.header import Fault, FormatError, Header
from rorqual.recordings.storage import File


def read_header(file: File) -> Header:
    """Read a file's header, going by its content before its name. Raises FormatError or OSError."""
    with file.open() as stream:
        if not (magic := stream.read(8)):
            raise FormatError("the file is empty")
        if magic.startswith(wav.MAGIC):
            header = wav.read_wav(stream, file.size) or read_compressed(file)
        elif magic.startswith(flac.MAGIC):
            header = flac.read_flac(stream, file)
        elif miniseed.SIGNATURE.match(magic) or miniseed.NAME.search(file.name):
            header = miniseed.read_miniseed(stream, file.size)
        else:
            header = read_compressed(file)
    if b"harp" in header.metadata:
        apply_harp_table(header)
    elif file.name.lower().endswith((".x.wav", ".x.flac")):
        cause = "named as a HARP file but without the table of raw files, so any duty cycle in it cannot be seen"
        header.faults.append(Fault("inconsistent", cause))
    if header.tracks[0].frames == 0:
        header.faults, header.usable = [Fault("empty", "the file has a header but no audio", unread=True)], False
    return header
