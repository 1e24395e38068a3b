"""Weighted least squares in which each voxel has its own weights, 0 for missing data."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nipype_cogmap.corpus.scaling import blocks
from nipype_cogmap.forward.conditions import Conditions, sum_present

# Relative to the largest value, anything this small is rounding.
ROUNDING = 1e-10


class Estimates(NamedTuple):
    """Voxels x contrasts, NaN where the voxel's data do not determine the number."""

    effect: np.ndarray
    variance: np.ndarray
    dof: np.ndarray


def alike_blocks(weights: np.ndarray, width: int) -> Iterator[np.ndarray]:
    """Blocks of columns, in which equal columns are neighbours."""
    order = np.lexsort(weights)
    return (order[block] for block in blocks(len(order), width))


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """`top / bottom` where `bottom` is positive."""
    return np.divide(
        top,
        bottom,
        out=np.full(np.broadcast(top, bottom).shape, otherwise, float),
        where=bottom > 0,
    )


class LeastSquares:
    """The fit of voxels x conditions values. Neighbours with equal weights share their algebra."""

    def __init__(self, design: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
        new = np.r_[True, (weights[1:] != weights[:-1]).any(axis=1)]
        self.patterns, self.index = weights[new], np.cumsum(new) - 1
        self.weighted = self.patterns[:, None, :] * design.T
        spectrum, self._axes = np.linalg.eigh(self.weighted @ design)
        self._null = spectrum <= ROUNDING * spectrum[:, -1:]
        self.inverse = (
            self._axes / np.where(self._null, np.inf, spectrum)[:, None]
        ) @ self._axes.mT
        self.rank = (~self._null).sum(axis=1)[self.index]
        self.beta = self.apply(self.inverse, (weights * values) @ design)
        self.residuals = values - self.beta @ design.T
        self.rss = np.vecdot(weights * self.residuals, self.residuals)

    def apply(self, matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Multiply each voxel's vector by the matrix of its pattern."""
        if len(matrices) == 1:
            return vectors @ matrices[0].T
        return (matrices[self.index] @ vectors[:, :, None])[:, :, 0]

    def unit_variance(self, contrasts: np.ndarray) -> np.ndarray:
        """Each contrast's variance for a noise variance of 1; NaN if it cannot be estimated."""
        outside = np.vecdot((contrasts @ self._axes) ** 2, self._null[:, None, :])
        variance = np.vecdot(contrasts @ self.inverse, contrasts)
        return np.where(outside < ROUNDING, variance, np.nan)[self.index]


def fit_maps(
    X: np.ndarray,
    scales: np.ndarray,
    conditions: Conditions,
    design: np.ndarray,
    contrasts: np.ndarray,
) -> tuple[Estimates, np.ndarray]:
    """Least squares over all maps, from sums per condition; also conditions x voxels coverage."""
    means = np.empty((len(design), X.shape[1]))
    counts, within = np.empty(means.shape, np.int32), np.zeros(X.shape[1])
    for i, subjects in enumerate(conditions.subjects):
        rows = np.concatenate(subjects)
        values = X[rows].astype(float)
        total, counts[i] = sum_present(values, 1 / scales[rows])
        means[i] = ratio(total, counts[i], 0)
        within += scales[rows] ** -2.0 @ np.square(values, out=values) - total * means[i]
    result = np.empty((3, X.shape[1], len(contrasts)))
    for block in alike_blocks(counts, design.size):
        values, weights = means[:, block].T, counts[:, block].T
        fit = LeastSquares(design, values, weights)
        unit, dof = fit.unit_variance(contrasts), weights.sum(axis=1) - fit.rank
        rss = fit.rss + within[block]
        rss[rss <= ROUNDING * np.vecdot(weights * values, values)] = np.nan
        result[0, block] = np.where(np.isnan(unit), np.nan, fit.beta @ contrasts.T)
        result[1, block] = unit * ratio(rss, dof)[:, None]
        result[2, block] = dof[:, None]
    return Estimates(*result), counts > 0
