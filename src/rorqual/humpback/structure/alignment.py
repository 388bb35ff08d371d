"""Distances between phrases, by dynamic time warping over their units.

One unit may match several in a row, so a phrase stays near itself when a series grows longer or shorter.
A distance is the weighted mean unlikeness of the matched units, from 0 to 1.
"""

import numba
import numpy as np

from rorqual.humpback.structure.stream import Phrases

FAR = 9.0
"""The distance where there is nothing to compare."""

_STRETCH = 0.1  # added when a unit is matched twice, while phrase boundaries are still open
_TILE = 64  # phrases whose units are compared with all others at once


@numba.njit(cache=True, fastmath=True)
def _warp(unlike: np.ndarray, down: np.ndarray, across: np.ndarray, stretch: float, out: np.ndarray) -> None:
    """Fill `out[j]` with the distance from all the rows to columns 0 to `j`, given the weights of both."""
    out[: len(across)] = 1e9
    total = 0.0
    for i in range(len(down)):
        total += down[i]
        diagonal, left = 1e9 if i else 0.0, 1e9
        for j in range(len(across)):
            cost, above = unlike[i, j], out[j]
            left = min(
                diagonal + cost * (down[i] + across[j]),
                above + (cost + stretch) * down[i],
                left + (cost + stretch) * across[j],
            )
            out[j], diagonal = left, above
    for j in range(len(across)):
        total += across[j]
        out[j] /= total


@numba.njit(cache=True)
def repeat_distances(unlike: np.ndarray, weight: np.ndarray, most: np.ndarray) -> np.ndarray:
    """At `[i, a, b]`, the distance from the `a + 1` units that start at `i` to the `b + 1` units after them.

    A phrase that starts at `i` holds no more than `most[i]` units.
    """
    distances = np.full((len(weight), most.max(), most.max()), FAR, np.float32)
    for i in range(len(weight)):
        for j in range(i + 1, min(i + most[i] + 1, len(weight))):
            last = j + most[j]
            _warp(unlike[i:j, j:last], weight[i:j], weight[j:last], _STRETCH, distances[i, j - i - 1])
    return distances


@numba.njit(cache=True)
def nearest_distances(
    unlike: np.ndarray, known_weight: np.ndarray, edges: np.ndarray, weight: np.ndarray, most: np.ndarray
) -> np.ndarray:
    """At `[i, a]`, the distance from the `a + 1` units that start at `i` to the nearest of the phrases in the rows."""
    nearest, each = np.full((len(weight), most.max()), FAR, np.float32), np.empty(most.max(), np.float32)
    for k in range(len(edges) - 1):
        rows = slice(edges[k], edges[k + 1])
        for i in range(len(weight)):
            _warp(unlike[rows, i : i + most[i]], known_weight[rows], weight[i : i + most[i]], _STRETCH, each)
            for a in range(most[i]):
                nearest[i, a] = min(nearest[i, a], each[a])
    return nearest


@numba.njit(cache=True)
def _all_pairs(
    unlike: np.ndarray, down: np.ndarray, row_edges: np.ndarray, across: np.ndarray, column_edges: np.ndarray
) -> np.ndarray:
    distances, each = np.empty((len(row_edges) - 1, len(column_edges) - 1), np.float32), np.empty_like(unlike[0])
    for p in range(len(row_edges) - 1):
        rows = slice(row_edges[p], row_edges[p + 1])
        for q in range(len(column_edges) - 1):
            first, last = column_edges[q], column_edges[q + 1]
            _warp(unlike[rows, first:last], down[rows], across[first:last], 0.0, each)
            distances[p, q] = each[last - first - 1]
    return distances


def successive_distances(phrases: Phrases) -> tuple[np.ndarray, np.ndarray]:
    """From each phrase to the next: when aligned, and when their units are paired at random."""
    aligned, shuffled = np.empty((2, len(phrases) - 1))
    for top in range(0, len(aligned), _TILE):
        tile = phrases[top : top + _TILE + 1]
        unlike, shares, edges = tile.units.unlike(tile.units), tile.shares, tile.edges
        aligned[top : top + _TILE] = np.diag(_all_pairs(unlike, shares, edges, shares, edges), 1)
        sums = np.add.reduceat(np.add.reduceat(unlike * shares * shares[:, None], edges[:-1]), edges[:-1], axis=1)
        shuffled[top : top + _TILE] = np.diag(sums, 1)
    return aligned, shuffled


def phrase_distances(first: Phrases, second: Phrases | None = None) -> np.ndarray:
    """The distance from each of `first` to each of `second`, or among `first` alone."""
    distances = np.zeros((len(first), len(first if second is None else second)), np.float32)
    for top in range(0, len(first) if distances.size else 0, _TILE):
        rows, columns = first[top : top + _TILE], first[: top + _TILE] if second is None else second
        tile = _all_pairs(rows.units.unlike(columns.units), rows.shares, rows.edges, columns.shares, columns.edges)
        distances[top : top + _TILE, : len(columns)] = tile
    if second is None:
        distances = np.tril(distances, -1)
        distances += distances.T
    return distances
