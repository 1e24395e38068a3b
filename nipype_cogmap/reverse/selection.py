"""The features that a one-way ANOVA selects for each term, as files."""

from pathlib import Path

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.dataset import Dataset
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

    That file holds `terms`, and `f` and `selected` as terms x parcels (or features), for every term
    of `data`. A term that is not decoded has NaN, and selects nothing.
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
    np.savez_compressed(folder / "selection.npz", terms=terms, f=f, selected=selected)
    return folder / "selection.npz"
