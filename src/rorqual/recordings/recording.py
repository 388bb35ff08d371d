"""One file, with what its header, its name and its deployment say about it."""

import math
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime

from rorqual.errors import Problem
from rorqual.recordings.deployments import Deployment
from rorqual.recordings.formats import read_header
from rorqual.recordings.formats.header import Fault, FormatError, Header, Track
from rorqual.recordings.storage import REQUESTS_AT_ONCE, File, explain, is_url
from rorqual.recordings.times.metadata import read_embedded
from rorqual.recordings.times.names import NameTime, read_name, stem_of
from rorqual.recordings.times.starts import Start, choose_start, settle_by_neighbours
from rorqual.recordings.times.zones import parse_timezone

# What may differ between two files of one recorder, besides the time: marks of a copy, a rate, a position.
_NOT_THE_RECORDER = re.compile(
    r"(?<![a-z\d])(?:copy(?:[ _]of|[ _]?\d)?|dup(?:licate)?|backup|post-deployment|[\d.]+k?hz)(?![a-z\d])"
    r"|\.df?\d+\.x$|\(\d+\)$|\.x$|\[[-+\d. ]+\]|^S_+E(?=_|$)",
    re.IGNORECASE,
)
_SEPARATORS = re.compile(r"[-_. ]*[_ ][-_. ]*")
_ZONE_NAME = re.compile(r"(?<![A-Za-z])(?:[ECMPAH][SD]T|AK[SD]T|CES?T|BST|AE[SD]T|NZ[SD]T)(?![A-Za-z])")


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


@dataclass(slots=True)
class _Examined:
    """A file before its neighbours have had their say about its time."""

    file: File
    deployment: Deployment
    header: Header
    name: NameTime
    recorder: str
    start: Start


def read_recordings(files: list[File], deployments: list[Deployment], problems: list[Problem]) -> list[Recording]:
    """Read every file's header and work out its start. What goes wrong is appended to `problems`."""
    if any(is_url(file.path) for file in files):
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            results = list(pool.map(_examine, files, deployments))
    else:
        results = list(map(_examine, files, deployments))
    problems += [result for result in results if isinstance(result, Problem)]
    examined = [result for result in results if isinstance(result, _Examined)]

    _share_with_copies(examined)
    neighbours = defaultdict(list)
    for one in examined:
        neighbours[one.file.folder, one.name.rest].append(one)
    for group in neighbours.values():
        _tell_numbered_sensors_apart(group)
        tracks = [one.header.tracks[0] for one in group]
        settle_by_neighbours([one.start for one in group], [track.frames / track.rate for track in tracks])
        if hint := _zone_hint(group[0]):
            problems.append(Problem(group[0].file.path, *hint))
    for one in examined:
        problems += [Problem(one.file.path, *fault) for fault in one.header.faults + one.start.faults]
    return [_recording(one) for one in examined]


def _examine(file: File, deployment: Deployment) -> _Examined | Problem:
    name = read_name(file.location, deployment.time_format)
    try:
        header = read_header(file)
        stated = read_embedded(header.metadata)
        if header.clock:
            first = header.tracks[0].segments[0].start if header.tracks[0].segments else None
            start = Start([first] if first else [], header.clock)
        else:
            start = choose_start(file, name, stated, parse_timezone(deployment.timezone))
    except (FormatError, OSError) as error:
        return Problem(file.path, "unreadable", explain(error), unread=True)
    header.metadata.clear()
    if not deployment.listed:
        header.faults.append(Fault("deployment", "no pattern in the deployments table matches this file"))
    label = _SEPARATORS.sub("_", _NOT_THE_RECORDER.sub("", name.rest)).strip("-_. ")
    if stated.serial and start.readings:
        label = f"{label}_{stated.serial}".lstrip("_") if name.time and stated.serial not in label else stated.serial
    return _Examined(file, deployment, header, name, label, start)


def _share_with_copies(examined: list[_Examined]) -> None:
    """A converted copy has lost its sidecar or metadata. It takes its original's start, to be seen as a copy."""

    def key(one: _Examined) -> tuple[str, float]:
        track = one.header.tracks[0]
        return stem_of(one.file.name), round(track.frames / track.rate, 1)

    originals = defaultdict(list)
    for one in examined:
        if one.start.time and one.start.source != "name" and not one.header.clock:
            originals[key(one)].append(one)
    for one in examined if originals else ():
        if one.start.source == "name" and len(twins := originals.get(key(one), [])) == 1:
            (twin,) = twins
            if one.deployment.site == twin.deployment.site:
                one.start, one.recorder = replace(twin.start, faults=[]), twin.recorder


def _tell_numbered_sensors_apart(group: list[_Examined]) -> None:
    """`_001` and `_002` after the very same second are two sensors, and not milliseconds."""
    numbered = {(one.name.time.replace(microsecond=0), one.name.trailing) for one in group if one.name.time}
    if len(numbered) > len({time for time, _ in numbered}):
        for one in group:
            if one.name.trailing:
                one.recorder = f"{one.recorder}_{one.name.trailing}".lstrip("_")
                one.start.readings = [time.replace(microsecond=0) for time in one.start.readings]


def _zone_hint(one: _Examined) -> Fault | None:
    """Abbreviations such as CST name several zones, so they are pointed out and not obeyed."""
    if one.start.source == "name" and one.start.named and one.deployment.timezone == "UTC":  # noqa: SIM102
        if zone := _ZONE_NAME.search(one.name.rest):
            return Fault("time", f"names like this one say {zone[0]} but are read as UTC; if wrong, give --timezone")
    return None


def _recording(one: _Examined) -> Recording:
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
