"""Put the fin whale report together."""

from typing import Any

import pandas as pd

from rorqual.fin.statistics.history import MEASURES
from rorqual.fin.statistics.note_types import MIN_PULSES
from rorqual.fin.statistics.notes import ALL, UNNAMED
from rorqual.fin.statistics.results import Results
from rorqual.fin.statistics.trends import OWN
from rorqual.report import style
from rorqual.report.fin import distributions, findings, presence_figures, review, trend_figures
from rorqual.report.fin.example import add_example
from rorqual.report.fin.methods import REFERENCE, methods
from rorqual.report.fin.wording import interval
from rorqual.report.page import Report
from rorqual.study import OpenStudy

_GROUPS_TOLD = 8
_RULES = {
    "echo": "an echo of another pulse",
    "tangled": "among singers that could not be told apart",
    "few_pulses": "in a sequence too short or irregular to be a song",
    "bandwidth": "too wide in frequency",
    "frequency": "centred outside the band of the song",
    "snr": "in a song too faint to measure",
    "short_interval": "in a song with too short an interval",
    "long_interval": "in a song with too long an interval",
    "no_song": "the table gives it no song",
    "no_time": "the table gives it neither a time nor an offset",
}


def write_report(
    study: OpenStudy,
    results: Results,
    cautions: list[str],
    detections: list[dict[str, Any]],
    example: pd.DataFrame,
    reviews: list[review.Review],
) -> None:
    """Write report.html and its figures. A figure with too little to show is left out."""
    report = Report("Fin whale song")
    _add_findings(report, results, cautions)
    review.add_reviews(report, reviews)
    analysis = results.analysis
    if len(analysis.notes):
        report.heading("Songs")
        if len(example) > 1:
            add_example(report, example, analysis.overall.types.boundary_hz if analysis.overall.types else None)
        _add_intervals(report, results)
    if len(analysis.notes) >= MIN_PULSES:
        with style.house_style():
            distributions.add_intervals(report, analysis)
            distributions.add_runs(report, analysis.overall)
            _add_notes(report, results)
            _add_trends(report, results)
    if presence_figures.worth_drawing(results):
        report.heading("Presence and noise")
        with style.house_style():
            presence_figures.add_calendar(report, results)
            presence_figures.add_overviews(report, results)
    if results.counts["pulses"].sum():
        _add_dropped(report, results)
    report.heading("Methods")
    for paragraph in methods(results, detections) + [review.METHODS] * bool(reviews):
        report.paragraph(paragraph)
    report.paragraph(f"The analysis follows and extends {REFERENCE}")
    report.write(study)


def _add_findings(report: Report, results: Results, cautions: list[str]) -> None:
    report.heading("Findings")
    overall, groups = results.analysis.overall, results.analysis.groups
    report.bullets(findings.overview(results) + (findings.over_time(overall.history) if len(overall.songs) else []))
    for caution in cautions[:12]:
        report.paragraph(caution, warning=True)
    if len(cautions) > 12:
        report.paragraph(f"summary.json holds {len(cautions) - 12} more cautions.", warning=True)
    if len(groups) < 2:
        return
    report.heading(f"By {results.settings.group_by}")
    rows = [
        {results.settings.group_by: name, "Songs": len(each.songs), "Pulses in songs": each.songs["pulses"].sum()}
        | {"Boundary (Hz)": each.types.boundary_hz if each.types else None}
        | {f"Median {row.series} (s)".replace(" all ", " interval "): row.median for row in each.intervals.itertuples()}
        for name, each in groups.items()
    ]
    report.table(pd.DataFrame(rows).dropna(axis=1, how="all"))
    told = [
        (name, each)
        for name, each in groups.items()
        if (each.history.trends["why_not"] == "").any() or len(each.history.changes)
    ]
    for name, each in sorted(told, key=lambda item: -len(item[1].history.months))[:_GROUPS_TOLD]:
        report.heading(name, level=3)
        report.bullets(findings.over_time(each.history))


def _with_intervals(table: pd.DataFrame, headers: dict[str, str], digits: int = 2) -> pd.DataFrame:
    """The columns in `headers` under those names, with `ci` made from `low` and `high`."""
    table = table.assign(ci=[interval(row, digits) for row in table.itertuples()])
    return table[[name for name in headers if name != "ci" or table["ci"].any()]].rename(columns=headers)


def _add_intervals(report: Report, results: Results) -> None:
    if len(table := results.analysis.overall.intervals):
        headers = {
            "series": "Pair",
            "count": "Intervals",
            "bouts": "Bouts",
            "median": "Median (s)",
            "ci": "95% CI",
            "mode": "Mode (s)",
        }
        report.table(
            _with_intervals(table, headers),
            "A confidence interval needs five bouts, where each two days of a longer bout count as one. "
            "Each group's figures are in intervals.csv.",
        )


def _add_notes(report: Report, results: Results) -> None:
    analysis, overall = results.analysis, results.analysis.overall
    if overall.types is None and pd.isna(overall.bandwidth_hz):
        return
    report.heading("Notes")
    distributions.add_types(report, analysis)
    if len(own := analysis.boundaries.dropna()) > 1:
        how = "were used" if own["used"].any() else "were not used: --type-period applies them"
        low, high = own["boundary_hz"].agg(["min", "max"])
        report.paragraph(
            f"The boundaries of single periods run from {low:.2f} to {high:.2f} Hz (type_boundaries.csv). They {how}."
        )
    if len(overall.separators) == 2:
        headers = ["Measure", "Divergence between A and B", "Between its own two components"]
        report.table(
            overall.separators.replace({"center_hz": "Centre frequency", "peak_hz": "Peak frequency"}).set_axis(
                headers, axis=1
            ),
            "Symmetric Kullback-Leibler divergence in nats; larger separates better. The first column favours centre "
            "frequency, which defined the types.",
        )
    if absent := [name for name in ("peak_hz", "bandwidth_hz") if not analysis.notes[name].count()]:
        report.paragraph(
            f"Results that need {' or '.join(absent)} are left out. If the table has it, name it with --column."
        )
    distributions.add_bandwidth(report, analysis)
    distributions.add_correlation(report, overall)
    if len(overall.components):
        headers_by_column = {"component": "Component", "pulses": "Pulses", "r": "Pearson's r", "ci": "95% CI"}
        report.table(
            _with_intervals(overall.components.round(2), headers_by_column),
            "Each group's figures are in correlations.csv.",
        )


def _add_trends(report: Report, results: Results) -> None:
    analysis = results.analysis
    if analysis.overall.history.months["key"].nunique() < 2:
        return
    report.heading("Trends")
    trend_figures.add_course(report, analysis, "interval")
    trend_figures.add_course(report, analysis, "frequency")
    trend_figures.add_season(report, analysis)
    fits = results.by_site("trends").query("why_not == ''")
    for per, own in fits.groupby("per", sort=False):
        _add_slopes(report, own, per, by_site=results.settings.group_by == "site")
    if left_out := (analysis.overall.history.months["left_out"] != "").sum():
        total = len(analysis.overall.history.months)
        report.paragraph(
            f"{left_out} of {total} monthly modes were unclear or stray, and are not in the fits (monthly_modes.csv)."
        )


def _add_slopes(report: Report, fits: pd.DataFrame, per: str, *, by_site: bool) -> None:
    years = fits["first"].str[:4] + "-" + fits["last"].str[:4]
    fits = fits.assign(
        series=fits["series"] + fits["measure"].map(lambda name: f" ({MEASURES[name].unit})"),
        span=years + fits["months"].str.replace(r"(\w{3})\w* to (\w{3})\w*", r", \1-\2", regex=True),
        slope=fits["slope"].map("{:+.3f}".format),
        p=fits["p"].map(lambda p: "<0.001" if p < 0.001 else f"{p:.3f}"),
        method=fits["method"].replace(OWN, "ours" if per == "year" else "net of yearly drift"),
    )
    headers = {"group": "Group", "site": "Site", "series": "Series", "span": "Span", "slope": f"Change a {per}"}
    headers |= {"ci": "95% CI", "p": "p", "method": "Method"}
    for name in ("group", "site"):
        if fits[name].isin([ALL, UNNAMED]).all() or (by_site and name == "group"):
            del headers[name]
    report.table(
        _with_intervals(fits, headers, 3),
        f"{'Yearly' if per == 'year' else 'Seasonal'} slopes. The paper's method is for comparison: it takes its "
        "points as independent, and runs one line through any abrupt change. No p is corrected for the number of fits. "
        "trends.csv has them all, and says why others are missing.",
        limit=24,
    )


def _add_dropped(report: Report, results: Results) -> None:
    report.heading("Pulses left out of songs")
    dropped = results.dropped()
    if dropped.empty:
        report.paragraph("None." + (" Songs that came with a table were kept whole." if results.named_pulses else ""))
        return
    table = pd.DataFrame(
        {
            "Rule": dropped.index,
            "Meaning": dropped.index.map(lambda rule: _RULES.get(rule, "")),
            "Pulses": dropped.to_numpy(),
        }
    )
    report.table(table, "Each is in dropped_pulses.csv, under the first rule that caught it.")
