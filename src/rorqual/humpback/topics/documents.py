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

_SONG_SHARE = 0.1


class DocumentSettings(Settings):
    document_s: float = Field(default=0.512, ge=0.01, le=600, description="Length of a document: 32 frames by default.")
    background_db: float = Field(
        default=6, ge=0, description="A topic that stands less than this over the noise is background. 0 keeps all."
    )


@dataclass(frozen=True, eq=False)
class Documents:
    """A corpus, and a row for each document: `recording, channel, site, time, begin_s, end_s`."""

    corpus: Corpus
    table: pd.DataFrame
    step_s: float
    """From the start of one document to the next."""
    contrast_db: np.ndarray
    """Each word's height over the noise; NaN if unknown."""


def make_documents(
    frames: Iterable[tuple[int, Columns]], effort: pd.DataFrame, step_s: float, length: int, vocabulary: int
) -> Documents:
    """Cut frames into documents of `length` words, none of which crosses the end of a file or a gap.

    `frames` gives stretch numbers, in order, with `time_s`, `word` and `contrast_db`. `effort` places the stretches.
    """
    parts_of = effort.groupby("stretch").indices
    stretch_s, duration_s = effort["stretch_s"].to_numpy(), effort["duration_s"].to_numpy()
    sequences, contrasts, places = [], [], []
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
            sequences.append(words[first:last])
            places.append((np.full(len(edges_s) - 1, part), edges_s[:-1], edges_s[1:]))
        contrasts.append(contrast_db)
    part, begin_s, end_s = map(np.concatenate, zip(*places, strict=True))
    rows = effort.iloc[part].reset_index(drop=True)
    table = rows[["recording", "channel", "site"]].assign(
        time=rows["start"] + pd.to_timedelta(np.rint(begin_s * 1e3), unit="ms"),
        begin_s=(rows["offset_s"] + begin_s).round(4),
        end_s=(rows["offset_s"] + end_s).round(4),
    )
    return Documents(Corpus.cut(sequences, length, vocabulary), table, length * step_s, np.concatenate(contrasts))


def _quiet(documents: Documents, background_db: float) -> np.ndarray:
    return documents.contrast_db < (background_db or -np.inf)


def background_topics(documents: Documents, model: TopicModel, background_db: float) -> np.ndarray:
    """Whether most of each topic's words stand less than `background_db` over the noise."""
    quiet = np.bincount(model.labels[_quiet(documents, background_db)], minlength=model.topics)
    return np.asarray(2 * quiet > model.by_word.sum(axis=0))


def label_documents(documents: Documents, model: TopicModel, background_db: float) -> pd.DataFrame:
    """The documents' table with each one's `topic`, that topic's `share` of it, and whether it is `background`.

    Song is mostly pauses, so a document takes its commonest song topic unless nearly all its words are quiet or
    of background topics.
    """
    background, counts = background_topics(documents, model, background_db), model.by_document
    lengths = np.diff(documents.corpus.edges)
    loud = np.add.reduceat(~_quiet(documents, background_db), documents.corpus.edges[:-1], dtype=np.int32)
    is_song = np.minimum(counts.sum(axis=1, where=~background), loud) >= _SONG_SHARE * lengths
    topic = np.where(is_song, (counts * ~background).argmax(axis=1), counts.argmax(axis=1))
    share = counts[np.arange(len(counts)), topic] / lengths
    return documents.table.assign(topic=topic, share=share.round(3), background=~is_song)


def topic_runs(labelled: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """Runs of one topic, as the rows of phrases.csv. Background has no row, and no theme or cycle is claimed."""
    opens = (labelled["topic"].mask(labelled["background"], -1).diff() != 0).to_numpy(copy=True)
    opens[corpus.sequences[:-1]] = True
    firsts = np.flatnonzero(opens)
    runs = labelled.iloc[firsts].assign(end_s=labelled["end_s"].to_numpy()[np.append(firsts[1:], len(labelled)) - 1])
    runs = runs[~runs["background"]].reset_index(drop=True)
    return runs[["recording", "channel", "site", "time", "begin_s", "end_s"]].assign(
        phrase=runs.index + 1, phrase_type=runs["topic"], theme=None, cycle=None
    )


def summarise_topics(
    documents: Documents, model: TopicModel, labelled: pd.DataFrame, background_db: float
) -> pd.DataFrame:
    """For each topic: its share of the words, the documents that it labels, and whether it is background."""
    sizes = model.by_word.sum(axis=0)
    return pd.DataFrame(
        {
            "topic": range(model.topics),
            "share": (sizes / sizes.sum()).round(5),
            "documents": np.bincount(labelled["topic"], minlength=model.topics),
            "background": background_topics(documents, model, background_db),
        }
    )
