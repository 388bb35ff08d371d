"""Who sang each phrase, and in which season: the units that a comparison sets side by side."""

import re
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

_SESSION_GAP_S = 1800  # after this long a silence, nothing says that the singer is the same
_OVERLAP_S = 5  # times in names are often a second or two off
_NORTHERN_START = 8


def number_singers(phrases: pd.DataFrame, max_pause_s: float) -> pd.DataFrame:
    """Put phrases in the order sung, name each one's `singer`, and number the `run`s that hold no long pause.

    A singer that the input does not name is one song session: a recording, with those that follow straight on.
    """
    apart = ["source", "site", "year", "recorder", "channel", "singer"]
    phrases = phrases.assign(track=phrases.groupby(apart, sort=False, dropna=False).ngroup())
    phrases["file"] = phrases.groupby(["track", "recording"], sort=False).ngroup()
    phrases["file_time"] = phrases.groupby("file")["time"].transform("min")
    phrases = phrases.sort_values(["track", "file_time", "file", "begin_s"], kind="stable", ignore_index=True)

    before = phrases[["track", "file", "time", "begin_s", "end_s"]].shift()
    new_track, new_file = phrases["track"] != before["track"], phrases["file"] != before["file"]
    by_clock = (phrases["time"] - before["time"]).dt.total_seconds() - (before["end_s"] - before["begin_s"])
    pause_s = (phrases["begin_s"] - before["end_s"]).where(~new_file, by_clock)
    new_run = new_track | (pause_s > max_pause_s) | (new_file & ~(pause_s > -_OVERLAP_S))
    new_session = new_run & (new_file | (pause_s > _SESSION_GAP_S))
    opens = new_track | (new_session & (phrases["singer"] == ""))

    firsts = phrases[opens]
    names = firsts["singer"].where(firsts["singer"] != "", firsts["recording"].map(_short_name))
    while (again := names.groupby(names).cumcount()).any():
        names = names.where(again == 0, names + " (" + (again + 1).astype("str") + ")")
    return phrases.assign(singer=names.to_numpy()[opens.cumsum() - 1], run=new_run.cumsum())


def _short_name(recording: str) -> str:
    return re.sub(r"\.[A-Za-z][A-Za-z\d]{2,4}$", "", PureWindowsPath(recording).name)


def assign_groups(phrases: pd.DataFrame, season_start: int | None) -> pd.DataFrame:
    """Give each phrase its singer's `year`, `season` and `group`, which is the site and the season together.

    A season is a calendar year, or a span such as 2016/17 at a site where song runs across the new year.
    """
    singers = phrases.groupby("singer", sort=False)[["site", "year", "season", "date", "source"]].first()
    month, year = singers["date"].dt.month, singers["date"].dt.year
    start = month.groupby(singers["site"]).transform(lambda months: season_start or _season_start(months))
    began = (year - (month < start)).astype("Int64")
    span = began.astype("str") + "/" + ((began + 1) % 100).astype("str").str.zfill(2)
    by_time = began.astype("str").where(start == 1, span).fillna("")
    season = singers["season"].where(singers["season"] != "", by_time)

    group = (singers["site"] + " " + season).str.strip()
    unplaced = singers["source"].map(lambda source: PureWindowsPath(source).name)
    fallback = unplaced if (group == "").all() else "unknown"
    named = pd.DataFrame(
        {
            "year": singers["year"].fillna(year).astype("Int64"),
            "season": season,
            "group": group.where(group != "", fallback),
        }
    )
    return phrases.drop(columns=["year", "season"]).join(named, on="singer")


def _season_start(months: pd.Series) -> int:
    late, early, summer = (np.isin(months, span).any() for span in ([10, 11, 12], [1, 2, 3], [7, 8]))
    return _NORTHERN_START if late and early and not summer else 1
