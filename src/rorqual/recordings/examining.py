"""What one file says about its own start and recorder."""

import re
from dataclasses import dataclass

from rorqual.errors import Problem
from rorqual.recordings.deployments import Deployment
from rorqual.recordings.formats import read_header
from rorqual.recordings.formats.header import Fault, FormatError, Header
from rorqual.recordings.storage import File, explain
from rorqual.recordings.times.metadata import read_embedded
from rorqual.recordings.times.names import NameTime, read_name
from rorqual.recordings.times.starts import Start, choose_start
from rorqual.recordings.times.zones import parse_timezone

# What may differ between two files of one recorder, besides the time: marks of a copy, a rate, a position.
_NOT_THE_RECORDER = re.compile(
    r"(?<![a-z\d])(?:copy(?:[ _]of|[ _]?\d)?|dup(?:licate)?|backup|post-deployment|[\d.]+k?hz)(?![a-z\d])"
    r"|\.df?\d+\.x$|\(\d+\)$|\.x$|\[[-+\d. ]+\]|^S_+E(?=_|$)",
    re.IGNORECASE,
)
_SEPARATORS = re.compile(r"[-_. ]*[_ ][-_. ]*")


@dataclass(slots=True, eq=False)
class Examined:
    """A file before its neighbours have had their say about its time."""

    file: File
    deployment: Deployment
    header: Header
    name: NameTime
    recorder: str
    start: Start

    @property
    def duration_s(self) -> float:
        """The audio present, in seconds."""
        return self.header.tracks[0].frames / self.header.tracks[0].rate


def examine(file: File, deployment: Deployment) -> Examined | Problem:
    """Read a file's header and name, or say why it cannot be used."""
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
    return Examined(file, deployment, header, name, label, start)
