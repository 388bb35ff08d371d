"""Cluster frames into words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numba
import numpy as np
from pydantic import Field

from rorqual.dsp.lanes import LANES, load, spread, store, where_above
from rorqual.settings import SeedSettings

MAX_WORDS = 10_000
_SAMPLE = 60_000  # frames that the vocabulary is learnt from
_BATCH, _BATCHES = 1024, 60
_SEED_POWER = 6  # of a frame's squared distance from the typical frame: its odds of starting a word
_LLOYD_STEPS = 10
_WARD_FRAMES = 4000  # Ward's method holds the distance between every pair
_ABREAST = 4  # centres that are scored together, to keep the multipliers busy
_INNER = 32  # centres that are tried first, to bound the search


class VocabularySettings(SeedSettings):
    vocabulary: int = Field(default=1000, ge=2, le=MAX_WORDS, description="Words that frames are clustered into.")
    clustering: Literal["minibatch", "kmeans", "ward", "random"] = Field(
        default="minibatch", description="How words are found. Random takes frames as they are."
    )
    components: int = Field(default=32, ge=2, description="Principal components of a frame that are clustered.")


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A projection of frames on to their principal components, and the words' centres there."""

    projection: np.ndarray
    centres: np.ndarray

    def words(self, frames: np.ndarray) -> np.ndarray:
        """The nearest word to each frame."""
        return _nearest(_project(frames, self.projection), self.centres)


def sample_frames(chunks: Iterable[np.ndarray], expected: float, seed: int) -> np.ndarray:
    """An even sample, of bounded size, from about `expected` frames that come in chunks."""
    rng = np.random.default_rng(seed)
    return np.concatenate([chunk.compress(rng.random(len(chunk)) * expected < _SAMPLE, axis=0) for chunk in chunks])


def learn_vocabulary(sample: np.ndarray, settings: VocabularySettings) -> Vocabulary:
    """Cluster a sample of frames. There are fewer words than asked for only if there are fewer frames."""
    rng = np.random.default_rng(settings.seed)
    frames = sample.take(rng.permutation(len(sample)), axis=0)
    centred = frames[: _SAMPLE // 3].astype(np.float32)
    centred -= centred.mean(axis=0)
    axes = np.linalg.eigh((centred.T @ centred).astype(float)).eigenvectors
    projection = axes[:, ::-1][:, : settings.components].astype(np.float32)
    points = _project(frames, projection)
    # Most frames are noise. Words that start on unusual frames describe the song, and leave noise to a few.
    odds = _squares(points - np.median(points[:_BATCH], axis=0)).astype(float) ** _SEED_POWER
    centres = points[np.argsort(-odds / rng.exponential(size=len(points)), kind="stable")[: settings.vocabulary]]
    seen = np.zeros(len(centres))
    if settings.clustering == "minibatch":  # Sculley 2010
        for _ in range(_BATCHES):
            batch = points[rng.integers(len(points), size=max(_BATCH, len(centres)))]
            _absorb(centres, seen, batch, _nearest(batch, centres))
    elif settings.clustering == "kmeans":
        for _ in range(_LLOYD_STEPS):
            _absorb(centres, np.zeros_like(seen), points, _nearest(points, centres))
    elif settings.clustering == "ward" and len(points := points[:_WARD_FRAMES]) > len(centres):
        from scipy.cluster.hierarchy import fcluster, linkage

        _absorb(centres, seen, points, fcluster(linkage(points, "ward"), len(centres), "maxclust") - 1)
    return Vocabulary(projection, centres)


def _project(frames: np.ndarray, projection: np.ndarray) -> np.ndarray:
    points = np.empty((len(frames), projection.shape[1]), np.float32)
    for first in range(0, len(frames), _BATCH):
        np.matmul(frames[first : first + _BATCH].astype(np.float32), projection, out=points[first : first + _BATCH])
    return points


def _squares(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The number of the nearest centre to each point.

    Most points are noise, near the origin. If x lies d from some centre, none beyond |x| + d of the origin is nearer.
    """
    lengths = np.sqrt(_squares(centres))
    inward = np.argsort(lengths, kind="stable").astype(np.uint16)
    inward = np.append(inward, inward[-1:].repeat(-len(inward) % _ABREAST))
    centres, lengths, squares = centres[inward], lengths[inward], _squares(points)
    _, scores = _search(points, np.arange(len(points)), centres, lengths, np.full_like(squares, lengths[:_INNER][-1]))
    reach = 1.01 * (np.sqrt(squares) + np.sqrt(np.abs(squares - 2 * scores)))
    # Points that are searched together should need about the same centres. Sorting 16-bit numbers takes one pass.
    order = np.argsort(reach.astype(np.uint16), kind="stable")
    return inward[_search(points, order, centres, lengths, reach)[0]]


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _search(
    points: np.ndarray, order: np.ndarray, centres: np.ndarray, lengths: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's centre of greatest x.c - |c|^2 / 2, which is the nearest, and that score.

    Centres come in fours, by rising length, and are tried as far as the points' `reach`. Each point takes a lane.
    """
    nearest, scores = np.empty(len(points), np.uint16), np.empty(len(points), np.float32)
    tile, found = np.zeros((points.shape[1], LANES), np.float32), np.empty((2, LANES), np.float32)
    halves = np.float32(-0.5) * lengths * lengths
    for first in range(0, len(points), LANES):
        some, farthest = order[first : first + LANES], lengths[0]
        for lane, point in enumerate(some):
            farthest = max(farthest, reach[point])
            for axis in range(len(tile)):
                tile[axis, lane] = points[point, axis]
        best, winner, at = spread(-np.inf), spread(0), 0
        while at < len(centres) and lengths[at] <= farthest:
            a, b, c, d = spread(halves[at]), spread(halves[at + 1]), spread(halves[at + 2]), spread(halves[at + 3])
            for axis in range(len(tile)):
                x = load(tile, axis, 0)
                a += x * centres[at, axis]
                b += x * centres[at + 1, axis]
                c += x * centres[at + 2, axis]
                d += x * centres[at + 3, axis]
            for score in (a, b, c, d):
                best, winner = where_above(score, best, score, best), where_above(score, best, at, winner)
                at += 1
        store(found, 0, 0, winner)
        store(found, 1, 0, best)
        for lane, point in enumerate(some):
            nearest[point], scores[point] = found[0, lane], found[1, lane]
    return nearest, scores


@numba.njit(cache=True, nogil=True)
def _absorb(centres: np.ndarray, seen: np.ndarray, points: np.ndarray, labels: np.ndarray) -> None:
    """Move each centre to the mean of its new points and of the `seen` points that it already stands for."""
    for point in range(len(points)):
        label = labels[point]
        seen[label] += 1
        share = np.float32(1 / seen[label])
        for axis in range(points.shape[1]):
            centres[label, axis] += share * (points[point, axis] - centres[label, axis])
