"""Confidence intervals from resampling whole bouts, since the pulses of one whale are not independent."""

from statistics import NormalDist

import numpy as np
import pandas as pd

REPLICATES = 400
MIN_UNITS = 5
_ENOUGH_UNITS = 8
_MAX_UNITS = 400
_MAX_VALUES = 200_000


def resampling_units(notes: pd.DataFrame) -> tuple[np.ndarray, str]:
    """The largest bundles of whole bouts of which there are enough to resample, as numbers from 0, and their name.

    Bouts of one year, month or day resemble each other, and only a bundle that holds them all carries that.
    """
    month = notes["block_month"].to_numpy()
    block = notes["block"].to_numpy()
    bundles = {"years": month // 12, "months": month}
    for name, bundle in bundles.items():
        units, found = pd.factorize(np.where(month >= 0, bundle, -1 - block))
        if (found >= 0).sum() >= _ENOUGH_UNITS:
            return units % _MAX_UNITS, name
    units, found = pd.factorize(block)
    if len(found) >= MIN_UNITS:
        return units % _MAX_UNITS, "days"
    return pd.factorize(notes["bout"])[0] % _MAX_UNITS, "bouts"


def draws(units: int, rng: np.random.Generator) -> np.ndarray:
    """Replicates by units: how often each unit is drawn."""
    picks = rng.integers(units, size=(REPLICATES, units)) + units * np.arange(REPLICATES)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(np.float32)


def t_quantile(degrees: float) -> float:
    """The half-width of a 95% interval in standard errors."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))


def percentile_interval(replicates: np.ndarray, units: int) -> tuple[float, float]:
    """The 95% percentile interval, widened for few units as Student's t widens the normal; NaN with too few."""
    if units < MIN_UNITS or np.isnan(replicates).mean() > 0.5:
        return np.nan, np.nan
    tail = NormalDist().cdf(-t_quantile(units - 1) * np.sqrt(units / (units - 1)))
    low, high = np.nanquantile(replicates, [tail, 1 - tail])
    return float(low), float(high)


def unit_histograms(units: np.ndarray, bins: np.ndarray, size: int) -> np.ndarray:
    """Units by bins: counts."""
    count = units.max() + 1
    return np.bincount(units * size + bins, minlength=count * size).reshape(count, size).astype(np.float32)


def thinned(values: np.ndarray) -> np.ndarray:
    """Evenly spaced values, as many as an estimate can use. The stride is odd, so as not to beat with doublets."""
    return values[:: 1 + len(values) // _MAX_VALUES * 2]


def median_interval(values: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
    count = int(units.max()) + 1
    if count < MIN_UNITS:
        return np.nan, np.nan
    # Quantiles stand for the values, so that the cost of a replicate does not grow with the data.
    levels = np.unique(np.quantile(values, np.linspace(0, 1, 1001), method="nearest"))
    bins = np.searchsorted(levels, values)
    totals = np.cumsum(draws(count, rng) @ unit_histograms(units, bins, len(levels)), axis=1)
    return percentile_interval(levels[(totals >= totals[:, -1:] / 2).argmax(axis=1)], count)
