"""One sound, heard on several channels of a recorder."""

import numpy as np
import pandas as pd

IN_UNISON = 0.5
"""The share of phrases in common that shows one singer. Two whales on one song are mostly in different themes."""


def inside_better(spans: pd.DataFrame, same: list[str], apart: str = "channel") -> np.ndarray:
    """Whether each span's middle lies in a span of lower `rank` on another channel, alike in the columns `same`.

    The spans have a `begin_s` and `end_s` on one clock, and their channel in `apart`. Those with no times lie in none.
    """
    rows = spans.assign(row=np.arange(len(spans)), middle_s=spans[["begin_s", "end_s"]].mean(axis=1))
    rows, repeated = rows.dropna(subset="middle_s").sort_values("middle_s"), np.zeros(len(spans), bool)
    keys = [*same, "middle_s", "rank"]
    for channel, own in rows.groupby(apart):
        others, own = rows.loc[rows[apart] != channel, [*keys, "row"]], own[[*keys, "begin_s", "end_s"]]
        near = pd.merge_asof(others, own, "middle_s", by=same, direction="nearest", suffixes=("", "_own"))
        inside = near["middle_s"].between(near["begin_s"], near["end_s"]) & (near["rank_own"] < near["rank"])
        repeated[near.loc[inside, "row"]] = True
    return repeated
