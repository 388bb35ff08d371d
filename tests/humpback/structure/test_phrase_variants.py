import numpy as np
import pytest

from rorqual.humpback.structure.clustering import consensus
from rorqual.humpback.structure.variants import join_variants


def joined(songs, distance=0.2, named=False):
    """Whether x and y are joined. They are `distance` apart, and far from the rest. A letter is two phrases."""
    letters = np.repeat(list("".join(songs)), 2)
    follows = np.concatenate([np.arange(2 * len(song)) > 0 for song in songs])
    group, near = np.unique(letters, return_inverse=True)[1], np.isin(letters, ["x", "y"])
    distances = np.where(near & near[:, None], distance, 1.0) * (group != group[:, None])
    given = np.where(named & near, group, -1)
    found = join_variants(distances, distances, group, 0.29, given, follows)
    assert len(set(found[~near])) == len(set(group[~near]))
    return len(set(found[near])) == 1


@pytest.mark.parametrize(
    ("songs", "expected"),
    [
        (["abxcd" * 4, "abycd" * 4], True),  # each singer has its own form
        (["abxycd", "abyxcd"] * 4, True),
        (["abxycd"] * 8, False),  # one always leads to the other
        (["axbcyd" * 8], False),  # two places in the song
    ],
)
def test_their_places_in_the_song_decide_whether_near_groups_join(songs, expected):
    assert joined(songs) == expected


@pytest.mark.parametrize("reason", [{"named": True}, {"distance": 0.7}])
def test_groups_in_one_place_stay_apart_if_named_or_unlike(reason):
    assert not joined(["abxcd" * 4, "abycd" * 4], **reason)


def test_the_consensus_overrules_one_try_in_five():
    tries = np.array([[0, 0, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0], [0, 1, 2, 2]])
    group = consensus(tries, np.full(4, -1))
    assert group[0] == group[1] != group[2] == group[3]
