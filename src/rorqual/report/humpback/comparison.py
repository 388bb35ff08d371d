"""The report of `humpback compare`."""

import pandas as pd

from rorqual.humpback.comparison.comparing import MOST_IN_MATRIX, MOST_IN_TREE, Comparison, Level
from rorqual.report import style
from rorqual.report.humpback.comparison_figures import MOST_TYPES, dendrogram, heard_chart, matrices
from rorqual.report.page import Report
from rorqual.study import OpenStudy

_HEADINGS = {
    "lsi": "LSI",
    "weighted_lsi": "Weighted LSI",
    "dice": "Dice",
    "lsi_within": "LSI within",
    "median": "Median theme sequence",
}
_WEIGHTS = {
    "sound": "In the weighted index, swapping two themes costs the distance between the sounds of their units.",
    "units": (
        "In the weighted index, swapping two themes costs the edit distance between their typical strings of units, "
        "in which units are compared by their measured duration and frequency, or else by name."
    ),
    None: "The inputs say nothing of how their units sound, so there is no weighted index.",
}


@style.house_style()
def write_comparison_report(study: OpenStudy, comparison: Comparison, types: pd.DataFrame, basis: str | None) -> None:
    """Write report.html. `types` and `basis` say how the inputs' phrase types were matched and weighted."""
    report = Report("Humpback songs compared")
    report.bullets(_findings(comparison))
    singers, groups = comparison.singers, comparison.groups
    if undated := int((singers.rows["season"] == "").sum()):
        report.paragraph(
            f"{undated} of {len(singers.rows)} singers have no date, and are left out of the changes between seasons. "
            "Give their years with --metadata or --name-pattern.",
            warning=True,
        )

    if types["study"].nunique() > 1:
        report.paragraph(
            f"The studies' phrase types were matched by their {basis}. A missed match makes songs look less alike, "
            "so check the table of matched types before you quote a figure.",
            warning=True,
        )
    elif (types["study"] == "").all():
        report.paragraph("A label is taken to mean the same phrase type in every table.")

    report.heading("Which phrase was heard where and when")
    shown = f" Only the {MOST_TYPES} commonest types are drawn." if types["phrase_type"].nunique() > MOST_TYPES else ""
    caption = f"A mark's area grows with the type's share of the phrases heard at that site in that season.{shown}"
    report.figure("heard", heard_chart(comparison.heard), caption, comparison.heard)
    if len(comparison.changes):
        report.table(
            _readable(comparison.changes),
            "From each season to the next at one site: the similarity of their median songs, and their phrase types.",
        )

    report.heading("Singers")
    _side_by_side(report, singers, "singers")
    report.table(
        _readable(singers.rows[["singer", "group", "phrases", "complete_cycles", "median"]]),
        "Each singer's set median song. All are in singers.csv.",
    )
    report.heading("Sites and seasons")
    if len(groups.rows) < len(singers.rows):
        _side_by_side(report, groups, "groups")
    report.table(
        _readable(groups.rows.drop(columns=["site", "season"])),
        "A group has its own branch if its singers, and no others, form one in the singers' dendrogram.",
    )

    if types["study"].nunique() > 1:
        report.heading("Types matched between studies")
        matched = types.pivot(index="phrase_type", columns="study", values="own_type")
        matched = matched.reindex(types["phrase_type"].unique()).rename(columns={"": "tables"})
        report.table(matched.reset_index(), "Each study's own name for a type. All are in types.csv.")
    report.heading("Methods")
    report.paragraph(_methods(study, types["study"].nunique() > 1, basis))
    report.write(study)


def _findings(comparison: Comparison) -> list[str]:
    summary, groups = comparison.summary(), comparison.groups.rows
    lines = [
        f"Singers: {summary['singers']:,}. Phrases: {summary['phrases']:,}, of {summary['phrase_types']} types. "
        f"Complete song cycles: {summary['complete_cycles']:,}. Groups by site and season: {len(groups)}."
    ]
    if tested := groups["own_branch"].count():
        lines.append(f"Groups of several singers that form their own branch: {groups['own_branch'].sum()} of {tested}.")
    for site, replaced in comparison.changes[comparison.changes["replaced"].fillna(False)].groupby("site"):
        spans = "; ".join(f"from {before} to {after}" for before, after in replaced[["from", "to"]].to_numpy())
        lines.append(f"The song was replaced{f' at {site}' if site else ''} {spans}.")
    if partial := int((comparison.singers.rows["complete_cycles"] == 0).sum()):
        lines.append(f"Singers with no complete cycle, whose songs may lack themes: {partial}.")
    return lines


def _side_by_side(report: Report, level: Level, name: str) -> None:
    if level.tree:
        fit = "" if pd.isna(level.tree.cophenetic_r) else f" Cophenetic correlation: {level.tree.cophenetic_r:.2f}."
        caption = (
            f"The median songs of the {name}, clustered by average linkage. Numbers are bootstrap support in percent, "
            f"grey under 70.{fit} The tree is also in {name}.nwk."
        )
        report.figure(f"{name}_dendrogram", dendrogram(level.tree, level.rows), caption)
    elif len(level.rows) > MOST_IN_TREE:
        report.paragraph(
            f"Over {MOST_IN_TREE} {name} get no dendrogram, and over {MOST_IN_MATRIX:,} no pairwise table."
        )
    if level.indices and len(level.rows) > 1:
        files = ", ".join(f"{name}_{index}.csv" for index in level.indices)
        caption = f"Each pair of {name}, from 0 (nothing in common) to 1 (the same). The values are in {files}."
        report.figure(f"{name}_similarity", matrices(level.indices, level.rows["group"]), caption)


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Without blank columns, with two decimals, and with words for headings and for true and false."""
    table = table.loc[:, ~(table.isna() | (table.astype("str") == "")).all()].round(2)
    answers = {name: table[name].map({True: "yes", False: "no"}) for name in table.select_dtypes(["bool", "boolean"])}
    return table.assign(**answers).rename(columns=lambda name: _HEADINGS.get(name, name.replace("_", " ").capitalize()))


def _methods(study: OpenStudy, matched: bool, basis: str | None) -> str:
    settings = study.settings
    returns = "in the order sung" if settings["keep_returns"] else "once each, in order of first appearance"
    matching = (
        f"Phrase types of separate studies were matched one to one by their {basis}, at distances of at most "
        f"{settings['same_within']:g}. "
    )
    return (
        f"Songs were compared with Rorqual {study.manifest['rorqual_version']}. {matching if matched else ''}"
        "Unless the input named the singer, each song session was taken as one singer. A theme is a run of phrases "
        f"of one type, and a song cycle was written as its themes {returns}. Each singer is represented by the set "
        "median of its complete cycles or, with none, by all its themes, and each site and season by the set median "
        "of its singers. The Levenshtein similarity index (LSI) is 1 minus the edit distance over the length of the "
        f"longer sequence, at the rotation of the cycle that gives the highest value. {_WEIGHTS[basis]} "
        "Dice's index is twice the number of shared phrase types over the sum of the two repertoires; a song is "
        f"called replaced when it is under {settings['replaced_below']:g} between consecutive seasons. "
        "Dendrograms use average linkage on 1 - LSI. "
        f"Support is the share of {settings['bootstraps']:,} resamples, of the sequences behind each median and then "
        "of the themes, in which a branch appears."
    )
