"""The topic model's report, and its picture: spectrogram, topic mixture and truth on one time axis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic import Field

from rorqual.errors import RorqualError
from rorqual.humpback.scores import labelled, paint
from rorqual.humpback.topics.settings import ModelSettings
from rorqual.recordings import clip
from rorqual.report import media, style
from rorqual.report.page import Report
from rorqual.settings import Settings
from rorqual.study import OpenStudy

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PIXELS = 1000  # across a picture
_ROWS = 20  # topics shown apart in one


class PictureSettings(Settings):
    pictures: int = Field(default=1, ge=0, le=100, description="Recordings to draw, annotated ones first.")
    picture_s: float = Field(default=300, ge=1, le=3600, description="Longest time that one picture shows.")


@dataclass(frozen=True, eq=False)
class Findings:
    """What a picture can show. `counts` is documents by topics, for the rows of `documents`."""

    effort: pd.DataFrame
    phrases: pd.DataFrame
    truth: Mapping[str, pd.DataFrame]
    documents: pd.DataFrame | None = None
    counts: np.ndarray | None = None


@style.house_style()
def write_topics_report(
    study: OpenStudy, findings: Findings, scores: pd.DataFrame, model: ModelSettings, pictures: PictureSettings
) -> None:
    """Write report.html, after summary.json and topic_summary.csv."""
    summary, report = study.summary, Report("Humpback song topics")
    report.paragraph(
        f"{summary['hours'] * 60:,.1f} minutes gave {summary['documents']:,} documents and {summary['topics']} topics,"
        f" {summary['background_topics']} of them background noise, which has no rows in phrases.csv."
        f" The mean perplexity of a document is {summary['perplexity']:.1f}."
    )
    report.paragraph(
        "Topics of short documents follow units, and not phrases. For phrases, themes and song cycles, run"
        " 'rorqual humpback segment'."
    )
    _add_scores(report, scores)
    _add_pictures(report, findings, pictures)
    report.heading("Topics")
    report.table(study.table("topic_summary.csv"), "All are in topic_summary.csv.")
    report.heading("Methods")
    report.paragraph(_methods(model, summary))
    report.write(study)


@style.house_style()
def write_score_report(study: OpenStudy, findings: Findings, scores: pd.DataFrame, pictures: PictureSettings) -> None:
    report = Report("Humpback song against annotations")
    _add_scores(report, scores)
    _add_pictures(report, findings, pictures)
    report.write(study)


def _add_scores(report: Report, scores: pd.DataFrame) -> None:
    if scores.empty:
        return
    report.heading("Agreement with the annotations")
    if scores["ari"].notna().any():
        report.paragraph(
            f"The mean adjusted Rand index (ARI) is {scores['ari'].mean():.3f}, where 0 is chance and 1 is full"
            f" agreement. Five equal blocks, cut without listening, score {scores['equal_blocks_ari'].mean():.3f}."
        )
    names = scores["recording"].map(lambda path: PurePath(path).name)
    shown = scores.assign(recording=names).drop(columns="labelled_s").round(3)
    report.table(shown, "The ARI is empty where only one type is annotated.")


def _add_pictures(report: Report, findings: Findings, settings: PictureSettings) -> None:
    places = findings.effort[["recording", "channel"]].drop_duplicates()
    places = places.sort_values("recording", key=lambda paths: ~paths.isin(findings.truth), kind="stable")
    for number, (recording, channel) in enumerate(places.head(settings.pictures).itertuples(index=False), start=1):
        if number == 1:
            report.heading("Pictures")
            if len(places) > settings.pictures:
                report.paragraph(f"Drawn: {settings.pictures} of {len(places):,} recordings. --pictures draws more.")
        add_picture(report, f"picture-{number}", findings, recording, channel, settings.picture_s)


def add_picture(
    report: Report, name: str, findings: Findings, recording: str, channel: int, longest_s: float, lead: str = ""
) -> None:
    """Draw a recording from just before its first annotation, or else its first phrase. `lead` opens its text."""

    def here(table: pd.DataFrame) -> pd.Series:
        return (table["recording"] == recording) & (table["channel"] == channel)

    effort, found = (table[here(table)] for table in (findings.effort, findings.phrases))
    truth = labelled(findings.truth[recording], channel) if recording in findings.truth else found.iloc[:0]
    first_s, last_s = effort["offset_s"].min(), (effort["offset_s"] + effort["duration_s"]).max()
    opening_s = next((rows["begin_s"].min() for rows in (truth, found) if len(rows)), first_s)
    begin_s = max(first_s, min(opening_s - 2, last_s - longest_s))
    span = begin_s, min(last_s, begin_s + longest_s)
    heights = {
        "sound": 1.4,
        "mixture": 1.9 * (findings.counts is not None),
        "found": 0.25,
        "truth": 0.25 * (len(truth) > 0),
    }
    panels = {panel: height for panel, height in heights.items() if height}
    figure, axes = style.figure(
        len(panels), height=0.8 + sum(panels.values()), sharex=True, height_ratios=list(panels.values())
    )
    # Fixed margins: working them out would take as long as the drawing.
    figure.set_layout_engine(None)
    figure.subplots_adjust(0.1, 0.45 / figure.get_figheight(), 0.91, 0.98, hspace=0.14)
    panel, data = dict(zip(panels, axes, strict=True)), None
    _draw_sound(panel["sound"], recording, channel, span)
    if findings.documents is not None and findings.counts is not None:
        rows = here(findings.documents) & _within(findings.documents, span)
        data = _draw_mixture(figure, panel["mixture"], findings.documents[rows], findings.counts[rows.to_numpy()], span)
    _draw_lane(panel["found"], "Found", found[_within(found, span)], "phrase_type", span)
    if len(truth):
        _draw_lane(panel["truth"], "Truth", truth[_within(truth, span)], "label", span)
    axes[-1].set(xlim=span, xlabel="Time in the recording (s)")
    caption = (
        f"{lead}{PurePath(recording).name}, channel {channel}. Colours repeat, and do not pair the two rows of bars."
    )
    report.figure(name, figure, caption if len(truth) else caption.rpartition(" Colours")[0], data)


def _within(table: pd.DataFrame, span: tuple[float, float]) -> pd.Series:
    return (table["end_s"] > span[0]) & (table["begin_s"] < span[1])


def _draw_sound(axes: "Axes", recording: str, channel: int, span: tuple[float, float]) -> None:
    view = replace(media.HUMPBACK, pixels_per_s=_PIXELS / (span[1] - span[0]), window_s=0.064)
    try:
        audio = media.read_span(clip(recording, *span, channel), 0, span[1] - span[0], view)
    except RorqualError:
        axes.text(0.5, 0.5, "No audio can be read for this recording.", ha="center", transform=axes.transAxes)
        axes.set_yticks([])
        return
    extent = span[0], span[0] + audio.duration_s, 0, 1
    axes.imshow(media.shades(audio, view), "gray_r", vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="none")
    ticks = view.of(audio).ticks()
    axes.set_yticks([place for _, place in ticks], [f"{hz:g}" for hz, _ in ticks])
    axes.set_ylabel("Frequency (Hz)")


def _draw_mixture(
    figure: "Figure", axes: "Axes", documents: pd.DataFrame, counts: np.ndarray, span: tuple[float, float]
) -> pd.DataFrame:
    """Each topic's share of each document, with the topics in the order in which they are heard."""
    shares = pd.DataFrame(counts / counts.sum(axis=1, keepdims=True))
    quiet = np.setdiff1d(documents["topic"], documents["topic"][~documents["background"]])
    totals = shares.drop(columns=quiet).sum()
    shown = shares[totals[totals > 0.002 * len(shares)].nlargest(_ROWS).index]
    shown = shown[(shown.mul(shown.index, axis=0).sum() / shown.sum()).sort_values().index]
    rows = shown.assign(other=1 - shown.sum(axis=1) - shares[quiet].sum(axis=1), background=shares[quiet].sum(axis=1))
    times_s = np.linspace(*span, 4 * _PIXELS + 1)[1:] - (span[1] - span[0]) / (8 * _PIXELS)
    covering = paint(times_s, documents, "begin_s")  # numbered as the documents are, and -1 in a gap
    image = np.vstack([rows.to_numpy(), np.zeros(rows.shape[1])])[covering].T
    extent = *span, len(image) - 0.5, -0.5
    drawn = axes.imshow(image, "Blues", vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="none")
    axes.set_yticks(range(len(image)), list(map(str, rows.columns)), fontsize=6)
    axes.set_ylabel("Topic", labelpad=-14)
    figure.colorbar(drawn, axes.inset_axes((1.015, 0, 0.015, 1)), label="Share of a document", ticks=[0, 0.5, 1])
    return documents[["begin_s", "end_s"]].reset_index(drop=True).join(shares.round(4).add_prefix("topic_"))


def _draw_lane(axes: "Axes", name: str, spans: pd.DataFrame, column: str, span: tuple[float, float]) -> None:
    """Bars coloured by type, and named where the name fits."""
    begins, ends, labels = spans["begin_s"].clip(*span), spans["end_s"].clip(*span), spans[column].astype(str)
    colors = [style.COLORS[code % 6] for code in pd.factorize(labels)[0]]
    axes.broken_barh(
        list(zip(begins, ends - begins, strict=True)),
        (0, 1),
        facecolors=colors,
        alpha=0.6,
        edgecolor="white",
        linewidth=0.2,
    )
    for begin_s, end_s, label in zip(begins, ends, labels, strict=True):
        if (end_s - begin_s) / (span[1] - span[0]) > 0.012 * len(label):
            axes.text((begin_s + end_s) / 2, 0.45, label, ha="center", va="center", fontsize=7)
    axes.set(ylim=(0, 1))
    axes.set_yticks([0.5], [name])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _methods(model: ModelSettings, summary: dict[str, Any]) -> str:
    cleaned = "per-channel energy normalisation" if model.filter == "pcen" else "a Gaussian filter"
    frames = {
        "spectra": f"{model.mel_bands} mel bands from {model.low_hz:g} to {model.high_hz:g} Hz (32 ms, half overlap),"
        f" after {cleaned}",
        "whisper": f"outputs of the encoder of {model.whisper_model}",
    }.get(model.embedding, f"outputs of the network {PurePath(model.embedding).name}")
    words = "Words and documents were read from ROST's files."
    if summary["from_audio"]:
        words = (
            f"Frames were {frames}. They were standardised, projected on to at most {model.components} principal"
            f" components, and clustered ({model.clustering}) into {summary['vocabulary']} words. A document held"
            f" {model.document_words()} words. A topic whose words stood a median of under {model.background_db:g}"
            " dB over the noise was taken as background."
        )
    return (
        f"{words} Topics were sampled with ROST (Girdhar et al. 2014), as in Oppenheimer (2025): {model.iterations}"
        f" collapsed Gibbs sweeps from {model.topics} topics, with alpha {model.alpha:g}, beta {model.beta:g}, gamma"
        f" {model.gamma:g}, g_time {model.g_time} and seed {model.seed}."
    )
