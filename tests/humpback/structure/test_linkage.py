import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from rorqual.humpback.structure.clustering import merge_groups, steadiest


def merged(distances, limit, types=None, follows=False):
    count = len(distances)
    types = np.full(count, -1) if types is None else np.array(types)
    return merge_groups(distances, np.arange(count), limit, types, np.full(count, follows))


@given(st.integers(0, 1000), st.integers(2, 40), st.floats(0.05, 1))
def test_without_order_or_labels_it_is_average_linkage(seed, count, limit):
    distances = pdist(np.random.default_rng(seed).random((count, 2)))
    ours, theirs = merged(squareform(distances), limit), fcluster(linkage(distances, "average"), limit, "distance")
    assert ((ours[:, None] == ours) == (theirs[:, None] == theirs)).all()


def test_distances_that_rounding_left_unequal_still_merge():
    distances = squareform(pdist(np.random.default_rng(0).random((30, 2))))
    assert not merged(distances + np.triu(distances) * 1e-7, 2).any()


def test_labels_join_and_part_groups():
    group = merged(squareform(pdist([[0], [0.1], [5], [5.1]])), 1, [0, -1, 0, 1])
    assert group[0] == group[2] != group[3]


@pytest.mark.parametrize(("order", "groups"), [("aabbx" * 8, 3), ("ababx" * 4 + "babax" * 4, 2)])
def test_sounds_sung_in_a_fixed_order_stay_apart_and_variants_merge(order, groups):
    places = [[{"a": 0, "b": 1, "x": 9}[letter]] for letter in order]
    assert merged(squareform(pdist(places)), 1, follows=True).max() + 1 == groups


@given(st.integers(0, 1000))
def test_steadiest_finds_the_cheapest_path(seed):
    rng = np.random.default_rng(seed)
    costs, change = rng.random((5, 3)), rng.random(5)
    paths = np.array(list(itertools.product(range(3), repeat=5)))
    totals = costs[np.arange(5), paths].sum(axis=1) + (np.diff(paths) != 0) @ change[1:]
    assert steadiest(costs, change).tolist() == paths[totals.argmin()].tolist()
