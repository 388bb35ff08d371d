"""Time zones as users and recorders write them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

_OFFSET = re.compile(
    r"(?:[ _-]?(?:UTC|GMT)|Z)? ?(?:(?P<sign>[-+mp\u2212]?)(?P<hours>1[0-4]|0?\d)(?:[:_]?(?P<minutes>[0-5]\d))?)?",
    re.IGNORECASE,
)


def parse_offset(text: str) -> timezone | None:
    """Read `Z`, `UTC`, `-8`, `UTC+05:30` or Cornell's `Zm0800`. None if it is something else."""
    if not (match := _OFFSET.fullmatch(text)):
        return None
    shift = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    return timezone(-shift if match["sign"] in ("-", "m", "M", "\u2212") else shift)


@lru_cache
def parse_timezone(text: str) -> tzinfo:
    """Read an offset or a zone's name. Raises ValueError if it is neither."""
    if offset := parse_offset(text.strip()):
        return offset
    for name in available_timezones():
        if name.lower() == text.strip().lower():
            return ZoneInfo(name)
    raise ValueError("unknown time zone; give an offset such as UTC-8 or a name such as Europe/Paris")


def utc_readings(time: datetime, zone: tzinfo) -> list[datetime]:
    """What a time can mean in UTC, in its own zone if it has one: two things in the hour that clocks change."""
    if time.tzinfo is not None:
        return [time.astimezone(UTC)]
    return sorted({time.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)})
