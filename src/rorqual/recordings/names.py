"""Start times in file names."""

import re
from datetime import UTC, datetime


def format_pattern(time_format: str) -> None:
    return None


def start_from_name(name: str, timezone: str = "UTC", time_format: str | None = None) -> datetime | None:
    match = re.search(r"(?<!\d)(\d{8})[T_-](\d{6})(?!\d)", re.split(r"[/\\]", name)[-1])
    try:
        return datetime.strptime(match[1] + match[2], "%Y%m%d%H%M%S").replace(tzinfo=UTC) if match else None
    except ValueError:
        return None
