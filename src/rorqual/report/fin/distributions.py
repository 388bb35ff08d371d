"""The paper's figures 5, 6, 9, 10 and 14: how notes, intervals and runs are distributed."""

from typing import Any

import numpy as np
import pandas as pd

from rorqual.fin.statistics.analysis import Analysis, Findings
from rorqual.fin.statistics.note_types import MIN_PULSES, PAIRS, UNTYPED
from rorqual.report import style
from rorqual.report.page import Report

PAIR_STYLES = dict(zip(PAIRS, zip([*style.COLORS[:4], style.COLORS[5]], "os^Dv", strict=True), strict=True))
"""The colour and marker of each pair."""
_POINTS_SHOWN = 4000


def bin_edges(values: pd.Series, step: float) -> np.ndarray:
    """Edges on multiples of `step` round all but the wildest values, wider where values are few."""
    low, high = values.quantile([0.001, 0.999])
    step *= max(1, round((high - low) / step / min(200, 10 + 2 * np.sqrt(values.count()))))
    return np.arange(np.floor(low / step) - 1, np.ceil(high / step) + 2) * step - 1e-7  # below rounded values


def _histogram(axes: Any, values: pd.Series, edges: np.ndarray, color: str) -> pd.DataFrame:
    counts, _ = np.histogram(values.dropna(), edges)
    axes.stairs(counts, edges, fill=True, color=color)
    axes.set_xlim(edges[0], edges[-1])
    return pd.DataFrame({"from": edges[:-1].round(6), "to": edges[1:].round(6), "count": counts})


def add_types(report: Report, analysis: Analysis) -> None:
    if (types := analysis.overall.types) is None:
        return
    values = analysis.notes["center_hz"]
    figure, axes = style.figure(height=2.6)
    edges = bin_edges(values, 0.05)
    data = _histogram(axes, values, edges, "#c9cdd3")
    grid = np.linspace(edges[0], edges[-1], 400)
    scale = values.count() * (edges[1] - edges[0])
    curves = np.exp(types.mixture.log_densities(grid[:, None]))[::-1] * scale
    for name, curve, line in zip("AB", curves, ("-", "-."), strict=False):
        axes.plot(grid, curve, line, label=f"Note {name}")
    if types.boundary_hz:
        axes.axvline(
            types.boundary_hz,
            color="black",
            linestyle="--",
            linewidth=0.8,
            label=f"Boundary, {types.boundary_hz:.2f} Hz",
        )
    axes.set(xlabel="Centre frequency (Hz)", ylabel="Pulses")
    figure.legend(loc="outside upper right", ncols=3)
    data["fitted"] = np.interp((data["from"] + data["to"]) / 2, grid, curves.sum(axis=0)).round(2)
    caption = "Centre frequencies of all pulses in songs, with the fitted Gaussian mixture."
    report.figure("note_types", figure, caption, data.rename(columns={"from": "from_hz", "to": "to_hz"}))


def add_bandwidth(report: Report, analysis: Analysis) -> None:
    values = analysis.notes["bandwidth_hz"]
    if values.count() < MIN_PULSES:
        return
    figure, axes = style.figure(height=2.0)
    data = _histogram(axes, values, bin_edges(values, 0.05), style.COLORS[0])
    axes.set(xlabel="Bandwidth at -6 dB (Hz)", ylabel="Pulses")
    caption = f"Bandwidth of the pulses in songs. The median is {analysis.overall.bandwidth_hz:.2f} Hz."
    report.figure("bandwidth", figure, caption, data.rename(columns={"from": "from_hz", "to": "to_hz"}))


def add_intervals(report: Report, analysis: Analysis) -> None:
    notes, pairs = analysis.notes, analysis.overall.intervals
    if pairs["count"].sum() < MIN_PULSES:
        return
    figure, column = style.figure(len(pairs), height=1.1 + 0.85 * len(pairs), sharex=True, squeeze=False)
    edges, tables = bin_edges(notes["ipi_s"].clip(upper=max(50, 1.5 * pairs["median"].max())), 0.2), []
    for axes, row in zip(column[:, 0], pairs.itertuples(), strict=True):
        values = notes["ipi_s"][notes["pair"] == row.series]
        tables.append(_histogram(axes, values, edges, PAIR_STYLES[row.series][0]).assign(pair=row.series))
        axes.axvline(row.median, color=style.GREY, linestyle="--", linewidth=0.8)
        axes.set_ylabel("Intervals")
        axes.locator_params(axis="y", integer=True, nbins=4)
        name = "Any type" if row.series == UNTYPED else row.series
        axes.margins(y=0.3)
        axes.text(0.99, 0.98, f"{name}, n = {row.count:,}", transform=axes.transAxes, ha="right", va="top")
    axes.set_xlabel("Interval to the next pulse (s)")
    data = pd.concat(tables).rename(columns={"from": "from_s", "to": "to_s"})
    hidden = pairs["count"].sum() - data["count"].sum()
    caption = "Intervals by the types of the two notes" if len(pairs) > 1 else "Intervals between the pulses of songs"
    caption += ". A dashed line marks the median."
    report.figure("intervals", figure, caption + (f" Outside the axis: {hidden:,}." if hidden else ""), data)


def add_correlation(report: Report, findings: Findings) -> None:
    if findings.components.empty:
        return
    sample = findings.component_sample
    shown = sample.iloc[:: 1 + len(sample) // _POINTS_SHOWN]
    figure, axes = style.figure(height=3.2)
    for row in findings.components.itertuples():
        own, (color, marker) = shown[shown["component"] == row.component], PAIR_STYLES[row.component]
        label = row.component + (f", r = {row.r:.2f}" if pd.notna(row.r) else "")
        axes.scatter(
            own["ipi_s"],
            own["center_hz"],
            7,
            color,
            marker=marker,
            alpha=0.6,
            linewidths=0,
            rasterized=True,
            label=label,
        )
        axes.plot(row.ipi_s, row.center_hz, "X", color="black", markeredgecolor="white", markersize=10)
    axes.set(xlabel="Interval to the next pulse (s)", ylabel="Centre frequency (Hz)")
    figure.legend(loc="outside upper right", ncols=3, markerscale=2)
    caption = "Frequency against the following interval, by component of a Gaussian mixture. Crosses mark the means."
    if len(shown) < findings.components["pulses"].sum():
        caption += f" A sample of {len(shown):,} pulses is drawn."
    report.figure("frequency_and_interval", figure, caption, shown)


def add_runs(report: Report, findings: Findings) -> None:
    if findings.zipf is None:
        return
    runs = findings.runs
    figure, axes = style.figure(height=2.6)
    axes.loglog(runs["rank"], runs["count"], "o", markersize=4)
    level = np.exp(np.mean(np.log(runs["count"]) + findings.zipf * np.log(runs["rank"])))
    fitted = level * runs["rank"].astype(float) ** -findings.zipf
    axes.plot(runs["rank"], fitted, color="black", linewidth=0.8, label=f"Zipf coefficient {findings.zipf:.2f}")
    for row in runs.head(10).itertuples():
        axes.annotate(
            str(row.run), (row.rank, row.count), xytext=(0, 5), textcoords="offset points", ha="center", fontsize=7
        )
    axes.set(xlabel="Rank", ylabel="Runs", ymargin=0.12)
    axes.set_xticks([tick for tick in (1, 2, 5, 10, 20, 50, 100, 200) if tick <= len(runs)])
    axes.locator_params("y", subs=(1, 2, 5), numticks=20)  # the counts may lie between two powers of ten
    style.plain_ticks(axes.xaxis)
    style.plain_ticks(axes.yaxis)
    axes.legend()
    caption = "Runs of successive A notes, commonest first, labelled with their length."
    if findings.zipf_between_bs is not None:
        caption += f" Counting only runs with a B at both ends, the coefficient is {findings.zipf_between_bs:.2f}."
    report.figure("runs", figure, caption, runs.assign(fitted=fitted.round(2)))
