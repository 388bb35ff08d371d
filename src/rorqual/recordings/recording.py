"""One file, with what its header, its name and its deployment say about it."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

from rorqual.errors import Problem
from rorqual.recordings.deployments import Deployment
from rorqual.recordings.examining import Examined, examine
from rorqual.recordings.formats.header import Track
from rorqual.recordings.neighbours import consult_neighbours
from rorqual.recordings.storage import REQUESTS_AT_ONCE, File, is_url


@dataclass(frozen=True, slots=True)
class Recording:
    """A file whose header could be read. In miniSEED, `rate` and `duration_s` are those of channel 1."""

    file: File
    tracks: tuple[Track, ...]
    start: datetime | None
    time_source: str
    site: str
    name: str
    """What the file's name and metadata call the recorder, or the recording if it has no time."""
    sensitivity_db: float | None
    keeps_time: bool
    """Whether the header gives the time of every segment, to the sample."""
    has_fraction: bool
    """Whether the name gives a fraction of a second."""
    usable: bool

    @property
    def path(self) -> str:
        """The absolute path or URL."""
        return self.file.path

    @property
    def rate(self) -> float:
        """Samples a second."""
        return self.tracks[0].rate

    @property
    def channels(self) -> int:
        """The number of channels."""
        return len(self.tracks)

    @property
    def duration_s(self) -> float:
        """The audio present, in seconds."""
        return self.tracks[0].frames / self.rate


def read_recordings(files: list[File], deployments: list[Deployment], problems: list[Problem]) -> list[Recording]:
    """Read every file's header and work out its start. What goes wrong is appended to `problems`."""
    if any(is_url(file.path) for file in files):
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            results = list(pool.map(examine, files, deployments))
    else:
        results = list(map(examine, files, deployments))
    problems += [result for result in results if isinstance(result, Problem)]
    examined = [result for result in results if isinstance(result, Examined)]

    consult_neighbours(examined)
    for one in examined:
        problems += [Problem(one.file.path, *fault) for fault in one.header.faults + one.start.faults]
    return [_recording(one) for one in examined]


def _recording(one: Examined) -> Recording:
    sensitivity_db = one.deployment.sensitivity_db
    return Recording(
        one.file,
        one.header.tracks,
        one.start.time,
        one.start.source if one.start.time else "",
        one.deployment.site,
        (one.start.time and one.deployment.recorder) or one.recorder,
        None if sensitivity_db is None else sensitivity_db - 20 * math.log10(one.header.gain),
        keeps_time=bool(one.header.clock),
        has_fraction=one.name.has_fraction,
        usable=one.header.usable,
    )
