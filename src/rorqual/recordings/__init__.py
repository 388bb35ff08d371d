"""Finding recordings, working out their times, and streaming them as continuous stretches."""

from rorqual.recordings.archive import Archive, clip, open_archive, unbroken_clips
from rorqual.recordings.recording import Recording
from rorqual.recordings.settings import ReadSettings
from rorqual.recordings.stretch import Part, Stretch, as_float, locate, sample_step
from rorqual.recordings.times.names import start_from_name
from rorqual.recordings.times.zones import parse_timezone

__all__ = [
    "Archive",
    "Part",
    "ReadSettings",
    "Recording",
    "Stretch",
    "as_float",
    "clip",
    "locate",
    "open_archive",
    "parse_timezone",
    "sample_step",
    "start_from_name",
    "unbroken_clips",
]
