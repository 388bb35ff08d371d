"""Put pulses into songs, whether they come linked by someone else or not."""

import numpy as np
import pandas as pd

from rorqual.fin.settings import Profile
from rorqual.fin.songs import link_songs, number_bouts
from rorqual.fin.statistics.notes import seconds


def find_songs(pulses: pd.DataFrame, profile: Profile) -> pd.DataFrame:
    """Every pulse with `song`, `bout`, `ipi_s` and `dropped`. Songs that already have a name stay whole and unfiltered."""
    named = pulses["song"].notna() if "song" in pulses else pd.Series(False, pulses.index)
    placed = pulses["stretch"].notna() & ~named if "stretch" in pulses else pd.Series(False, pulses.index)
    if placed.all() and "stretch" in pulses:
        return link_songs(pulses, profile)

    result = pulses.assign(
        dropped=pd.array(["no_song" if "song" in pulses else "no_time"], "str").take(np.zeros(len(pulses), int))
    )
    result["dropped"] = result["dropped"].mask(named, "")
    if "song" in pulses:
        result["song_name"] = pulses["song"]
        keys = pulses[["table", "site", "recorder", "channel", "song"]]
        result["song"] = (keys.groupby(list(keys), observed=True, sort=False).ngroup() + 1).where(named).astype("Int64")
    else:
        result = result.assign(song=pd.Series(pd.NA, pulses.index, "Int64"), ipi_s=np.nan)
    if placed.any():
        linked = link_songs(pulses[placed], profile)
        linked["song"] += result["song"].max() if named.any() else 0
        result.loc[placed, ["song", "ipi_s", "dropped"]] = linked[["song", "ipi_s", "dropped"]]
    result["bout"] = number_bouts(result)
    if "bout" in pulses:
        keys = pulses[["table", "site", "bout"]].groupby(result["song"]).transform("first")
        own = keys.groupby(list(keys), observed=True).ngroup().where(keys["bout"].notna())
        result["bout"] = pd.Series(pd.factorize((-1 - own).fillna(result["bout"]))[0] + 1, pulses.index, "Int64").where(
            result["song"].notna()
        )
    return result


def sung_order(pulses: pd.DataFrame) -> np.ndarray:
    """The positions of the pulses in songs, by song and then by time. Rows with no time keep their order."""
    sung = np.flatnonzero(pulses["song"].notna())
    clocks = pulses.reindex(columns=["stretch_s", "offset_s"]).astype(float).assign(time=seconds(pulses["time"]))
    position = clocks["stretch_s"].fillna(clocks["time"]).fillna(clocks["offset_s"]).to_numpy()
    return sung[np.lexsort((position[sung], pulses["song"].to_numpy(np.int64, na_value=0)[sung]))]
