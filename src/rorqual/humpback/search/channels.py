"""Count a rendition, and an hour of listening, once however many channels of a recorder hold it."""

import numpy as np
import pandas as pd

from rorqual.humpback.channels import inside_better


def heard_elsewhere(matches: pd.DataFrame, effort: pd.DataFrame) -> np.ndarray:
    """Whether each match's middle lies in a better match on another channel. The matches come best first."""
    if effort["channel"].nunique() < 2:
        return np.zeros(len(matches), bool)
    rows = _on_clocks(matches, "time", matches["begin_s"], effort).assign(channel=matches["channel"])
    rows["begin_s"], rows["end_s"] = rows["begin"], rows["begin"] + matches["end_s"] - matches["begin_s"]
    rows["rank"] = (~matches["heard"]).rank(method="first")  # a review may have a weaker match count as heard
    return inside_better(rows, ["clock"])


def searched_s(effort: pd.DataFrame) -> float:
    """The time in which any channel of a recorder was searched, summed over the recorders."""
    if effort["channel"].nunique() < 2:
        return float(effort["duration_s"].sum())
    rows = _on_clocks(effort, "start", effort["offset_s"], effort).sort_values(["clock", "begin"])
    end = rows["begin"] + effort["duration_s"][rows.index]
    covered_until = end.groupby(rows["clock"]).cummax().groupby(rows["clock"]).shift()
    return float((end - np.fmax(rows["begin"], covered_until)).clip(lower=0).sum())


def _on_clocks(rows: pd.DataFrame, time: str, offset_s: pd.Series, effort: pd.DataFrame) -> pd.DataFrame:
    """Each row's `clock`, which is its recorder's or, with no date, its file's, and its `begin` in seconds on it."""
    files = effort.groupby("recording")[["site", "recorder"]].first()  # miniSEED names each channel's sensor
    recorder = rows["recording"].map(files.groupby(["site", "recorder"]).ngroup()).astype("str")
    dated_s = (rows[time] - effort["start"].min()).dt.total_seconds() if rows[time].notna().any() else offset_s
    dated = rows[time].notna()
    return pd.DataFrame({"clock": recorder.where(dated, rows["recording"]), "begin": dated_s.where(dated, offset_s)})
