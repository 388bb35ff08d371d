"""One file, with what is known about it."""

from dataclasses import dataclass
from datetime import datetime

from rorqual.recordings.formats.header import Track
from rorqual.recordings.storage import File


@dataclass(frozen=True, slots=True)
class Recording:
    file: File
    tracks: tuple[Track, ...]
    start: datetime | None

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def rate(self) -> float:
        return self.tracks[0].rate

    @property
    def channels(self) -> int:
        return len(self.tracks)

    @property
    def duration_s(self) -> float:
        return self.tracks[0].frames / self.rate
