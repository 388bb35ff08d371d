"""The reports of the topic model and of its scores."""

from pathlib import PurePath
from typing import Any

import pandas as pd
from pydantic import Field

from rorqual.humpback.topics.settings import ModelSettings
from rorqual.report.humpback.topic_picture import Findings, add_picture
from rorqual.report.page import Report
from rorqual.settings import Settings
from rorqual.study import OpenStudy


class PictureSettings(Settings):
    pictures: int = Field(default=1, ge=0, le=100, description="Recordings to draw, annotated ones first.")
    picture_s: float = Field(default=300, ge=1, le=3600, description="Longest time that one picture shows.")


def write_topics_report(
    study: OpenStudy,
    findings: Findings,
    scores: pd.DataFrame,
    topics: pd.DataFrame,
    model: ModelSettings,
    pictures: PictureSettings,
) -> None:
    """Write report.html, after summary.json."""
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
    report.table(topics, "All are in topic_summary.csv.")
    report.heading("Methods")
    report.paragraph(_methods(model, summary))
    report.write(study)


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
