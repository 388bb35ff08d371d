"""The calendar of song (the paper's figure 2), and the whole deployment as a spectrogram."""

from typing import Any

import numpy as np
import pandas as pd

from rorqual.fin.noise import BLOCK_S, SPECTRUM_COLUMNS, SPECTRUM_HZ
from rorqual.fin.statistics import presence
from rorqual.fin.statistics.notes import MONTHS, UNNAMED, seconds
from rorqual.fin.statistics.results import Results
from rorqual.report import style
from rorqual.report.fin.trend_figures import largest, panels
from rorqual.report.fin.wording import at_site
from rorqual.report.page import Report

_SHADES = {presence.NO_SONG: "#d5d8dc", presence.MASKED: "#2b2b2b"}
_COLUMNS = 600
_MIN_BLOCKS = 4
_MIN_DAYS = 3


def _places(rows: pd.DataFrame) -> pd.Series:
    """Each row's site, with its channel if there are several."""
    site = rows["site"].astype(str)
    return (
        site
        if rows["channel"].nunique() < 2
        else (site + ", channel " + rows["channel"].astype(str)).str.removeprefix(f"{UNNAMED}, ")
    )


def worth_drawing(results: Results) -> bool:
    return len(results.noise) >= _MIN_BLOCKS or results.days["date"].nunique() >= _MIN_DAYS


def add_calendar(report: Report, results: Results) -> None:
    from matplotlib.colors import LinearSegmentedColormap, to_rgba
    from matplotlib.patches import Patch

    days = results.days.assign(place=_places(results.days))
    days = days[~days["status"].isin([presence.NOT_RECORDING, presence.UNKNOWN])]
    if days["date"].nunique() < _MIN_DAYS:
        return
    rated = days["recorded_h"].gt(0).all()
    value = days["songs_per_hour" if rated else "songs"].where(days["status"] == presence.SONG)
    dates = pd.to_datetime(days["date"])
    # Day 60 is kept for the leap day, so that months line up in all years.
    days = days.assign(
        value=value, year=dates.dt.year, day=dates.dt.day_of_year - 1 + (~dates.dt.is_leap_year & (dates.dt.month > 2))
    )
    names, left_out = largest(days.groupby("place").size())
    years = days.groupby("place")["year"].unique()[names].map(np.sort)
    heights = years.map(len).clip(2, 30) * 0.13 + 0.3
    figure, rows = panels(names, heights.mean(), sharex=True, height_ratios=list(heights - 0.3))
    reds = LinearSegmentedColormap.from_list("song", ["#fdc470", "#d55e00", "#8c1500"])
    for place, axes in rows:
        own = days[days["place"] == place]
        cell = np.searchsorted(years[place], own["year"]), own["day"].to_numpy()
        ground, songs = np.ones((len(years[place]), 366, 4)), np.full((len(years[place]), 366), np.nan)
        ground[cell] = np.where(
            (own["status"] == presence.MASKED).to_numpy()[:, None],
            *(to_rgba(_SHADES[s]) for s in (presence.MASKED, presence.NO_SONG)),
        )
        songs[cell] = own["value"]
        axes.imshow(ground, aspect="auto", interpolation="none")
        image = axes.imshow(
            songs,
            aspect="auto",
            interpolation="none",
            cmap=reds,
            vmin=0,
            vmax=np.nan_to_num(value.quantile(0.98), nan=1) or 1,
        )
        step = 1 + len(years[place]) // 30
        axes.set_yticks(range(0, len(years[place]), step), years[place][::step], fontsize=7)
        axes.set_xticks(
            np.cumsum([-0.5, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30]), [month[:3] for month in MONTHS], ha="left"
        )
        axes.spines[:].set_visible(True)
    figure.colorbar(
        image, ax=figure.axes, label="Songs an hour" if rated else "Songs", pad=0.02, aspect=max(8, 8 * heights.sum())
    )
    blank = "Not recording" if rated else "Not recording, or effort unknown"
    keys = [Patch(facecolor="white", edgecolor="black", linewidth=0.5, label=blank)]
    keys += [
        Patch(facecolor=color, label=status.capitalize())
        for status, color in _SHADES.items()
        if days["recorded_h"].any()
    ]
    figure.legend(handles=keys, loc="outside lower left", ncols=3)
    caption = (
        "Songs for each hour recorded, by day (UTC)."
        if rated
        else "Songs by day (UTC). A table does not say when its recorder was on."
    )
    report.figure("calendar", figure, caption + left_out, results.days)


def add_overviews(report: Report, results: Results) -> None:
    """One figure for each site and channel, and another for its audio with no date, file after file."""
    places = results.noise.groupby(["site", "channel", results.noise["time"].notna()], observed=True).indices
    sizes = pd.Series([len(rows) for rows in places.values()], dtype=int)
    numbers, left_out = largest(sizes[sizes >= _MIN_BLOCKS])
    for number, ((site, channel, dated), rows) in enumerate((list(places.items())[at] for at in numbers), 1):
        own = results.noise.iloc[rows]
        columns = _overview_columns(own)
        place = at_site(site) + f" on channel {channel}" * (results.noise["channel"].nunique() > 1)
        caption = (
            f"All {'dated' if dated else 'undated'} audio{place}: its background spectrum, the pulses detected, and "
            "the noise level and chorus index at 17 to 25 Hz."
        )
        caption += " White is time not recorded." * bool(columns["noise_db"].isna().any())
        caption += " Black bars mark masked time." * bool(columns["masked"].any()) + left_out * (number == 1)
        name = "overview" if len(numbers) == 1 else f"overview_{number}"
        report.figure(name, _draw_overview(columns, own["calibrated"], dated=dated), caption, columns)


def _overview_columns(noise: pd.DataFrame) -> pd.DataFrame:
    """Levels and detections in at most a few hundred equal spans of time."""
    at_s = seconds(noise["time"])
    if np.isnan(at_s).any():
        at_s = (noise["duration_s"].cumsum() - noise["duration_s"] / 2).to_numpy(float)
    step = next(
        (
            step
            for step in (BLOCK_S, 900, 1800)
            if np.ptp(at_s) / step < _COLUMNS and step > np.median(np.diff(np.sort(at_s))) - 1
        ),
        3600 * (1 + np.ptp(at_s) // (3600 * _COLUMNS)),
    )
    origin = np.min(at_s - noise["duration_s"] / 2)
    column = ((at_s - origin) // step).astype(int)
    levels = {
        name: noise[name].astype(float).groupby(column).mean() for name in ("noise_db", "chorus_db", *SPECTRUM_COLUMNS)
    }
    table = pd.DataFrame(levels)
    table[SPECTRUM_COLUMNS] = table[SPECTRUM_COLUMNS].add(noise["gain_db"].groupby(column).mean(), axis=0)
    totals = noise[["pulses", "song_pulses", "duration_s"]].groupby(column).sum()
    table.insert(0, "pulses_per_hour", totals["pulses"] / totals["duration_s"] * 3600)
    table.insert(1, "masked", (noise["loud"].groupby(column).mean() >= 0.5) & (totals["song_pulses"] == 0))
    table = table.round(2).reindex(range(column.max() + 1))
    table.insert(0, "begin_s", origin + step * table.index)
    table.insert(1, "end_s", table["begin_s"] + step)
    if noise["time"].notna().all():
        table.insert(0, "start", pd.to_datetime(table["begin_s"].round(), unit="s", utc=True))
    return table.assign(masked=table["masked"].eq(True))


def _draw_overview(table: pd.DataFrame, calibrated: pd.Series, *, dated: bool) -> Any:
    from matplotlib import dates

    figure, (top, found, level, chorus) = style.figure(4, height=4.8, sharex=True, height_ratios=[2.6, 1, 1, 1])
    edges = np.append(table["begin_s"], table["end_s"].iloc[-1]) / (86400 if dated else 3600)
    spectra = table[SPECTRUM_COLUMNS].to_numpy().T
    low, high = np.nanquantile(spectra, [0.02, 0.995])
    extent = edges[0], edges[-1], SPECTRUM_HZ[0] - 0.5, SPECTRUM_HZ[-1] + 0.5
    image = top.imshow(spectra, extent=extent, origin="lower", aspect="auto", interpolation="none", vmin=low, vmax=high)
    unit = "dB re 1 µPa" if calibrated.all() else "dB, partly calibrated" if calibrated.any() else "dB re full scale"
    figure.colorbar(image, ax=top, label=f"{unit}, per Hz", pad=0.02)
    top.set_ylabel("Frequency (Hz)")
    found.stairs(table["pulses_per_hour"], edges, fill=True, color=style.COLORS[1])
    found.stairs(
        np.where(table["masked"], 1, np.nan),
        edges,
        baseline=0.88,
        fill=True,
        color="black",
        transform=found.get_xaxis_transform(),
    )
    found.set(ylabel="Pulses\nan hour", ylim=(0, 1.2 * max(1, table["pulses_per_hour"].max())))
    for axes, name, label, color in ((level, "noise_db", "Noise\n(dB)", 0), (chorus, "chorus_db", "Chorus\n(dB)", 2)):
        axes.stairs(table[name], edges, baseline=None, color=style.COLORS[color], linewidth=0.9)
        axes.set_ylabel(label)
    chorus.set(xlim=edges[[0, -1]], xlabel="Time (UTC)" if dated else "Hours of audio, file after file")
    if dated:
        chorus.xaxis.set_major_locator(locator := dates.AutoDateLocator(tz="UTC"))
        chorus.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz="UTC"))
    figure.align_ylabels()
    return figure
