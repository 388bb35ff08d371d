"""Calendar dates as people write them, and which of day, month and year comes first."""

import re
from contextlib import suppress
from datetime import date

from rorqual.tables.settings import DateOrder

# Spelled out because `calendar` follows the machine's language.
_MONTHS = "january february march april may june july august september october november december"
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|at")
ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")


def readings(text: str, stated: DateOrder | None = None) -> dict[DateOrder, date]:
    """The date that `text` means in a column of each order. Impossible orders are left out."""
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        text = "-".join(compact.groups())
    words = [w for w in re.findall(r"[0-9]+|[^\W\d_]+", text.lower()) if not _FILLER.fullmatch(w)]
    if len(words) != 3:
        return {}
    fixed = None
    if len(words[0]) == 4 and words[0].isdigit():
        fixed = "ymd"
    elif not words[0].isdigit():
        fixed = "mdy"
    elif not words[1].isdigit() and (len(words[2]) == 4 or stated != "ymd"):
        fixed = "dmy"
    if fixed:
        found = _date(words, fixed)
        return dict.fromkeys(ORDERS, found) if found else {}
    # Month first is not written with dots, nor a short year first with slashes.
    usual = ORDERS[:1] if "." in text else ORDERS[:2] if "/" in text else ORDERS
    orders = (stated,) if stated else usual
    return {order: found for order in orders if (found := _date(words, order))}


def _date(words: list[str], order: str) -> date | None:
    day, month, year = (words[order.index(part)] for part in "dmy")
    for number, name in enumerate(_MONTHS.split(), 1):
        if len(month) >= 3 and name.startswith(month):
            month = str(number)
    with suppress(ValueError):
        if len(year) == 2:
            year = ("19" if int(year) >= 60 else "20") + year
        if len(day) <= 2 and 1900 <= int(year) < 2200:
            return date(int(year), int(month), int(day))
    return None
