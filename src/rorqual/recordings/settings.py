"""How recordings are read: which channels, and what their names and places mean."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from rorqual.recordings.times.names import format_pattern
from rorqual.recordings.times.zones import parse_timezone
from rorqual.settings import Settings


def _check_time_format(value: str | None) -> str | None:
    if value is not None:
        format_pattern(value)
    return value


TimeFormat = Annotated[str | None, AfterValidator(_check_time_format)]


class ReadSettings(Settings):
    """Settings of every command that reads audio."""

    channel: str = Field(default="1", description="Channel to read: a number, 1,3 or all.")
    timezone: str = Field(
        default="UTC",
        description="Zone of times that state none, such as UTC-8 or Europe/Paris.",
    )
    time_format: TimeFormat = Field(
        default=None, description="Pattern of the time in file names, such as %d%m%Y_%H%M%S."
    )
    site: str | None = Field(default=None, description="Name of the recording site.")
    deployments: Path | None = Field(
        default=None,
        description="A table of path patterns with their site, time zone and sensitivity.",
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

    def channels_of(self, available: int) -> list[int]:
        """The channels asked for, counted from 1, for a file that has this many."""
        if self.channel == "all":
            return list(range(1, available + 1))
        return sorted({int(number) for number in self.channel.split(",")})
