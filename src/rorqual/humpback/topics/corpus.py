"""Words grouped into documents, and documents into sequences."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True, eq=False)
class Corpus:
    """Document d is `words[edges[d]:edges[d + 1]]`; sequence s is documents `sequences[s]` to `sequences[s + 1]`.

    A sequence is an unbroken part of one recording. No document is empty, and no neighbourhood leaves its sequence.
    """

    words: np.ndarray
    edges: np.ndarray
    sequences: np.ndarray
    vocabulary: int

    @classmethod
    def cut(cls, sequences: Sequence[np.ndarray], length: int, vocabulary: int) -> "Corpus":
        """Cut each sequence of words into documents of `length` words. The last of each may be shorter."""
        firsts = np.cumsum([0, *map(len, sequences)])
        starts = [np.arange(first, last, length) for first, last in pairwise(firsts)]
        return cls(
            np.concatenate(sequences, dtype=np.uint16, casting="unsafe"),
            np.concatenate([*starts, firsts[-1:]]),
            np.cumsum([0, *map(len, starts)]),
            vocabulary,
        )

    def __len__(self) -> int:
        return len(self.edges) - 1
