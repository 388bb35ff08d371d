"""The report of `humpback segment` and `humpback parse`. Its size is bounded, however long the archive."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd

from rorqual.humpback.structure.analysis import StructureSettings
from rorqual.humpback.structure.summary import cycle_table, theme_table
from rorqual.humpback.structure.themes import UNCLEAR
from rorqual.recordings import Stretch
from rorqual.report import style
from rorqual.report.humpback.players import PlayableReport, file_name, place
from rorqual.report.humpback.song_clips import phrase_clip, song_clips
from rorqual.report.humpback.theme_order import Palette, theme_order_figure
from rorqual.study import OpenStudy

_TYPES_SHOWN = 60
_EXAMPLES_HEARD = 48  # in all, shared among the types
_EXAMPLES_EACH = 3
_CYCLES_SHOWN = 40
_PHRASES_LISTED = 40


def write_structure_report(
    study: OpenStudy,
    units: pd.DataFrame,
    phrases: pd.DataFrame,
    settings: StructureSettings,
    stretches: Sequence[Stretch] = (),
) -> None:
    """Write report.html from the tables of units and phrases and the study's summary.json.

    `stretches` is the audio that the tables' `stretch` column counts. Transcripts have none.
    """
    report, summary = PlayableReport("Humpback song structure"), study.summary
    report.heading("Findings")
    if phrases.empty:
        searched = f" in {_length(summary['effort_s'])} of audio" if summary["effort_s"] else ""
        report.paragraph(f"No song was found{searched}, so there are no phrases, themes or cycles to show.")
    else:
        themes = theme_table(phrases)
        cycles = cycle_table(themes)
        commonest = phrases.loc[phrases["phrase_type"] != UNCLEAR, "phrase_type"].value_counts().index
        palette = Palette(commonest)
        report.bullets(_findings(summary, cycles))
        _sites(report, summary["groups"])
        report.heading("Song")
        if stretches:
            _song(report, units, phrases, themes, stretches, palette)
        else:
            _transcript(report, units, phrases)
        _catalogue(report, units, phrases[phrases["phrase_type"].isin(commonest)], stretches)
        _cycles(report, themes, cycles, palette)
    report.heading("Methods")
    review = study.manifest.get("review", {}).get("note", "All labels are automatic.")
    report.paragraph(f"{_methods(settings, from_audio=summary['effort_s'] is not None)} {review}")
    report.write(study)


def _findings(summary: dict[str, Any], cycles: pd.DataFrame) -> list[str]:
    phrases, types, themes, song_cycles, units = (
        _count(summary[name], name[:-1].replace("_", " "))
        for name in ("phrases", "phrase_types", "themes", "cycles", "units")
    )
    lines = [f"{phrases} of {types}, made of {units}, in {themes} and {song_cycles}."]
    if summary["effort_s"]:
        share = f"{summary['song_share']:.1%} of the {_length(summary['effort_s'])} analysed"
        lines.append(f"Song fills {_length(summary['song_s'])}, or {share}.")
    if summary["phrase_median_s"] is not None:
        lines.append(f"The median phrase lasts {summary['phrase_median_s']:.1f} s from its first unit to its last.")
    orders = cycles.loc[cycles["theme_order"].str.contains(" "), "theme_order"].value_counts()
    if len(orders) and orders.iloc[0] > 1:
        lines.append(f"The commonest order of themes is {orders.index[0]}, in {orders.iloc[0]:,} of the {song_cycles}.")
    lines.append(
        f"Transitional phrases, which mix two types: {summary['transitional_phrases']:,}. "
        f"Unclear phrases, which are like no other and have no type: {summary['unclear_phrases']:,}."
    )
    if summary["unheard_phrases"]:
        new = f" New types: {', '.join(summary['unheard_types'][:_TYPES_SHOWN])}." if summary["unheard_types"] else ""
        lines.append(f"Phrases that the saved catalogue had not heard: {summary['unheard_phrases']:,}.{new}")
    return lines


def _sites(report: PlayableReport, groups: dict[str, dict[str, Any]]) -> None:
    if len(groups) > 1:
        names = {"phrases": "Phrases", "phrase_types": "Types", "themes": "Themes", "cycles": "Cycles"}
        table = pd.DataFrame.from_dict(groups, orient="index")[list(names)].rename(columns=names)
        report.table(table.rename_axis("Site").reset_index(), "Each site's figures are in summary.json.")


def _song(
    report: PlayableReport,
    units: pd.DataFrame,
    phrases: pd.DataFrame,
    themes: pd.DataFrame,
    stretches: Sequence[Stretch],
    palette: Palette,
) -> None:
    clips, shown = song_clips(units, phrases, themes, stretches, palette)
    rest = " The tables in raven/ hold them all." if shown < len(phrases) else ""
    report.paragraph(
        f"These passages hold {shown:,} of the {_count(len(phrases), 'phrase')}.{rest} Scroll sideways, and click a "
        "spectrogram to play from there. Striped phrases are transitional. Point at a bar for its details."
    )
    report.players(clips, wide=True)


def _transcript(report: PlayableReport, units: pd.DataFrame, phrases: pd.DataFrame) -> None:
    first = phrases[phrases["stretch"] == phrases["stretch"].iloc[0]].head(_PHRASES_LISTED)
    table = first[["cycle", "theme", "phrase", "phrase_type", "confidence"]].assign(
        units=first["phrase"].map(_spelling(units, first)), transitional=first["transitional"].map({True: "yes"})
    )
    caption = f"How {file_name(first['recording'].iloc[0])} begins. Every phrase is in phrases.csv."
    report.table(table.rename(columns=lambda name: name.replace("_", " ").capitalize()), caption)


def _catalogue(report: PlayableReport, units: pd.DataFrame, clear: pd.DataFrame, stretches: Sequence[Stretch]) -> None:
    if clear.empty:
        return
    report.heading("Catalogue")
    clear = clear.assign(length_s=clear["end_s"] - clear["begin_s"])
    groups = clear.groupby("phrase_type", sort=False)
    types = pd.DataFrame(
        {
            "Phrases": groups.size(),
            "Themes": groups["theme"].nunique(),
            "Recordings": groups["recording"].nunique(),
            "Median length (s)": groups["length_s"].median().round(1),
            "Median units": groups["units"].median(),
            "Median confidence": groups["confidence"].median().round(2),
        }
    ).sort_values("Phrases", ascending=False, kind="stable")
    best = _best_examples(clear[clear["phrase_type"].isin(types.index[:_TYPES_SHOWN])])
    best = best.assign(spelling=best["phrase"].map(_spelling(units, best)))
    types["Units of the best example"] = best.groupby("phrase_type")["spelling"].first()
    caption = "Phrase types, commonest first. All are in catalogue.json."
    report.table(types.dropna(axis=1, how="all").rename_axis("Type").reset_index(), caption, limit=_TYPES_SHOWN)
    if not stretches:
        return
    heard = types.index[:_EXAMPLES_HEARD]
    if len(heard) < len(types):
        report.paragraph(f"The {len(heard)} commonest of the {len(types):,} types have examples here.")
    for name in heard:
        examples = best[best["phrase_type"] == name].head(_EXAMPLES_HEARD // len(heard))
        report.heading(f"Type {name}", level=3)
        report.players([phrase_clip(row, units, stretches) for row in examples.itertuples()])


def _best_examples(clear: pd.DataFrame) -> pd.DataFrame:
    """For each type, its surest plain phrases of the usual size, from different themes where it has them."""
    usual = clear.groupby("phrase_type")["units"].transform("median")
    doubt = clear["transitional"] - clear["confidence"].fillna(0) + 0.5 * (clear["units"] / usual - 1).abs()
    ranked = clear.assign(doubt=doubt).sort_values("doubt", kind="stable")
    ranked["doubt"] += 0.1 * ranked.groupby("theme").cumcount()
    return ranked.sort_values("doubt", kind="stable").groupby("phrase_type").head(_EXAMPLES_EACH)


def _spelling(units: pd.DataFrame, phrases: pd.DataFrame) -> pd.Series:
    """The unit names of each of these phrases, with a count for a series of one unit."""

    def spell(names: pd.Series) -> str:
        series = names.groupby((names != names.shift()).cumsum())
        return " ".join(
            name if count == 1 else f"{name}\u00d7{count}" for name, count in series.agg(["first", "size"]).values
        )

    return units[units["phrase"].isin(phrases["phrase"])].groupby("phrase")["unit"].agg(spell)


@style.house_style()
def _cycles(report: PlayableReport, themes: pd.DataFrame, cycles: pd.DataFrame, palette: Palette) -> None:
    report.heading("Theme order")
    shown = cycles.iloc[:: -(-len(cycles) // _CYCLES_SHOWN)]
    drawn = themes.loc[themes["cycle"].isin(shown["cycle"]), ["cycle", "theme", "phrase_type", "phrases"]]
    which = "each cycle" if len(shown) == len(cycles) else f"{len(shown)} evenly spaced cycles of {len(cycles):,}"
    caption = (
        f"The themes of {which}, in the order sung, named by phrase type. "
        "A cycle at the start or end of a recording may be incomplete."
    )
    report.figure("theme-order", theme_order_figure(drawn, palette), caption, data=drawn)
    table = pd.DataFrame(
        {"Cycle": shown["cycle"], "Themes": shown["theme_order"].str.slice(0, 300), "Phrases": shown["phrases"]}
    )
    report.table(table.assign(Start=list(map(place, shown.itertuples()))), "Every cycle is in cycles.csv.")


def _methods(settings: StructureSettings, *, from_audio: bool) -> str:
    source = (
        "Units were detected as sounds that stand clear of the background in a spectrogram, and grouped into types by "
        "their spectrum, texture and length. Only sounds that recur in an ordered pattern were counted as song."
        if from_audio
        else "Units and their names were taken from the transcripts as given."
    )
    guides = [
        *(["a saved catalogue"] if settings.catalogue else []),
        *(["phrases labelled by the user"] if settings.labels or (settings.label_column and not from_audio) else []),
    ]
    guidance = f"The types were guided by {' and '.join(guides)}." if guides else "No labelled phrases were used."
    variants = "" if from_audio else " Clusters that held the same place in the song were joined as variants."
    return (
        f"Song was analysed with Rorqual {version('rorqual')}. {source} Each bout of units was cut into phrases by "
        "dynamic programming, which favours cuts that make neighbouring phrases alike under an alignment that allows "
        "units to repeat. Phrases were clustered by the same alignment into types shared by all recordings (lumping "
        f"{settings.lumping:g}); the number of types was not set.{variants} {guidance} A theme is a run of one type, "
        "and a new cycle starts when the first theme that returns regularly comes back. Which unit opens a phrase, and "
        "which theme opens a cycle, are conventions."
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _length(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} hours" if seconds >= 7200 else f"{seconds / 60:.1f} minutes"
