"""Start times in file names: the right one, or none and the reason."""

import re
from calendar import isleap
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from rorqual.recordings.times.zones import parse_offset, parse_timezone, utc_readings

_CLOCK = r"(?P<H>\d\d)(?P<colon>[-_.:h\uf03a\uf022]?)(?P<M>\d\d)(?:(?P=colon)|(?<=h\d\d)m)(?P<S>\d\d)"
_FRACTION = r"(?:[.,](?![\d.]+(?:k|hz))(?P<f>\d{1,9})|_(?P<ms>\d{3})(?![a-z]))?(?!\d)"
_ZONE = (
    r"(?:[ _-]?(?P<p>[AP]M)(?![a-z\d]))?"
    r"(?:(?P<z>(?:Z[mp]|Z?\+|-)(?:0\d|1[0-4])[:_]?(?:00|30|45)|\+(?:0\d|1[0-4])"
    r"|[ _-]?(?:UTC|GMT)(?:[+-](?:1[0-4]|0?\d)(?::?(?:00|30|45))?)?|Z)(?![a-z\d]))?"
)
_YEAR = r"(?P<Y>19[5-9]\d|20\d\d)"
_DATE = _YEAR + r"(?P<dash>[-_.]?)(?P<m>\d\d)(?P=dash)(?P<d>\d\d)"
_SHORT_DATE = r"(?P<y>\d\d)(?P<m>\d\d)(?P<d>\d\d)"
_DIGITS = r"(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)"


def _compile(pattern: str) -> re.Pattern[str]:
    # The lookahead finds matches that overlap, which is how a serial number shows up as a rival date.
    return re.compile(rf"(?<!\d)(?=(?P<stamp>{pattern}))", re.IGNORECASE | re.ASCII)


_LONG = _compile(_DATE + r"(?P<join>[-_.$ T]{0,3})" + _CLOCK + _FRACTION + _ZONE)
_SHORT = _compile(_SHORT_DATE + r"(?P<join>[-_$T])" + _DIGITS + _FRACTION + _ZONE)
_TWELVE = _compile(_SHORT_DATE + _DIGITS + _FRACTION + _ZONE)
_SOUNDTRAP = _compile(r"(?<=\d{4}[._])" + _SHORT_DATE + _DIGITS + r"(?!\d)" + _ZONE)
_SEVENTEEN = _compile(_YEAR + r"(?P<m>\d\d)(?P<d>\d\d)" + _DIGITS + r"(?P<f>\d{3})(?!\d)" + _ZONE)
_MINUTES = _compile(_DATE + r"T?(?P<H>\d\d):?(?P<M>\d\d)(?![-_.:]?\d)" + _ZONE)
_TIME_FIRST = _compile(_DIGITS + "_" + _YEAR + r"(?P<m>\d\d)(?P<d>\d\d)(?!\d)")
_HEX = re.compile(r"(?=.*[A-F])[56][0-9A-F]{7}")
_DATE_LIKE = re.compile(r"(?<!\d)(?:(?:19|20)\d\d[-_]?[01]\d[-_]?[0-3]\d|\d{6}[-_T]\d{6}(?!\d)|\d{12}(?!\d))")
_EXTENSION = re.compile(r"\.[a-z][a-z\d]{1,7}$", re.IGNORECASE)

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_DIRECTIVES = dict.fromkeys("ymdHIMS", r"\d\d") | {
    "Y": r"\d{4}",
    "j": r"\d{3}",
    "f": r"\d{1,9}",
    "s": r"\d{9,10}",
    "p": "[AP]M",
    "b": f"(?:{'|'.join(_MONTHS)})[a-z]*",
    "z": r"Z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?",
}


class NameTime(NamedTuple):
    """What a name says. `time` has a zone only if the name gives one; `doubt` says why there is no time."""

    time: datetime | None
    rest: str
    """The name without its times and extension, which is what stays the same from file to file."""
    has_fraction: bool = False
    doubt: str = ""
    trailing: str = ""
    """Digits after the time that may number the file, but were taken for tenths or for PAMGuard's milliseconds."""


class _Stamp(NamedTuple):
    begin: int
    end: int
    time: datetime
    fields: dict[str, str]


def start_from_name(name: str, timezone: str = "UTC", time_format: str | None = None) -> datetime | None:
    """The UTC start time in a file's name or path, or None if it has none that is certain."""
    time = read_name(name.replace("\\", "/"), time_format).time
    readings = utc_readings(time, parse_timezone(timezone)) if time else []
    return readings[0] if len(readings) == 1 else None


def stem_of(path: str) -> str:
    """The last part of a path, without its extension."""
    return _EXTENSION.sub("", path.rpartition("/")[2])


def read_name(path: str, time_format: str | None = None) -> NameTime:
    """Find the start time in a path with forward slashes."""
    stem = stem_of(path)
    if time_format is not None:
        return _read_formatted(path, time_format)
    if _HEX.fullmatch(stem):
        time = datetime.fromtimestamp(int(stem, 16), UTC)
        return NameTime(time, "") if 2016 <= time.year <= date.today().year else NameTime(None, stem)

    long, short = _stamps(_LONG, stem) or _stamps(_SEVENTEEN, stem), _stamps(_SHORT, stem)
    if long:
        stamps = long + [rival for rival in short if any(one.begin < rival.begin < one.end for one in long)]
    elif not (stamps := short or _stamps(_SOUNDTRAP, stem)):
        stamps = _stamps(_TWELVE, stem) + _stamps(_MINUTES, stem) or _stamps(_TIME_FIRST, stem)
    if not stamps:
        return _doubt(stem, "the name has no whole, possible time") if _DATE_LIKE.search(stem) else NameTime(None, stem)

    first, *others = stamps = sorted(stamps, key=lambda stamp: stamp.begin)
    start = first.time.replace(tzinfo=None)
    if any(other.begin < first.end or other.time.replace(tzinfo=None) < start for other in others):
        return _doubt(stem, "the name can be read as more than one time")
    if first.fields.get("z", "")[:2] in ("-0", "-1") and first.fields.get("join", "T").upper() != "T":
        return _doubt(stem, f"{first.fields['z']} in the name may or may not be a time zone")
    # After six plain digits, Pm is as likely a sperm whale, and AM an AudioMoth.
    if "p" in first.fields and not first.fields.get("colon") and start.hour != int(first.fields["H"]):
        return _doubt(stem, f"{first.fields['p']} in the name may or may not be the half of the day")
    if (start.year, start.month) == (1970, 1):
        return NameTime(None, stem, doubt="the name's date is in January 1970, so the clock was not set")
    fraction = first.fields.get("f", "")
    trailing = fraction if len(fraction) == 1 else first.fields.get("ms", "")
    return NameTime(first.time, _without(stem, stamps), bool(fraction), trailing=trailing)


@lru_cache
def format_pattern(time_format: str) -> re.Pattern[str]:
    """Compile a strftime pattern for searching names. Raises ValueError if it cannot give a time."""
    pieces = re.split("%(.?)", time_format.replace("\\", "/").replace("%B", "%b"))
    letters = pieces[1::2]
    for letter in letters:
        if letter not in _DIRECTIVES or letters.count(letter) > 1:
            raise ValueError(f"%{letter} is unknown or repeated; use each of %{' %'.join(_DIRECTIVES)} at most once")
    used = set(letters)
    has_day = "j" in used or ("d" in used and used & {"m", "b"})
    if not ("s" in used or (used & {"Y", "y"} and has_day)):
        raise ValueError("the pattern needs a year, a month and a day, as in %Y%m%d_%H%M%S")
    if "I" in used and "p" not in used:
        raise ValueError("%I without %p cannot tell noon from midnight; %H is the 24-hour clock")
    pieces[0::2] = map(re.escape, pieces[0::2])
    pieces[1::2] = [f"(?P<{letter}>{_DIRECTIVES[letter]})" for letter in letters]
    before, after = (r"(?<!\d)" if not pieces[0] else ""), (r"(?!\d)" if not pieces[-1] else "")
    return re.compile(f"{before}(?P<stamp>{''.join(pieces)}){after}", re.IGNORECASE | re.ASCII)


def _read_formatted(path: str, time_format: str) -> NameTime:
    """A pattern with slashes takes in as many of the folders above the file."""
    depth = time_format.replace("\\", "/").count("/")
    text = "/".join(path.split("/")[-1 - depth :])
    if not (stamps := _stamps(format_pattern(time_format), text)):
        return NameTime(None, stem_of(path), doubt=f"the name has no time of the form {time_format}")
    return NameTime(stamps[0].time, stem_of(_without(text, stamps)), "f" in stamps[0].fields)


def _doubt(stem: str, cause: str) -> NameTime:
    return NameTime(None, stem, doubt=f"{cause}; if it holds one, give --time-format")


def _without(text: str, stamps: list[_Stamp]) -> str:
    for stamp in reversed(stamps):
        text = f"{text[: stamp.begin]}_{text[stamp.end :]}"
    return text


def _stamps(pattern: re.Pattern[str], text: str) -> list[_Stamp]:
    stamps = []
    for match in pattern.finditer(text):
        fields = {name: value for name, value in match.groupdict().items() if value is not None}
        try:
            stamps.append(_Stamp(*match.span("stamp"), _time(fields), fields))
        except (ValueError, OverflowError):
            continue
    return stamps


def _time(fields: dict[str, str]) -> datetime:
    fraction = timedelta(seconds=float("0." + fields.get("f", fields.get("ms", "0"))))
    if "s" in fields:
        return datetime.fromtimestamp(int(fields["s"]), UTC) + fraction
    year = int(fields["Y"]) if "Y" in fields else _century(int(fields["y"]))
    if "j" in fields:
        if not 1 <= int(fields["j"]) <= 365 + isleap(year):
            raise ValueError("no such day")
        day = date(year, 1, 1) + timedelta(int(fields["j"]) - 1)
    else:
        month = int(fields["m"]) if "m" in fields else _MONTHS.index(fields["b"][:3].lower()) + 1
        day = date(year, month, int(fields["d"]))
    hour, second = int(fields.get("H", fields.get("I", 0))), int(fields.get("S", 0))
    if "p" in fields and 1 <= hour <= 12:
        hour = hour % 12 + 12 * (fields["p"].upper() == "PM")
    if second > 60 or not 1900 <= year < 2100:
        raise ValueError("no such time")
    zone = parse_offset(fields["z"]) if "z" in fields else None
    minute = datetime(year, day.month, day.day, hour, int(fields.get("M", 0)), tzinfo=zone)
    return minute + timedelta(seconds=second) + fraction


def _century(year: int) -> int:
    if year >= 90:
        return 1900 + year
    if 2000 + year > date.today().year + 1:
        raise ValueError("a year to come, so not a date")
    return 2000 + year
