"""ROST (Girdhar et al. 2014): latent Dirichlet allocation in which a document leans on its neighbours in time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from rorqual.dsp.lanes import LANES, whole_vectors
from rorqual.humpback.topics import gibbs
from rorqual.humpback.topics.corpus import Corpus
from rorqual.settings import SeedSettings

MAX_TOPICS = 256
_COHERENCE_WORDS = 10
_COHERENCE_DOCUMENTS = 10_000


class RostSettings(SeedSettings):
    """The priors and neighbourhood default to those with the best ARI in the MBARI report."""

    topics: int = Field(default=30, ge=1, le=MAX_TOPICS, description="Topics to start with.")
    alpha: float = Field(default=0.0012, ge=1e-9, le=1e3, description="Prior on the topics in a document.")
    beta: float = Field(default=0.013, ge=1e-9, le=1e3, description="Prior on the words in a topic.")
    gamma: float = Field(
        default=0.015, ge=0, le=1e6, description="Weight of a new topic. 0 fixes the number of topics."
    )
    g_time: int = Field(default=4, ge=0, le=10**6, description="Documents on each side that count as neighbours.")
    neighbor_weight: float = Field(
        default=1.0, ge=0, le=1, description="Weight of a neighbour against the document itself. rostpy's is 0.5."
    )
    iterations: int = Field(default=50, ge=1, description="Gibbs sweeps over all the words.")


@dataclass(frozen=True, eq=False)
class TopicModel:
    """A topic for every word of a corpus, with the counts of words by topics and of documents by topics."""

    corpus: Corpus
    labels: np.ndarray
    by_word: np.ndarray
    by_document: np.ndarray
    settings: RostSettings

    @classmethod
    def from_labels(cls, corpus: Corpus, labels: np.ndarray, topics: int, settings: RostSettings) -> "TopicModel":
        """Count up labels from 0 to `topics - 1`, such as those of another sampler."""
        if len(labels) != len(corpus.words) or labels.min() < 0 or labels.max() >= topics:
            raise ValueError(f"each word needs one label from 0 to {topics - 1}")
        if corpus.words.max() >= corpus.vocabulary:
            raise ValueError(f"words must be from 0 to {corpus.vocabulary - 1}")
        labels = labels.astype(np.uint16, copy=False)
        by_word, by_document = (
            np.zeros((corpus.vocabulary, topics), np.int32),
            np.zeros((len(corpus), topics), np.int32),
        )
        gibbs.count(corpus.words, corpus.edges, labels, by_word, by_document)
        return cls(corpus, labels, by_word, by_document, settings)

    @property
    def topics(self) -> int:
        return int(self.by_word.shape[1])

    def phi(self) -> np.ndarray:
        """The chance of each word (rows) under each topic (columns)."""
        smoothed = self.by_word + self.settings.beta
        return np.asarray(smoothed / smoothed.sum(axis=0))

    def perplexities(self) -> np.ndarray:
        """Each document's perplexity, with its topic mixture taken from its own words alone."""
        corpus = self.corpus
        return np.asarray(
            gibbs.perplexities(corpus.words, corpus.edges, self.phi(), self.by_document, self.settings.alpha)
        )

    def likeliest_labels(self) -> np.ndarray:
        """Each word's most likely topic, in place of a sampled one."""
        corpus, settings = self.corpus, self.settings
        context = settings.alpha, settings.g_time, settings.neighbor_weight
        return np.asarray(
            gibbs.likeliest(corpus.words, corpus.edges, corpus.sequences, self.phi(), self.by_document, *context)
        )

    def coherence(self) -> float:
        """How often each topic's ten commonest words share a document: mean normalised pointwise mutual information.

        It is 1 for words that always come together, 0 for independent ones and -1 for words that never meet.
        """
        corpus = self.corpus
        every = -(-len(corpus) // _COHERENCE_DOCUMENTS)
        lengths, sampled = np.diff(corpus.edges), np.arange(len(corpus)) % every == 0
        tops = np.argsort(-self.by_word.T, kind="stable")[:, :_COHERENCE_WORDS]
        # Only those words get a row, and the rest share row 0.
        rows, chosen = np.zeros(corpus.vocabulary, np.intp), np.unique(tops)
        rows[chosen] = np.arange(len(chosen)) + 1
        holds = np.zeros((len(chosen) + 1, sampled.sum()), bool)
        documents = np.repeat(np.arange(sampled.sum()), lengths[sampled])
        holds[rows[corpus.words[np.repeat(sampled, lengths)]], documents] = True
        scores = []
        for top, counts in zip(tops, self.by_word.T, strict=True):
            present = holds[rows[top[counts[top] > 0]]].astype(float)
            if len(present) < 2:
                continue
            joint = present @ present.T / present.shape[1]
            first, second = np.triu_indices(len(present), 1)
            both, alone = joint[first, second], joint.diagonal()
            with np.errstate(divide="ignore", invalid="ignore"):
                information = np.log(both / (alone[first] * alone[second])) / -np.log(both)
            scores.append(np.select([both == 0, both == 1], [-1, 1], information).mean())
        return float(np.mean(scores)) if scores else np.nan


def fit_topics(corpus: Corpus, settings: RostSettings, advance: Callable[[float], None] | None = None) -> TopicModel:
    """Sample topics from a random start, calling `advance(1)` after each sweep. The same seed gives the same result.

    Topics are numbered from the commonest down. With `gamma` above 0 they can be born, up to `MAX_TOPICS`, and die.
    """
    rng, grows = np.random.default_rng(settings.seed), settings.gamma > 0
    labels = rng.integers(settings.topics, size=len(corpus.words), dtype=np.uint16)
    priors = settings.alpha, settings.beta, settings.gamma, settings.g_time, settings.neighbor_weight
    model = TopicModel.from_labels(corpus, labels, whole_vectors(settings.topics), settings)
    for state in rng.integers(2**64, size=settings.iterations, dtype=np.uint64):
        if grows and model.topics < MAX_TOPICS and model.by_word.any(axis=0).all():
            model = TopicModel.from_labels(corpus, model.labels, model.topics + LANES, settings)
        tables = model.labels, model.by_word, model.by_document, model.by_word.sum(0, np.int32, keepdims=True)
        slots = model.topics if grows else settings.topics
        gibbs.resample(corpus.words, corpus.edges, corpus.sequences, *tables, *priors, slots, state)
        if advance:
            advance(1)
    sizes = model.by_word.sum(axis=0)
    rank = np.argsort(np.argsort(-sizes, kind="stable")).astype(np.uint16)
    topics = int(np.count_nonzero(sizes)) if grows else settings.topics
    return TopicModel.from_labels(corpus, rank[model.labels], topics, settings)
