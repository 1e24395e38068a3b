"""From maps to conditions, the units between which a term varies."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.dataset import Dataset
from nipype_cogmap.corpus.scaling import blocks

# A median of this many values is within 3% of the whole map's.
_SCALE_VOXELS = 2048
# A median of fewer values is too noisy to divide by: the maps of a study then share one scale.
_FEW_FEATURES = 20


def spread_evenly(n: int, limit: int) -> np.ndarray:
    """At most `limit` evenly spaced positions out of `n`."""
    return np.linspace(0, n - 1, min(n, limit)).round().astype(int)


def _row_medians(values: np.ndarray) -> np.ndarray:
    """Like `nanmedian` along rows, several times faster, with 1 for an empty row."""
    ordered, count = np.sort(values), np.count_nonzero(~np.isnan(values), axis=1)
    middle = np.take_along_axis(ordered, np.column_stack([count - 1, count]) // 2, axis=1)
    return np.nan_to_num(middle.mean(axis=1), nan=1.0)


def map_scales(X: np.ndarray, maps: pd.DataFrame) -> np.ndarray:
    """Each map's typical magnitude: the standard deviation that its median absolute value implies.

    A median hardly grows with focal activation, and nothing is subtracted, so that a term's effect
    does not leak into other voxels. Each voxel counts relative to its size across maps, so that
    the result does not depend on which part of the brain a map covers.
    """
    columns = spread_evenly(X.shape[1], _SCALE_VOXELS)
    sizes = np.abs(np.concatenate([X[rows].take(columns, axis=1) for rows in blocks(*X.shape)]))
    sizes[sizes == 0] = np.nan
    profile = _row_medians(np.divide(sizes.T, _row_medians(sizes), order="C"))
    scales = _row_medians(sizes / profile) * np.median(profile) / 0.6745
    if X.shape[1] < _FEW_FEATURES:
        groups = maps.groupby([name for name in ("study", "stat") if name in maps]).ngroup()
        return pd.Series(scales).groupby(groups.to_numpy()).transform("median").to_numpy()
    return scales


def sum_present(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column, the weighted sum and the number of values. NaN becomes 0 in `values`."""
    missing = np.isnan(values)
    np.copyto(values, 0, where=missing)
    return weights.astype(values.dtype) @ values, len(values) - missing.sum(0, dtype=np.int32)


@dataclass(frozen=True, eq=False)
class Conditions:
    """The conditions of a dataset, in the order of their study and name."""

    names: pd.DataFrame
    """The columns `study` and `condition`."""
    studies: np.ndarray
    Y: np.ndarray
    subjects: list[list[np.ndarray]]
    """Per condition and subject, the rows of the corpus."""

    @classmethod
    def of(cls, data: Dataset) -> Self:
        """Group the maps."""
        maps = data.maps.reset_index(drop=True).assign(number=data.conditions)
        _, first = np.unique(maps["number"], return_index=True)
        subjects: list[list[np.ndarray]] = [[] for _ in first]
        for (number, _), rows in sorted(maps.groupby(["number", "subject"]).indices.items()):
            subjects[number].append(rows)
        names = maps.loc[first, ["study", "condition"]].reset_index(drop=True)
        return cls(names, data.studies[first], data.Y[first], subjects)

    @property
    def n_subjects(self) -> np.ndarray:
        """Per condition."""
        return np.array([len(subjects) for subjects in self.subjects])

    @property
    def membership(self) -> np.ndarray:
        """Conditions x studies, 0 or 1."""
        return np.eye(self.studies.max() + 1)[self.studies]

    def means(self, X: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Conditions x voxels: the mean over subjects of each subject's mean over runs.

        NaN where fewer than half of the subjects have data: that mean is noisier than its peers.
        """
        result = np.full((len(self.subjects), X.shape[1]), np.nan, np.float32)
        for mean, subjects in zip(result, self.subjects, strict=True):
            first = [rows[0] for rows in subjects]
            values, weights = np.asarray(X[first], np.float32), 1 / scales[first]
            for i, rows in enumerate(subjects):
                if len(rows) > 1:
                    total, count = sum_present(X[rows], 1 / scales[rows])
                    values[i], weights[i] = total / np.where(count, count, np.nan), 1
            total, count = sum_present(values, weights)
            np.divide(total, count, out=mean, where=2 * count >= len(subjects))
        return result
