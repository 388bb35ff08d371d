"""Documents in their places in the recordings, and the runs of one topic that they make."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from rorqual.dsp.audio import Columns
from rorqual.humpback.topics.corpus import Corpus
from rorqual.humpback.topics.rost import TopicModel
from rorqual.settings import Settings


class DocumentSettings(Settings):
    document_s: float = Field(default=0.512, ge=0.01, le=600, description="Length of a document: 32 frames by default.")
    background_db: float = Field(
        default=6, ge=0, description="A topic that stands less than this over the noise is background. 0 keeps all."
    )


@dataclass(frozen=True, eq=False)
class Documents:
    """A corpus, and a row for each document: `recording, channel, site, time, begin_s, end_s, contrast_db`."""

    corpus: Corpus
    table: pd.DataFrame
    step_s: float
    """From the start of one document to the next."""


def make_documents(
    frames: Iterable[tuple[int, Columns]], effort: pd.DataFrame, step_s: float, length: int, vocabulary: int
) -> Documents:
    """Cut frames into documents of `length` words, none of which crosses the end of a file or a gap.

    `frames` gives stretch numbers, in order, with `time_s`, `word` and `contrast_db`. `effort` places the stretches.
    """
    parts_of = effort.groupby("stretch").indices
    stretch_s, duration_s = effort["stretch_s"].to_numpy(), effort["duration_s"].to_numpy()
    sequences, places = [], []
    for stretch, group in itertools.groupby(frames, key=lambda chunk: chunk[0]):
        chunks, parts = [columns for _, columns in group], parts_of[stretch]
        times_s, words, contrast_db = (
            np.concatenate([chunk[name] for chunk in chunks]) for name in ("time_s", "word", "contrast_db")
        )
        cuts = [0, *np.searchsorted(times_s, stretch_s[parts[1:]]), len(times_s)]
        for part, first, last in zip(parts, cuts, cuts[1:], strict=False):
            if first == last:
                continue
            edges_s = np.append(times_s[first:last:length], times_s[last - 1] + step_s) - step_s / 2 - stretch_s[part]
            edges_s = edges_s.clip(0, duration_s[part])
            loudest = np.maximum.reduceat(contrast_db[first:last], np.arange(0, last - first, length))
            sequences.append(words[first:last])
            places.append((np.full(len(loudest), part), edges_s[:-1], edges_s[1:], loudest.astype(float)))
    part, begin_s, end_s, contrast_db = map(np.concatenate, zip(*places, strict=True))
    rows = effort.iloc[part].reset_index(drop=True)
    table = rows[["recording", "channel", "site"]].assign(
        time=rows["start"] + pd.to_timedelta(np.rint(begin_s * 1e3), unit="ms"),
        begin_s=(rows["offset_s"] + begin_s).round(4),
        end_s=(rows["offset_s"] + end_s).round(4),
        contrast_db=contrast_db.round(1),
    )
    return Documents(Corpus.cut(sequences, length, vocabulary), table, length * step_s)


def label_documents(documents: Documents, model: TopicModel, background_db: float) -> pd.DataFrame:
    """The documents' table with each one's commonest `topic`, its `share`, and whether that topic is `background`."""
    table = documents.table.assign(
        topic=model.by_document.argmax(axis=1),
        share=(model.by_document.max(axis=1) / np.diff(documents.corpus.edges)).round(3),
    )
    typical_db = table.groupby("topic")["contrast_db"].transform("median")
    return table.assign(background=(typical_db < background_db) & (background_db > 0))


def topic_runs(labelled: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """Runs of one topic, as the rows of phrases.csv. Background has no row, and no theme or cycle is claimed."""
    opens = (labelled["topic"].diff() != 0).to_numpy(copy=True)
    opens[corpus.sequences[:-1]] = True
    firsts = np.flatnonzero(opens)
    runs = labelled.iloc[firsts].assign(end_s=labelled["end_s"].to_numpy()[np.append(firsts[1:], len(labelled)) - 1])
    runs = runs[~runs["background"]].reset_index(drop=True)
    return runs[["recording", "channel", "site", "time", "begin_s", "end_s"]].assign(
        phrase=runs.index + 1, phrase_type=runs["topic"], theme=None, cycle=None
    )


def summarise_topics(labelled: pd.DataFrame, model: TopicModel) -> pd.DataFrame:
    """For each topic: its share of the words, and the number and typical contrast of the documents that it leads."""
    led = labelled.groupby("topic").agg(
        documents=("topic", "size"), contrast_db=("contrast_db", "median"), background=("background", "any")
    )
    sizes = model.by_word.sum(axis=0)
    table = pd.DataFrame({"topic": range(model.topics), "share": (sizes / sizes.sum()).round(5)}).join(led)
    return table.assign(documents=table["documents"].fillna(0).astype(int), background=table["background"].eq(True))
