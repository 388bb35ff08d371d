"""A slope fitted within sites, with an interval that counts seasons and not pulses."""

from dataclasses import dataclass

import numpy as np

from rorqual.fin.statistics.resampling import t_quantile

_MIN_RESIDUAL_DEGREES = 2


@dataclass(frozen=True)
class Slope:
    slope: float
    low: float
    high: float
    p: float
    r2: float
    """The share that the slope explains of the variance that the other terms leave."""


def basis(terms: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the terms, which may be redundant."""
    vectors, sizes, _ = np.linalg.svd(terms, full_matrices=False)
    return vectors[:, sizes > 1e-8 * sizes[0]]


def indicators(labels: np.ndarray) -> np.ndarray:
    """One column of zeros and ones for each label."""
    return (labels[:, None] == np.unique(labels)).astype(float)


def fit_slope(
    x: np.ndarray,
    y: np.ndarray,
    other_terms: list[np.ndarray],
    *,
    weights: np.ndarray,
    errors: np.ndarray,
    clusters: np.ndarray,
    random_slopes: bool = False,
    min_spread: float = 0.0,
) -> Slope | None:
    """The weighted least-squares slope of `y` on `x`, or None if the data cannot give one.

    Rows come site by site, and `other_terms` holds each site's own nuisance columns. Each cluster has a random
    level (or slope), so the error is judged from the scatter between clusters, on their degrees of freedom. The
    interval is never narrower than the rows' own standard `errors` allow. `x` must vary by `min_spread` beyond
    what the other terms account for.
    """
    from scipy.special import stdtr

    root = np.sqrt(weights)
    cuts = np.cumsum([len(terms) for terms in other_terms])[:-1]
    bases = [basis(terms * own[:, None]) for terms, own in zip(other_terms, np.split(root, cuts), strict=True)]

    def residual(columns: np.ndarray) -> np.ndarray:
        return np.concatenate([part - q @ (q.T @ part) for part, q in zip(np.split(columns, cuts), bases, strict=True)])

    free_x, free_y = residual(x * root), residual(y * root)
    degrees = len(x) - sum(q.shape[1] for q in bases) - 1
    if degrees < _MIN_RESIDUAL_DEGREES or free_x @ free_x <= max(min_spread**2, 1e-12) * weights.sum():
        return None
    influence = free_x / (free_x @ free_x)
    slope = influence @ free_y
    left = free_y - slope * free_x

    # Independent contrasts between clusters, each with variance: within + between x its eigenvalue.
    effects = indicators(clusters) * (free_x if random_slopes else root)[:, None]
    free_effects = residual(effects)
    free_effects -= np.outer(free_x, influence @ free_effects)
    eigenvalues, vectors = np.linalg.eigh(free_effects.T @ free_effects)
    # The slope all but uses up one contrast. What is left of it must not count as a degree of freedom.
    real = eigenvalues > max(0.1 * eigenvalues.mean(), 1e-8 * np.sum(effects**2))
    if not real.any():
        return None
    eigenvalues = eigenvalues[real]
    squares = (left @ free_effects @ vectors[:, real]) ** 2 / eigenvalues
    within = max((left @ left - squares.sum()) / (degrees - len(squares)) if degrees > len(squares) else 0, 1e-18)
    between = max(0, (squares.mean() - within) / eigenvalues.mean())
    scale = np.mean(squares / (within + between * eigenvalues))
    error = np.sqrt(scale * (within * influence @ influence + between * np.sum((influence @ effects) ** 2)))

    quantile = t_quantile(len(squares))
    # The constant keeps rounding error from passing for a trend in values that never vary.
    half = max(quantile * error, 1.96 * np.sqrt(np.nansum((influence * root * errors) ** 2)), 1e-9)
    p = 2 * stdtr(len(squares), -abs(slope) * quantile / half)
    r2 = 1 - left @ left / (free_y @ free_y) if free_y @ free_y > 1e-18 else 0
    return Slope(*map(float, (slope, slope - half, slope + half, p, r2)))


def fit_line(x: np.ndarray, y: np.ndarray) -> Slope | None:
    """Ordinary least squares with independent points, as in the paper."""
    if len(x) == 0:
        return None
    ones = np.ones(len(x))
    return fit_slope(x, y, [ones[:, None]], weights=ones, errors=0 * ones, clusters=np.arange(len(x)))
