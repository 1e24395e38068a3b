"""A random study effect on condition means, by REML in every voxel.

With W the weights of the conditions and Z their studies, a voxel's covariance is
``noise * (inv(W) + share * Z Z')``. Once the design is regressed out of Z, one small eigenproblem
per pattern of missing data makes every quantity a sum over studies, whatever `share` is.
"""

import numpy as np

from nipype_cogmap.forward.conditions import spread_evenly
from nipype_cogmap.forward.least_squares import (
    ROUNDING,
    Estimates,
    LeastSquares,
    alike_blocks,
    ratio,
)

# The likelihood can have two peaks: a coarse grid finds the higher, and bisection refines it.
_GRID = np.r_[0, np.logspace(-2, 6, 17)]
_BISECTIONS = 16
# Relative variances are pooled over this many voxels, which fixes each to about 5%.
_POOLED_VOXELS = 1000
_POOLING_ROUNDS = 5
# The starting values count as this many voxels, so that a handful of features cannot set weights.
_PRIOR_VOXELS = 20
# Below this, the studies say next to nothing about the variance that a contrast depends on.
_MIN_DOF = 0.5


def _reml_share(d: np.ndarray, q2: np.ndarray, rss: np.ndarray, dof: np.ndarray) -> np.ndarray:
    """Per voxel, the ratio of study to condition variance with the highest restricted likelihood."""

    def remaining(share: np.ndarray, damp: np.ndarray) -> np.ndarray:
        return np.maximum(rss - share * np.vecdot(q2, damp), ROUNDING * rss)

    deviances = []
    for share in _GRID:
        damp = 1 / (1 + share * d)
        deviances.append(dof * np.log(remaining(share, damp) / rss) - np.log(damp).sum(axis=1))
    best = np.argmin(np.round(deviances, 6), axis=0)
    low, high = _GRID[np.maximum(best - 1, 0)], _GRID[np.minimum(best + 1, len(_GRID) - 1)]
    for _ in range(_BISECTIONS):
        share = (low + high) / 2
        damp = 1 / (1 + share[:, None] * d)
        rising = dof * np.vecdot(q2 * damp, damp) > np.vecdot(d, damp) * remaining(share, damp)
        low, high = np.where(rising, share, low), np.where(rising, high, share)
    return low


class MixedFit:
    """The model fitted to a block of conditions x voxels means, which may hold NaN."""

    def __init__(
        self, means: np.ndarray, design: np.ndarray, Z: np.ndarray, weights: np.ndarray
    ) -> None:
        self.design, self.Z = design, Z
        values = np.nan_to_num(means.T).astype(float, order="C")
        self.weights = np.multiply(~np.isnan(means.T), weights, order="C")
        self.fixed = fixed = LeastSquares(design, values, self.weights)
        lift = fixed.inverse @ (fixed.weighted @ Z)
        free = fixed.patterns[:, :, None] * (Z - design @ lift)
        spectrum, self.axes = np.linalg.eigh(Z.T @ free)
        self.spectrum = np.where(spectrum > ROUNDING * (weights @ Z**2).max(), spectrum, 0)
        self.lift, self.free = lift @ self.axes, free @ self.axes
        self.d = self.spectrum[fixed.index]
        q = fixed.apply(self.axes.mT, (self.weights * fixed.residuals) @ Z) * (self.d > 0)

        self.dof = np.count_nonzero(self.weights, axis=1) - fixed.rank
        usable = (self.dof > 0) & (fixed.rss > ROUNDING * np.vecdot(self.weights * values, values))
        self.share = _reml_share(self.d, q**2, np.where(usable, fixed.rss, 1), self.dof)[:, None]
        self.damp = 1 / (1 + self.share * self.d)
        scores = self.share * self.damp * q
        self.noise = ratio(fixed.rss - np.vecdot(scores, q), self.dof * usable)[:, None]
        self.beta = fixed.beta - fixed.apply(self.lift, scores)
        self.residuals = values - self.beta @ design.T - fixed.apply(self.axes, scores) @ Z.T

    def surprises(self) -> tuple[np.ndarray, np.ndarray]:
        """Squared studentised residuals of conditions and of studies: 1 on average, or NaN."""
        fixed, weighted = self.fixed, self.weights * self.residuals
        spread = fixed.patterns - (fixed.weighted * (fixed.inverse @ fixed.weighted)).sum(axis=1)
        spread = spread[fixed.index] - fixed.apply(self.free**2, self.share * self.damp)
        between = fixed.apply(self.axes**2, self.d * self.damp)
        return (
            ratio(weighted**2, (spread > ROUNDING) * spread * self.noise),
            ratio((weighted @ self.Z) ** 2, (between > ROUNDING) * between * self.noise),
        )

    def _excess(self, contrasts: np.ndarray) -> list[np.ndarray]:
        """How far the conditions, and the studies, that carry each contrast exceed the model's noise.

        What each carries is taken at `share` = 1, the typical value after `pool_variances`.
        """
        fixed = self.fixed
        damped = contrasts @ self.lift / (1 + self.spectrum[:, None, :])
        influence = contrasts @ fixed.inverse @ fixed.weighted - damped @ self.free.mT
        loads = (
            influence**2 * ratio(np.ones(1), fixed.patterns, 0)[:, None],
            (damped @ self.axes.mT) ** 2,
        )
        return [
            ratio(
                fixed.apply(load, np.nan_to_num(surprise, nan=1)), load.sum(axis=2)[fixed.index], 1
            )
            - 1
            for load, surprise in zip(loads, self.surprises(), strict=True)
        ]

    def test(self, contrasts: np.ndarray, robust: bool) -> Estimates:
        """Effects, their variances and Satterthwaite's degrees of freedom."""
        fixed, exposure = self.fixed, (contrasts @ self.lift) ** 2
        unit = fixed.unit_variance(contrasts) + fixed.apply(exposure, self.share * self.damp)
        slope = fixed.apply(exposure, self.damp**2)
        # The delta method, with the expected information of log(noise) and `share`.
        gains, n = self.d * self.damp, np.maximum(self.dof, 1)[:, None]
        mean = gains.sum(axis=1, keepdims=True) / n
        information = np.vecdot(gains, gains)[:, None] * (1 + ROUNDING) - n * mean**2
        dof = 1 / (1 / n + (slope / unit - mean) ** 2 / np.maximum(information, ROUNDING**2))
        if robust:
            within, between = (np.maximum(excess, 0) for excess in self._excess(contrasts))
            unit = unit + (unit - self.share * slope) * within + self.share * slope * between
        effect = np.where(np.isnan(unit), np.nan, self.beta @ contrasts.T)
        return Estimates(effect, np.where(dof >= _MIN_DOF, unit * self.noise, np.nan), dof)


def pool_variances(
    means: np.ndarray, design: np.ndarray, membership: np.ndarray, n_subjects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The relative variance of each condition and of each study's effect, common to all voxels.

    Each is rescaled in turn until its studentised residuals have a mean square of 1.
    """
    sample = means[:, spread_evenly(means.shape[1], _POOLED_VOXELS)]
    # To start with, half of a condition's variance is the sampling of its subjects.
    start = np.r_[(1 + 1 / n_subjects / np.mean(1 / n_subjects)) / 2, np.ones(membership.shape[1])]
    variances, n = start, len(design)
    for _ in range(_POOLING_ROUNDS):
        Z = membership * np.sqrt(variances[n:])
        surprises, shares = [], []
        for block in alike_blocks(np.isnan(sample), Z.size):
            fit = MixedFit(sample[:, block], design, Z, 1 / variances[:n])
            surprises.append(np.hstack(fit.surprises()))
            shares.append(fit.share)
        surprise = np.concatenate(surprises)
        total, count = np.nansum(surprise, axis=0), np.isfinite(surprise).sum(axis=0)
        variances = (variances * total + _PRIOR_VOXELS * start) / (count + _PRIOR_VOXELS)
    typical = np.clip(np.median(np.concatenate(shares)), 0.01, 100)
    return variances[:n], variances[n:] * typical


def fit_conditions(
    means: np.ndarray,
    design: np.ndarray,
    membership: np.ndarray,
    contrasts: np.ndarray,
    variances: tuple[np.ndarray, np.ndarray] | None = None,
) -> Estimates:
    """Test contrasts in every voxel: robustly given `pool_variances`, else with equal variances."""
    of_conditions, of_studies = variances or (np.ones(len(design)), np.ones(1))
    Z = membership * np.sqrt(of_studies)
    result = np.empty((3, means.shape[1], len(contrasts)))
    for block in alike_blocks(np.isnan(means), Z.size + design.size):
        fit = MixedFit(means[:, block], design, Z, 1 / of_conditions)
        result[:, block] = fit.test(contrasts, robust=variances is not None)
    return Estimates(*result)
