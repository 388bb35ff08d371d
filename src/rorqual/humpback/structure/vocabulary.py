"""What a transcript itself says about its unit labels: which are alike, and which open phrases."""

import re
from collections.abc import Sequence

import numpy as np
import scipy.sparse

from rorqual.humpback.structure.stream import Distances

MOST_LABELS = 3000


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


def context_likeness(labels: np.ndarray, follows: np.ndarray, size: int) -> np.ndarray:
    """From 0 to 1, by the labels that come before and after. `labels` are numbers below `size`."""
    steps = scipy.sparse.csr_array((follows[1:].astype(float), (labels[:-1], labels[1:])), shape=(size, size)).sqrt()
    return (_cosines(steps) + _cosines(steps.T)) / 2


def blend(*likenesses: np.ndarray) -> np.ndarray:
    """One likeness from several, any of which can make two labels alike."""
    likeness = 1 - np.prod(1 - np.array(likenesses), axis=0)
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
