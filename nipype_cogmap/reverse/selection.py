"""The features that a one-way ANOVA selects for each term, as files."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.dataset import Dataset
from nipype_cogmap.errors import InputError
from nipype_cogmap.naming import statmap_name
from nipype_cogmap.reverse.anova import (
    class_moments,
    f_statistics,
    standardize_features,
    top_features,
)
from nipype_cogmap.reverse.parcels import canonical_order, parcel_means
from nipype_cogmap.reverse.task import Task
from nipype_cogmap.settings.reverse import SelectionSettings
from nipype_cogmap.tables import write_table


def run_selection(
    data: Dataset, parcels: np.ndarray | None, settings: SelectionSettings, out: Path
) -> Path:
    """Write each decodable term's F and selection. Return `selection.npz`.

    That file holds the settings, `terms`, and `f` and `selected` as terms x parcels (or
    features), for every term of `data`. A term that is not decoded has NaN, and selects nothing.
    """
    rows = canonical_order(data.maps, np.arange(len(data.maps)))
    X = parcel_means(data.X, parcels, rows)
    task = Task.build(data.Y[rows], data.categories, settings.negatives)
    f = f_statistics(*class_moments(X, standardize_features(X)[0], task))
    decoded = task.fittable & data.decodable
    selected = top_features(f, settings.percentile) & decoded[:, None]
    f[~decoded] = np.nan

    folder = out / "reverse" / "selection"
    folder.mkdir(parents=True, exist_ok=True)
    terms = np.array(data.terms, str)
    if data.space is None:
        table = {
            "term": terms[decoded].repeat(f.shape[1]),
            "feature": np.tile(np.arange(f.shape[1]), decoded.sum()),
            "f": f[decoded].ravel(),
            "selected": selected[decoded].ravel().astype(int),
        }
        write_table(pd.DataFrame(table), folder / "features.tsv")
    else:
        voxels = slice(None) if parcels is None else parcels
        for index in np.flatnonzero(decoded):
            term, values = data.terms[index], f[index, voxels]
            data.space.write(values, folder / statmap_name(term, "F"))
            kept = values * selected[index, voxels]
            data.space.write(kept, folder / statmap_name(term, "F", "selected"))
    np.savez_compressed(
        folder / "selection.npz", terms=terms, f=f, selected=selected, **vars(settings)
    )
    return folder / "selection.npz"


def read_selection(
    path: Path, data: Dataset, parcels: np.ndarray | None, settings: SelectionSettings
) -> np.ndarray:
    """Terms x features booleans, refused unless a decoder with these inputs would select them."""
    with np.load(path) as saved:
        selected, terms = saved["selected"], tuple(saved["terms"])
        for name in (item.name for item in fields(SelectionSettings)):
            if saved[name] != getattr(settings, name):
                raise InputError(
                    f"{name} is {saved[name]} in SelectFeatures and {getattr(settings, name)} in "
                    "ReverseInference. Give both nodes the same settings."
                )
    n_features = data.X.shape[1] if parcels is None else parcels.max() + 1
    if terms != data.terms or selected.shape[1] != n_features:
        raise InputError(
            f"{path} selects among other terms or features. Connect the same corpus, labels and "
            "parcels to SelectFeatures and to ReverseInference."
        )
    return selected
