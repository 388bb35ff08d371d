"""Yearly and seasonal slopes, fitted together to monthly modes, each site with its own level and season."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from rorqual.fin.statistics.modes import FREQUENCY, paper_mode
from rorqual.fin.statistics.notes import ALL, MONTHS, period_label
from rorqual.fin.statistics.regression import Slope, fit_line, fit_slope, indicators
from rorqual.fin.statistics.seasons import season_terms
from rorqual.fin.statistics.settings import StatisticsSettings

MIN_SEASONS = 3
MIN_MONTHS = 3
MIN_DAYS = 6
PAPER_MONTH_PULSES = 50
OWN, WITHIN, PAPER = "season and year", "within seasons", "paper"

ESTIMATES = ["slope", "low", "high", "p", "r2"]
COLUMNS = ["site", "measure", "series", "per", "method", "first", "last", "months", "points", *ESTIMATES, "why_not"]

_MIN_SPAN_YEARS = 1.75
_Row = dict[str, object]


def mark_usable(months: pd.DataFrame, settings: StatisticsSettings) -> pd.DataFrame:
    """One site's monthly modes, with whether each is in a season, and a calendar month, that has enough values."""
    counts = months["count"].where(months["left_out"] == "")
    paper = (months["measure"] == FREQUENCY.name) & (settings.profile == "mediterranean")
    needed = np.where(paper, PAPER_MONTH_PULSES, settings.min_intervals)
    season, calendar = (
        counts.groupby([months["series"], key]).transform("sum").where(counts.notna())
        for key in (months["season"], months["key"] % 12)
    )
    return months.assign(in_yearly_fit=season >= settings.min_intervals, in_seasonal_fit=calendar >= needed)


def fit_trends(months: pd.DataFrame, site: str) -> list[_Row]:
    """The yearly and seasonal slope of one series. Each site and span between abrupt changes has its own level."""
    yearly, seasonal = months[months["in_yearly_fit"]], months[months["in_seasonal_fit"]]
    head = {"site": site, "method": OWN} | months[["measure", "series"]].iloc[0].to_dict()
    covered = _month_span(seasonal.sort_values("season_month")["key"]) if site != ALL else ""
    monthly = head | {"per": "month", "months": covered}
    return [
        _row(head | {"per": "year"}, yearly["period"], _yearly(yearly)),
        _row(monthly, seasonal["period"], _seasonal(seasonal, "year")),
        _row(monthly | {"method": WITHIN}, seasonal["period"], _seasonal(seasonal, "season")),
    ]


def _month_span(months: pd.Series) -> str:
    return " to ".join(MONTHS[month % 12] for month in months.iloc[[0, -1]]) if len(months) else ""


def _row(head: _Row, periods: pd.Series, result: Slope | str) -> _Row:
    outcome = {"why_not": result} if isinstance(result, str) else asdict(result) | {"why_not": ""}
    return {"months": ""} | head | {"first": periods.min(), "last": periods.max(), "points": len(periods)} | outcome


def _yearly(months: pd.DataFrame) -> Slope | str:
    spans = months.groupby(["site", "segment"]).agg(n=("season", "nunique"), a=("year", "min"), b=("year", "max"))
    if not ((spans["n"] >= MIN_SEASONS) & (spans["b"] - spans["a"] >= _MIN_SPAN_YEARS)).any():
        return f"it needs {MIN_SEASONS} seasons of song at one site, with no abrupt change between them"
    sites = [site for _, site in months.groupby("site", sort=False)]
    terms = [np.column_stack([indicators(site["segment"].to_numpy()), season_terms(site)]) for site in sites]
    months = pd.concat(sites)
    return _fit(months, months["year"] - months["year"].mean(), terms, months["season"].to_numpy(), random_slopes=False)


def _seasonal(months: pd.DataFrame, clock: str) -> Slope | str:
    """Drift by the `year` runs on through a season and is taken out. Drift by the `season` comes between them."""
    if not (months["key"] % 12).groupby(months["site"]).nunique().ge(MIN_MONTHS).any():
        return f"it needs song in {MIN_MONTHS} months of the year at one site"
    sites = [site for _, site in months.groupby("site", sort=False)]
    terms = []
    for site in sites:
        # Within one year, drift and season are the same thing.
        drift = (site[clock] - site[clock].mean()) * (site["season"].nunique() > 1 and np.ptp(site["key"]) >= 12)
        terms.append(np.column_stack([indicators(site["segment"].to_numpy()), drift]))
    months = pd.concat(sites)
    # Seasons differ in their slope, which only several seasons with a slope of their own can show.
    repeated = (months.groupby("season")["key"].nunique() >= 2).sum() >= MIN_SEASONS
    clusters = months["season" if repeated else "key"].to_numpy()
    return _fit(months, months["season_month"], terms, clusters, random_slopes=repeated)


def _fit(
    months: pd.DataFrame, x: pd.Series, terms: list[np.ndarray], clusters: np.ndarray, *, random_slopes: bool
) -> Slope | str:
    days = months["days"].to_numpy(float)
    if days.sum() < MIN_DAYS:
        return f"it needs song on {MIN_DAYS} days"
    slope = fit_slope(
        x.to_numpy(float),
        months["mode"].to_numpy(float),
        terms,
        weights=days / (days + 3),  # a month of many days counts for more, but never outvotes the rest
        errors=months["se"].to_numpy(float),
        clusters=clusters,
        random_slopes=random_slopes,
        min_spread=0.2,
    )
    return slope or "too few months to tell season from year"


def paper_yearly(quarters: pd.DataFrame, literature: pd.DataFrame, site: str) -> list[_Row]:
    """The paper's line through each pair's quarterly modes and the points from the literature."""
    rows = []
    for pair, own in quarters.dropna(subset="paper_mode").groupby("series"):
        cited = literature[literature["pair"] == pair]
        years = np.concatenate([(own["key"] + 0.5) / 4, cited["year"]]).astype(float)
        values = np.concatenate([own["paper_mode"], cited["ipi_s"]]).astype(float)
        if np.ptp(years) >= _MIN_SPAN_YEARS and (slope := fit_line(years - years.mean(), values)):
            head: _Row = {"site": site, "measure": "interval", "series": pair, "per": "year", "method": PAPER}
            rows.append(_row(head, pd.Series([*own["period"], *(f"{year:.0f}" for year in cited["year"] // 1)]), slope))
    return rows


def paper_months(notes: pd.DataFrame, start: int) -> pd.DataFrame:
    """The paper's modal frequency of type A in each calendar month, all years together, in the season's order."""
    own = notes.loc[(notes["type"] == "A") & (notes["month"] >= 0), ["month", "center_hz"]].dropna()
    rows = [
        (month, paper_mode(values.to_numpy(), FREQUENCY))
        for month, values in own["center_hz"].groupby((own["month"] - start + 1) % 12)
        if len(values) >= PAPER_MONTH_PULSES
    ]
    return pd.DataFrame(rows, columns=["season_month", "paper_mode"]).dropna()


def paper_seasonal(notes: pd.DataFrame, start: int, site: str) -> list[_Row]:
    points = paper_months(notes, start)
    if not (slope := fit_line(points["season_month"].to_numpy(float), points["paper_mode"].to_numpy(float))):
        return []
    head: _Row = {"site": site, "measure": "frequency", "series": "A", "per": "month", "method": PAPER}
    dated = notes["month"][notes["month"] >= 0]
    span = pd.Series([period_label(month, "month") for month in (dated.min(), dated.max())])
    return [
        _row(head, span, slope) | {"months": _month_span(points["season_month"] + start - 1), "points": len(points)}
    ]
