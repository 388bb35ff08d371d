"""What a referee would ask about: reasons to read the results with care."""

from collections import Counter
from typing import Any

from rorqual.fin.statistics import presence
from rorqual.fin.statistics.analysis import Findings
from rorqual.fin.statistics.notes import ALL, UNNAMED
from rorqual.fin.statistics.results import Results
from rorqual.fin.statistics.trends import OWN
from rorqual.report.fin.wording import at_site, count, duration, listed, subject

_ENOUGH_SEEN = 0.95


def cautions(results: Results, detections: list[dict[str, Any]]) -> list[str]:
    lines = []
    if undated := results.counts["undated"].sum():
        lines.append(f"Pulses with no date are left out of the calendar, presence and trends: {undated:,} of them.")
    if hours := results.effort.loc[results.effort["start"].isna(), "duration_s"].sum() / 3600:
        lines.append(f"Audio with no start time is not in the calendar: {duration(hours)}.")
    if detections and results.effort.empty:
        lines.append("No live audio was analysed, so this says nothing about whales. See problems.csv.")
    if (results.effort.groupby("recording", observed=True)["channel"].nunique() > 1).any():
        lines.append("Each channel counts by itself, in hours and in songs: a whale heard on two is counted twice.")
    if any(each.types and each.types.clustered for each in results.analysis.groups.values()):
        lines.append(
            "Frequencies fall into two clusters, but songs keep to one or the other. They are taken for different "
            "singers, places or years, and not for note types."
        )
    if len(detections) > 1:
        lines.append(
            "The studies were detected with different models, thresholds or profiles, which can shift results."
        )
    filtered = results.settings.profile == "mediterranean" and results.counts["pulses"].sum() > results.named_pulses
    if filtered and results.unmeasured:
        lines.append(f"The paper's filters on {listed(results.unmeasured)} were not applied: the pulses have none.")
    if tangled := results.dropped().get("tangled"):
        lines.append(
            f"Overlapping singers could not be untangled for {count(tangled, 'pulse')}. These give no intervals."
        )
    if results.settings.mask_level_db is not None and not results.noise["calibrated"].all():
        lines.append("--mask-level-db was not applied to audio that has no sensitivity. Give one with --deployments.")
    lines += _duty_cycle(results)
    groups = results.analysis.groups
    spellings = Counter(name.casefold() for name in groups)
    if alike := [name for name in groups if spellings[name.casefold()] > 1]:
        lines.append(f"{listed(alike)} differ only in letter case, and are analysed apart.")
    for name, findings in results.scopes.items():
        place = "" if len(groups) < 2 else " across the groups" if name == ALL else f" in {name}"
        lines += _moves(findings, place) + _disagreements(findings, place)
    return lines + _recorders(results.analysis.overall)


def _duty_cycle(results: Results) -> list[str]:
    sites = presence.duty_cycle(results.effort)
    sites = sites[
        (sites["long_seen"] < _ENOUGH_SEEN) & sites.index.isin(results.analysis.overall.songs["site"].unique())
    ]
    if sites.empty:
        return []
    where = "" if list(sites.index) == [UNNAMED] else f" at {listed(sites.index)}"
    worst = sites.loc[sites["long_seen"].idxmin()]
    return [
        f"Short recordings or a duty cycle hide long intervals{where}. In stretches of about "
        f"{worst['stretch_s']:.0f} s, an interval of {presence.LONG_S} s is seen whole only {worst['long_seen']:.0%} "
        f"as often as one of {presence.SHORT_S} s. Medians lean short, songs and runs are cut, and one song may count "
        "as several."
    ]


def _moves(findings: Findings, place: str) -> list[str]:
    months = findings.history.months
    spans = (months["key"] // 12).groupby(months["site"]).agg(["min", "max"]).sort_values(["min", "max"])
    # Sites that differ by a year or two within one deployment matter only if a trend is drawn through them.
    told = len(findings.history.changes) or findings.history.trends.query("per == 'year'")["slope"].count()
    if len(spans.drop_duplicates()) < 2 or not (told or spans["min"].max() > spans["max"].min() + 1):
        return []
    sites = listed(
        f"{site} ({first}{'' if first == last else f' to {last}'})" for site, first, last in spans.itertuples()
    )
    return [
        f"The sites change over the years{place}: {sites}. "
        "Slopes are fitted within sites, but medians and histograms mix them."
    ]


def _disagreements(findings: Findings, place: str) -> list[str]:
    trends = findings.history.trends
    own = trends[(trends["method"] == OWN) & (trends["site"] != ALL)].drop_duplicates(
        ["site", "measure", "series", "per"]
    )
    differing = [
        f"{subject(measure, series)} by {per}"
        for (measure, series, per), rows in own.groupby(["measure", "series", "per"])
        if rows["low"].max() > rows["high"].min()
    ]
    return (
        [f"The sites{place} disagree on the slope of {listed(differing)}. Quote each site's own."] if differing else []
    )


def _recorders(findings: Findings) -> list[str]:
    """A recorder is not a term of the fit, since many sites get a new one each season."""
    history = findings.history
    sloped = history.trends.loc[history.trends["why_not"] == "", "site"]
    used = history.months[history.months["site"].isin(sloped)].sort_values("key").groupby("site")["recorder"].unique()
    changed = [f"{listed(recorders)}{at_site(site)}" for site, recorders in used.items() if len(recorders) > 1]
    if not changed:
        return []
    line = f"Trends run across changes of recorder or input ({'; '.join(changed[:5])})."
    if UNNAMED in used.index:
        line += " Data with no site are taken to come from one place: name the sites if they do not."
    return [line]
