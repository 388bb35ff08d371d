"""Average-linkage dendrograms of songs, with bootstrap support for their branches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rorqual.humpback.comparison.similarity import Pool, lsi

_TIE = 1e-9


@dataclass(frozen=True)
class Tree:
    """A dendrogram over 1 - LSI."""

    names: list[str]
    linkage: np.ndarray
    """In SciPy's form: a row for each join."""
    support: np.ndarray
    """The share of resamples that hold each join's branch. NaN for the root and where a tie decided the join."""
    cophenetic_r: float
    """How well the tree's heights keep the distances between songs."""

    def branches(self) -> dict[frozenset[str], float]:
        """The leaves and the support of each branch that no tie decided."""
        return {
            frozenset(name for at, name in enumerate(self.names) if leaves >> at & 1): self.support[join]
            for leaves, join in _branches(self.linkage).items()
        }

    def newick(self) -> str:
        """The tree as R's ape and FigTree read it, with support in percent."""
        nodes = [("'" + name.replace("'", "''") + "'", 0.0) for name in self.names]
        for (*pair, height, _), support in zip(self.linkage, self.support, strict=True):
            children = ",".join(f"{nodes[int(at)][0]}:{height - nodes[int(at)][1]:.6f}" for at in pair)
            nodes.append((f"({children}){'' if np.isnan(support) else round(100 * support)}", height))
        return nodes[-1][0] + ";\n"


def grow_tree(names: Sequence[str], pools: Sequence[Pool], bootstraps: int, seed: int) -> Tree:
    """Cluster the set medians of two or more pools.

    A resample draws each pool's songs again, and then the themes, as sites are drawn for a phylogeny: a theme
    drawn twice counts twice in every song, and one not drawn is gone from all. So a branch that rests on one
    shared theme gets little support, even where each singer was heard only once.
    """
    from scipy.cluster.hierarchy import cophenet

    distances = _distances([pool.median() for pool in pools])
    linkage = _link(distances)
    found = _branches(linkage)
    held = dict.fromkeys(found, 0)
    rng = np.random.default_rng(seed)
    for _ in range(bootstraps):
        songs = [pool.median(rng) for pool in pools]
        themes = sorted(set("".join(songs)))
        drawn = rng.multinomial(len(themes), np.full(len(themes), 1 / len(themes)))
        copies = {ord(theme): theme * count for theme, count in zip(themes, drawn, strict=True)}
        for leaves in _branches(_link(_distances([song.translate(copies) for song in songs]))).keys() & held.keys():
            held[leaves] += 1
    support = np.full(len(linkage), np.nan)
    if bootstraps:
        support[list(found.values())] = np.array(list(held.values())) / bootstraps
    varied = np.ptp(distances) > _TIE and np.ptp(linkage[:, 2]) > _TIE
    return Tree(list(names), linkage, support, np.corrcoef(cophenet(linkage), distances)[0, 1] if varied else np.nan)


def _distances(songs: list[str]) -> np.ndarray:
    return 1 - lsi(songs)[np.triu_indices(len(songs), 1)]


def _link(distances: np.ndarray) -> np.ndarray:
    from scipy.cluster.hierarchy import linkage

    return linkage(distances, "average")


def _branches(linkage: np.ndarray) -> dict[int, int]:
    """The join that makes each branch, by a bit for each of its leaves.

    Identical songs, and unrelated ones, join in the order that they were given. Those joins are no branches.
    """
    count = len(linkage) + 1
    leaves, heights = [1 << at for at in range(count)], linkage[:, 2].tolist()
    branches: dict[int, int] = {}
    for height, pair in zip(heights, linkage[:, :2].astype(int).tolist(), strict=True):
        leaves.append(leaves[pair[0]] | leaves[pair[1]])
        branches |= {leaves[at]: at - count for at in pair if at >= count and heights[at - count] < height - _TIE}
    return branches
