"""Choosing a file's start time from all that is said about it."""

from bisect import bisect
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo

from rorqual.recordings.formats.header import Fault
from rorqual.recordings.storage import File
from rorqual.recordings.times.metadata import Stated, read_sidecar
from rorqual.recordings.times.names import NameTime
from rorqual.recordings.times.zones import utc_readings

AGREEMENT = timedelta(seconds=5)
_ZONE_STEP = timedelta(minutes=15)


@dataclass(slots=True)
class Start:
    """A file's start. It has two `readings` in the hour that clocks change, until its neighbours settle it."""

    readings: list[datetime]
    source: str = ""
    named: datetime | None = None
    """The time in the name, if the name gives no zone."""
    faults: list[Fault] = field(default_factory=list)

    @property
    def time(self) -> datetime | None:
        """The start in UTC, if it is certain."""
        return self.readings[0] if len(self.readings) == 1 else None


def choose_start(file: File, name: NameTime, stated: Stated, zone: tzinfo) -> Start:
    """A sidecar wins, then metadata that agrees with the name, then the name, then metadata alone."""
    named = name.time if name.time and name.time.tzinfo is None else None
    if logged := read_sidecar(file, name.time):
        return Start([logged], "SoundTrap log", named)
    if name.time is None:
        if stated.time:
            return Start(utc_readings(stated.time, zone), stated.source)
        return Start([], faults=[Fault("no_time", name.doubt)] if name.doubt else [])
    if stated.time is None or stated.time.tzinfo is None:
        return Start(utc_readings(name.time, zone), "name", named)
    in_any_zone = [time for own in (stated.time.tzinfo, UTC, zone) for time in utc_readings(name.time, own)]
    if any(abs(time - stated.time) <= AGREEMENT for time in in_any_zone):
        return Start([stated.time.astimezone(UTC)], stated.source, named)
    # Clips and corrected files get new names, and keep their old metadata.
    cause = f"the {stated.source} says {stated.time.isoformat()}, but the name says otherwise; the name is used"
    return Start(utc_readings(name.time, stated.time.tzinfo), "name", named, [Fault("time", cause)])


def settle_by_neighbours(starts: list[Start], durations_s: list[float]) -> None:
    """Use the other files of one recorder in one folder where a name's zone is not certain."""
    named = sorted((start.named, index) for index, start in enumerate(starts) if start.named)
    _share_stated_zone([starts[index] for _, index in named])
    files = [(starts[index], timedelta(seconds=durations_s[index])) for _, index in named]
    if any(len(start.readings) > 1 for start, _ in files):
        _follow_on(files)
    for start in starts:
        if len(start.readings) > 1:
            cause = "the local time is in the hour that clocks change, so it is not certain; give a fixed --timezone"
            start.faults.append(Fault("no_time", cause))


def _share_stated_zone(starts: list[Start]) -> None:
    """A file that lost its sidecar is in the same zone as the file before it."""
    places, offsets = [], []
    for place, start in enumerate(starts):
        if start.source != "name" and start.named and start.time:
            offset = start.named.replace(tzinfo=UTC) - start.time
            places.append(place)
            offsets.append(round(offset / _ZONE_STEP) * _ZONE_STEP)
    for place, start in enumerate(starts if places else ()):
        if start.source == "name" and start.named and not start.faults:
            time = start.named.replace(tzinfo=UTC) - offsets[max(bisect(places, place) - 1, 0)]
            if time != start.time:
                start.readings, start.source = [time], "name, in its neighbours' zone"


def _follow_on(files: list[tuple[Start, timedelta]]) -> None:
    """Of two readings, take the one that abuts a file whose time is known."""
    uncertain = [(start, length) for start, length in files if len(start.readings) > 1]
    ends = {start.time + length for start, length in files if start.time}
    begins = {start.time for start, _ in files if start.time}
    for forward in (True, False):
        edges = sorted(ends if forward else begins)
        for start, length in uncertain if forward else reversed(uncertain):
            lead = timedelta() if forward else length
            abutting = [time for time in start.readings if _is_near(edges, time + lead)]
            if len(start.readings) > 1 and abutting:
                start.readings = [abutting[0] if forward else abutting[-1]]
                edge = start.readings[0] + length - lead
                edges.insert(bisect(edges, edge), edge)


def _is_near(times: list[datetime], time: datetime) -> bool:
    place = bisect(times, time)
    return any(abs(other - time) <= AGREEMENT for other in times[max(place - 1, 0) : place + 1])
