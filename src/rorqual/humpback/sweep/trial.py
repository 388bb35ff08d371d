"""The two steps of a sweep that workers do: naming frames as words, and one scored run of the sampler."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rorqual.dsp.audio import Columns
from rorqual.humpback.scores import AgreementSettings, agreement
from rorqual.humpback.topics.documents import Documents, label_documents, topic_runs
from rorqual.humpback.topics.rost import TopicModel, fit_topics
from rorqual.humpback.topics.settings import ModelSettings
from rorqual.humpback.topics.vocabulary import VocabularySettings, learn_vocabulary, sample_frames


@dataclass(frozen=True, eq=False)
class Judge:
    """The annotations that trials are scored against, by recording, and the time to score."""

    phrases: dict[str, pd.DataFrame]
    units: dict[str, pd.DataFrame]
    effort: pd.DataFrame
    settings: AgreementSettings

    def places(self) -> pd.DataFrame:
        """The recording and channel of each row of a trial's result."""
        annotated = self.effort["recording"].isin(self.phrases | self.units)
        return self.effort.loc[annotated, ["recording", "channel"]].drop_duplicates(ignore_index=True)

    def key(self) -> list[object]:
        """All that a score depends on."""
        tables = [{name: rows.to_csv() for name, rows in truth.items()} for truth in (self.phrases, self.units)]
        return [tables, self.effort.to_csv(), self.settings.unlabelled, self.settings.pause_s]


def name_frames(task: tuple[np.ndarray, float, VocabularySettings]) -> Columns:
    """Learn a vocabulary from frames, given how many were expected, and give each its `word`."""
    frames, expected, settings = task
    vocabulary = learn_vocabulary(sample_frames([frames], expected, settings.seed), settings)
    return {"word": vocabulary.words(frames), "vocabulary": np.array([len(vocabulary.centres)])}


def run_trial(task: tuple[Documents, ModelSettings, Judge]) -> Columns:
    """Fit topics, and give a row of scores for each of the judge's places.

    `perplexity_gain` is the share of the log perplexity of a single topic that the model removes. Unlike perplexity,
    it has one scale for every vocabulary.
    """
    documents, settings, judge = task
    corpus, place = documents.corpus, ["recording", "channel"]
    model = fit_topics(corpus, settings)
    single = TopicModel.from_labels(corpus, np.zeros_like(model.labels), 1, settings)
    table = label_documents(documents, model, settings.background_db)
    runs = topic_runs(table, corpus)
    phrases = agreement(runs, judge.phrases, judge.effort, judge.settings).set_index(place)
    units = agreement(runs, judge.units, judge.effort, judge.settings.model_copy(update={"pause_s": 0})).set_index(
        place
    )
    table = table.assign(perplexity=model.perplexities(), single=single.perplexities())
    means = table.groupby(place)[["perplexity", "single"]].mean()
    columns = {
        "phrase_ari": phrases["ari"],
        "unit_ari": units["ari"],
        "equal_blocks_ari": phrases["equal_blocks_ari"],
        "perplexity": means["perplexity"],
        "perplexity_gain": 1 - np.log(means["perplexity"]) / np.log(means["single"]),
    }
    places = pd.MultiIndex.from_frame(judge.places())
    overall = {"coherence": model.coherence(), "topics_found": model.topics}
    return {name: values.reindex(places).to_numpy(float) for name, values in columns.items()} | {
        name: np.full(len(places), value) for name, value in overall.items()
    }
