"""What a transcript itself says about its unit labels: which are alike, and which open phrases."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from rorqual.humpback.structure.stream import Distances

MOST_LABELS = 3000


@dataclass(frozen=True)
class Vocabulary:
    """What the labels tell of phrase types, beyond the distances between them as written."""

    parts: scipy.sparse.csr_array
    """From `label_parts`."""
    by_role: Distances
    """Small between labels that come between the same neighbours."""


def name_likeness(names: Sequence[str]) -> np.ndarray:
    """From 0 to 1, by the words that two labels share: "AM(S)" is like "AM", and "low moan" like "moan"."""
    words: dict[str, int] = {}
    rows, columns, weights = [], [], []
    for row, name in enumerate(names):
        for bracket, word in re.findall(r"(\(?)([^\W\d_]+|\d+)", name.casefold()):
            rows.append(row)
            columns.append(words.setdefault(word, len(words)))
            weights.append(1.0 if bracket else 2.0)
    return _cosines(scipy.sparse.csr_array((weights, (rows, columns)), shape=(len(names), len(words))))


def label_parts(names: Sequence[str]) -> scipy.sparse.csr_array:
    """Labels by the sounds that they name. People write a compound unit with a hyphen: "SC-E" is "SC" and "E"."""
    parts = [name.split("-") for name in names]
    columns = np.unique([part for each in parts for part in each], return_inverse=True)[1]
    return scipy.sparse.csr_array((np.ones(len(columns)), columns, np.cumsum([0, *map(len, parts)])))


def context_likeness(labels: np.ndarray, edges: np.ndarray, size: int) -> np.ndarray:
    """From 0 to 1, by what comes before and after: another label, or an edge. `labels` are numbers below `size`."""
    marked = np.insert(labels, edges, size)
    steps = scipy.sparse.csr_array((np.ones(len(marked) - 1), (marked[:-1], marked[1:])), shape=(size + 1, size + 1))
    return (_cosines(steps.sqrt()) + _cosines(steps.T.sqrt()))[:size, :size] / 2


def blend(*likenesses: np.ndarray) -> np.ndarray:
    """One likeness from several, any of which can make two labels alike."""
    likeness = 1 - np.prod(1 - np.array(likenesses, np.float32), axis=0)
    np.fill_diagonal(likeness, 1)
    return likeness


def as_distances(likeness: np.ndarray) -> Distances:
    """For a `Stream` whose sounds are label numbers."""
    table = -np.log(likeness.clip(1e-6, 1)).astype(np.float32)
    return lambda first, second: table[first][:, second]


def opening_cues(labels: np.ndarray, count: np.ndarray, follows: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    """For each label, the log odds that it opens a phrase.

    People begin a transcript at the start of a phrase, and a unit that comes in series seldom opens one.
    """
    kin, size = likeness**2, len(likeness)
    heard = np.bincount(labels, minlength=size)
    openers = np.bincount(labels[~follows], minlength=size)
    share = kin @ heard / len(labels)
    doubt = 3 * share + 0.02
    in_series = np.bincount(labels, count > 1, size) / heard.clip(min=1)
    return 0.8 * np.log((kin @ openers + doubt) / (openers.sum() * share + doubt)) - in_series


def _cosines(rows: scipy.sparse.sparray) -> np.ndarray:
    products = (rows @ rows.T).toarray().astype(np.float32)
    lengths = np.sqrt(np.diag(products)).clip(min=1e-9)
    return products / lengths / lengths[:, None]
