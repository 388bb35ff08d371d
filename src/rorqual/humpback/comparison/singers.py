"""Who sang each phrase, and in which season: the units that a comparison sets side by side."""

from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from rorqual.annotations.names import short_name
from rorqual.errors import Problem
from rorqual.humpback.channels import IN_UNISON, inside_better
from rorqual.humpback.repeats import find_repeats

_SESSION_GAP_S = 1800  # after this long a silence, nothing says that the singer is the same
_OVERLAP_S = 5  # times in names are often a second or two off
_NORTHERN_START = 8


def number_singers(phrases: pd.DataFrame, max_pause_s: float) -> pd.DataFrame:
    """Put phrases in the order sung, name each one's `singer`, and number the `run`s that hold no long pause.

    A singer that the input does not name is one song session: a recording, with those that follow straight on.
    A name stands for one singer throughout a `group`. Only the files of one `series` can follow on.
    """
    apart = ["series", "group", "recorder", "channel", "singer"]
    phrases = phrases.assign(track=phrases.groupby(apart, sort=False, dropna=False).ngroup())
    phrases["file"] = phrases.groupby(["track", "source", "recording"], sort=False).ngroup()
    phrases["file_time"] = phrases.groupby("file")["time"].transform("min")
    phrases = phrases.sort_values(["track", "file_time", "file", "begin_s"], kind="stable", ignore_index=True)

    before = phrases[["track", "file", "stretch", "time", "begin_s", "end_s"]].shift()
    new_track, new_file = phrases["track"] != before["track"], phrases["file"] != before["file"]
    by_clock = (phrases["time"] - before["time"]).dt.total_seconds() - (before["end_s"] - before["begin_s"])
    pause_s = (phrases["begin_s"] - before["end_s"]).where(~new_file, by_clock)
    new_run = new_track | (pause_s > max_pause_s) | (new_file & ~(pause_s > -_OVERLAP_S))
    # A study knows that its audio ran on through a pause. A table does not.
    new_audio = new_file & (phrases["stretch"] != before["stretch"])
    session = (new_track | (new_run & (new_audio | (pause_s > _SESSION_GAP_S)))).cumsum()
    who = phrases.groupby(["group", "singer", session.where(phrases["singer"] == "", 0)], sort=False).ngroup()

    firsts = phrases[~who.duplicated()]
    names = firsts["singer"].where(firsts["singer"] != "", firsts["recording"].map(short_name))
    while (again := names.groupby(names).cumcount()).any():
        names = names.where(again == 0, names + " (" + (again + 1).astype("str") + ")")
    return phrases.assign(singer=names.to_numpy()[who], run=new_run.cumsum())


def without_repeated_inputs(phrases: pd.DataFrame, problems: list[Problem]) -> pd.DataFrame:
    """Leave out a recording's phrases where another input has them too, and give that input the rest of them."""
    # Segmentation hears one singer in a recording, whatever types each run gives its phrases.
    segmented = phrases["stretch"].notna() & (phrases.groupby("path")["source"].transform("nunique") > 1)
    rows = phrases.assign(label=phrases["phrase_type"].mask(segmented, ""))
    found = find_repeats(rows, ["site", "season", "singer"], problems)
    main = phrases.loc[found["main"], ["source", "series", "recording", "recorder", "stretch"]].set_axis(phrases.index)
    # Each table numbers its cycles in its own way.
    return phrases.assign(**main.where(phrases["given_cycle"] == "", phrases[list(main)], axis=0))[~found["repeated"]]


def without_second_channels(phrases: pd.DataFrame, max_pause_s: float, problems: list[Problem]) -> pd.DataFrame:
    """Leave out a session if a fuller one on another channel has the same phrases at the same moments."""
    file = ["group", "recording", "given"]
    phrases = phrases.reset_index(drop=True)
    rows = phrases.assign(row=phrases.index, given=phrases["singer"])
    if rows.groupby(file)["channel"].nunique().max() < 2:
        return phrases
    rows = number_singers(rows, max_pause_s)
    rows["session"] = rows.groupby(["singer", "channel"], sort=False, dropna=False).ngroup()
    sizes = rows["session"].value_counts(sort=False)
    rows["rank"] = rows["session"].map(sizes.rank(method="first", ascending=False))
    rows["echoed"] = inside_better(rows, [*file, "phrase_type"])
    repeats = rows[rows.groupby("session")["echoed"].transform("mean") > IN_UNISON]
    for (recording, channel), count in repeats.groupby(["recording", "channel"]).size().items():
        cause = f"{count:,} phrases of channel {channel:g} are left out, since another channel holds the same singer"
        problems.append(Problem(recording, "repeated", cause))
    return phrases.drop(repeats["row"])


def assign_groups(phrases: pd.DataFrame, season_start: int | None) -> pd.DataFrame:
    """Give each phrase its `year`, `season` and `group`, which is the site and the season together.

    A season is a calendar year, or a span such as 2016/17 at a site where song runs across the new year.
    """
    # People often write a date once, on the first row that it holds for.
    together = [phrases[name] for name in ("source", "recording", "singer")]
    date = phrases["date"].groupby(together).ffill().groupby(together).bfill()
    month, year = date.dt.month, date.dt.year
    start = month.groupby(phrases["site"]).transform(lambda months: season_start or _season_start(months))
    began = (year - (month < start)).astype("Int64")
    span = began.astype("str") + "/" + ((began + 1) % 100).astype("str").str.zfill(2)
    by_time = began.astype("str").where(start == 1, span).fillna("")
    season = phrases["season"].where(phrases["season"] != "", by_time)

    group = (phrases["site"] + " " + season).str.strip()
    unplaced = phrases["source"].map({source: PureWindowsPath(source).name for source in phrases["source"].unique()})
    return phrases.assign(
        year=phrases["year"].fillna(year).astype("Int64"),
        season=season,
        group=group.where(group != "", unplaced if (group == "").all() else "unknown"),
    )


def _season_start(months: pd.Series) -> int:
    late, early, summer = (np.isin(months, span).any() for span in ([10, 11, 12], [1, 2, 3], [7, 8]))
    return _NORTHERN_START if late and early and not summer else 1
