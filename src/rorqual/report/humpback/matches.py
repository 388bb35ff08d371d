"""The report of `humpback find`: when the phrase was heard, and a gallery to check that by eye and ear."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd

from rorqual.humpback.search.channels import searched_s
from rorqual.humpback.search.examples import Example
from rorqual.humpback.search.settings import SearchSettings
from rorqual.recordings import Stretch, clip
from rorqual.report import style
from rorqual.report.humpback.players import Clip, PlayableReport, file_name, place
from rorqual.report.media import Mark, read_span
from rorqual.study import OpenStudy

_BEST = 18
_FROM_ONE_PASSAGE = 3
_PASSAGE_S = 120
_BORDERLINE = 3  # on each side of the threshold
_SITES_SHOWN = 8
_TIME_BINS = 400
_MARGIN_S = 1.5


def write_matches_report(
    study: OpenStudy,
    matches: pd.DataFrame,
    sites: pd.DataFrame,
    effort: pd.DataFrame,
    examples: Sequence[Example],
    stretches: Sequence[Stretch],
    settings: SearchSettings,
) -> None:
    """Write report.html, given the rows of matches.csv that are not duplicates, sites.csv and effort.csv."""
    report, others = PlayableReport("Humpback phrase search"), matches[~matches["is_example"]]
    report.heading("Findings")
    review = study.manifest["review"].get("note")
    report.bullets(_findings(matches, effort, settings.threshold, review))
    report.heading("Examples" if len(examples) > 1 else "Example")
    report.players([_example_clip(example, number) for number, example in enumerate(examples, start=1)])

    report.heading("When and where")
    report.table(
        _site_table(sites),
        "Dates are UTC; sites.csv has the times. The phrase may have been sung outside the time searched.",
    )
    shown = sites.sort_values("best_score", ascending=False).head(_SITES_SHOWN)["site"]
    _timeline(report, matches, effort[effort["site"].isin(shown)], settings.threshold)
    for site in shown:
        if clips := _evidence(matches[matches["site"] == site], stretches, alone=len(sites) == 1):
            report.heading(f"{site or 'Unnamed site'}: what the dates rest on", level=3)
            report.players(clips)

    if len(others):
        report.heading("Best matches")
        report.paragraph(f"At most {_FROM_ONE_PASSAGE} are shown from any two minutes. All are in matches.csv.")
        best = others.groupby(["stretch", others["stretch_s"] // _PASSAGE_S]).head(_FROM_ONE_PASSAGE).head(_BEST)
        report.players([_match_clip(row, stretches) for row in best.itertuples()])
        if best["heard"].all():
            report.heading("Near the threshold")
            report.paragraph("If those above it are wrong, or those below it right, search again with another one.")
            near = pd.concat([others[others["heard"]].tail(_BORDERLINE), others[~others["heard"]].head(_BORDERLINE)])
            report.players([_match_clip(row, stretches) for row in near.itertuples()])
    report.heading("Methods")
    report.paragraph(f"{_methods(len(examples), settings)} {review or 'The matches are automatic.'}")
    report.write(study)


def _findings(matches: pd.DataFrame, effort: pd.DataFrame, threshold: float, review: str | None) -> list[str]:
    scoring = f"{threshold:g} or more" + " (as corrected in review)" * bool(review)
    heard, searched = matches[matches["heard"]], f"{searched_s(effort) / 3600:,.2f} hours searched"
    if heard.empty:
        lines = [f"The phrase was not heard in the {searched}: no match scores {scoring}."]
    else:
        own = f", counting {count} given as an example" if (count := heard["is_example"].sum()) else ""
        lines = [
            f"The phrase was heard in {heard['recording'].nunique():,} of {effort['recording'].nunique():,} "
            f"recordings ({searched}). Matches that score {scoring}: {len(heard):,}{own}."
        ]
    if (times := heard["time"]).notna().any():
        lines.append(f"It was first heard on {times.min():%Y-%m-%d} and last on {times.max():%Y-%m-%d} (UTC).")
    if undated := times.isna().sum():
        lines.append(f"Heard in recordings with no start time, and so left out of the dates: {undated:,}.")
    if len(weaker := matches[~matches["heard"]]):
        lines.append(
            f"Weaker matches, which give no date: {len(weaker):,}, scoring up to {weaker['score'].max():.3f}. "
            "A faint or much changed rendition may be among them."
        )
    return [*lines, review] if review else lines


def _site_table(sites: pd.DataFrame) -> pd.DataFrame:
    days = {name: times.dt.strftime("%Y-%m-%d") for name, times in sites.select_dtypes("datetimetz").items()}
    return pd.DataFrame(
        {
            "Site": sites["site"].replace("", "Unnamed"),
            "First heard": days["first_heard"],
            "Last heard": days["last_heard"],
            "Days": sites["days_heard"],
            "Heard": sites["heard"],
            "Best score": sites["best_score"],
            "Searched from": days["searched_from"],
            "Searched to": days["searched_to"],
            "Hours": (sites["effort_s"] / 3600).round(2),
        }
    )


@style.house_style()
def _timeline(report: PlayableReport, matches: pd.DataFrame, effort: pd.DataFrame, threshold: float) -> None:
    from matplotlib.dates import ConciseDateFormatter

    if (effort := effort.dropna(subset="start")).empty:
        return
    effort = effort.assign(end=effort["start"] + pd.to_timedelta(effort["duration_s"], "s"))
    step = (effort["end"].max() - effort["start"].min()) / _TIME_BINS
    dated = matches[matches["site"].isin(effort["site"])].dropna(subset="time")
    best = dated.groupby(["site", (dated["time"] - effort["start"].min()) // step]).head(1)
    sites = effort.groupby("site")
    figure, panels = style.figure(len(sites), height=0.6 + 1.4 * len(sites), sharex=True, squeeze=False)
    for axes, (site, searched) in zip(panels[:, 0], sites, strict=True):
        bars = searched.groupby((searched["start"] - effort["start"].min()) // step).agg({"start": "min", "end": "max"})
        bars["end"] = bars["end"].clip(lower=bars["start"] + step)
        axes.hlines([0.03] * len(bars), *(bars[end].dt.tz_localize(None) for end in bars), style.GREY, linewidth=5)
        axes.axhline(threshold, color="black", linewidth=0.6, linestyle="--")
        for heard, look in {True: {"color": style.COLORS[0]}, False: {"color": style.GREY, "mfc": "none"}}.items():
            rows = best[(best["site"] == site) & (best["heard"] == heard)]
            axes.plot(rows["time"].dt.tz_localize(None), rows["score"], "o", markersize=3.5, **look)
        axes.set(ylim=(0, 1.05), ylabel="Score", title=site)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.set_xlabel("Time (UTC)")
    caption = (
        f"The best match in each of {_TIME_BINS} equal spans of time. Filled points reach the threshold (dashed) and "
        "count as heard. Grey bars show when there was audio to search."
    )
    report.figure(
        "scores", figure, caption, data=best[["site", "time", "score", "heard"]].sort_values(["site", "time"])
    )


def _evidence(matches: pd.DataFrame, stretches: Sequence[Stretch], *, alone: bool) -> list[Clip]:
    """A site's first and last dated matches or, among other sites, its best one."""
    dated = matches[matches["heard"]].dropna(subset="time").sort_values("time")
    if dated.empty:
        best = matches.head(0 if alone else 1)
        return [_match_clip(row, stretches, "No date. Best match: ") for row in best.itertuples()]
    first, last = dated.iloc[[0, -1]].itertuples()
    return [_match_clip(first, stretches, "First heard: "), _match_clip(last, stretches, "Last heard: ")]


def _example_clip(example: Example, number: int) -> Clip:
    whole = clip(example.recording, 0, example.end_s + _MARGIN_S, example.channel)
    audio = read_span(whole, example.begin_s - _MARGIN_S, example.end_s + _MARGIN_S)
    mark = Mark(example.begin_s - audio.begin_s, example.end_s - audio.begin_s, f"Example {number}", style.COLORS[2])
    caption = f"{file_name(example.recording)} from {example.begin_s:g} to {example.end_s:g} s."
    return Clip.of(audio, caption, {"": [mark]}, audio.begin_s)


def _match_clip(row: Any, stretches: Sequence[Stretch], lead: str = "") -> Clip:
    length_s = row.end_s - row.begin_s
    audio = read_span(stretches[row.stretch], row.stretch_s - _MARGIN_S, row.stretch_s + length_s + _MARGIN_S)
    lead_s = row.stretch_s - audio.begin_s
    label = f"{row.score:.3f}"
    mark = Mark(lead_s, lead_s + length_s, label, style.COLORS[0] if row.heard else style.GREY)
    caption = f"{lead}{place(row)}. Rank {row.Index + 1}{'' if row.heard else ', below the threshold'}."
    return Clip.of(audio, caption, {"Score": [mark]}, row.begin_s - lead_s)


def _methods(examples: int, settings: SearchSettings) -> str:
    return (
        f"Recordings were searched with Rorqual {version('rorqual')} for "
        f"{'one example' if examples == 1 else f'the closest of {examples} examples'} of the phrase. Audio was reduced "
        "to four spectra a second, in ninth-octave bands from 45 Hz to 3.6 kHz (or as high as both recordings reach), "
        "as levels over the local background. The example was aligned with every position by dynamic time warping, "
        f"allowing a pitch shift of about {settings.semitones:g} semitones, a change of tempo of about a quarter, and "
        "more or fewer of its repeated units. Similarity is Dice's coefficient of the aligned spectra, less the cost "
        "of warping. Since whales repeat each phrase, a match's score averages its similarity with those of "
        f"neighbouring matches that sound like it. Matches that score {settings.threshold:g} or more were counted as "
        "heard. Scores are not probabilities."
    )
