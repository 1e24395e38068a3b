"""Tell a map that is unlike those of the training set."""

import numpy as np

from nipype_cogmap.corpus.scaling import standardize_maps
from nipype_cogmap.reverse.views import unit

# With less data than this, a score rests mostly on the training mean.
_MIN_COVERAGE = 0.5


def familiarity(X: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The share of each map's variance that lies along the main axes of the training maps."""
    return np.square(directions(X) @ axes.T).sum(axis=1)


def directions(X: np.ndarray) -> np.ndarray:
    """Centred rows of length 1, with 0 in the gaps."""
    return unit(np.nan_to_num(standardize_maps(X)))


def flag_maps(X: np.ndarray, axes: np.ndarray, floor: float) -> np.ndarray:
    """Per map, why its scores should not be trusted, or nothing."""
    coverage = 1 - np.isnan(X).mean(axis=1)
    return np.select(
        [is_blank(X), coverage < _MIN_COVERAGE, familiarity(X, axes) < floor],
        [
            "is empty or constant, and has no score.",
            "covers under half of what the decoder was trained on.",
            "is unlike the training maps. Check its space, or the order of its features.",
        ],
        "",
    )


def is_blank(X: np.ndarray) -> np.ndarray:
    """Which maps are empty, or constant to within rounding."""
    high, low = np.fmax.reduce(X, axis=1), np.fmin.reduce(X, axis=1)
    return ~(high - low > 1e-5 * np.abs(high)) if X.shape[1] > 1 else np.isnan(high)
