"""Turns a table of pulses into a train, links it, and writes the result back as columns."""

import numpy as np
import pandas as pd

from rorqual.fin.settings import Profile
from rorqual.fin.songs import paper, singers
from rorqual.fin.songs.bouts import number_bouts
from rorqual.fin.songs.train import Drop, Links, Train


def link_songs(pulses: pd.DataFrame, profile: Profile = "global") -> pd.DataFrame:
    """Every row of `pulses`, in its order, with `song`, `bout`, `ipi_s` and `dropped`.

    The table needs `stretch` and `stretch_s`; `time`, `site`, `channel` and the measurements are used where it has
    them. `dropped` is empty for a pulse in a song, and otherwise names the rule that left it out. `ipi_s` is the time
    to the song's next pulse: missing after the last one, and where a pulse seems to have been missed in between.
    """
    song, ipi_s, drop = _link_rows(pulses, profile)
    names = pd.array(["" if rule is Drop.KEPT else rule.name.lower() for rule in Drop], dtype="str")
    columns = {"song": pd.arrays.IntegerArray(song, song == 0), "ipi_s": ipi_s, "dropped": names.take(drop)}
    linked = pulses.assign(**{name: pd.Series(values, pulses.index, copy=False) for name, values in columns.items()})
    return linked.assign(bout=number_bouts(linked))


def _link_rows(pulses: pd.DataFrame, profile: Profile) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The song (0 for none), interval and `Drop` of each row."""
    stretch = pd.factorize(pulses["stretch"], sort=True, use_na_sentinel=False)[0].astype(np.int32)
    time_s = pulses["stretch_s"].to_numpy(float)
    order = np.lexsort((time_s, stretch))
    stretch, time_s = stretch[order], time_s[order]
    link = paper.link if profile == "mediterranean" else singers.link
    links = link(Train(stretch, time_s, *(_measurement(pulses, name, order) for name in Train._fields[2:])))
    song, ipi_s = _number_songs(time_s, links)
    for column in (song, ipi_s, links.dropped):
        column[order] = column.copy()
    return song, ipi_s, links.dropped


def _measurement(pulses: pd.DataFrame, name: str, order: np.ndarray) -> np.ndarray:
    if name not in pulses:
        return np.full(len(order), np.nan, np.float32)
    return pulses[name].to_numpy(np.float32, na_value=np.nan)[order]


def _number_songs(time_s: np.ndarray, links: Links) -> tuple[np.ndarray, np.ndarray]:
    """Songs numbered from 1 in order of their first pulses (0 for no song), and the interval after each pulse."""
    kept = np.flatnonzero(links.dropped == Drop.KEPT)
    song = np.zeros(len(time_s), np.int64)
    song[kept] = pd.factorize(links.song[kept])[0] + 1
    by_song = kept[np.argsort(song[kept], kind="stable")]
    followed = (np.diff(song[by_song], append=0) == 0) & ~links.doubtful[by_song]
    ipi_s = np.full(len(time_s), np.nan)
    ipi_s[by_song] = np.where(followed, np.diff(time_s[by_song], append=np.nan), np.nan)
    return song, ipi_s
