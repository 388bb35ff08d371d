"""The headline results, as summary.json holds them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rorqual.fin.statistics.analysis import Findings
from rorqual.fin.statistics.note_types import PAIRS, UNTYPED
from rorqual.fin.statistics.notes import ALL
from rorqual.fin.statistics.results import Results
from rorqual.fin.statistics.trends import OWN, PAPER, WITHIN

Json = dict[str, Any]


def summarize(results: Results, cautions: list[str]) -> Json:
    """NaN and None stand where the data cannot say."""
    recorded = results.hours[results.hours["recorded_s"] > 0]
    return _scope(results, ALL, results.analysis.overall) | {
        "recorded_hours": results.effort["duration_s"].sum() / 3600 if len(results.effort) else None,
        "hours_by_status": recorded["status"].value_counts().to_dict(),
        "cautions": cautions,
        "group_by": results.settings.group_by,
        "groups": {name: _scope(results, name, findings) for name, findings in results.analysis.groups.items()},
    }


def _scope(results: Results, group: str, findings: Findings) -> Json:
    counts = results.counts if group == ALL else results.counts[results.counts["group"] == group]
    songs, history, intervals = findings.songs, findings.history, findings.intervals.set_index("series")
    pairs = [pair for pair in PAIRS if pair != UNTYPED or pair in intervals.index]
    components = findings.components.set_index("component")
    trends = history.trends
    sites = {
        site: {"season_start_month": start, **_slopes(trends[trends["site"] == site], pairs)}
        | {"within_seasons": _slopes(trends[trends["site"] == site], pairs, WITHIN)}
        | {"paper_rule": _slopes(trends[trends["site"] == site], pairs, PAPER)}
        for site, start in history.season_starts.items()
        if len(history.months)
    }
    return {
        "pulses": counts["pulses"].sum(),
        "song_pulses": songs["pulses"].sum(),
        "songs": len(songs),
        "bouts": songs["bout"].nunique(),
        "dropped": results.dropped(group).to_dict(),
        "pulses_without_time": counts["undated"].sum(),
        "type_threshold_hz": findings.types.boundary_hz if findings.types else None,
        "type_pulses": findings.frequencies.set_index("series")["count"].to_dict(),
        "frequency_median_hz": findings.frequencies.set_index("series")["median"].to_dict(),
        "bandwidth_median_hz": findings.bandwidth_hz,
        "separator_divergence": findings.separators.set_index("measure").to_dict("index"),
        "intervals": {pair: intervals["count"].get(pair, 0) for pair in pairs},
        "ipi_median_s": {pair: intervals["median"].get(pair) for pair in pairs},
        "ipi_median_ci_s": {pair: _interval(intervals, pair) for pair in pairs},
        "ipi_mode_s": {pair: intervals["mode"].get(pair) for pair in pairs},
        **_slopes(trends, pairs),
        "within_seasons": _slopes(trends, pairs, WITHIN),
        "correlations": components["r"].to_dict(),
        "correlations_ci": {name: _interval(components, name) for name in components.index},
        "zipf_coefficient": findings.zipf,
        "song_patterns": songs["pattern"].value_counts().to_dict(),
        "changes": history.changes.to_dict("records"),
        "sites": sites,
    }


def _slopes(trends: pd.DataFrame, pairs: Sequence[str], method: str = OWN) -> Json:
    """The first fit of each kind, which is the one that covers the most."""
    first: dict[tuple[str, ...], Json] = {}
    for row in trends.to_dict("records"):
        first.setdefault((row["method"], row["measure"], row["per"], row["series"]), row)

    def slope(*key: str) -> tuple[float | None, list[float] | None]:
        row = first.get((method, *key))
        return (row["slope"], [row["low"], row["high"]]) if row and not row["why_not"] else (None, None)

    result: Json = {}
    for per in ("month",) if method == WITHIN else ("year", "month"):
        result[f"ipi_slope_s_per_{per}"] = {pair: slope("interval", per, pair)[0] for pair in pairs}
        result[f"ipi_slope_ci_s_per_{per}"] = {pair: slope("interval", per, pair)[1] for pair in pairs}
        result[f"frequency_slope_hz_per_{per}"], result[f"frequency_slope_ci_hz_per_{per}"] = slope(
            "frequency", per, "A"
        )
    return result


def _interval(table: pd.DataFrame, name: str) -> list[float] | None:
    return [table.at[name, "low"], table.at[name, "high"]] if pd.notna(table["low"].get(name)) else None
