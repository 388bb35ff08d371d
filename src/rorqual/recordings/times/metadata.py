"""Start times and serial numbers that recorders write in their files, or beside them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from rorqual.recordings.storage import File, is_url, read_beside
from rorqual.recordings.times.zones import parse_offset

_AUDIOMOTH = re.compile(r"Recorded at (\d\d:\d\d:\d\d \d\d/\d\d/\d{4}) \((UTC[^)]{0,6})\)(?: by AudioMoth (\w+))?")
_GUANO = re.compile(r"^[ \t]*(Timestamp|Serial)[ \t]*:(.*)$", re.MULTILINE)
_WAMD_FIELDS = {2: "Serial", 5: "Timestamp"}
_SOUNDTRAP_NAME = re.compile(r"\d{3}\.\d{12}")
_SIDECAR_START = re.compile(r'<PROC_EVENT ID="(\d+)">\s*<WavFileHandler SamplingStartTimeUTC="([^"]+)"')
_SIDECAR_AUDIO = re.compile(r'<CFG ID="(\d+)"(?:(?!<CFG).)*?<SUFFIX>\s*wav\s*<', re.DOTALL)
# Older offloading software wrote times as the computer's locale did.
_SIDECAR_FORMATS = tuple(
    f"{day} {clock}"
    for day in ("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%Y/%m/%d")
    for clock in ("%I:%M:%S %p", "%H:%M:%S")
)
_LARGEST_ZONE = timedelta(hours=15)


class Stated(NamedTuple):
    """What a recorder says about a file. `time` has no zone if the recorder gives none."""

    time: datetime | None = None
    source: str = ""
    serial: str = ""


def read_embedded(chunks: dict[bytes, bytes]) -> Stated:
    """Read an AudioMoth comment, or GUANO or Wildlife Acoustics metadata."""
    if match := _AUDIOMOTH.search(chunks.get(b"LIST", b"").decode("latin-1")):
        with suppress(ValueError):
            time = datetime.strptime(match[1], "%H:%M:%S %d/%m/%Y").replace(tzinfo=parse_offset(match[2]))
            return Stated(_plausible(time), "AudioMoth comment", match[3] or "")
    fields = dict(_wamd_fields(chunks.get(b"wamd", b"")))
    fields.update(_GUANO.findall(chunks.get(b"guan", b"").decode(errors="replace")))
    stamp, serial = (fields.get(name, "").strip("\0 \t\r") for name in ("Timestamp", "Serial"))
    return Stated(_iso(stamp), "recorder metadata", serial)


def _wamd_fields(chunk: bytes) -> Iterator[tuple[str, str]]:
    at = 0
    while at + 6 <= len(chunk):
        key, size = int.from_bytes(chunk[at : at + 2], "little"), int.from_bytes(chunk[at + 2 : at + 6], "little")
        if key in _WAMD_FIELDS:
            yield _WAMD_FIELDS[key], chunk[at + 6 : at + 6 + size].decode(errors="replace")
        at += 6 + size


def read_sidecar(file: File, named: datetime | None) -> datetime | None:
    """The start of the audio in a SoundTrap's `.log.xml`, which also has a start for its click snippets."""
    if is_url(file.path) and not _SOUNDTRAP_NAME.search(file.name):
        return None  # Not worth a request for every file of every other archive.
    text = read_beside(file, ".log.xml").decode("latin-1")
    if not (starts := dict(_SIDECAR_START.findall(text))):
        return None
    audio = _SIDECAR_AUDIO.search(text)
    stamp = starts.get(audio[1] if audio else min(starts, key=int), "")
    if time := _iso(stamp):
        return time.replace(tzinfo=UTC)
    readings = set()
    for pattern in _SIDECAR_FORMATS:
        with suppress(ValueError):
            readings.add(datetime.strptime(stamp, pattern))
    near = [time for time in readings if named and abs(time - named.replace(tzinfo=None)) < _LARGEST_ZONE]
    return near[0].replace(tzinfo=UTC) if len(near) == 1 else None


def _iso(text: str) -> datetime | None:
    try:
        return _plausible(datetime.fromisoformat(text)) if ":" in text else None
    except ValueError:
        return None


def _plausible(time: datetime) -> datetime | None:
    """A clock that was never set says 1970."""
    return time if 1970 < time.year < 2100 else None
