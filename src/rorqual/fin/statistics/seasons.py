"""Where a site's song season begins, so that no fit breaks it at the new year, in either hemisphere."""

import numpy as np
import pandas as pd

from rorqual.fin.statistics.regression import basis, indicators

_QUIET = 0.3  # of the average: below it, part of the year counts as out of season
_DECISIVE = 25  # twice the log-likelihood ratio at which the song itself names the month


def season_start(notes: pd.DataFrame, months: pd.DataFrame) -> int:
    """The month (1 to 12) in the quietest part of the year or, with song all year, at which the song resets.

    `months` holds the site's monthly modes.
    """
    sung = notes.loc[notes["month"] >= 0, ["block", "month"]].groupby("block")["month"].first().to_numpy()
    if not len(sung):
        return 1
    apart = np.abs((np.arange(12) + 0.5 - np.arange(12)[:, None] + 6) % 12 - 6)
    song_nearby = 0.25**apart @ np.bincount(sung % 12, minlength=12)
    if song_nearby.min() < _QUIET * song_nearby.mean():
        return int(song_nearby.argmin()) + 1
    misfit = np.zeros(12)
    for _, series in months.groupby(["measure", "series"]):
        if len(series) >= 8:
            misfit += [_misfit(series, start) for start in range(1, 13)]
    first = int(sung.min() % 12)
    return (int(misfit.argmin()) if misfit[first] - misfit.min() > _DECISIVE else first) + 1


def _misfit(series: pd.DataFrame, start: int) -> float:
    """How badly one slope through every season fits, without the worst months, which may hold an abrupt change."""
    season, month = place_in_season(series, start)
    terms, values = basis(np.column_stack([indicators(season), month])), series["mode"].to_numpy()
    squares = np.sort((values - terms @ (terms.T @ values)) ** 2)
    return len(series) * float(np.log(squares[: round(0.9 * len(squares))].sum() + 1e-9))


def place_in_season(months: pd.DataFrame, start: int) -> tuple[np.ndarray, np.ndarray]:
    """Each monthly mode's season, named by the year of its middle, and the months since that season began."""
    began = (months["key"].to_numpy(int) - start + 1) // 12 * 12 + start - 1
    return (began + 6) // 12, months["year"].to_numpy(float) * 12 - began


def season_terms(months: pd.DataFrame) -> np.ndarray:
    """Columns that absorb the season: a level for each calendar month where the data can afford it, else a line."""
    calendar = months["key"].to_numpy(int) % 12
    if len(months) >= 3 * len(np.unique(calendar)):
        return indicators(calendar)
    return months[["season_month"]].to_numpy(float)
