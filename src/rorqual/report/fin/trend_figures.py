"""The paper's figures 7, 8 and 12: the song through the years and through the season."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rorqual.fin.statistics.analysis import Analysis
from rorqual.fin.statistics.history import History, stack
from rorqual.fin.statistics.note_types import UNTYPED
from rorqual.fin.statistics.notes import MONTHS, UNNAMED
from rorqual.fin.statistics.trends import MIN_MONTHS, WITHIN, paper_months
from rorqual.report import style
from rorqual.report.fin.distributions import PAIR_STYLES, bin_edges
from rorqual.report.page import Report

MAX_PANELS = 6
_TYPE_STYLES = {"A": PAIR_STYLES["AA"], "B": PAIR_STYLES["AB"]}
_SITE_MARKERS = "os^DvP*X<>"


def largest(sizes: pd.Series) -> tuple[list[Any], str]:
    """The names of the largest few, in their own order, and a sentence if others are left out."""
    kept = sizes.index[sizes.index.isin(sizes.nlargest(MAX_PANELS).index)]
    return list(kept), f" The {len(kept)} largest of {len(sizes)} are drawn." if len(kept) < len(sizes) else ""


def panels(names: list[Any], height: float, **shared: Any) -> tuple[Any, Iterator[tuple[Any, Any]]]:
    """A figure with a row for each name."""
    figure, column = style.figure(len(names), height=0.8 + height * len(names), squeeze=False, **shared)
    for name, axes in zip(names, column[:, 0], strict=True):
        axes.set_title("" if name in (UNNAMED, UNTYPED) else str(name)[:80])
    return figure, zip(names, column[:, 0], strict=True)


def add_course(report: Report, analysis: Analysis, measure: str) -> None:
    """The stereotyped interval of each quarter, or the modal frequency of each month, with each site's trend."""
    tables = [
        (
            each.history.quarters if measure == "interval" else each.history.months.query("measure == 'frequency'")
        ).assign(group=name)
        for name, each in analysis.groups.items()
    ]
    modes = stack(tables).dropna(subset="mode")
    # One group has room for a panel for each series.
    by = "series" if len(analysis.groups) == 1 else "group"
    sizes = modes.groupby(by)["count"].sum()[modes.groupby(by)["key"].nunique() >= 2]
    if sizes.empty:
        return
    names, left_out = largest(sizes)
    names = names if by == "series" else list(sizes[names].sort_values(ascending=False).index)
    figure, rows = panels(names, 2.2 if len(names) == 1 else 1.25, sharex=True, sharey=by == "group")
    cited = analysis.literature if measure == "interval" else analysis.literature.iloc[:0]
    for name, axes in rows:
        own = modes[modes[by] == name]
        _draw_modes(axes, own)
        _draw_trends(axes, analysis.groups[own["group"].iloc[0]].history, measure, own["series"].unique())
        for pair, points in cited[cited["pair"].isin(own["series"])].groupby("pair"):
            axes.plot(points["year"], points["ipi_s"], "x", color="black", label=f"{pair}, published")
        axes.set_ylabel("Interval (s)" if measure == "interval" else "Frequency (Hz)")
        if len(axes.get_legend_handles_labels()[1]) > 1:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1.1), fontsize=7, handletextpad=0.2, labelspacing=0.2)
    _label_years(axes)

    what = "The stereotyped interval of each quarter" if measure == "interval" else "The modal frequency of each month"
    caption = (
        f"{what}, with its 95% interval where five bouts allow one. A dashed line is a site's yearly trend, and a "
        f"dotted line an abrupt change.{left_out}"
    )
    if unclear := sum(table["mode"].isna().sum() for table in tables):
        caption += f" Not drawn, for want of a clear mode: {unclear:,} of {unclear + len(modes):,} points."
    data = modes[["group", "site", "series", "period", "year", "count", "mode", "low", "high", "paper_mode"]].round(4)
    report.figure(
        f"{measure}_by_year", figure, caption, stack([data, cited.rename(columns={"pair": "series", "ipi_s": "mode"})])
    )


def _label_years(axes: Any) -> None:
    first, last = axes.get_xlim()
    if last - first > 2:
        axes.locator_params(axis="x", integer=True)
        axes.xaxis.set_major_formatter("{x:.0f}")
        return
    months = np.arange(np.ceil(first * 12), last * 12, 1 + (last - first) * 12 // 8).astype(int)
    axes.set_xticks(months / 12, [f"{MONTHS[month % 12][:3]} {month // 12}" for month in months])


def _draw_modes(axes: Any, modes: pd.DataFrame) -> None:
    """Series differ in colour and shape. With several sites, the shape tells the site instead."""
    sites, one_series = list(modes["site"].unique()), modes["series"].nunique() == 1
    for (site, series), own in modes.groupby(["site", "series"]):
        color, marker = (PAIR_STYLES | _TYPE_STYLES)[series]
        number, label = sites.index(site), series
        if len(sites) > 1:
            marker, label = (
                _SITE_MARKERS[number % len(_SITE_MARKERS)],
                site[:20] + ("" if one_series else f", {series}"),
            )
            color = style.COLORS[number % 7] if one_series else color
        axes.vlines(own["year"], own["low"], own["high"], color=color, linewidth=0.7, alpha=0.7)
        shown = label if len(axes.get_legend_handles_labels()[1]) < 10 else None
        axes.plot(own["year"], own["mode"], marker, color=color, markersize=3.5, label=shown)


def _fitted_months(history: History, fit: Any) -> pd.DataFrame:
    months = history.months
    used = months["in_yearly_fit" if fit.per == "year" else "in_seasonal_fit"]
    same = (months["site"] == fit.site) & (months["series"] == fit.series)
    return months[used & same & months["period"].between(fit.first, fit.last)]


def _draw_line(axes: Any, x: pd.Series, months: pd.DataFrame, slope: float, **look: Any) -> None:
    ends = np.array([x.min(), x.max()])
    middle_x, middle_y = (np.average(values, weights=np.sqrt(months["days"])) for values in (x, months["mode"]))
    axes.plot(ends, middle_y + slope * (ends - middle_x), "--", **look)


def _draw_trends(axes: Any, history: History, measure: str, series: np.ndarray) -> None:
    fits = history.own_fits(measure, "year")
    for fit in fits[fits["series"].isin(series)].itertuples():
        months = _fitted_months(history, fit)
        if months["segment"].nunique() == 1:
            _draw_line(axes, months["year"], months, fit.slope, color="#555555", linewidth=0.9)
    for change in history.changes[history.changes["series"].isin(series)].itertuples():
        year = np.mean(
            [int(period[:4]) + (int(period[5:]) - 0.5) / 12 for period in (change.last_before, change.first_after)]
        )
        axes.axvline(year, color=style.GREY, linestyle=":", linewidth=1)


def add_season(report: Report, analysis: Analysis) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    notes = analysis.notes[["site", "month", "center_hz", "type"]]
    notes = notes[(notes["month"] >= 0) & notes["center_hz"].notna()]
    history, types = analysis.overall.history, analysis.overall.types
    monthly = history.months.query("measure == 'frequency'")
    sizes = monthly.groupby("site")["count"].sum()[
        (monthly["key"] % 12).groupby(monthly["site"]).nunique() >= MIN_MONTHS
    ]
    if sizes.empty:
        return
    names, left_out = largest(sizes)
    figure, rows = panels(names, 2.3 if len(names) == 1 else 1.6)
    shades = LinearSegmentedColormap.from_list("share", ["white", style.COLORS[5], style.COLORS[0]])
    edges, tables = bin_edges(notes["center_hz"], 0.1) + 0.05, []
    for site, axes in rows:
        own, start = notes[notes["site"] == site], history.season_starts[site]
        counts = np.histogram2d((own["month"] - start + 1) % 12, own["center_hz"], [np.arange(13), edges])[0]
        mesh = axes.imshow(
            counts.T / np.maximum(counts.sum(axis=1), 50) * 100,
            extent=(0, 12, edges[0], edges[-1]),
            origin="lower",
            aspect="auto",
            cmap=shades,
            interpolation="none",
        )
        figure.colorbar(mesh, ax=axes, label="Share of the month (%)", pad=0.02)
        if types and types.boundary_hz:
            axes.axhline(types.boundary_hz, color=style.GREY, linewidth=0.8)
        peaks = paper_months(own, start)
        axes.plot(
            peaks["season_month"] + 0.5,
            peaks["paper_mode"],
            "o",
            color=style.COLORS[4],
            markeredgecolor="black",
            markersize=4,
        )
        fits = history.own_fits("frequency", "month", WITHIN)
        for fit in fits.query("site == @site and series == 'A'").head(1).itertuples():
            months = _fitted_months(history, fit)
            _draw_line(axes, months["season_month"], months, fit.slope, color="black", linewidth=1.2)
        order = (start - 1 + np.arange(12)) % 12
        axes.set_xticks(np.arange(12) + 0.5, [MONTHS[month][:3] for month in order])
        axes.set_ylabel("Centre frequency (Hz)")
        month, row = np.nonzero(counts)
        cells = {
            "month": order[month] + 1,
            "from_hz": edges[row],
            "to_hz": edges[row + 1],
            "count": counts[month, row].astype(int),
        }
        tables.append(pd.DataFrame({"site": site} | cells).round(6))
    caption = (
        "Centre frequency through the season, all years together. Months with under 50 pulses are paler. Dots are "
        "the modes of note A by the paper's rule, the dashed line its seasonal trend, and a grey line the type "
        f"boundary.{left_out}"
    )
    report.figure("frequency_by_season", figure, caption, pd.concat(tables))
