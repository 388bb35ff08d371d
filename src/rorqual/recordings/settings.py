"""How recordings are read: which channels, and what their names and places mean."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, field_validator

from rorqual.recordings.names import format_pattern
from rorqual.settings import Settings

_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-]?)(\d\d?)(?::?([0-5]\d))?", re.IGNORECASE)


def parse_timezone(text: str) -> tzinfo:
    """Turn `UTC`, an offset such as `-8` or `UTC+05:30`, or a zone's name into a time zone."""
    text = text.strip()
    if text.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if (offset := _OFFSET.fullmatch(text)) and int(offset[2]) <= 14:
        shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-shift if offset[1] == "-" else shift)
    for name in available_timezones():
        if name.lower() == text.lower():
            return ZoneInfo(name)
    raise ValueError(f"unknown time zone {text!r}: use an offset (UTC-8) or a name (Europe/Paris)")


class ReadSettings(Settings):
    """Settings of every command that reads audio."""

    channel: str = Field(default="1", description="Channel to read: a number, 1,3 or all.")
    timezone: str = Field(
        default="UTC",
        description="Zone of times that state none, such as UTC-8 or Europe/Paris.",
    )
    time_format: str | None = Field(
        default=None, description="Pattern of the time in file names, such as %d%m%Y_%H%M%S."
    )
    site: str | None = Field(default=None, description="Name of the recording site.")
    deployments: Path | None = Field(
        default=None,
        description="Table with a path pattern, site, time zone and sensitivity a deployment.",
    )

    @field_validator("channel", mode="before")
    @classmethod
    def _check_channel(cls, value: object) -> str:
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        text = text.replace(" ", "").lower()
        if not re.fullmatch(r"all|0*[1-9][0-9]*(,0*[1-9][0-9]*)*", text):
            raise ValueError("give a channel counted from 1, a list such as 1,3, or all")
        return text

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, value: str) -> str:
        parse_timezone(value)
        return value

    @field_validator("time_format")
    @classmethod
    def _check_time_format(cls, value: str | None) -> str | None:
        if value is not None:
            format_pattern(value)
        return value

    def channels_of(self, available: int) -> list[int]:
        """The channels asked for, counted from 1, for a file that has this many."""
        if self.channel == "all":
            return list(range(1, available + 1))
        return sorted({int(number) for number in self.channel.split(",")})
