import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rorqual.humpback.comparison.phrase_types import match_types
from rorqual.humpback.comparison.similarity import Pool, dice, lsi
from rorqual.humpback.comparison.trees import grow_tree
from rorqual.humpback.comparison.weighted import weighted_lsi

PLAIN = 1 - np.eye(128)


@pytest.mark.parametrize(
    ("first", "second", "index"),
    [("ABCD", "ABXD", 0.75), ("ABCD", "CDAB", 1), ("ABCDE", "AB", 0.4), ("ABC", "XYZ", 0), ("", "", 0)],
)
def test_levenshtein_similarity(first, second, index):
    assert lsi([first, second])[0, 1] == pytest.approx(index)


@given(st.lists(st.text("ABCDE", min_size=1, max_size=7), min_size=2, max_size=5))
def test_whole_costs_give_the_plain_index(songs):
    plain = lsi(songs)
    np.testing.assert_allclose(plain, plain.T)
    np.testing.assert_allclose(weighted_lsi(songs, PLAIN), plain)


def test_a_like_theme_costs_part_of_an_edit():
    costs = PLAIN.copy()
    costs[ord("C"), ord("X")] = costs[ord("X"), ord("C")] = 0.2
    assert weighted_lsi(["ABCD", "XDAB", "ABYD"], costs)[0].tolist() == pytest.approx([1, 0.95, 0.75])


def test_dice():
    assert dice(np.array([[3, 1, 1, 0], [0, 1, 0, 9]]))[0, 1] == pytest.approx(2 * 1 / (3 + 2))


def test_the_set_median_is_the_most_central_song_and_then_the_fullest():
    assert Pool(["ABXDEF", "ABCD", "ABCD", "ABC"]).median() == "ABCD"
    assert Pool(["ABC", "ABCD"]).median() == "ABCD"


def test_support_tells_a_firm_branch_from_one_shared_theme():
    songs = {"a": "ABCDEF", "a'": "ABCDEG", "b": "MNOPQZ", "c": "STUVWZ"}
    tree = grow_tree(list(songs), [Pool([song]) for song in songs.values()], 200, seed=0)
    support = tree.branches()
    assert support[frozenset({"a", "a'"})] > 0.95
    assert 0.5 < support[frozenset("bc")] < 0.8  # Z is drawn in about 1 - 1/e of resamples
    assert "('a':0.166667,'a''':0.166667)" in tree.newick()


@pytest.mark.parametrize("songs", [["ABC"] * 4, ["AB", "CD", "EF", "GH"]])
def test_ties_make_no_branch(songs):
    assert grow_tree(list("wxyz"), [Pool([song]) for song in songs], 20, seed=0).branches() == {}


def test_types_match_one_to_one_and_only_within_reach():
    place = np.array([0, 0.05, 0.6, 0.01, 0.95])
    sets = match_types(abs(place[:, None] - place), np.array(list("aaabb")), np.full(5, 0.3))
    assert sets.tolist() == [0, 1, 2, 0, 3]
