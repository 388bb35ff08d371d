"""Opening a user's inputs as recordings and stretches."""

import logging
import os
from dataclasses import dataclass
from itertools import pairwise

from rorqual.errors import Problem, RorqualError, UsageError
from rorqual.recordings.continuity import build_stretches
from rorqual.recordings.continuity.span import LASTING, header_slack_s
from rorqual.recordings.deployments import assign_deployments
from rorqual.recordings.finding import describe, find_files
from rorqual.recordings.formats import read_header
from rorqual.recordings.formats.header import FormatError, Segment, Track
from rorqual.recordings.recording import Recording, read_recordings
from rorqual.recordings.settings import ReadSettings
from rorqual.recordings.storage import explain
from rorqual.recordings.stretch import Part, Stretch
from rorqual.settings import Inputs, PathLike, as_paths

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Archive:
    """The files whose headers could be read, the continuous audio in them, and what was skipped or repaired."""

    recordings: list[Recording]
    stretches: list[Stretch]
    problems: list[Problem]


def open_archive(inputs: Inputs, settings: ReadSettings | None = None, *, min_rate: float = 0.0) -> Archive:
    """Find the recordings in files, folders, globs and URLs, and join them into stretches.

    A bad file, or one sampled below `min_rate`, becomes a Problem. It is an error only if no audio is left.
    """
    archive = survey(inputs, settings or ReadSettings(), min_rate=min_rate)
    if not archive.stretches:
        first, *others = [problem for problem in archive.problems if problem.unread]
        more = len({problem.recording for problem in others} - {first.recording})
        raise RorqualError(f"{first.recording}: {first.cause}" + (f" ({more} more cannot be used)" if more else ""))
    return archive


def survey(inputs: Inputs, settings: ReadSettings, *, min_rate: float = 0.0) -> Archive:
    """Like `open_archive`, but an archive with nothing usable in it is a result too."""
    problems: list[Problem] = []
    if not (paths := as_paths(inputs)):
        raise UsageError("no recordings were given")
    files = find_files(paths, problems)
    if not files and all(problem.kind == "empty" for problem in problems):
        raise RorqualError(f"{', '.join(paths)}: {problems[0].cause}")
    recordings = read_recordings(files, assign_deployments(files, settings), problems)
    usable = [recording for recording in recordings if recording.usable]
    stretches = build_stretches(_choose_channels(usable, settings, min_rate, problems), problems)

    if settings.channel == "1" and (several := sum(recording.channels > 1 for recording in usable)):
        log.warning("Recordings with several channels: %d. Only the first is read; --channel chooses others.", several)
    if untimed := sum(recording.start is None for recording in usable):
        log.warning("Recordings with no start time: %d. They are left out of results by date.", untimed)
    return Archive(recordings, stretches, sorted(dict.fromkeys(problems), key=lambda problem: problem.recording))


def _choose_channels(
    recordings: list[Recording], settings: ReadSettings, min_rate: float, problems: list[Problem]
) -> list[tuple[Recording, int]]:
    chosen = []
    for recording in recordings:
        for channel in settings.channels_of(recording.channels):
            if channel > recording.channels:
                problems.append(Problem(recording.path, "channel", _no_channel(channel, recording.channels), True))
            elif (rate := recording.tracks[channel - 1].rate) < min_rate * (1 - 1e-4):  # 49.99998 Hz is 50 Hz.
                cause = f"its sample rate of {rate:g} Hz is too low: this needs at least {min_rate:g} Hz"
                problems.append(Problem(recording.path, "sample_rate", cause, unread=True))
            else:
                chosen.append((recording, channel))
    return chosen


def _no_channel(channel: int, channels: int) -> str:
    return f"there is no channel {channel}: the file has {channels}"


def clip(recording: PathLike, begin_s: float, end_s: float, channel: int = 1) -> Stretch:
    """The audio between two offsets in one file, clamped to it. A clip has no clock time, and ignores gaps."""
    return _between(_open_track(recording, channel)[0], begin_s, end_s)


def unbroken_clips(recording: PathLike, begin_s: float, end_s: float, channel: int = 1) -> list[Stretch]:
    """A `clip` in pieces, cut wherever the file's header says that the recorder stopped, as a HARP's does."""
    whole, track = _open_track(recording, channel)
    edges = [later.first_frame for earlier, later in pairwise(track.segments) if _breaks(earlier, later, track.rate)]
    part = _between(whole, begin_s, end_s).parts[0]
    first, last = part.first_frame, part.first_frame + part.frames
    return [whole.cut(*span) for span in pairwise([first, *(edge for edge in edges if first < edge < last), last])]


def _breaks(earlier: Segment, later: Segment, rate: float) -> bool:
    if earlier.start is None or later.start is None:
        return True
    gap_s = (later.start - earlier.start).total_seconds() - earlier.frames / rate
    return abs(gap_s) >= LASTING * header_slack_s(rate)


def _between(whole: Stretch, begin_s: float, end_s: float) -> Stretch:
    return whole.cut(*(round(min(max(seconds, 0), whole.duration_s) * whole.rate) for seconds in (begin_s, end_s)))


def _open_track(recording: PathLike, channel: int) -> tuple[Stretch, Track]:
    path = os.fspath(recording)
    try:
        file = describe(path)
        tracks = read_header(file).tracks
    except FileNotFoundError as error:
        raise UsageError(f"{path}: no such file") from error
    except (FormatError, OSError) as error:
        raise RorqualError(f"{path}: {explain(error)}") from error
    if not 1 <= channel <= len(tracks):
        raise UsageError(f"{path}: {_no_channel(channel, len(tracks))}")
    track = tracks[channel - 1]
    return Stretch((Part(file, track.decoder, 0, track.frames),), track.rate, int(channel)), track
