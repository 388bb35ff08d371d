"""The MBARI report's topic model, from recordings or from ROST's word files."""

import logging

import numpy as np
import pandas as pd

from rorqual.annotations import annotations_for
from rorqual.errors import RorqualError, UsageError
from rorqual.humpback.scores import AgreementSettings, agreement, summarise_agreement
from rorqual.humpback.topics import features, files
from rorqual.humpback.topics.documents import Documents, label_documents, make_documents, summarise_topics, topic_runs
from rorqual.humpback.topics.embeddings import model_hash
from rorqual.humpback.topics.rost import TopicModel, fit_topics
from rorqual.humpback.topics.settings import ModelSettings
from rorqual.humpback.topics.vocabulary import learn_vocabulary, sample_frames
from rorqual.recordings import Archive, ReadSettings, open_archive
from rorqual.report.humpback.topic_picture import Findings
from rorqual.report.humpback.topics import PictureSettings, write_topics_report
from rorqual.settings import ComputeSettings, Inputs, PathLike, as_paths, takes
from rorqual.study import OpenStudy, Study, open_study
from rorqual.study.progress import progress
from rorqual.workflows.topic_stages import describe_archive

log = logging.getLogger(__name__)

MAX_HOURS = 300


class TopicsSettings(ModelSettings, AgreementSettings, PictureSettings, ReadSettings, ComputeSettings): ...


@takes(TopicsSettings)
def humpback_topics(inputs: Inputs, out: PathLike, settings: TopicsSettings) -> Study:
    """Model humpback song as topics with ROST. INPUTS are recordings, or ROST's word files (.csv).

    Recordings that have phrase tables are scored against them.
    """
    paths = as_paths(inputs)
    word_files = [path for path in paths if path.lower().endswith(".csv")]
    if word_files and len(word_files) < len(paths):
        raise UsageError(f"{word_files[0]}: give recordings or ROST's word files, not both. Labels go in --annotations")
    source: Archive | Documents
    if word_files:
        source = files.read_words(paths, settings.vocabulary if "vocabulary" in settings.model_fields_set else None)
        durations = source.table.groupby("recording")["end_s"].max().to_dict()
    else:
        source = open_archive(inputs, settings, min_rate=settings.min_rate())
        settings.check_size(sum(stretch.duration_s for stretch in source.stretches), MAX_HOURS)
        durations = {recording.path: recording.duration_s for recording in source.recordings}
    truth = {} if word_files and not settings.annotations else _truth(durations, settings)
    with open_study(out, "humpback topics", settings) as study:
        if isinstance(source, Archive):
            study.manifest["model_hash"] = model_hash(settings)
            documents, effort = _listen(study, source, settings)
        else:
            documents, effort = source, _effort_of(source)
            study.write_table("effort.csv", effort)
        with progress("Sampling topics", settings.iterations, 0, "sweeps") as advance:
            model = fit_topics(documents.corpus, settings, advance)
        table = label_documents(documents, model, settings.background_db).assign(
            perplexity=model.perplexities().round(4), timestamp_ms=files.timestamps_ms(documents, settings.g_time)
        )
        phrases = topic_runs(table, documents.corpus)
        scores = agreement(phrases, truth, effort, settings)
        topics = summarise_topics(documents, model, table, settings.background_db)
        _write_tables(study, table, topics, model)
        _write_phrases(study, phrases, settings)
        summary = {"from_audio": not word_files} | _summary(table, topics, model) | summarise_agreement(scores)
        study.write_json("summary.json", summary)
        write_topics_report(
            study, Findings(effort, phrases, truth, table, model.by_document), scores, topics, settings, settings
        )
    return study


def _truth(durations: dict[str, float], settings: AgreementSettings) -> dict[str, pd.DataFrame]:
    try:
        truth = annotations_for(durations, settings.annotations, kind="phrases", label_column=settings.label_column)
    except RorqualError as error:
        if settings.annotations or settings.label_column:
            raise
        log.warning("Not scored: %s", error)  # nobody asked for a score, and the topics do not need one
        return {}
    if settings.annotations and not truth:
        raise UsageError(f"{settings.annotations[0]}: annotates none of the recordings")
    return truth


def _listen(study: OpenStudy, archive: Archive, settings: ModelSettings) -> tuple[Documents, pd.DataFrame]:
    """Frames stay on disk, and are read piece by piece: once for a sample to learn words from, once to be named."""
    run, step_s = describe_archive(study, archive, settings), features.frame_step_s(settings)
    effort = run.effort()
    chunks = (frames["features"] for _, frames in run.chunks("frames"))
    vocabulary = learn_vocabulary(sample_frames(chunks, effort["duration_s"].sum() / step_s, settings.seed), settings)
    words = (
        (stretch, frames | {"word": vocabulary.words(frames.pop("features"))})
        for stretch, frames in run.chunks("frames")
    )
    return make_documents(words, effort, step_s, settings.document_words(), len(vocabulary.centres)), effort


def _effort_of(documents: Documents) -> pd.DataFrame:
    table, sequences = documents.table, documents.corpus.sequences
    effort = table.iloc[sequences[:-1]].rename(columns={"time": "start", "begin_s": "offset_s"})
    effort["duration_s"] = table["end_s"].to_numpy()[sequences[1:] - 1] - effort["offset_s"]
    return effort[["recording", "channel", "site", "start", "offset_s", "duration_s"]]


def _write_tables(study: OpenStudy, table: pd.DataFrame, topics: pd.DataFrame, model: TopicModel) -> None:
    files.write_model(study.draft("rost"), model, table["timestamp_ms"].to_numpy())
    study.write_table("documents.csv", table)
    study.write_table("topic_summary.csv", topics)


def _write_phrases(study: OpenStudy, phrases: pd.DataFrame, settings: ModelSettings) -> None:
    study.write_table("phrases.csv", phrases)
    high_hz = float(settings.high_hz)
    if study.recordings is not None:
        rates = study.recordings.groupby("recording")["sample_rate"].min()
        high_hz = np.minimum(high_hz, phrases["recording"].map(rates).astype(float) / 2)
    boxes = phrases[["recording", "channel", "begin_s", "end_s", "phrase_type"]]
    study.write_raven("phrases", boxes.assign(low_hz=settings.low_hz, high_hz=high_hz))


def _summary(table: pd.DataFrame, topics: pd.DataFrame, model: TopicModel) -> dict[str, object]:
    groups = table.groupby("site").agg(documents=("topic", "size"), perplexity=("perplexity", "mean"))
    return {
        "hours": (table["end_s"] - table["begin_s"]).sum() / 3600,
        "documents": len(table),
        "words": len(model.labels),
        "vocabulary": model.corpus.vocabulary,
        "topics": model.topics,
        "background_topics": topics["background"].sum(),
        "perplexity": table["perplexity"].mean(),
        "coherence": model.coherence(),
        "groups": groups.to_dict("index"),
    }
