"""Join groups of a transcript's phrases that are variants of one type, by the place that they hold in the song.

Units alone do not settle it: one changed unit may make a new type, or only a singer's own form of an old one.
But variants follow and lead to the same phrases, and singers pass between them in both directions, while two
types are sung in a fixed order. Each of those two signs is weighed as a Bayes factor.
"""

import numpy as np
from scipy.special import betaln, gammaln

from rorqual.humpback.structure.clustering import agglomerate, count_steps, membership, pool

_SPREAD = 0.8  # the share of two groups' own spread that is not held against them
_EVIDENCE = 0.07  # the distance that a unit of evidence is worth
_ESTABLISHED = 0.055  # the distance added for each e-fold in the number of runs of the rarer group
_NEIGHBOUR_DOUBT = 20  # steps, shared among all groups, that are added to those seen from each
_ONE_WAY = 0.3  # both parameters of the beta prior on which of two types comes first


def join_variants(
    as_written: np.ndarray, by_role: np.ndarray, group: np.ndarray, limit: float, given: np.ndarray, follows: np.ndarray
) -> np.ndarray:
    """Return each phrase's group, numbered from 0, once variants are joined.

    Args:
        as_written: Distances between all phrases, in which different labels are mostly different units.
        by_role: The same, in which labels are alike if they come between the same neighbours.
        group: Each phrase's group to begin with, numbered from 0.
        limit: The greatest distance at which two groups join, where their places say nothing.
        given: Each phrase's type, if known, else -1. Two types never join.
        follows: Whether each phrase was sung straight after the one before it.
    """
    members = membership(group)
    written_sums, role_sums = (members @ (members @ each).T for each in (as_written, by_role))
    sizes, named = np.bincount(group), np.bincount(group, given >= 0)
    runs = np.bincount(group, (given < 0) & (~follows | (group != np.roll(group, 1)))).clip(min=1)
    steps = count_steps(group, follows)
    np.fill_diagonal(steps, 0)
    leaving, entering = steps.sum(axis=1), steps.sum(axis=0)
    total = runs.sum()

    def apart(sums: np.ndarray, k: int) -> np.ndarray:
        spread = np.diag(sums) / sizes**2
        return sums[k] / (sizes * sizes[k]) - _SPREAD * (spread + spread[k]) / 2

    def distances_from(k: int) -> np.ndarray:
        prior = _NEIGHBOUR_DOUBT * runs / total
        neighbours = _same_neighbours(steps, leaving, prior, k) + _same_neighbours(steps.T, entering, prior, k)
        # Runs are not independent, so the evidence counts for less and less as it mounts.
        evidence = np.arcsinh(neighbours / 2) + np.arcsinh(_either_order(steps[k], steps[:, k]))
        distance = apart(role_sums, k)
        # Between groups that were seldom sung, a shared role may be chance, and the labels count as written.
        doubt = (apart(written_sums, k) - distance) / (runs + runs[k] - 1)
        against = doubt + _ESTABLISHED * np.log(np.minimum(runs, runs[k])) - _EVIDENCE * evidence
        return np.where((distance + against <= limit) & (named * named[k] == 0), distance, np.inf)

    def absorb(kept: int, gone: int) -> list[int]:
        rarer = min(kept, gone, key=lambda k: runs[k])
        neighbours = np.flatnonzero(steps[rarer] + steps[:, rarer])  # they may now share a neighbour with others
        pool(kept, gone, written_sums, role_sums, steps, sizes, runs, named, leaving, entering)
        leaving[kept] -= steps[kept, kept]
        entering[kept] -= steps[kept, kept]
        steps[gone] = steps[:, gone] = steps[kept, kept] = leaving[gone] = entering[gone] = 0
        return [kept, *neighbours]

    return agglomerate(len(sizes), distances_from, absorb, 2 * limit)[group]


def _same_neighbours(steps: np.ndarray, totals: np.ndarray, prior: np.ndarray, k: int) -> np.ndarray:
    """The log Bayes factor that group `k` and each other group lead to the rest in the same proportions."""
    reached = np.flatnonzero(steps[k])
    shared = _pooling_gain(steps[k, reached], steps[:, reached], prior[reached]).sum(axis=1)
    others = (_NEIGHBOUR_DOUBT - prior - prior[k]).clip(min=prior.min())
    return shared - _pooling_gain(totals[k] - steps[k], totals - steps[:, k], others)


def _pooling_gain(ours: np.ndarray, theirs: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """One term of the log ratio of Dirichlet-multinomial likelihoods, for two counts together and apart."""
    return gammaln(ours + theirs + prior) + gammaln(prior) - gammaln(ours + prior) - gammaln(theirs + prior)


def _either_order(to: np.ndarray, back: np.ndarray) -> np.ndarray:
    """The log Bayes factor that steps between two groups go either way alike, and not mostly one way."""
    return (to + back) * np.log(0.5) - betaln(to + _ONE_WAY, back + _ONE_WAY) + betaln(_ONE_WAY, _ONE_WAY)
