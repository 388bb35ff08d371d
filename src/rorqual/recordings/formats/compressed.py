"""FLAC, OGG, MP3, AIFF and whatever else libsndfile decodes."""

from dataclasses import dataclass

import soundfile

from rorqual.recordings.formats.header import Blocks, FormatError, Header, Segment, Track
from rorqual.recordings.storage import File


@dataclass(frozen=True, slots=True)
class Compressed:
    dtype: str

    def read(self, file: File, channel: int, first_frame: int, frames: int) -> Blocks:
        with soundfile.SoundFile(file.path) as sound:
            sound.seek(first_frame)
            while frames > 0:
                block = sound.read(min(frames, 1 << 20), self.dtype, always_2d=True)
                if not len(block):
                    return
                frames -= len(block)
                yield block[:, channel - 1]


def read_compressed(file: File) -> Header:
    try:
        info = soundfile.info(file.path)
    except soundfile.LibsndfileError as error:
        raise FormatError(error.error_string) from error
    decoder = Compressed("int16" if info.subtype == "PCM_16" else "float32")
    return Header((Track(float(info.samplerate), (Segment(0, info.frames),), decoder),) * info.channels)
