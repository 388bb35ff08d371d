"""The most typical value of an interval or a frequency in each period."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from rorqual.fin.statistics.notes import period_label, period_of
from rorqual.fin.statistics.resampling import MIN_UNITS, draws, percentile_interval, unit_histograms

MIN_NEAR_MODE = 0.25
"""A clear mode has this share of the values within two kernel widths."""

_PERIODS = 12 * 10_000  # more than any date has before it
_STEPS = 10  # grid points in one kernel width
_REACH = 6 * _STEPS  # how far a replicate's peak is sought from the estimate
_KERNEL = np.exp(-0.5 * (np.arange(-4 * _STEPS, 4 * _STEPS + 1) / _STEPS) ** 2)


@dataclass(frozen=True)
class Measure:
    """Something measured on each note, and the scales on which it varies."""

    name: str
    column: str
    unit: str
    by: str
    """The column that splits it into series."""
    kernel: float
    paper_share: float
    """The share of a period's values that the paper's fullest bin must hold."""
    min_step: float
    """The smallest abrupt change, as a share of the value."""


INTERVAL = Measure("interval", "ipi_s", "s", by="pair", kernel=0.5, paper_share=0.05, min_step=0.05)
FREQUENCY = Measure("frequency", "center_hz", "Hz", by="type", kernel=0.3, paper_share=0.1, min_step=0.025)

_COLUMNS = ["series", "period", "key", "year", "recorder", "count", "days", "paper_mode"]
_ESTIMATES = ["mode", "se", "low", "high"]


def smooth_mode(values: np.ndarray, measure: Measure) -> float:
    """The peak of the kernel density. An interval's peak gives way to a strong one at half of it, its missed pulse."""
    step = measure.kernel / _STEPS
    margin = len(_KERNEL)
    bins = np.round(np.minimum(values, 1000) / step).astype(int) + margin
    density = np.convolve(np.bincount(bins, minlength=bins.max() + margin), _KERNEL, "same")
    top = int(density.argmax())
    if measure is INTERVAL:
        first, last = (margin + round((top - margin) * share) for share in (0.42, 0.56))
        half = first + int(density[first : last + 1].argmax())
        top = half if first < half < last and density[half] >= density[top] / 2 else top
    return float((top - 1 + _peaks(density[None, top - 1 : top + 2])[0] - margin) * step)


def _peaks(densities: np.ndarray) -> np.ndarray:
    """The position of each row's maximum, between grid points."""
    top = densities[:, 1:-1].argmax(axis=1) + 1
    left, middle, right = (densities[np.arange(len(top)), top + shift] for shift in (-1, 0, 1))
    return top + np.clip((right - left) / np.maximum(2 * (2 * middle - left - right), 1e-12), -1, 1)


def paper_mode(values: np.ndarray, measure: Measure) -> float:
    """The paper's rule: the fullest bin of 0.1 s or 0.1 Hz, if it holds enough of the values."""
    bins, counts = np.unique(np.round(values, 1), return_counts=True)
    return float(bins[counts.argmax()]) if counts.max() >= measure.paper_share * len(values) else np.nan


@cache
def _smoother() -> np.ndarray:
    grid = np.arange(2 * _REACH + 1)
    return np.exp(-0.5 * ((grid - grid[:, None]) / _STEPS) ** 2).astype(np.float32)


def _uncertainty(
    values: np.ndarray, units: np.ndarray, mode: float, measure: Measure, rng: np.random.Generator
) -> tuple[float, float, float]:
    """The standard error and 95% interval of a peak when the units are resampled."""
    step = measure.kernel / _STEPS
    bins = np.round((values - mode) / step) + _REACH
    near = (bins >= 0) & (bins <= 2 * _REACH)
    units, found = pd.factorize(units[near])
    if len(found) < 2:
        return np.nan, np.nan, np.nan
    densities = unit_histograms(units, bins[near].astype(int), 2 * _REACH + 1) @ _smoother()
    replicates = mode + (_peaks(draws(len(found), rng) @ densities) - _REACH) * step
    return float(replicates.std()), *percentile_interval(replicates, len(found))


def modes_by_period(
    notes: pd.DataFrame, measure: Measure, period: str, min_count: int, rng: np.random.Generator
) -> pd.DataFrame:
    """One row for each series and period of one site that holds enough values. An unclear mode is NaN."""
    values, years, blocks, bouts = (notes[name].to_numpy() for name in (measure.column, "year", "block", "bout"))
    recorders = notes["recorder"].cat.codes.to_numpy()
    known = np.flatnonzero(np.isfinite(values) & np.isfinite(years) & notes[measure.by].notna())
    cells = notes[measure.by].cat.codes.to_numpy(np.int32)[known] * _PERIODS + period_of(notes, period)[known]
    rows = []
    for cell, positions in sorted(pd.Series(known).groupby(cells).indices.items()):
        members, series, key = known[positions], notes[measure.by].cat.categories[cell // _PERIODS], cell % _PERIODS
        if len(members) < min_count:
            continue
        own, days = values[members], len(np.unique(blocks[members]))
        mode = smooth_mode(own, measure)
        recorder = notes["recorder"].cat.categories[np.bincount(recorders[members]).argmax()]
        estimates = (np.nan,) * len(_ESTIMATES)
        if np.mean(np.abs(own - mode) <= 2 * measure.kernel) >= MIN_NEAR_MODE:
            estimates = mode, *_uncertainty(own, (blocks if days >= MIN_UNITS else bouts)[members], mode, measure, rng)
        when = period_label(key, period), key, years[members].mean()
        rows.append((series, *when, recorder, len(own), days, paper_mode(own, measure), *estimates))
    return pd.DataFrame(rows, columns=_COLUMNS + _ESTIMATES)
