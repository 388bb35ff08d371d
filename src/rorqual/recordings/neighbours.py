"""What the files around a file say about its start: copies, numbered parts and sensors, and time zones."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

from rorqual.errors import UsageError
from rorqual.recordings.examining import Examined
from rorqual.recordings.formats.header import Fault
from rorqual.recordings.times.names import stem_of
from rorqual.recordings.times.starts import AGREEMENT, Start, settle_by_neighbours
from rorqual.recordings.times.zones import parse_timezone, utc_readings

_ZONE_NAME = re.compile(r"(?<![A-Za-z])(?:[ECMPAH][SD]T|AK[SD]T|CES?T|BST|AE[SD]T|NZ[SD]T)(?![A-Za-z])")
_PART_WORD = "part|pt|seg|segment|seq|chunk|split|piece|file"
_SENSOR_WORD = re.compile(r"(?i)(?<![a-z])(?:ch|chan|channel|hyd|hydrophone|sensor|mic|track|station|site)[-_. ]+\d+$")
_PART = re.compile(rf"[-_. ]*(?<![a-z])(?:{_PART_WORD})[-_. ]*(\d{{1,5}})(?:[-_ ]?of[-_ ]?\d+)?(?!\d)", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"[-_. ]+(\d{1,5})$")
_SLACK_S = AGREEMENT.total_seconds()
_Numbers = dict[Examined, str]


def consult_neighbours(examined: list[Examined]) -> None:
    """Settle the starts that one file cannot. Raises UsageError if the names contradict the time zone given."""
    _share_with_copies(examined)
    _untime_later_parts(examined)
    neighbours = defaultdict(list)
    for one in examined:
        neighbours[one.file.folder, one.name.rest].append(one)
    for group in neighbours.values():
        _tell_numbered_sensors_apart(group)
        settle_by_neighbours([one.start for one in group], [one.duration_s for one in group])
        _check_summer_time(group)
        _note_zone_name(group[0])


def _share_with_copies(examined: list[Examined]) -> None:
    """A converted copy has lost its sidecar or metadata. It takes its original's start, to be seen as a copy."""

    def key(one: Examined) -> tuple[str, float]:
        return stem_of(one.file.name), round(one.duration_s, 1)

    originals = defaultdict(list)
    for one in examined:
        if one.start.time and one.start.source != "name" and not one.header.clock:
            originals[key(one)].append(one)
    for one in examined if originals else ():
        if one.start.source == "name" and len(twins := originals.get(key(one), [])) == 1:
            (twin,) = twins
            if one.deployment.site == twin.deployment.site:
                one.start, one.recorder = replace(twin.start, faults=[]), twin.recorder


def _untime_later_parts(examined: list[Examined]) -> None:
    """Parts cut from one recording all carry its start. Only the first began then, and pauses may lie between them."""
    families = defaultdict[tuple[str, ...], dict[datetime, _Numbers]](lambda: defaultdict(dict))
    for one in examined:
        if one.name.time and one.start.source == "name":
            rest, number = one.name.rest, one.name.trailing
            if found := _PART.search(rest) or (not _SENSOR_WORD.search(rest) and _LAST_NUMBER.search(rest)):
                rest, number = rest[: found.start()] + rest[found.end() :], found[1]
            family = families[one.file.folder, one.deployment.site, one.deployment.recorder, rest.strip("-_. ")]
            family[one.name.time.replace(microsecond=0, tzinfo=None)][one] = number
    for family in families.values():
        sets = {second: files for second, files in family.items() if len(set(files.values())) > 1}
        called_parts = any(_PART.search(one.name.rest) for files in sets.values() for one in files)
        if not called_parts and (not any(map(_counts_up, sets.values())) or _are_sensors(sets, sorted(family))):
            continue
        cause = (
            "numbered files share the time in its name, so its own start is unknown: rename it with that start or, "
            "if the numbers are sensors, give each its own recorder in --deployments"
        )
        for files in sets.values():
            first = min(1, *(int(number or -1) for number in files.values()))
            for one, number in files.items():
                if int(number or -1) != first:
                    one.start = Start([], faults=[Fault("no_time", cause)])


def _counts_up(files: _Numbers) -> bool:
    """Whether the numbers are a count from the start, and not serials or stations. A file with none comes first."""
    numbers = {int(number or 0) for number in files.values()}
    padded = any(number.startswith("00") for number in files.values())
    return any(number + 1 in numbers for number in numbers if padded or number <= 1)


def _are_sensors(sets: dict[datetime, _Numbers], seconds: list[datetime]) -> bool:
    """Parts must fit in before the next time in a name. Where they would, only equal files with short numbers pass."""
    lengths_s = {second: {n: one.duration_s for one, n in files.items()} for second, files in sets.items()}
    spare_s = [
        (following - second).total_seconds() - sum(lengths_s[second].values())
        for second, following in pairwise(seconds)
        if second in sets
    ]
    if any(spare < -_SLACK_S for spare in spare_s):
        return True
    digits = min(len(sets), 2)
    alike = sum(
        max(each.values()) - min(each.values()) < 1 and max(map(len, each)) <= digits for each in lengths_s.values()
    )
    return alike > len(sets) / 2 and not any(spare <= _SLACK_S for spare in spare_s)


def _tell_numbered_sensors_apart(group: list[Examined]) -> None:
    """`_001` and `_002` after the very same second are two sensors, and not milliseconds."""
    numbered = {(one.name.time.replace(microsecond=0), one.name.trailing) for one in group if one.name.time}
    if len(numbered) > len({time for time, _ in numbered}):
        for one in group:
            if one.name.trailing:
                one.recorder = f"{one.recorder}_{one.name.trailing}".lstrip("_")
                one.start.readings = [time.replace(microsecond=0) for time in one.start.readings]


def _check_summer_time(group: list[Examined]) -> None:
    """A clock that kept one time all year runs straight through the nights when the zone's clocks change."""
    by_name = {one.start.named: one for one in group if one.start.named and one.start.source == "name"}
    for before, after in pairwise(sorted(by_name)):
        one, zone = by_name[before], parse_timezone(by_name[before].deployment.timezone)
        shift = (zone.utcoffset(after) or timedelta()) - (zone.utcoffset(before) or timedelta())
        if not shift:
            continue
        length = timedelta(seconds=one.duration_s)
        gap, advice = after - before - length, "give its fixed offset as --timezone, such as UTC-8"
        skipped = all(len(utc_readings(time, zone)) > 1 for time in (before, before - AGREEMENT))
        if shift > timedelta() and (skipped or gap < shift - min(length, shift) / 2):
            cause = f"the names run on through the hour that {zone} skips, so the recorder did not follow summer time"
            raise UsageError(f"{one.file.path}: {cause}; {advice}")
        if shift < timedelta() and abs(gap) <= AGREEMENT:
            cause = f"no names repeat the hour that {zone} repeats; if the recorder did not follow summer time"
            one.start.faults.append(Fault("time", f"{cause}, {advice}"))


def _note_zone_name(one: Examined) -> None:
    """Abbreviations such as CST name several zones, so they are pointed out and not obeyed."""
    if one.start.source == "name" and one.start.named and one.deployment.timezone == "UTC":  # noqa: SIM102
        if zone := _ZONE_NAME.search(one.name.rest):
            cause = f"names like this one say {zone[0]} but are read as UTC; if wrong, give --timezone"
            one.start.faults.append(Fault("time", cause))
