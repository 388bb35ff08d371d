"""A sweep's report: its winner, and the MBARI report's figures 2 to 6."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rorqual.humpback.sweep import statistics
from rorqual.humpback.sweep.search import SearchSettings
from rorqual.report import style
from rorqual.report.humpback.topic_picture import Findings, add_picture
from rorqual.report.humpback.topics import PictureSettings
from rorqual.report.page import Report
from rorqual.study import OpenStudy

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAMES = {"phrase_ari": "Phrase ARI", "unit_ari": "Unit ARI"}
_PANELS_ACROSS = 4
_RECORDINGS_DRAWN = 30


@dataclass(frozen=True, eq=False)
class Sweep:
    """A finished sweep. `tested` scores the winner and the starting settings on the `unseen` recordings."""

    settings: SearchSettings
    varied: list[str]
    candidates: pd.DataFrame
    trials: pd.DataFrame
    tests: pd.DataFrame
    best: int
    unseen: list[str]
    tested: pd.DataFrame | None
    examples: dict[str, tuple[int, Findings]]

    @property
    def ari(self) -> str:
        return statistics.ari_column(self.settings)

    def describe(self, number: int) -> str:
        """A candidate's varied values, in words."""
        values = self.candidates.loc[number, self.varied].dropna()
        return ", ".join(f"{name} {_short(value)}" for name, value in values.items())


@style.house_style()
def write_sweep_report(study: OpenStudy, sweep: Sweep) -> None:
    report = Report("Topic model sweep")
    _add_winner(report, sweep)
    report.heading("ARI and perplexity")
    _add_trade_off(report, sweep)
    _add_recordings(report, sweep)
    for name, (number, findings) in sweep.examples.items():
        scored = findings.effort[findings.effort["recording"].isin(findings.truth)].iloc[0]
        lead = f"The candidate with the {name} ({sweep.describe(number)}), on "
        file = name.lower().replace(" ", "-")
        add_picture(report, file, findings, scored["recording"], scored["channel"], PictureSettings().picture_s, lead)
    report.heading("Which settings matter")
    if sweep.settings.search == "guided":
        caution = "A guided search's candidates are not independent, so its p-values are only a guide."
        report.paragraph(f"{caution} Use a random search to test a setting.", warning=True)
    _add_settings(report, sweep)
    tests = sweep.tests[sweep.tests["outcome"] == sweep.ari].drop(columns="outcome").sort_values("p")
    report.table(tests, f"{_NAMES[sweep.ari]} against each setting. tests.csv also has the other outcomes.")
    report.heading("Methods")
    report.paragraph(_methods(sweep.settings))
    report.write(study)


def _add_winner(report: Report, sweep: Sweep) -> None:
    winner = sweep.candidates.loc[sweep.best]
    report.paragraph(
        f"Of {len(sweep.candidates)} candidates, number {sweep.best} scored highest, with an ARI of"
        f" {winner[sweep.ari]:.3f} on the recordings searched: {sweep.describe(sweep.best)}."
        " To use it, give best.toml to 'rorqual humpback topics --config'."
    )
    shown = ["score", "phrase_ari", "unit_ari", "ari_sd", "perplexity", "coherence"]
    if sweep.tested is None:
        report.paragraph("No recording was held out, so expect less than this score on new ones.", warning=True)
    else:
        ari = sweep.tested[sweep.ari]
        names = ", ".join(PurePath(path).name for path in sweep.unseen[:5]) + " and others" * (len(sweep.unseen) > 5)
        report.paragraph(
            f"On recordings that the search did not see ({names}), its ARI is {ari['winner']:.3f}, which is the"
            f" figure to quote. The starting settings score {ari['starting']:.3f} there."
        )
        report.table(sweep.tested[[*shown, "equal_blocks_ari"]].round(3).reset_index(), "On the held-out recordings.")
    ranked = sweep.candidates.sort_values("score", ascending=False)[shown].round(3).reset_index()
    report.table(ranked, "On the recordings searched. candidates.csv has all, with their settings.", limit=5)


def _add_trade_off(report: Report, sweep: Sweep) -> None:
    figure, axes = style.figure()
    _scatter(axes, sweep, "perplexity")
    axes.set(xlabel="Perplexity", ylabel=_NAMES[sweep.ari])
    caption = "Each point is a candidate, and the star is the winner. The p-value is adjusted for the number of tests."
    report.figure("ari-perplexity", figure, caption, sweep.candidates[["perplexity", sweep.ari]].reset_index())


def _add_recordings(report: Report, sweep: Sweep) -> None:
    table = statistics.by_recording(sweep.trials, sweep.ari)
    drawn = table.iloc[:, :_RECORDINGS_DRAWN]
    figure, axes = style.figure(height=0.8 + 0.35 * drawn.shape[1])
    boxes = [drawn[path].dropna() for path in drawn]
    names = [PurePath(path).name for path in drawn]
    axes.boxplot(boxes, orientation="horizontal", tick_labels=names, widths=0.6, medianprops={"color": style.COLORS[1]})
    axes.set_xlabel(_NAMES[sweep.ari])
    axes.invert_yaxis()
    p = statistics.recordings_differ(table)
    test = "Friedman" if table.shape[1] > 2 else "Wilcoxon"
    tested = "" if np.isnan(p) else f" {test}'s test of a difference between recordings gives p = {p:.2g}."
    report.figure("ari-by-recording", figure, f"The candidates' ARI on each recording.{tested}", table.reset_index())


def _add_settings(report: Report, sweep: Sweep) -> None:
    across = min(_PANELS_ACROSS, len(sweep.varied))
    rows = -(-len(sweep.varied) // across)
    figure, grid = style.figure(rows, across, height=0.3 + 1.8 * rows, sharey=True, squeeze=False)
    for axes, name in zip(grid.flat, sweep.varied, strict=False):
        _scatter(axes, sweep, name)
        axes.set_xlabel(name)
    for axes in grid.flat[len(sweep.varied) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(_NAMES[sweep.ari])
    caption = "The ARI against each setting, with p-values adjusted for the number of tests. The star is the winner."
    report.figure("ari-by-setting", figure, caption, sweep.candidates[[*sweep.varied, sweep.ari]].reset_index())


def _scatter(axes: "Axes", sweep: Sweep, name: str) -> None:
    """The ARI against one column, with its test as the title."""
    points = sweep.candidates[[name, sweep.ari]].dropna()
    places = points[name]
    if not pd.api.types.is_numeric_dtype(places):
        codes, choices = pd.factorize(places, sort=True)
        places = pd.Series(codes, points.index)
        axes.set_xticks(
            range(len(choices)), list(map(_short, choices)), rotation=25, ha="right", rotation_mode="anchor"
        )
        axes.set_xlim(-0.5, len(choices) - 0.5)
    elif 0 < 10 * places.min() < places.max():
        axes.set_xscale("log")
        style.plain_ticks(axes.xaxis)
    axes.scatter(places, points[sweep.ari], s=14, alpha=0.75, linewidths=0)
    if sweep.best in places.index:
        axes.scatter(places[sweep.best], points[sweep.ari][sweep.best], s=70, marker="*", color=style.COLORS[1])
    for test in sweep.tests[(sweep.tests["outcome"] == sweep.ari) & (sweep.tests["setting"] == name)].itertuples():
        rho = "" if np.isnan(test.rho) else f"\N{GREEK SMALL LETTER RHO} = {test.rho:.2f}, "
        axes.set_title(f"{rho}p = {test.p_adjusted:.2g}", fontsize=8)


def _short(value: str | float) -> str:
    return PurePath(value).name if isinstance(value, str) else f"{value:g}"


def _methods(settings: SearchSettings) -> str:
    drawn = "at random" if settings.search == "random" else "by a tree-structured Parzen estimator"
    return (
        f"{settings.candidates} sets of settings for the ROST topic model were drawn {drawn} with Optuna (seed"
        f" {settings.seed}), and each was sampled {settings.trials} times. The score was {settings.ari_weight:g} times"
        f" the adjusted Rand index (ARI) against annotated {settings.level}, plus {1 - settings.ari_weight:g} times the"
        " share of a one-topic model's log perplexity that the topics removed, both averaged over recordings and"
        " trials. Coherence is the normalised pointwise mutual information of each topic's ten commonest words."
        " Settings were tested with Spearman's correlation, or the Kruskal-Wallis test for choices, and p-values were"
        " adjusted by the method of Benjamini and Hochberg."
    )
