"""The paper's protocol in nilearn and scikit-learn, by their fastest route.

Everything is in float32. Parcels and scaling are computed once per fold, not per term.
`LogisticRegressionCV` warm starts along the path of C, with its default solver (`newton-cg` takes
three times as long).
"""

import warnings
from collections.abc import Sequence
from pathlib import Path

import nibabel as nib
import numpy as np
from nilearn.image import resample_to_img
from nilearn.masking import apply_mask
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import FeatureAgglomeration
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.feature_selection import SelectPercentile, f_classif
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

FASTEST = 1e-4
"""scikit-learn's default tolerance. At C = 1 it stops well short of the minimum."""
CONVERGED = 1e-6
"""The loosest power of ten at which the scores are those of the minimum (r above 0.995)."""

# Notices of deprecation and of constant features.
warnings.filterwarnings("ignore", module="sklearn")


def load(paths: Sequence[Path], mask: nib.Nifti1Image) -> np.ndarray:
    """Maps x voxels."""
    images = (resample_to_img(path, mask, interpolation="linear") for path in paths)
    return apply_mask(nib.concat_images(list(images)), mask, dtype=np.float32)


def ward(X: np.ndarray, mask: np.ndarray, n_parcels: int) -> FeatureAgglomeration:
    """Exact Ward parcels."""
    connectivity = grid_to_graph(*mask.shape, mask=mask)
    # scikit-learn would join the pieces of the mask itself, copying all the maps for each piece.
    pieces = np.unique(connected_components(connectivity)[1], return_index=True)[1]
    links = coo_matrix((np.ones(len(pieces)), (pieces, np.roll(pieces, 1))), connectivity.shape)
    return FeatureAgglomeration(n_parcels, connectivity=connectivity + links).fit(X)


def features(parcels: FeatureAgglomeration, X: np.ndarray, train: np.ndarray) -> np.ndarray:
    """The parcel means of all maps, standardised as those of `train`, with 0 in the gaps."""
    with np.errstate(invalid="ignore"):
        means = parcels.transform(np.nan_to_num(X)) / parcels.transform(~np.isnan(X))
    means = means.astype(np.float32)
    return np.nan_to_num(StandardScaler().fit(means[train]).transform(means))


def _score(model: LogisticRegressionCV, X: np.ndarray, y: np.ndarray) -> float:
    weights = compute_sample_weight("balanced", y)
    return -log_loss(y, model.predict_proba(X), sample_weight=weights, labels=[False, True])


def decode(X: np.ndarray, y: np.ndarray, tolerance: float) -> Pipeline:
    """One term's ANOVA and 61 fits."""
    selection = SelectPercentile(f_classif, percentile=30).fit(X, y)
    model = LogisticRegressionCV(
        Cs=np.logspace(-5, 0, 6),
        cv=StratifiedShuffleSplit(10, test_size=0.2, random_state=0),
        class_weight="balanced",
        scoring=_score,
        tol=tolerance,
    )
    model.fit(np.ascontiguousarray(selection.transform(X)), y)
    return make_pipeline(selection, model)


def at_minimum(fitted: Pipeline, X: np.ndarray, y: np.ndarray) -> Pipeline:
    """The last fit of `decode` again, exactly. L-BFGS in float32 stops short for rare terms."""
    selection, C = fitted[0], np.ravel(fitted[1].C_)[0]
    model = LogisticRegression(C=C, class_weight="balanced", solver="newton-cg", tol=1e-8)
    return make_pipeline(selection, model.fit(selection.transform(X).astype(float), y))
