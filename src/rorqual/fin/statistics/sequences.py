"""The order of notes in songs: singlets and doublets, and the runs of A between Bs."""

import numpy as np
import pandas as pd

from rorqual.fin.statistics.regression import fit_line

PATTERN_SHARE = 0.8
MIN_RUNS = 30
_INTERVAL_LEAP = np.log(1.2)


def song_table(notes: pd.DataFrame) -> pd.DataFrame:
    """One row for each song, with its pattern.

    A doublet alternates two types or, on one type, a long and a short interval. A singlet does neither.
    """
    song, types = notes["song"].to_numpy(), notes["type"].cat.codes.to_numpy()
    linked = np.append(song[1:] == song[:-1], False)[: len(song)]
    switches = linked & (types != np.roll(types, -1)) & (np.minimum(types, np.roll(types, -1)) >= 0)
    change = np.log(notes["ipi_s"].shift(-1) / notes["ipi_s"]).where(linked).to_numpy()
    # Each leap of a doublet undoes the one before.
    swings = np.where(np.isnan(change + np.roll(change, 1)), np.nan, 0.0)
    swings += (np.abs(change) > _INTERVAL_LEAP) & (np.abs(change + np.roll(change, 1)) < _INTERVAL_LEAP)
    marks = notes[["song", "group", "site", "bout", "time", "ipi_s", "center_hz"]].assign(
        b=types == 1, switches=switches, swings=swings
    )
    songs = marks.groupby("song").agg(
        group=("group", "first"),
        site=("site", "first"),
        bout=("bout", "first"),
        start=("time", "min"),
        end=("time", "max"),
        pulses=("b", "size"),
        b_pulses=("b", "sum"),
        ipi_median_s=("ipi_s", "median"),
        center_median_hz=("center_hz", "median"),
        switches=("switches", "sum"),
        swings=("swings", "mean"),
    )
    switching, swinging = songs.pop("switches") / (songs["pulses"] - 1), songs.pop("swings").fillna(0)
    rules = [
        songs["pulses"] < 3,
        np.maximum(switching, swinging) >= PATTERN_SHARE,
        (1 - switching >= PATTERN_SHARE) & (swinging < 0.5),
    ]
    return songs.assign(pattern=np.select(rules, ["too short", "doublet", "singlet"], "mixed")).reset_index()


def count_runs(notes: pd.DataFrame) -> pd.DataFrame:
    """How often each number of successive As is sung, commonest first. BAABBAAABABA has the runs 2, 0, 3, 1, 1.

    `count_between_bs` leaves out the runs that the start or end of a song may have cut short.
    """
    typed = notes[["song", "type"]].dropna()
    song, is_b = typed["song"].to_numpy(), (typed["type"] == "B").to_numpy()
    if not is_b.any():
        return pd.DataFrame(columns=["rank", "run", "count", "count_between_bs"])
    opens = np.append(True, song[1:] != song[:-1])
    firsts = np.flatnonzero(opens | is_b)
    lengths = np.add.reduceat((~is_b).astype(np.int32), firsts)
    closed = is_b[firsts] & ~np.append(opens[firsts[1:]], True)
    counts = np.bincount(lengths[closed | (lengths > 0)], minlength=1)
    runs = pd.DataFrame({"count": counts, "count_between_bs": np.bincount(lengths[closed], minlength=len(counts))})
    runs = runs[runs["count"] > 0].sort_values("count", ascending=False, kind="stable").reset_index(names="run")
    runs.insert(0, "rank", runs.index + 1)
    return runs


def zipf_coefficient(counts: pd.Series) -> float | None:
    """Minus the least-squares slope of log count on log rank."""
    ranked = np.sort(counts[counts > 0].to_numpy(float))[::-1]
    line = fit_line(np.log(np.arange(len(ranked)) + 1), np.log(ranked)) if ranked.sum() >= MIN_RUNS else None
    return -line.slope if line else None
