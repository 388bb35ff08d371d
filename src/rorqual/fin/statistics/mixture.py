"""Gaussian mixtures of weighted points, so that a histogram can stand for millions of pulses."""

from dataclasses import dataclass

import numpy as np

_TOLERANCE = 1e-9  # per point; at the usual 1e-3 the Mediterranean boundary stops 0.2 Hz short


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: np.ndarray
    means: np.ndarray
    """Components by dimensions."""
    covariances: np.ndarray

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        """Components by points: the log of each component's density times its share."""
        offsets = points - self.means[:, None]
        distances = np.einsum("knd,knd->kn", offsets @ np.linalg.inv(self.covariances), offsets)
        scale = np.log(self.shares) - np.linalg.slogdet(2 * np.pi * self.covariances)[1] / 2
        return scale[:, None] - distances / 2

    def log_likelihood(self, points: np.ndarray, counts: np.ndarray) -> float:
        return float(np.logaddexp.reduce(self.log_densities(points)) @ counts)


def fit_mixture(
    points: np.ndarray, counts: np.ndarray, labels: np.ndarray, min_sd: float, max_steps: int = 3000
) -> Mixture:
    """Run expectation-maximisation to convergence from a first labelling (0, 1, ...) of the points."""
    memberships = (labels == np.arange(labels.max() + 1)[:, None]).astype(float)
    best = -np.inf
    for _ in range(max_steps):
        mixture = _maximise(points, memberships * counts + 1e-12, min_sd)
        densities = mixture.log_densities(points)
        total = np.logaddexp.reduce(densities)
        likelihood = total @ counts / counts.sum()
        if likelihood - best < _TOLERANCE:
            break
        best, memberships = likelihood, np.exp(densities - total)
    return mixture


def _maximise(points: np.ndarray, weights: np.ndarray, min_sd: float) -> Mixture:
    totals = weights.sum(axis=1)
    means = weights @ points / totals[:, None]
    offsets = points - means[:, None]
    covariances = (offsets * weights[..., None]).transpose(0, 2, 1) @ offsets / totals[:, None, None]
    variances, axes = np.linalg.eigh(covariances)
    floored = (axes * np.maximum(variances, min_sd**2)[:, None]) @ axes.transpose(0, 2, 1)
    return Mixture(totals / totals.sum(), means, floored)
