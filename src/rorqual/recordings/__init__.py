"""Finding recordings, working out their times, and streaming them as continuous stretches."""

from rorqual.recordings.archive import Archive, clip, open_archive
from rorqual.recordings.names import start_from_name
from rorqual.recordings.recording import Recording
from rorqual.recordings.settings import ReadSettings
from rorqual.recordings.stretch import Part, Stretch, locate

__all__ = [
    "Archive",
    "Part",
    "ReadSettings",
    "Recording",
    "Stretch",
    "clip",
    "locate",
    "open_archive",
    "start_from_name",
]
