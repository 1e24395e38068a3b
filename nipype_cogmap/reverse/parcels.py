"""From voxels to parcels, and back."""

import numpy as np
import pandas as pd
from scipy import sparse


def canonical_order(maps: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """`rows` sorted by the maps' names, so that random draws ignore the order of the table."""
    names = maps[["study", "subject", "condition", "run"]].reset_index(drop=True).iloc[rows]
    return names.sort_values(list(names)).index.to_numpy()


def parcel_means(
    X: np.ndarray, parcels: np.ndarray | None, rows: np.ndarray | None = None
) -> np.ndarray:
    """Maps x parcels: the mean of the voxels that have data, else NaN. No parcels: the features."""
    X = np.asarray(X)
    rows = np.arange(len(X)) if rows is None else rows
    if parcels is None:
        return X[rows].astype(np.float32, copy=False)
    voxels = np.arange(len(parcels))
    member = sparse.coo_array((np.ones(len(parcels), np.float32), (parcels, voxels)))
    means = np.empty((len(rows), member.shape[0]), np.float32)
    # A map at a time stays in the cache, and the maps of a study tend to share their gaps.
    gaps, share = None, None
    for mean, row in zip(means, rows, strict=True):
        missing = np.isnan(X[row])
        if gaps is None or not np.array_equal(missing, gaps):
            count = member @ (~missing).astype(np.float32)
            gaps, share = missing, 1 / np.where(count > 0, count, np.nan)
        values = np.where(missing, 0, X[row]) if missing.any() else X[row]
        np.multiply(member @ values, share, out=mean)
    return means


def voxel_weights(weights: np.ndarray, parcels: np.ndarray | None) -> np.ndarray:
    """Weights on voxels (last axis) that give the same scores as `weights` on parcel means."""
    return weights if parcels is None else (weights / np.bincount(parcels))[..., parcels]
