"""Average-linkage clustering that respects given types and heeds the order in which things are sung."""

import numpy as np
import scipy.sparse

_DOUBT = 4  # steps between two groups that it takes to half believe their order


def merge_groups(
    distances: np.ndarray, group: np.ndarray, limit: float, given: np.ndarray, follows: np.ndarray
) -> np.ndarray:
    """Merge groups of items until none are within `limit`, and return each item's group, numbered from 0.

    Args:
        distances: Between all items.
        group: Each item's group to begin with.
        limit: The greatest mean distance at which two groups merge.
        given: Each item's type, if known, else -1. One type's groups always merge, and two types' never do.
        follows: Whether each item was sung straight after the one before it.
    """
    group = _join_given(group, given)
    members = membership(group)
    sums = members @ (members @ distances).T
    steps = np.zeros_like(sums)
    np.add.at(steps, (group[:-1][follows[1:]], group[1:][follows[1:]]), 1)
    named = np.bincount(group, given >= 0) > 0
    return merge_nearest(sums, np.bincount(group).astype(np.float32), steps, named, limit, limit / 2)[group]


def merge_nearest(
    sums: np.ndarray, sizes: np.ndarray, steps: np.ndarray, named: np.ndarray, limit: float, order_weight: float
) -> np.ndarray:
    """Merge the nearest groups again and again, and return what each became part of. The arrays are used up.

    A whale sings its types in a fixed order, but goes back and forth between variants of one type. So two groups
    count as farther apart if one always leads to the other, and as nearer if each leads to the other.

    Args:
        sums: Of the distances between the members of each two groups.
        sizes: Their numbers of members.
        steps: How often the group of the row led to that of the column.
        named: Groups of which no two may merge.
        limit: The greatest distance at which two groups merge.
        order_weight: The most that order adds to a distance, or takes from it.
    """
    alive = np.ones(len(sizes), bool)

    def distances_from(k: int) -> np.ndarray:
        to, back = steps[k], steps[:, k]
        order = (np.abs(to - back) - 2 * np.minimum(to, back)) / (to + back + _DOUBT)
        row = np.where(alive & ~(named & named[k]), sums[k] / (sizes * sizes[k]) + order_weight * order, np.inf)
        row[k] = np.inf
        return row

    between = np.array([distances_from(k) for k in range(len(sizes))])
    between = np.maximum(between, between.T)  # rounding must not make the two halves differ
    nearest, merged = between.min(axis=1), np.arange(len(sizes))
    while nearest[kept := int(nearest.argmin())] <= limit:
        gone = int(between[kept].argmin())
        stale = alive & (np.minimum(between[kept], between[gone]) <= nearest)
        for table in sums, steps:
            table[kept] += table[gone]
            table[:, kept] += table[:, gone]
        sizes[kept] += sizes[gone]
        named[kept] |= named[gone]
        alive[gone], merged[merged == gone] = False, kept
        between[gone] = between[:, gone] = np.inf
        between[kept] = between[:, kept] = distances_from(kept)
        nearest = np.minimum(nearest, between[kept])
        nearest[stale] = between[stale].min(axis=1)
    return np.unique(merged, return_inverse=True)[1]


def membership(group: np.ndarray) -> scipy.sparse.csr_array:
    """Groups by items: 1 where the item is in the group."""
    return scipy.sparse.csr_array((np.ones(len(group), np.float32), (group, np.arange(len(group)))))


def steadiest(costs: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The cheapest column for each row of `costs`, where taking another than the last row's adds `change[row]`."""
    totals = costs.astype(float)
    for row in range(1, len(totals)):
        totals[row] += np.minimum(totals[row - 1], totals[row - 1].min() + change[row])
    chosen = totals.argmin(axis=1)
    for row in range(len(totals) - 1, 0, -1):
        if totals[row - 1, chosen[row]] <= totals[row - 1].min() + change[row]:
            chosen[row - 1] = chosen[row]
    return chosen


def _join_given(group: np.ndarray, given: np.ndarray) -> np.ndarray:
    type_of = np.full(group.max() + 1, -1)
    np.maximum.at(type_of, group, given)
    return np.unique(np.where(type_of[group] >= 0, -1 - type_of[group], group), return_inverse=True)[1]
