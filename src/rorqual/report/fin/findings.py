"""The results in plain words."""

from typing import Any

import pandas as pd

from rorqual.fin.statistics import presence
from rorqual.fin.statistics.analysis import Findings
from rorqual.fin.statistics.history import MEASURES, History
from rorqual.fin.statistics.note_types import UNTYPED
from rorqual.fin.statistics.notes import ALL
from rorqual.fin.statistics.results import Results
from rorqual.fin.statistics.trends import MIN_MONTHS, MIN_SEASONS, OWN, WITHIN
from rorqual.report.fin.wording import at_site, count, duration, interval, listed, month_name, sentence, subject

_CHANGES_TOLD = 6
_SITES_TOLD = 3


def overview(results: Results) -> list[str]:
    """What was found in all the data, apart from changes over time."""
    findings = results.analysis.overall
    lines = [_amount(results), *_presence(results)]
    if len(findings.songs):
        lines += [*_types(results), *_intervals(findings), *_structure(findings)]
    return lines


def _amount(results: Results) -> str:
    songs, pulses = results.analysis.overall.songs, int(results.counts["pulses"].sum())
    amount = duration(results.effort["duration_s"].sum() / 3600)
    held = f" in {amount} of audio" if results.named_pulses == 0 and len(results.effort) else ""
    if not pulses:
        return f"No fin whale pulse was found{held}."
    if songs.empty:
        return f"{count(pulses, 'pulse')}{held}, but no song."
    sung = "all in" if songs["pulses"].sum() == pulses else f"{songs['pulses'].sum():,} of them in"
    first, last = (f"{time:%Y-%m-%d}" if pd.notna(time) else "" for time in (songs["start"].min(), songs["end"].max()))
    dates = "" if not first else f", on {first}" if first == last else f", from {first} to {last}"
    dates = "" if songs["start"].isna().any() else dates
    return (
        f"{count(pulses, 'pulse')}{held}, {sung} {count(len(songs), 'song')} "
        f"and {count(songs['bout'].nunique(), 'bout')}{dates}."
    )


def _presence(results: Results) -> list[str]:
    status = results.hours.loc[results.hours["recorded_s"] > 0, "status"]
    if len(status) < 2:
        return []
    line = f"Song was heard in {(status == presence.SONG).sum():,} of the {len(status):,} clock hours with a recording."
    if masked := (status == presence.MASKED).sum():
        line += f" Noise masked {masked:,} of the others, which therefore do not show that whales were silent."
    return [line]


def _types(results: Results) -> list[str]:
    findings, analysis = results.analysis.overall, results.analysis
    types = findings.frequencies.set_index("series")
    if types.empty:
        return [] if analysis.types_given else ["Note types are unknown: the pulses have no center_hz."]
    if len(types) == 1:
        how = (
            "There are too few pulses to look for a second note type"
            if findings.types is None
            else "The songs hold one note type"
        )
        return [f"{how}. The median centre frequency is {types['median'].iloc[0]:.2f} Hz."]
    share = types["count"] / types["count"].sum()
    line = "The songs hold two note types: " + listed(
        f"{t} near {types.at[t, 'median']:.1f} Hz ({share[t]:.0%})" for t in types.index
    )
    if analysis.types_given:
        return [f"{line}, as the table names them."]
    if analysis.boundaries["used"].any():
        return [f"{line}. Each period has its own boundary between them."]
    line += "."
    if findings.types and findings.types.boundary_hz:
        line += f" They divide at {findings.types.boundary_hz:.2f} Hz."
    if len(analysis.groups) > 1 and results.settings.profile == "global":
        line += " Each group is typed by its own boundary."
    return [line]


def _intervals(findings: Findings) -> list[str]:
    parts = []
    for row in findings.intervals.itertuples():
        pair = f" for {row.series}" if row.series != UNTYPED else " for untyped notes" * (len(findings.intervals) > 1)
        confidence = f", 95% CI {interval(row)}" if interval(row) else ""
        parts.append(f"{row.median:.2f} s{pair} ({count(row.count, 'interval')}{confidence})")
    return [f"The median interval is {listed(parts)}."] if parts else []


def _structure(findings: Findings) -> list[str]:
    patterns = findings.songs["pattern"].value_counts().drop("too short", errors="ignore")
    counted = listed(f"{number:,} {name}" for name, number in patterns.items())
    basis = ", by interval alone" if findings.frequencies.empty else ""
    lines = [f"Song patterns{basis}: {counted}."] if counted else []
    clear = findings.components[findings.components["low"] * findings.components["high"] > 0]
    for word, rows in (("shorter", clear[clear["r"] < 0]), ("longer", clear[clear["r"] > 0])):
        if len(rows):
            parts = listed(f"{row.component} (r = {row.r:.2f})" for row in rows.itertuples())
            lines.append(f"Higher notes are followed by {word} intervals in {parts}.")
    return lines


def over_time(history: History) -> list[str]:
    """Abrupt changes and slopes, or why there are none."""
    lines = [_change(row) for row in history.changes.head(_CHANGES_TOLD).itertuples()]
    if len(history.changes) > _CHANGES_TOLD:
        lines.append(f"changes.csv lists {count(len(history.changes) - _CHANGES_TOLD, 'more abrupt change')}.")
    if not (history.trends["why_not"] == "").any():
        return [
            *lines,
            f"There is too little dated song for any trend. A yearly one needs {MIN_SEASONS} seasons at one site, and "
            f"a seasonal one at least {MIN_MONTHS} months of the year.",
        ]
    for measure in MEASURES:
        lines += [*_slopes(history, measure, "year"), *_slopes(history, measure, "month"), *_net(history, measure)]
    return lines


def _change(row: Any) -> str:
    unit = MEASURES[row.measure].unit
    moved = f"{'fell' if row.after < row.before else 'rose'} abruptly from {row.before:.1f} to {row.after:.1f} {unit}"
    when = f"between {month_name(row.last_before)} and {month_name(row.first_after)}"
    line = sentence(f"{subject(row.measure, row.series)}{at_site(row.site)} {moved} {when}")
    if not row.coincides_with:
        return line
    line += f" This coincides with {row.coincides_with}"
    if row.site == ALL and row.seen_at:
        return f"{line}, but it also shows within {row.seen_at} alone."
    return f"{line}, and need not be a change in the song."


def _slopes(history: History, measure: str, per: str) -> list[str]:
    rows = history.headline(measure, per, OWN if per == "year" else WITHIN)
    fitted, kind = rows[rows["why_not"] == ""], "yearly" if per == "year" else "seasonal"
    if rows.empty:
        return []
    if fitted.empty:
        return [f"No {kind} trend in {measure} is given: {rows['why_not'].iloc[0]}."]
    clear = fitted["low"] * fitted["high"] > 0
    lines = [_slope(row, history) for row in fitted[clear].itertuples()]
    if not clear.all():
        lines.append(f"No clear {kind} trend in {measure}: {_figures(fitted[~clear])}.")
    if len(fitted) < len(rows):
        lines[-1] += f" There is too little data for {listed(rows.index.difference(fitted.index))}."
    if per == "year" and (fitted["site"] == ALL).any():
        own = history.own_fits(measure, per).drop_duplicates(["site", "series"])
        lines += [
            _slope(row, history)
            for row in own[own["low"] * own["high"] > 0].nlargest(_SITES_TOLD, "points").itertuples()
        ]
    return lines


def _net(history: History, measure: str) -> list[str]:
    """The seasonal slopes without the yearly drift, where that moves them by a quarter of their intervals."""
    net, seen = (history.headline(measure, "month", method) for method in (OWN, WITHIN))
    moved = net[(net["slope"] - seen["slope"]).abs() > (net["high"] - net["low"]) / 4]
    if moved.empty:
        return []
    return [f"Net of a steady drift over the years, the seasonal trend in {measure} is {_figures(moved)}."]


def _figures(fits: pd.DataFrame) -> str:
    return listed(
        f"{row.series} ".removeprefix(f"{UNTYPED} ")
        + f"{row.slope:+.3f} {MEASURES[row.measure].unit} a {row.per} (95% CI {interval(row, 3)})"
        for row in fits.itertuples()
    )


def _slope(row: Any, history: History) -> str:
    moved = f"{'rose' if row.slope > 0 else 'fell'} by {abs(row.slope):.3f} {MEASURES[row.measure].unit} a {row.per}"
    season = f"from {row.months}" if row.months else "through the season"
    when = f"from {row.first[:4]} to {row.last[:4]}" if row.per == "year" else season
    when += " of one season" if row.per == "month" and (pd.Period(row.last) - pd.Period(row.first)).n < 12 else ""
    when += ", within sites" if row.site == ALL else ""
    changes = history.changes[(history.changes["series"] == row.series) & (history.changes["site"] != ALL)]
    if row.per == "year" and len(changes) and row.site in (ALL, *changes["site"]):
        when += ", apart from abrupt changes"
    return sentence(f"{subject(row.measure, row.series)}{at_site(row.site)} {moved} {when} (95% CI {interval(row, 3)})")
