"""Tell note A from the lower note B, where the songs hold two."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rorqual.fin.settings import Profile
from rorqual.fin.statistics.mixture import Mixture, fit_mixture
from rorqual.fin.statistics.notes import period_label, period_of
from rorqual.fin.statistics.settings import StatisticsSettings

TYPES = ("A", "B")
UNTYPED = "all"
"""The pair of an interval whose notes have no known type."""
PAIRS = ("AA", "AB", "BA", "BB", UNTYPED)

MIN_PULSES = 20
MIN_PERIOD_PULSES = 100
_BIN_HZ = 0.02
_MIN_SD_HZ = 0.05
_GAP_HZ = 0.1
_MIN_GAIN = 6
_MIN_SHARE = 0.02
_MIN_SEPARATION = 2.0  # Ashman's D
_MIN_MIXING = 0.1
_MAX_RETYPED = 0.05


@dataclass(frozen=True, eq=False)
class NoteTypes:
    """The fitted frequency distribution, with B first if there are two components."""

    mixture: Mixture
    boundary_hz: float | None = None
    clustered: bool = False
    """Whether there are two clusters of frequency that are not types, since no song moves between them."""


def fit_types(notes: pd.DataFrame, profile: Profile = "global") -> NoteTypes | None:
    """Two types if two separate Gaussians fit better than one and songs move between them; None if too few to tell."""
    frequencies = notes["center_hz"].to_numpy(float)
    known = frequencies[np.isfinite(frequencies)]
    if len(known) < MIN_PULSES:
        return None
    low, high = np.quantile(known, [0.01, 0.99])
    # A few wild measurements would claim a component for themselves.
    bins, counts = np.unique(np.round(known[(known > low - 1) & (known < high + 1)] / _BIN_HZ), return_counts=True)
    points = bins[:, None] * _BIN_HZ
    min_sd = max(_MIN_SD_HZ, 0.6 * _resolution(points[:, 0], counts))
    one = fit_mixture(points, counts, np.zeros(len(bins), int), min_sd)
    if len(bins) < 2:
        return NoteTypes(one)

    def gain(labels: np.ndarray) -> float:
        """The fall in BIC after a few steps. On one type the fit would crawl on for thousands more, to no purpose."""
        trial = fit_mixture(points, counts, labels, min_sd, max_steps=25)
        return 2 * (trial.log_likelihood(points, counts) - one.log_likelihood(points, counts)) - 3 * np.log(
            counts.sum()
        )

    best, labels = max(
        ((gain(split), split) for split in _first_splits(points[:, 0], counts)), key=lambda trial: trial[0]
    )
    if best < _MIN_GAIN:
        return NoteTypes(one)
    two = fit_mixture(points, counts, labels, min_sd)
    order = np.argsort(two.means[:, 0])
    two = Mixture(two.shares[order], two.means[order], two.covariances[order])
    separation = np.ptp(two.means) / np.sqrt(two.covariances.mean())
    if separation < _MIN_SEPARATION or two.shares.min() < _MIN_SHARE:
        return NoteTypes(one)
    between = np.linspace(two.means[0], two.means[1], 4001)
    is_a = two.log_densities(between).argmax(axis=0) == 1
    boundary = float(between[is_a.argmax(), 0])
    if is_a[0] or not is_a[-1]:
        return NoteTypes(one)
    if profile == "global":
        boundary = _into_gap(boundary, between[::20, 0], points[:, 0], counts)
    if not _songs_mix(frequencies, notes["song"].to_numpy(), two, boundary):
        return NoteTypes(one, clustered=separation >= 2 * _MIN_SEPARATION)
    return NoteTypes(two, boundary)


def _resolution(values: np.ndarray, counts: np.ndarray) -> float:
    """The step of frequencies that were read off a coarse spectrogram, whose bins must not pass for types."""
    common = values[counts >= max(5, 0.05 * counts.sum())]
    return float(np.diff(common).min()) if len(common) >= 3 else 0.0


def _first_splits(values: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """Start from the cut that best separates two means, and from one that sets apart the lowest tenth."""
    below = np.cumsum(counts)[:-1] / counts.sum()
    moment = np.cumsum(counts * (values - np.average(values, weights=counts)))[:-1]
    cuts = {np.argmax(moment**2 / (below * (1 - below))), np.argmin(np.abs(below - 0.1))}
    return [(values > values[cut]).astype(int) for cut in sorted(cuts)]


def _into_gap(boundary: float, between: np.ndarray, values: np.ndarray, counts: np.ndarray) -> float:
    """Many singers make A too wide for a Gaussian, which then cuts through B. A clearly emptier place is better."""
    places = np.append(boundary, between)
    nearby = np.exp(-0.5 * ((places[:, None] - values) / _GAP_HZ) ** 2) @ counts
    emptier = nearby.min() < min(nearby[0] / 2, nearby[0] - 3 * np.sqrt(nearby[0]))
    return float(places[nearby.argmin()]) if emptier else boundary


def _songs_mix(frequencies: np.ndarray, songs: np.ndarray, two: Mixture, boundary: float) -> bool:
    """Whether whales leap between the components within songs. Two sites, singers or seasons are not two types."""
    is_b = frequencies < boundary
    leaps = (
        (songs[1:] == songs[:-1]) & (is_b[1:] != is_b[:-1]) & (np.abs(np.diff(frequencies)) > 0.7 * np.ptp(two.means))
    )
    return bool(leaps.sum() >= _MIN_MIXING * two.shares.min() * np.isfinite(frequencies).sum())


def assign_types(
    notes: pd.DataFrame, fitted: NoteTypes | None, settings: StatisticsSettings
) -> tuple[np.ndarray, pd.DataFrame]:
    """Each note's index in TYPES (-1 without a frequency), and the boundary of each period with whether it was used."""
    frequencies = notes["center_hz"].to_numpy(float)
    boundary = np.nan if fitted is None or fitted.boundary_hz is None else fitted.boundary_hz
    period = "quarter" if settings.type_period in ("auto", "all") else settings.type_period
    periods = period_of(notes, period)
    rows = []
    for key, members in notes[["center_hz", "song"]].groupby(periods):
        if key >= 0 and len(members) >= MIN_PERIOD_PULSES:
            own = fit_types(members, settings.profile)
            rows.append((key, period_label(key, period), len(members), own.boundary_hz if own else None))
    table = pd.DataFrame(rows, columns=["key", "period", "pulses", "boundary_hz"]).astype({"boundary_hz": float})

    is_b = frequencies < boundary
    found, used = table.dropna(), False
    if len(found):
        local = np.where(periods >= 0, np.interp(periods, found["key"], found["boundary_hz"]), boundary)
        drifts = len(found) >= max(3, len(table) / 2) and np.mean(is_b != (frequencies < local)) > _MAX_RETYPED
        used = (
            settings.type_period == period
            if settings.type_period != "auto"
            else drifts and settings.profile == "global"
        )
        is_b = frequencies < local if used else is_b
    return np.where(np.isnan(frequencies), -1, is_b).astype(np.int8), table.drop(columns="key").assign(used=used)


def pair_types(notes: pd.DataFrame) -> pd.Categorical:
    """The types of each note and the next in its song, for each note that has an interval."""
    types, songs = notes["type"].cat.codes.to_numpy(), notes["song"].to_numpy()
    following = np.where(np.roll(songs, -1) == songs, np.roll(types, -1), -1)
    following[-1:] = -1
    # A table of intervals leaves out each song's last note. Where no B is ever sung, that note is an A.
    if not (types == 1).any():
        following = types
    codes = np.where((types < 0) | (following < 0), PAIRS.index(UNTYPED), 2 * types + following)
    return pd.Categorical.from_codes(np.where(notes["ipi_s"].isna(), -1, codes), PAIRS)


def compare_separators(notes: pd.DataFrame) -> pd.DataFrame:
    """How far apart the types lie by centre and by peak frequency, as Kullback-Leibler divergences of Gaussians.

    `by_type` is the paper's test. It favours centre frequency, which defined the types, so `own_mixture` lets
    each measure make its own two types.
    """
    rows = []
    for measure in ("center_hz", "peak_hz"):
        moments = notes.groupby("type", observed=False)[measure].agg(["mean", "var", "count"])
        if moments["count"].min() < MIN_PULSES or not moments["var"].min() > 0:
            continue
        own = fit_types(notes[[measure, "song"]].set_axis(["center_hz", "song"], axis=1))
        by_own = None
        if own and own.boundary_hz:
            by_own = _divergence(own.mixture.means[::-1, 0], own.mixture.covariances[::-1, 0, 0])
        rows.append((measure, _divergence(moments["mean"].to_numpy(), moments["var"].to_numpy()), by_own))
    return pd.DataFrame(rows, columns=["measure", "by_type_nats", "own_mixture_nats"])


def _divergence(means: np.ndarray, variances: np.ndarray) -> float:
    """KL(A, B) + KL(B, A)."""
    return float(np.sum((variances + np.ptp(means) ** 2) / variances[::-1]) / 2 - 1)
