"""Levenshtein similarity in which swapping one symbol for a like one costs less than a whole edit."""

from collections.abc import Sequence

import numba
import numpy as np

from rorqual.humpback.comparison.similarity import distinct_songs


def weighted_lsi(songs: Sequence[str], costs: np.ndarray, *, cyclic: bool = True) -> np.ndarray:
    """As `lsi`, but swapping `a` for `b` costs `costs[ord(a), ord(b)]`, from 0 to 1. Phrases are not `cyclic`."""
    distinct, which = distinct_songs(songs)
    symbols = np.array([ord(symbol) for song in distinct for symbol in song], np.int64)
    edges = np.cumsum([0, *map(len, distinct)])
    return _similarities(symbols, edges, np.ascontiguousarray(costs, float), cyclic)[np.ix_(which, which)]


@numba.njit(cache=True)
def _similarities(symbols: np.ndarray, edges: np.ndarray, costs: np.ndarray, cyclic: bool) -> np.ndarray:
    similarity = np.eye(len(edges) - 1)
    row = np.empty(np.diff(edges).max() + 1)
    for i in range(len(similarity)):
        for j in range(i):
            first, second = symbols[edges[i] : edges[i + 1]], symbols[edges[j] : edges[j + 1]]
            longer = max(len(first), len(second), 1)
            edits = float(longer)
            for turn in range(len(first) if cyclic else 1):
                edits = min(edits, _edits(first, turn, second, costs, row))
            similarity[i, j] = similarity[j, i] = 1 - edits / longer
    return similarity


@numba.njit(cache=True)
def _edits(first: np.ndarray, turn: int, second: np.ndarray, costs: np.ndarray, row: np.ndarray) -> float:
    for j in range(len(second) + 1):
        row[j] = j
    for i in range(len(first)):
        symbol = first[(i + turn) % len(first)]
        diagonal, row[0] = row[0], i + 1
        for j in range(len(second)):
            swap, diagonal = diagonal + costs[symbol, second[j]], row[j + 1]
            row[j + 1] = min(swap, row[j] + 1, diagonal + 1)
    return row[len(second)]
