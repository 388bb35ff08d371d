"""The reports of `fin train` and `fin evaluate`."""

from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from rorqual.report import style
from rorqual.report.page import Report
from rorqual.study import OpenStudy

ALL = "all"

_DASHES = ("-", "--", ":", "-.")
_HEADERS = {
    "labels": "Labels",
    "model": "Model",
    "source": "Source",
    "auc": "AUC",
    "peak_f1": "Peak F1",
    "equal_threshold": "Threshold where TPR = TNR",
    "equal_rate": "TPR there",
    "threshold": "Threshold",
    "pulses": "Pulses",
    "missed": "Missed",
    "false_alarms": "False alarms",
    "recall": "Recall",
    "precision": "Precision",
    "false_alarms_per_hour": "False alarms an hour",
}
_EVENTS = (
    "A pulse is found if a detection lies within 1 s of it. A false alarm is any other detection in labelled time, so "
    "an echo or a far whale that nobody marked counts as one. Rates an hour use only spans of 30 s or more."
)


def write_training_report(study: OpenStudy, comparison: pd.DataFrame, summary: dict[str, Any]) -> None:
    report = Report("Fin whale detector: training")
    report.paragraph(summary["verdict"], warning=summary["worse"] is not False)
    report.paragraph(f"To use it, give fin detect --model {summary['model']}")
    report.table(comparison.rename(columns=_HEADERS), _EVENTS)
    report.paragraph(
        "Only the held-out rows are a fair test, and a few dozen labels make a rough one. The simulated rows show "
        "whether the model has forgotten other oceans and noises."
    )
    report.write(study)


@style.house_style()
def write_evaluation_report(study: OpenStudy, tables: dict[str, pd.DataFrame], cautions: list[str]) -> None:
    report, scores = Report("Fin whale detectors: evaluation"), tables["scores"]
    for caution in cautions:
        report.paragraph(caution, warning=True)
    report.heading("Windows")
    report.table(
        scores.loc[:, "model":"equal_rate"].rename(columns=_HEADERS),
        "As in Best et al. (2022): the best score in 5 s windows that are centred on a pulse or hold none. A model "
        "named 'other sources' was trained without the source that it is judged on.",
    )
    if len(tables["roc"]):
        _add_roc(report, tables["roc"])
    if tables["noise"]["auc"].notna().any():
        figure, axes = style.figure()
        _lines(axes, tables["noise"], "model", "snr_db", "auc", marker="o")
        axes.set(xlabel="Level of the audio over the added noise (dB)", ylabel="AUC")
        axes.legend()
        report.figure("noise", figure, "AUC with brown noise added, on a sample of the audio.", tables["noise"])
    if "sweep" in tables:
        _add_sweep(report, tables["sweep"])
    report.heading("Events")
    events = scores.dropna(subset="threshold").drop(columns=scores.loc[:, "auc":"equal_rate"].columns)
    report.table(events.rename(columns=_HEADERS), f"At each model's own threshold. {_EVENTS}")
    if len(curves := tables["events"][tables["events"]["source"] == ALL]):
        figure, axes = style.figure()
        _lines(axes, curves, "model", "false_alarms_per_hour", "recall")
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set(xlabel="False alarms an hour", ylabel="Recall", xlim=(0, 1000), ylim=(0, 1.02))
        style.plain_ticks(axes.xaxis)
        axes.legend()
        report.figure("events", figure, "Recall against false alarms an hour, as the threshold falls.", curves)
    report.write(study)


def _add_roc(report: Report, roc: pd.DataFrame) -> None:
    sources = roc["source"].unique()
    columns = min(3, len(sources))
    rows = -(-len(sources) // columns)
    figure, grid = style.figure(rows, columns, height=2.3 * rows + 0.5, sharex=True, sharey=True, squeeze=False)
    for axes, source in zip(grid.flat, sources, strict=False):
        _lines(axes, roc[roc["source"] == source], "model", "false_positive_rate", "true_positive_rate")
        axes.set(title=PureWindowsPath(source).name, xlim=(-0.02, 1), ylim=(0, 1.02))
        axes.tick_params(labelbottom=True)
    for axes in grid.flat[len(sources) :]:
        axes.remove()
    figure.supxlabel("False positive rate", size="medium")
    figure.supylabel("True positive rate", size="medium")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    report.figure("roc", figure, "ROC curves for each source, and for all together.", roc)


def _add_sweep(report: Report, sweep: pd.DataFrame) -> None:
    figure, axes = style.figure()
    for number, (kernel, own) in enumerate(sweep.groupby("kernel")):
        auc = own.groupby("width")["auc"].agg(["mean", "min", "max"])
        spread = np.abs(auc[["min", "max"]].to_numpy().T - auc["mean"].to_numpy())
        places = np.arange(len(auc)) + 0.08 * (number - 1)
        axes.errorbar(places, auc["mean"], spread, fmt="os^"[number], capsize=3, label=f"kernel of {kernel}")
    axes.set_xticks(np.arange(len(auc)), auc.index)
    axes.set(xlabel="Features in each layer", ylabel="AUC")
    figure.legend(loc="outside upper center", ncols=3)
    report.figure("sweep", figure, "The paper's network at each size: the mean and range over the folds.", sweep)


def _lines(axes: Any, table: pd.DataFrame, by: str, x: str, y: str, **options: Any) -> None:
    for number, (name, own) in enumerate(table.groupby(by, sort=False)):
        drawn = own.iloc[np.unique(np.linspace(0, len(own) - 1, 2000).astype(int))]
        axes.plot(drawn[x], drawn[y], _DASHES[number % len(_DASHES)], label=name, **options)
