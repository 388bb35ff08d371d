"""When and where a phrase was heard, beside when anyone was listening."""

from typing import Any

import pandas as pd

from rorqual.humpback.search.channels import searched_s

_CLOCKS = "first_heard", "last_heard", "searched_from", "searched_to"


def heard_by_site(matches: pd.DataFrame, effort: pd.DataFrame) -> pd.DataFrame:
    """One row of `when_heard` for each site that was searched."""
    rows = [
        {"site": site} | when_heard(matches[matches["site"] == site], searched)
        for site, searched in effort.groupby("site")
    ]
    table = pd.DataFrame(rows, columns=["site", *when_heard(matches, effort)])
    return table.assign(**{name: pd.to_datetime(table[name], utc=True) for name in _CLOCKS})


def when_heard(matches: pd.DataFrame, effort: pd.DataFrame) -> dict[str, Any]:
    """Dates come only from matches that are `heard` and have a clock time. Otherwise they are NaT."""
    times = matches.loc[matches["heard"], "time"]
    return {
        "first_heard": times.min(),
        "last_heard": times.max(),
        "days_heard": times.dt.floor("D").nunique(),
        "heard": len(times),
        "heard_without_time": times.isna().sum(),
        "matches": len(matches),
        "best_score": matches["score"].max(),
        "searched_from": effort["start"].min(),
        "searched_to": (effort["start"] + pd.to_timedelta(effort["duration_s"], "s")).max().round("ms"),
        "effort_s": round(searched_s(effort), 3),
    }
