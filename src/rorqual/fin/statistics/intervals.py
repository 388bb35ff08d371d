"""Intervals by type pair, and how they go with frequency."""

import numpy as np
import pandas as pd

from rorqual.fin.statistics.mixture import fit_mixture
from rorqual.fin.statistics.modes import INTERVAL, Measure, smooth_mode
from rorqual.fin.statistics.resampling import draws, median_interval, percentile_interval, resampling_units, thinned
from rorqual.fin.statistics.settings import StatisticsSettings

PAPER_WINDOW_S = (14.0, 20.0)
MIN_COMPONENT = 30
_MIN_SHARE = 0.05
_MAX_FITTED = 5000
_RESAMPLED = ["bout", "block", "block_month"]


def describe_series(notes: pd.DataFrame, measure: Measure, rng: np.random.Generator) -> pd.DataFrame:
    """The median with its 95% interval, the quartiles and the mode, for each pair or type."""
    rows = []
    known = notes[measure.column].notna()
    for series in notes[measure.by].cat.categories:
        if not len(members := np.flatnonzero(known & (notes[measure.by] == series))):
            continue
        values, sample = (
            notes[measure.column].to_numpy()[members],
            notes[[measure.column, *_RESAMPLED]].iloc[thinned(members)],
        )
        units, name = resampling_units(sample)
        first, median, third = np.quantile(values, [0.25, 0.5, 0.75])
        counts = series, len(members), len(pd.unique(notes["bout"].to_numpy()[members]))
        low, high = median_interval(sample[measure.column].to_numpy(), units, rng)
        rows.append((*counts, median, low, high, name, first, third, smooth_mode(values, measure)))
    columns = ["series", "count", "bouts", "median", "low", "high", "resampled", "quartile_1", "quartile_3", "mode"]
    return pd.DataFrame(rows, columns=columns)


def correlate(
    notes: pd.DataFrame, settings: StatisticsSettings, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The paper's mixture of frequency and interval: each component's correlation, and a sample of assigned notes.

    There is a component for each of AA, AB and BA that is sung often enough, started from that pair's notes.
    One that ends up holding mostly other pairs is not reported.
    """
    own = notes[["center_hz", "ipi_s", "pair", *_RESAMPLED]].iloc[thinned(np.arange(len(notes)))].dropna()
    least = max(MIN_COMPONENT, _MIN_SHARE * len(own))
    pairs = {pair: own["ipi_s"][own["pair"] == pair].to_numpy() for pair in ("AA", "AB", "BA")}
    modes = {pair: smooth_mode(values, INTERVAL) for pair, values in pairs.items() if len(values) >= least}
    window = 0.85 * min(modes.values(), default=0), 1.15 * max(modes.values(), default=0)
    own = own[own["ipi_s"].between(*(PAPER_WINDOW_S if settings.profile == "mediterranean" else window))]
    names = [pair for pair in modes if (own["pair"] == pair).sum() >= MIN_COMPONENT]
    columns = ["component", "pulses", "center_hz", "ipi_s", "r", "low", "high"]
    if not names:
        return pd.DataFrame(columns=columns), own.iloc[:0]

    sample = own.sample(min(len(own), _MAX_FITTED), random_state=rng)
    points = sample[["center_hz", "ipi_s"]].to_numpy()
    mixture = fit_mixture(
        points, np.ones(len(points)), pd.Index(names).get_indexer(sample["pair"]), 0.02, max_steps=500
    )
    own["component"] = mixture.log_densities(own[["center_hz", "ipi_s"]].to_numpy()).argmax(axis=0)
    rows = [
        (names[number], len(members), *mixture.means[number], *_correlation(members, rng))
        for number, members in own.groupby("component")
        if len(members) >= MIN_COMPONENT and (members["pair"] == names[number]).mean() > 0.5
    ]
    shown = own.loc[sample.index, ["center_hz", "ipi_s", "component"]].sort_index()
    return pd.DataFrame(rows, columns=columns), shown.assign(component=np.array(names)[shown["component"]])


def _correlation(notes: pd.DataFrame, rng: np.random.Generator) -> tuple[float, float, float]:
    """Pearson's r and its 95% interval, from each unit's sums."""
    units, _ = resampling_units(notes)
    x, y = ((notes[name] - notes[name].mean()).to_numpy() for name in ("center_hz", "ipi_s"))
    sums = np.column_stack([np.bincount(units, a * b) for a, b in ((x, x), (y, y), (x, y))])
    sums = np.column_stack([np.bincount(units), np.bincount(units, x), np.bincount(units, y), sums])
    n, sx, sy, xx, yy, xy = (np.vstack([np.ones(len(sums)), draws(len(sums), rng)]) @ sums).T
    spread = (xx - sx**2 / n) * (yy - sy**2 / n)
    r = (xy - sx * sy / n) / np.sqrt(np.where(spread > 1e-12, spread, np.nan))
    return float(r[0]), *percentile_interval(r[1:], len(sums))
