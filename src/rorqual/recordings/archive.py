"""Opening a user's inputs as recordings and stretches."""

import os
from dataclasses import dataclass

from rorqual.errors import Problem, RorqualError
from rorqual.recordings.finding import find_files
from rorqual.recordings.formats import read_header
from rorqual.recordings.formats.header import FormatError
from rorqual.recordings.names import start_from_name
from rorqual.recordings.recording import Recording
from rorqual.recordings.settings import ReadSettings
from rorqual.recordings.stretch import Part, Stretch
from rorqual.settings import Inputs, PathLike


@dataclass(frozen=True)
class Archive:
    recordings: list[Recording]
    stretches: list[Stretch]
    problems: list[Problem]


def open_archive(inputs: Inputs, settings: ReadSettings | None = None, *, min_rate: float = 0.0) -> Archive:
    settings = settings or ReadSettings()
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    archive = Archive([], [], [])
    for file in find_files([os.fspath(one) for one in given]):
        try:
            recording = Recording(file, read_header(file).tracks, start_from_name(file.name))
        except (FormatError, OSError) as error:
            archive.problems.append(Problem(file.path, "unreadable", str(error), True))
            continue
        archive.recordings.append(recording)
        for channel in settings.channels_of(recording.channels):
            track = recording.tracks[channel - 1]
            if track.frames and track.rate >= min_rate:
                part = Part(file, track.decoder, 0, track.frames, recording.start)
                archive.stretches.append(Stretch((part,), track.rate, channel, settings.site or ""))
    if not archive.stretches:
        raise RorqualError("no readable audio")
    return archive


def clip(recording: PathLike, begin_s: float, end_s: float, channel: int = 1) -> Stretch:
    whole = open_archive(recording, ReadSettings(channel=str(channel))).stretches[0]
    return whole.cut(round(begin_s * whole.rate), round(min(end_s, whole.duration_s) * whole.rate))
