"""Average-linkage clustering that respects given types and heeds the order in which things are sung."""

from collections.abc import Callable

import numpy as np
import scipy.sparse

_MAJORITY = 0.5  # asking for more agreement would make a new type of every group that is torn between two
_DOUBT = 4  # steps between two groups that it takes to half believe their order


def merge_groups(
    distances: np.ndarray, group: np.ndarray, limit: float, given: np.ndarray, follows: np.ndarray
) -> np.ndarray:
    """Merge groups of items until none are within `limit`, and return each item's group, numbered from 0.

    A whale sings its types in a fixed order, but goes back and forth between variants of one type. So two groups
    count as farther apart if one always leads to the other, and as nearer if each leads to the other.

    Args:
        distances: Between all items.
        group: Each item's group to begin with.
        limit: The greatest mean distance at which two groups merge.
        given: Each item's type, if known, else -1. One type's groups always merge, and two types' never do.
        follows: Whether each item was sung straight after the one before it.
    """
    group = _join_given(group, given)
    members = membership(group)
    sums, steps = members @ (members @ distances).T, count_steps(group, follows)
    sizes, named = np.bincount(group).astype(np.float32), np.bincount(group, given >= 0)

    def distances_from(k: int) -> np.ndarray:
        to, back = steps[k], steps[:, k]
        order = (np.abs(to - back) - 2 * np.minimum(to, back)) / (to + back + _DOUBT)
        return np.where(named * named[k], np.inf, sums[k] / (sizes * sizes[k]) + limit / 2 * order)

    def absorb(kept: int, gone: int) -> list[int]:
        pool(kept, gone, sums, steps, sizes, named)
        return [kept]

    return agglomerate(len(sizes), distances_from, absorb, limit)[group]


def consensus(tries: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The groups on which most of several groupings agree. `tries` has a row for each, and `given` is as above."""
    cells, group = np.unique(tries, axis=1, return_inverse=True)
    parted = (cells[:, :, None] != cells[:, None]).mean(axis=0, dtype=np.float32)
    return merge_groups(parted[np.ix_(group, group)], group, _MAJORITY, given, np.zeros(len(group), bool))


def agglomerate(
    count: int, distances_from: Callable[[int], np.ndarray], absorb: Callable[[int, int], list[int]], limit: float
) -> np.ndarray:
    """Merge the nearest two of `count` groups again and again, and return what each became part of.

    Args:
        count: The number of groups.
        distances_from: Gives the distance from one group to each.
        absorb: Is told the group that is kept and the group that goes into it. Returns those whose distances change.
        limit: The greatest distance at which two groups merge.
    """
    alive, merged = np.ones(count, bool), np.arange(count)
    between = np.array([distances_from(k) for k in range(count)])
    between = np.maximum(between, between.T)  # rounding must not make the two halves differ
    np.fill_diagonal(between, np.inf)
    nearest = between.min(axis=1)
    while nearest[kept := int(nearest.argmin())] <= limit:
        gone = int(between[kept].argmin())
        alive[gone], merged[merged == gone] = False, kept
        stale = np.zeros(count, bool)
        for k in {gone, *absorb(kept, gone)}:
            stale |= (between[k] <= nearest) & np.isfinite(nearest)
            between[k] = between[:, k] = np.where(alive, distances_from(k), np.inf) if alive[k] else np.inf
            between[k, k], stale[k] = np.inf, True
            nearest = np.minimum(nearest, between[k])
        nearest[stale] = between[stale].min(axis=1)
    return np.unique(merged, return_inverse=True)[1]


def pool(kept: int, gone: int, *tables: np.ndarray) -> None:
    """Add one group's figures to another's, in tables that have an entry for each group or each pair of groups."""
    for table in tables:
        table[kept] += table[gone]
        if table.ndim > 1:
            table[:, kept] += table[:, gone]


def count_steps(group: np.ndarray, follows: np.ndarray) -> np.ndarray:
    """How often the group of the row led straight to that of the column."""
    steps = np.zeros((group.max() + 1,) * 2, np.float32)
    np.add.at(steps, (group[:-1][follows[1:]], group[1:][follows[1:]]), 1)
    return steps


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
