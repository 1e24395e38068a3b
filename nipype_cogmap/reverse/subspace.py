"""What the views learn from training maps: their scale, and the few directions that matter.

Labels are constant within a condition, so the weights of a ridge lie close to the span of the
condition means and of the main axes of variation around them. Fitting there costs time in
proportion to the number of maps.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from nipype_cogmap.corpus.scaling import blocks
from nipype_cogmap.reverse.views import deviations, standardize, unit

# Enough maps for a mean, a variance and the leading axes, whatever the size of the corpus.
_SAMPLE = 3_000
# Three times the paper's conditions. Beyond that, their leading axes stand for them.
MAX_MEANS = 384
# Axes of variation within conditions that the weights may use to cancel noise.
_NOISE_AXES = 64
# The scale of maps with gaps and the means per feature are estimated from each other, in turn.
_SCALE_ROUNDS = 4


def sample_rows(n: int) -> np.ndarray:
    """Row numbers, evenly spread."""
    return np.linspace(0, n - 1, min(n, _SAMPLE)).round().astype(int)


def observed_mean(values: np.ndarray) -> np.ndarray:
    """The mean of each column where it has data, else 0."""
    seen = ~np.isnan(values)
    total = np.where(seen, values, 0).sum(axis=0)
    return total / np.maximum(seen.sum(axis=0, dtype=values.dtype), 1)


def fit_scale(X: np.ndarray) -> dict[str, np.ndarray]:
    """The `mean` and `variance` of each feature over standardised maps."""
    X = X[sample_rows(len(X))]
    mean, variance = np.zeros(X.shape[1], np.float32), np.ones(X.shape[1], np.float32)
    for _ in range(_SCALE_ROUNDS if np.isnan(X).any() else 1):
        Z = standardize(X, mean, variance)
        mean = observed_mean(Z)
        variance = observed_mean(np.square(deviations(Z, mean), where=~np.isnan(Z), out=Z))
        mean -= mean.mean()
        power = np.mean(variance + mean**2) or 1
        mean, variance = mean / power**0.5, variance / power
    return {"mean": mean, "variance": variance}


def averaging(groups: np.ndarray, weights: np.ndarray | None = None) -> sparse.csc_array:
    """The groups x rows matrix that takes the mean of each group. Groups are numbered from 0."""
    weights = np.ones(len(groups)) if weights is None else weights
    share = (weights / np.bincount(groups, weights)[groups]).astype(np.float32)
    return sparse.csc_array((share, (groups, np.arange(len(groups)))))


def average_view(
    view: Callable[[np.ndarray], np.ndarray], X: np.ndarray, matrix: sparse.csc_array
) -> np.ndarray:
    """`matrix @ view(X)`, a block of maps at a time."""
    total = np.zeros((matrix.shape[0], view(X[:1]).shape[1]), np.float32)
    for rows in blocks(*X.shape):
        total += matrix[:, rows] @ view(X[rows])
    return total


def leading_axes(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` singular values that are not zero, and their axes as rows."""
    count = min(count, *rows.shape)
    if not count:
        return np.zeros(0, rows.dtype), rows[:0]
    _, values, axes = randomized_svd(rows, count, n_iter=2, random_state=0)
    kept = values > 1e-4 * values[0]
    return values[kept], axes[kept]


def noise_axes(
    sample: np.ndarray, means: np.ndarray, conditions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `leading_axes` of the sampled maps around the means of their conditions.

    Each map counts alike, so that no axis is that of a single outlying map.
    """
    own = conditions[sample_rows(len(conditions))]
    repeated = np.bincount(conditions)[own] > 1
    return leading_axes(unit(sample[repeated] - means[own[repeated]]), _NOISE_AXES)


def inverse_root(gram: np.ndarray) -> np.ndarray:
    """The matrix that makes orthonormal the vectors whose inner products are `gram`."""
    values, vectors = np.linalg.eigh(gram.astype(float))
    kept = values > 1e-5 * values.max(initial=0)
    return (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)


def span(means: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Features x directions: an orthonormal basis of condition means and noise axes."""
    rows = np.vstack(
        [unit(means) if len(means) <= MAX_MEANS else leading_axes(means, MAX_MEANS)[1], axes]
    )
    return rows.T @ inverse_root(rows @ rows.T)
