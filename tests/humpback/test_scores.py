import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rorqual.humpback.scores import AgreementSettings, adjusted_rand, agreement

EFFORT = pd.DataFrame({"recording": ["a"], "channel": 1, "offset_s": 0.0, "duration_s": 100.0})
TRUTH = [(0, 20, "A"), (21, 40, "B"), (70, 90, "C")]


def scores(found, truth=TRUTH, **settings):
    def table(rows, column):
        return pd.DataFrame(rows, columns=["begin_s", "end_s", column]).assign(recording="a", channel=1)

    return agreement(
        table(found, "phrase_type"), {"a": table(truth, "label")}, EFFORT, AgreementSettings(**settings)
    ).iloc[0]


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=8, max_size=60))
def test_the_index_equals_scikit_learns(pairs):
    from sklearn.metrics import adjusted_rand_score

    first, second = np.array([*pairs, (8, 8), (9, 9)]).T
    assert adjusted_rand(first, second) == pytest.approx(adjusted_rand_score(first, second))


@pytest.mark.parametrize("unlabelled", ["ignore", "background"])
def test_the_truth_under_other_names_scores_one(unlabelled):
    row = scores([(begin, end, ord(name)) for begin, end, name in TRUTH], unlabelled=unlabelled)
    assert (row["ari"], row["coverage"], row["labelled_s"]) == (1, 1, 59)


def test_phrases_in_unlabelled_time_cost_only_when_it_is_background():
    found = [*TRUTH[:2], (40, 90, "C")]
    assert scores(found)["ari"] == 1
    assert scores(found, unlabelled="background")["ari"] < 0.8


def test_a_missed_theme_earns_nothing():
    row = scores(TRUTH[:2])
    assert row["ari"] < 0.8
    assert row["coverage"] == pytest.approx(39 / 59)
    assert scores([])["ari"] == 0


def test_a_phrase_lasts_through_a_short_pause():
    found = [(0, 15, "A"), *TRUTH[1:]]
    assert scores(found)["ari"] == 1
    assert scores(found, pause_s=0)["ari"] < 1


def test_one_true_type_has_no_index():
    assert np.isnan(scores(TRUTH, truth=[(0, 20, "A"), (50, 60, "")])["ari"])
