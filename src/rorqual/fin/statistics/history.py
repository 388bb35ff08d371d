"""How the song changed over time at one site, and at several taken together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rorqual.fin.statistics import changes, trends
from rorqual.fin.statistics.modes import FREQUENCY, INTERVAL, modes_by_period
from rorqual.fin.statistics.notes import ALL
from rorqual.fin.statistics.seasons import place_in_season, season_start
from rorqual.fin.statistics.settings import StatisticsSettings

MEASURES = {measure.name: measure for measure in (INTERVAL, FREQUENCY)}
MIN_MONTH_COUNT = 10
STRAY = 0.3
"""A monthly mode this far (as a log ratio) from the median of its five neighbours is another peak, not a drift."""


@dataclass(frozen=True, eq=False)
class History:
    season_starts: dict[str, int]
    months: pd.DataFrame
    """The modes that trends are fitted to. `left_out` gives the reason where one is not."""
    quarters: pd.DataFrame
    years: pd.DataFrame
    trends: pd.DataFrame
    changes: pd.DataFrame

    def headline(self, measure: str, per: str, method: str = trends.OWN) -> pd.DataFrame:
        """Rorqual's slope of each series over all the sites and years, or why there is none."""
        firsts = self._trends(measure, per, method).drop_duplicates("series")
        return firsts.set_index("series", drop=False).rename_axis(None)

    def own_fits(self, measure: str, per: str, method: str = trends.OWN) -> pd.DataFrame:
        """The slopes of single sites: over all their years first, then between their abrupt changes."""
        fits = self._trends(measure, per, method)
        return fits[(fits["site"] != ALL) & (fits["why_not"] == "")]

    def _trends(self, measure: str, per: str, method: str) -> pd.DataFrame:
        fits = self.trends
        return fits[(fits["measure"] == measure) & (fits["per"] == per) & (fits["method"] == method)]


def site_history(notes: pd.DataFrame, site: str, literature: pd.DataFrame, settings: StatisticsSettings) -> History:
    rng = np.random.default_rng(settings.seed)
    monthly = [
        modes_by_period(notes, m, "month", MIN_MONTH_COUNT, rng).assign(measure=m.name) for m in MEASURES.values()
    ]
    months = stack(monthly).assign(site=site, left_out="", segment=0)
    months.loc[months["mode"].isna(), "left_out"] = "no clear mode"
    for _, series in _series(months):
        usual = series["mode"].rolling(5, center=True, min_periods=3).median()
        months.loc[series.index[np.abs(np.log(series["mode"] / usual)) > STRAY], "left_out"] = "stray mode"
    start = settings.season_start or season_start(notes, months[months["left_out"] == ""])
    months["season"], months["season_month"] = place_in_season(months, start)
    months = trends.mark_usable(months, settings)

    fits, steps = [], []
    for name, series in _series(months):
        measure = MEASURES[name]
        found = changes.find_steps(series, measure)
        steps += changes.describe_steps(series, found, site, measure)
        series["segment"] = months.loc[series.index, "segment"] = np.searchsorted(found, range(len(series)), "right")
        fits += trends.fit_trends(series, site)
        for _, segment in series.groupby("segment") if found else ():
            fits += trends.fit_trends(segment, site)

    quarters = modes_by_period(notes, INTERVAL, "quarter", settings.min_intervals, rng).assign(site=site)
    years = modes_by_period(notes, FREQUENCY, "year", settings.min_intervals, rng).assign(site=site)
    fits += trends.paper_yearly(quarters, literature, site) + trends.paper_seasonal(notes, start, site)
    tables = pd.DataFrame(fits, columns=trends.COLUMNS), pd.DataFrame(steps, columns=changes.COLUMNS)
    return History({site: start}, months, quarters, years, *tables)


def joint_history(sites: list[History]) -> History:
    """The sites' results, led by slopes that they share. Each keeps its level, so a move cannot make a slope."""
    if len(sites) == 1:
        return sites[0]
    months, within = stack([site.months for site in sites]), stack([site.changes for site in sites])
    fits, steps = [], []
    for name, series in _series(months):
        for fit in trends.fit_trends(series, ALL):
            if fit["why_not"] or any(
                fit["series"] in set(site.own_fits(name, str(fit["per"]))["series"]) for site in sites
            ):
                fits.append(fit)
            else:
                fits.append(fit | dict.fromkeys(trends.ESTIMATES, np.nan) | {"why_not": "no one site has enough song"})
        steps += changes.changes_across_sites(series, MEASURES[name], within)
    return History(
        {name: start for site in sites for name, start in site.season_starts.items()},
        months,
        stack([site.quarters for site in sites]),
        stack([site.years for site in sites]),
        stack([pd.DataFrame(fits, columns=trends.COLUMNS), *(site.trends for site in sites)]),
        stack([pd.DataFrame(steps, columns=changes.COLUMNS), within]),
    )


def _series(months: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The usable months of each series, with the name of its measure."""
    usable = months[months["left_out"] == ""]
    return [(name, series) for (name, _), series in usable.groupby(["measure", "series"], sort=False)]


def stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Join tables. Empty ones have no column types to offer, and would turn numbers into objects."""
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
