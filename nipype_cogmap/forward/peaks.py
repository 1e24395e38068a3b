"""The peaks of a statistical map, in MNI coordinates."""

import numpy as np
import pandas as pd
from scipy import ndimage, special

from nipype_cogmap.corpus.space import Space
from nipype_cogmap.forward.correction import Statistics

COLUMNS = ["x", "y", "z", "effect", "t", "p_fwe", "cluster_mm3", "significant", "logp_fwe"]
# A term with nothing significant still lists a few peaks at the customary uncorrected 0.001.
_LISTED_Z = -special.ndtri(0.001)
_MAX_UNCORRECTED = 5


def number_pieces(space: Space, inside: np.ndarray) -> np.ndarray:
    """Each voxel's cluster, or 0. Voxels that share a corner touch."""
    return ndimage.label(space.to_volume(inside), np.ones((3, 3, 3)))[0][space.mask]


def find_peaks(statistics: Statistics, space: Space, alpha: float) -> pd.DataFrame:
    """The highest voxel of each cluster of significant positive effects, the highest first.

    Without any, the best clusters at an uncorrected threshold, or else the highest voxel.
    """
    z, significant = np.nan_to_num(statistics.z, nan=-np.inf), statistics.significant(alpha)
    inside, limit = significant & (z > 0), None
    if not inside.any():
        inside, limit = z >= min(_LISTED_Z, z.max()), _MAX_UNCORRECTED
    clusters = number_pieces(space, inside)
    ranked = np.flatnonzero(inside)[np.argsort(-z[inside], kind="stable")]
    peaks = ranked[np.sort(np.unique(clusters[ranked], return_index=True)[1])][:limit]
    columns = [
        *space.coordinates()[peaks].round(1).T,
        statistics.effect[peaks],
        statistics.t[peaks],
        10 ** -statistics.logp_fwe[peaks],
        np.bincount(clusters)[clusters[peaks]] * abs(np.linalg.det(space.affine)),
        significant[peaks].astype(int),
        statistics.logp_fwe[peaks],
    ]
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
