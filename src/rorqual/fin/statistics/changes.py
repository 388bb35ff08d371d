"""Abrupt changes of song, and the changes of site or recorder that could pass for one."""

import numpy as np
import pandas as pd

from rorqual.fin.statistics.modes import Measure
from rorqual.fin.statistics.notes import ALL
from rorqual.fin.statistics.regression import basis
from rorqual.fin.statistics.seasons import season_terms

MIN_SIDE = 3
"""Months of song on either side of a change."""
MIN_SIZE_SD = 5
"""A change is at least this many times the scatter of the months around the fitted course."""

COLUMNS = ["site", "measure", "series", "last_before", "first_after", "before", "after", "coincides_with", "seen_at"]
_MIN_SIZE_AT_SWAP_SD = 3
_MAX_CHANGES = 4
_MIN_GAIN = 15  # twice the log-likelihood ratio
_ENOUGH_SEASONS = 7
_FEW_RECORDER_CHANGES = 3


def find_steps(months: pd.DataFrame, measure: Measure) -> list[int]:
    """Rows of one series of monthly modes at which the level jumps by more than year and season explain."""
    count, values = len(months), months["mode"].to_numpy(float)
    if count < 2 * MIN_SIDE:
        return []
    smooth = np.column_stack([np.ones(count), months["year"] - months["year"].mean(), season_terms(months)])
    jumps = np.tri(count)  # column k is 1 from row k on
    # A step at one of a few known dates needs less evidence than one that was searched for.
    swaps = np.flatnonzero(months["recorder"].to_numpy()[1:] != months["recorder"].to_numpy()[:-1]) + 1
    at_swap = np.isin(np.arange(count), [swaps - 1, swaps, swaps + 1]) & (len(swaps) <= _FEW_RECORDER_CHANGES)

    # With few seasons, steps between them can soak up the very scatter that they are judged by.
    between_few = (months["season"].diff() != 0).to_numpy() & (months["season"].nunique() < _ENOUGH_SEASONS)
    smallest = measure.min_step * np.median(values) * (1 + between_few) * np.where(at_swap, 0.25, 1)

    steps = _likeliest_steps(values, smooth, jumps)
    while steps:
        terms = np.column_stack([jumps[:, steps], smooth])
        coefficients, _, rank, _ = np.linalg.lstsq(terms, values)
        scatter = np.sqrt(np.sum((values - terms @ coefficients) ** 2) / (count - rank))
        fitted = coefficients[: len(steps)]
        # The jump must show between neighbouring seasons too, or it only bends the line to fit a curve.
        seen = np.array([np.diff(_levels(months, steps, step))[0] for step in steps]) * np.sign(fitted)
        needed = np.maximum(np.where(at_swap, _MIN_SIZE_AT_SWAP_SD, MIN_SIZE_SD) * scatter, smallest)[steps]
        strength = np.minimum(np.abs(fitted), 1.5 * seen) / needed
        if strength.min() >= 1:
            break
        del steps[strength.argmin()]
    return steps


def _likeliest_steps(values: np.ndarray, smooth: np.ndarray, jumps: np.ndarray) -> list[int]:
    """Add the best step again and again, and keep as many as pay for themselves."""
    count = len(values)
    steps: list[int] = []
    costs = []
    while True:
        terms = basis(np.column_stack([smooth, jumps[:, steps]]))
        left, free = values - terms @ (terms.T @ values), jumps - terms @ (terms.T @ jumps)
        costs.append(count * np.log(left @ left + 1e-6) + _MIN_GAIN * len(steps))
        sizes = np.sum(free**2, axis=0)
        room = np.abs(np.arange(count)[:, None] - [0, count, *steps]).min(axis=1) >= MIN_SIDE
        allowed = np.flatnonzero(room & (sizes > 1e-6))
        if len(steps) == _MAX_CHANGES or not len(allowed) or count - terms.shape[1] < 3:
            return sorted(steps[: np.argmin(costs)])
        steps.append(int(allowed[np.argmax((left @ free[:, allowed]) ** 2 / sizes[allowed])]))


def _sides(months: pd.DataFrame, steps: list[int], step: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The last year of song before a step and the first after it."""
    edges = [0, *steps, len(months)]
    at = edges.index(step)
    before, after = months.iloc[edges[at - 1] : step], months.iloc[step : edges[at + 1]]
    return before[before["key"] > before["key"].max() - 12], after[after["key"] < after["key"].min() + 12]


def _levels(months: pd.DataFrame, steps: list[int], step: int) -> list[float]:
    return [float(side["mode"].median()) for side in _sides(months, steps, step)]


def describe_steps(months: pd.DataFrame, steps: list[int], site: str, measure: Measure) -> list[dict[str, object]]:
    """Rows of the table of changes."""
    rows = []
    for step in steps:
        last, first = months.iloc[step - 1], months.iloc[step]
        # A swap one month off is as suspect as one on the day.
        near = months[months["key"].between(last["key"] - 1, first["key"] + 1)]
        recorders = list(near["recorder"].unique())
        swap = f"a change of recorder ({' to '.join(recorders)})" if len(recorders) > 1 else ""
        when = last["period"], first["period"]
        row = (site, measure.name, first["series"], *when, *_levels(months, steps, step), swap, site)
        rows.append(dict(zip(COLUMNS, row, strict=True)))
    return rows


def changes_across_sites(months: pd.DataFrame, measure: Measure, within: pd.DataFrame) -> list[dict[str, object]]:
    """Steps in one series of several sites taken together that come with a change of site.

    `within` holds the changes found at single sites: only those can show that the song itself changed.
    """
    taken = dict.fromkeys(("series", "period", "season", "season_month"), "first") | {"year": "mean", "mode": "median"}
    pooled = months.groupby("key", as_index=False).agg(taken).assign(recorder="")
    steps = find_steps(pooled, measure)
    rows = []
    for step, row in zip(steps, describe_steps(pooled, steps, ALL, measure), strict=True):
        before, after = _sides(pooled, steps, step)
        old, new = (sorted(set(months["site"][months["key"].isin(side["key"])])) for side in (before, after))
        if old != new:
            same = within[
                (within["measure"] == measure.name)
                & (within["series"] == row["series"])
                & (within["last_before"] <= after["period"].max())
                & (within["first_after"] >= before["period"].min())
            ]
            moved = f"a change of site (from {', '.join(old)} to {', '.join(new)})"
            rows.append(row | {"coincides_with": moved, "seen_at": ", ".join(same["site"].unique())})
    return rows
