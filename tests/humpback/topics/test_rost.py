import itertools

import numpy as np
import pytest
from scipy.special import gammaln

from rorqual.errors import RorqualError
from rorqual.humpback.scores import adjusted_rand
from rorqual.humpback.topics.corpus import Corpus
from rorqual.humpback.topics.files import read_model, read_words, write_model
from rorqual.humpback.topics.gibbs import resample
from rorqual.humpback.topics.rost import RostSettings, TopicModel, fit_topics

PLANTED = np.arange(400) // 20 % 5


@pytest.fixture(scope="module")
def corpus():
    """Five topics of ten words each, which take turns, with one word in ten at random."""
    rng = np.random.default_rng(0)
    words = rng.integers(10, size=(400, 32)) + 10 * PLANTED[:, None]
    words = np.where(rng.random(words.shape) < 0.1, rng.integers(50, size=words.shape), words)
    return Corpus.cut(np.split(words.ravel(), [3200]), 32, 50)


@pytest.mark.parametrize("g_time", [0, 1, 4])
def test_planted_topics_are_recovered(corpus, g_time):
    """About one start in ten ends with two topics merged, so the median counts."""
    shared = {"topics": 5, "gamma": 0, "alpha": 0.5, "beta": 0.1, "g_time": g_time, "iterations": 200}
    models = [fit_topics(corpus, RostSettings(seed=seed, **shared)) for seed in range(5)]
    assert np.median([adjusted_rand(PLANTED, model.by_document.argmax(axis=1)) for model in models]) > 0.95


def test_topics_grow_from_one_only_with_gamma(corpus):
    fixed, grown = (
        fit_topics(corpus, RostSettings(topics=1, alpha=0.5, gamma=g, g_time=1, iterations=200)) for g in (0, 1)
    )
    assert fixed.topics == 1
    assert grown.topics > 16  # past the first width of the tables
    assert grown.perplexities().mean() < 0.7 * fixed.perplexities().mean()


def test_the_seed_decides_the_result(corpus):
    first, again, other = (fit_topics(corpus, RostSettings(seed=seed, iterations=5)).labels for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("sequences", "g_time", "groups"),
    [([[0, 0, 1, 1]], 0, [0, 0, 1, 1]), ([[0, 0, 1, 1]], 9, [0, 0, 0, 0]), ([[0, 0], [1, 1]], 9, [0, 0, 1, 1])],
    ids=["apart", "neighbours", "in two recordings"],
)
def test_samples_follow_the_exact_posterior(sequences, g_time, groups):
    """Two documents that are full neighbours act as one, and four words have few enough labellings to list."""
    topics, alpha, beta, words = 10, 0.1, 0.5, [0, 0, 1, 1]
    labellings = np.array(list(itertools.product(range(topics), repeat=4)))
    by_word, by_group = (
        np.einsum("lwk,wg->lgk", np.eye(topics)[labellings], np.eye(2)[rows]) for rows in (words, groups)
    )
    chance = np.exp(
        (gammaln(by_word + beta) + gammaln(by_group + alpha)).sum(axis=(1, 2))
        - gammaln(by_word.sum(axis=1) + 2 * beta).sum(axis=1)
    )
    corpus = Corpus.cut(list(map(np.array, sequences)), 2, 2)
    shared = {"topics": topics, "alpha": alpha, "beta": beta, "gamma": 0, "g_time": g_time, "iterations": 12}
    drawn = np.array([fit_topics(corpus, RostSettings(seed=seed, **shared)).labels for seed in range(1000)])
    for other in (1, 2):
        exact = np.average(labellings[:, 0] == labellings[:, other], weights=chance)
        assert (drawn[:, 0] == drawn[:, other]).mean() == pytest.approx(exact, abs=0.045)


def test_topics_past_the_first_vector_are_drawn_as_often_as_they_should():
    """Two words share a topic with a chance that is known exactly, and no topic is preferred."""
    topics, alpha, corpus = 37, 0.05, Corpus.cut([np.zeros(2, int)], 2, 1)
    tables = TopicModel.from_labels(corpus, np.zeros(2), 48, RostSettings())
    drawn = []
    for state in np.random.default_rng(0).integers(2**64, size=20_000, dtype=np.uint64):
        counts = tables.labels, tables.by_word, tables.by_document, tables.by_word.copy()
        resample(corpus.words, corpus.edges, corpus.sequences, *counts, alpha, 0.5, 0.0, 0, 1.0, topics, state)
        drawn.append(tables.labels.copy())
    first, second = np.transpose(drawn)
    assert (first == second).mean() == pytest.approx((1 + alpha) / (1 + topics * alpha), abs=0.015)
    np.testing.assert_allclose(np.bincount(second), len(drawn) / topics, rtol=0.25)


@pytest.mark.parametrize("g_time", [0, 7, 10**6])
def test_parts_sampled_abreast_keep_their_counts_and_reach_every_word(g_time):
    """The documents are uneven, and sequences end inside the parts."""
    rng = np.random.default_rng(0)
    corpus = Corpus.cut([rng.integers(50, size=size) for size in (4001, 3, 777, 6100)], 23, 50)
    model = TopicModel.from_labels(corpus, np.full(len(corpus.words), 31), 32, RostSettings())
    counts = model.labels, model.by_word, model.by_document, model.by_word.sum(0, np.int32, keepdims=True)
    resample(corpus.words, corpus.edges, corpus.sequences, *counts, 0.1, 0.5, 0.0, g_time, 1.0, 20, np.uint64(1))
    recounted = TopicModel.from_labels(corpus, model.labels, 32, RostSettings())
    assert model.labels.max() < 20
    assert np.array_equal(model.by_word, recounted.by_word)
    assert np.array_equal(model.by_document, recounted.by_document)


@pytest.mark.parametrize("g_time", [0, 3, 1000])
def test_likeliest_topics_weigh_the_neighbours_in_one_sequence(corpus, g_time):
    settings = RostSettings(g_time=g_time, neighbor_weight=0.5, iterations=2)
    model, place = fit_topics(corpus, settings), np.arange(400)
    near = (np.abs(place[:, None] - place) <= g_time) & ((place[:, None] < 100) == (place < 100))
    context = (0.5 * near + 0.5 * np.eye(400)) @ model.by_document + settings.alpha
    expected = (model.phi()[corpus.words] * context.repeat(32, axis=0)).argmax(axis=1)
    assert np.array_equal(model.likeliest_labels(), expected)


def test_perplexity_equals_rostpys_on_the_same_counts(corpus):
    rostpy = pytest.importorskip("rostpy")
    peer = rostpy.ROST_t(50, 8, 0.1, 0.05, 0.01)
    for cell, words in enumerate(corpus.words.reshape(400, 32).tolist()):
        peer.add_observation([cell], words)
    for _ in range(10):
        rostpy.parallel_refine(peer, 1)
    labels = np.concatenate([peer.get_topics_for_pose([cell]) for cell in range(400)])
    model = TopicModel.from_labels(corpus, labels, 8, RostSettings(alpha=0.1, beta=0.05))
    assert model.by_word.T.tolist() == peer.get_topic_model()
    np.testing.assert_allclose(model.perplexities(), [peer.perplexity([cell], True) for cell in range(400)], rtol=1e-5)


def test_planted_topics_are_more_coherent_than_random_ones(corpus):
    labellings = corpus.words // 10, corpus.words % 5
    planted, mixed = (TopicModel.from_labels(corpus, each, 5, RostSettings()).coherence() for each in labellings)
    assert planted > 0.6
    assert mixed < 0.1


def test_rosts_files_hold_the_whole_model(corpus, tmp_path):
    model = fit_topics(corpus, RostSettings(iterations=3))
    write_model(tmp_path, model, 512 * (np.arange(400) + (np.arange(400) >= 100)))
    again = read_model(tmp_path)
    assert again.corpus.sequences.tolist() == [0, 100, 400]
    assert np.array_equal(again.labels, model.labels)
    assert np.array_equal(again.by_word, model.by_word)
    np.testing.assert_allclose(np.loadtxt(tmp_path / "perplexity.csv", delimiter=",")[:, 1], again.perplexities(), 1e-5)


def test_words_survive_a_spreadsheet(tmp_path):
    (path := tmp_path / "words.csv").write_bytes(b"\xef\xbb\xbf0;1;2;3\r\n\r\n500;4;;\r\n1000;;;\r\n")
    documents = read_words([str(path)])
    assert documents.corpus.words.tolist() == [1, 2, 3, 4]
    assert documents.table["end_s"].tolist() == [0.5, 1.0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1\n5,-2", "line 2: '-2'"),
        ("5,1\n5,2", "line 2: timestamps"),
        ("0,70000", "over the limit"),
        ("", "no words"),
    ],
)
def test_a_bad_word_file_is_explained(tmp_path, text, cause):
    (path := tmp_path / "words.csv").write_text(text)
    with pytest.raises(RorqualError, match=cause):
        read_words([str(path)])
