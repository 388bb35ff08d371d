"""Groups songs into bouts (Best et al. 2022, section 2.6, after Watkins et al. 1987)."""

import numpy as np
import pandas as pd

BOUT_GAP_S = 2 * 3600


def number_bouts(pulses: pd.DataFrame) -> pd.Series:
    """The bout of each pulse, from 1; missing where its `song` is.

    Songs less than two hours apart share a bout. Those with a `time` are compared across all the stretches of their
    `site` and `channel`; those without, by `stretch_s` inside their own `stretch`. A song lies in one bout, so its
    name must be unique in the table.
    """
    song, names = pd.factorize(pulses["song"])
    sung = song >= 0
    bout = np.zeros(len(pulses), np.int64)
    if len(names):
        bout[sung] = _bout_of_songs(_spans(pulses, song, len(names)))[song[sung]]
    return pd.Series(pd.arrays.IntegerArray(bout, ~sung), index=pulses.index, name="bout")


def _spans(pulses: pd.DataFrame, song: np.ndarray, songs: int) -> pd.DataFrame:
    """For each song, the clock that it is timed on and when it begins and ends on that clock."""
    seconds = np.full(len(pulses), np.nan)
    if "time" in pulses:
        times = pd.DatetimeIndex(pulses["time"])
        seconds = ((times - times.min()) / pd.Timedelta(seconds=1)).to_numpy(float) if times.notna().any() else seconds
    dated = ~np.isnan(seconds)
    if "stretch_s" in pulses:
        seconds = np.where(dated, seconds, pulses["stretch_s"].to_numpy(float))

    # One spare entry at the end takes the pulses of song -1, which are in no song.
    begin, end, row = np.full(songs + 1, np.inf), np.full(songs + 1, -np.inf), np.zeros(songs + 1, np.int64)
    np.fmin.at(begin, song, seconds)
    np.fmax.at(end, song, seconds)
    row[song] = np.arange(len(song))
    row = row[:-1]

    clock = {name: pd.factorize(pulses[name].iloc[row])[0] for name in ("site", "channel") if name in pulses}
    stretch = pd.factorize(pulses["stretch"].iloc[row])[0] if "stretch" in pulses else 0
    clock["stretch"] = np.where(dated[row], -1, stretch)
    return pd.DataFrame(
        {"clock": pd.DataFrame(clock).groupby(list(clock)).ngroup(), "begin": begin[:-1], "end": end[:-1]}
    )


def _bout_of_songs(spans: pd.DataFrame) -> np.ndarray:
    spans = spans.sort_values(["clock", "begin"])
    silent_since = spans.groupby("clock")["end"].cummax().shift()
    continues = (spans["clock"].diff() == 0) & (spans["begin"] - silent_since < BOUT_GAP_S)
    return (~continues).cumsum().sort_index().to_numpy()
