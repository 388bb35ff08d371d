"""Second thoughts on a transcript's phrase types, from the units that each type is made of.

Alignment weighs every unit alike, and so misses the few that tell two near types apart.
Here each type is a multinomial over the labels as written, and the types are the states of a hidden Markov model.
"""

import numpy as np
import scipy.sparse

from rorqual.humpback.structure.clustering import membership, steadiest
from rorqual.humpback.structure.stream import Phrases

_ROUNDS = 5
_DOUBT = 25  # units of the song at large that are added to each type, so that no unit is impossible in it
_DISTANCE, _CHANGE = 10, 5  # in nats: a distance of 1 from a type's members, and a change of type between phrases


def count_parts(phrases: Phrases, parts: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """How often each phrase holds each part, given the parts of each label."""
    shape = len(phrases), parts.shape[0]
    return (
        scipy.sparse.csr_array((phrases.units.count.astype(float), phrases.units.sounds, phrases.edges), shape) @ parts
    )


def revise_groups(
    counts: scipy.sparse.csr_array,
    distances: np.ndarray,
    group: np.ndarray,
    reach: float,
    given: np.ndarray,
    follows: np.ndarray,
) -> np.ndarray:
    """Move phrases to their likeliest groups, and return each one's group, numbered from 0.

    Args:
        counts: From `count_parts`.
        distances: Between all phrases.
        group: Each phrase's group to begin with, numbered from 0.
        reach: The greatest mean distance from a phrase to a group that it may move to.
        given: Each phrase's type, if known, else -1. Those that are known stay where they are.
        follows: Whether each phrase was sung straight after the one before it.
    """
    for _ in range(_ROUNDS):
        sizes = np.bincount(group)
        to_group = (membership(group) @ distances).T / sizes
        allowed = ((to_group <= reach) & (given < 0)[:, None]) | (group[:, None] == np.arange(len(sizes)))
        costs = np.where(allowed, _surprise(counts, group) + _DISTANCE * to_group - np.log(sizes), np.inf)
        group = np.unique(steadiest(costs, _CHANGE * follows), return_inverse=True)[1]
    return group


def _surprise(counts: scipy.sparse.csr_array, group: np.ndarray) -> np.ndarray:
    """Minus the log likelihood of each phrase in each group. A phrase is left out of its own group's counts."""
    usual = _DOUBT * counts.sum(axis=0).clip(min=1) / counts.sum()
    pooled = (membership(group) @ counts).toarray() + usual
    totals, held = pooled.sum(axis=1), counts.tocoo()
    surprise = counts @ -np.log(pooled / totals[:, None]).T
    shares = (pooled[group[held.row], held.col] - held.data) / (totals[group] - counts.sum(axis=1))[held.row]
    surprise[np.arange(len(group)), group] = np.bincount(held.row, -held.data * np.log(shares), len(group))
    return surprise
