"""Put pulses into songs, whether they come linked by someone else or not."""

import numpy as np
import pandas as pd

from rorqual.fin.settings import Profile
from rorqual.fin.songs import link_songs, number_bouts
from rorqual.fin.statistics.notes import seconds


def find_songs(pulses: pd.DataFrame, profile: Profile) -> pd.DataFrame:
    """Every pulse with `song`, `bout`, `ipi_s` and `dropped`. Songs that have a name stay whole and unfiltered."""
    given = pulses.reindex(columns=["song", "stretch"]).notna()
    named, linkable = given["song"], given["stretch"] & ~given["song"]
    if "song" not in pulses and "bout" not in pulses and linkable.all():
        return link_songs(pulses, profile)

    reasons = pd.array(["", "no_song" if "song" in pulses else "no_time"], "str")
    result = pulses.assign(song=pd.Series(pd.NA, pulses.index, "Int64"), dropped=reasons.take(~named.to_numpy() * 1))
    if "song" in pulses:
        result["song_name"] = pulses["song"]
        keys = pulses[["table", "site", "recorder", "channel", "song"]]
        # Without a clock, nothing puts the pulses of two files in order.
        dated = pulses["time"].notna().groupby(_number(keys), dropna=False).transform("any")
        result["song"] = _number(keys.assign(recording=pulses["recording"].cat.codes.mask(dated, -1)))
    else:
        result["ipi_s"] = np.nan
    if linkable.any():
        linked = link_songs(pulses[linkable], profile)
        linked["song"] += result["song"].max() if named.any() else 0
        for name in ("song", "ipi_s", "dropped"):
            result.loc[linkable, name] = linked[name]
    result["bout"] = number_bouts(result)
    if "bout" in pulses:
        theirs = _number(pulses[["table", "site", "bout"]]).groupby(result["song"]).transform("first")
        result["bout"] = _number((-theirs).fillna(result["bout"]).to_frame())
    return result


def _number(keys: pd.DataFrame) -> pd.Series:
    """Numbers from 1 for the distinct rows, in order of appearance; missing where a key is."""
    return (keys.groupby(list(keys), observed=True, sort=False).ngroup() + 1).astype("Int64")


def sung_order(pulses: pd.DataFrame) -> np.ndarray:
    """The positions of the pulses in songs, by song and then by time. Rows with no time keep their order."""
    sung = np.flatnonzero(pulses["song"].notna())
    clocks = pulses.reindex(columns=["stretch_s", "offset_s"]).astype(float).assign(time=seconds(pulses["time"]))
    position = clocks["stretch_s"].fillna(clocks["time"]).fillna(clocks["offset_s"]).to_numpy()
    return sung[np.lexsort((position[sung], pulses["song"].to_numpy(np.int64, na_value=0)[sung]))]
