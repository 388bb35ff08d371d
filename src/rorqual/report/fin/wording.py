"""Small pieces of English that the findings, cautions and captions share."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from rorqual.fin.statistics.note_types import UNTYPED
from rorqual.fin.statistics.notes import ALL, MONTHS, UNNAMED

_LISTED = 8


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(hours: float) -> str:
    return f"{hours:,.1f} hours" if hours >= 1 else f"{hours * 60:.1f} minutes"


def listed(items: Iterable[str]) -> str:
    """`a, b and c`, cut short if there are many."""
    words = list(items)
    if len(words) > _LISTED:
        words[_LISTED - 1 :] = [f"{len(words) - _LISTED + 1} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def month_name(period: str) -> str:
    """`2001-03` as `March 2001`."""
    year, month = period.split("-")
    return f"{MONTHS[int(month) - 1]} {year}"


def subject(measure: str, series: str) -> str:
    if measure == "frequency":
        return f"the frequency of note {series}"
    return "the interval" if series == UNTYPED else f"the {series} interval"


def at_site(site: str) -> str:
    return "" if site in (ALL, UNNAMED) else f" at {site}"


def interval(row: Any, digits: int = 2) -> str:
    """A row's `low` and `high` as text; empty if it has none."""
    return f"{row.low:.{digits}f} to {row.high:.{digits}f}" if pd.notna(row.low) else ""


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
