"""Fit the decoder on all the maps, and write its model and weight maps."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.dataset import Dataset, describe_terms
from nipype_cogmap.corpus.scaling import spread_evenly
from nipype_cogmap.methods import write_methods
from nipype_cogmap.naming import statmap_name
from nipype_cogmap.reverse import subspace
from nipype_cogmap.reverse.description import describe_model
from nipype_cogmap.reverse.export import as_predictor
from nipype_cogmap.reverse.methods import fit_methods, number_people
from nipype_cogmap.reverse.model import MODEL, Model
from nipype_cogmap.reverse.novelty import Familiar, directions, explained
from nipype_cogmap.reverse.parcels import canonical_order, parcel_means, voxel_weights
from nipype_cogmap.reverse.privacy import MIN_PEOPLE, view_weights
from nipype_cogmap.reverse.selection import read_selection
from nipype_cogmap.reverse.task import Task
from nipype_cogmap.settings.reverse import DecoderSettings
from nipype_cogmap.tables import write_table

logger = logging.getLogger("nipype_cogmap")

# The linear method that supplies the atlas for each of those that have no weight map.
_COMPANIONS = {"kernel": "ridge", "naive_bayes": "logistic", "knn": "logistic"}
# The large networks: they hold a good part of any real map, and next to nothing of a scrambled one.
_FAMILIAR_AXES = 32


def run_reverse(
    data: Dataset,
    parcels: np.ndarray | None,
    selection: Path | None,
    settings: DecoderSettings,
    out: Path,
) -> Path | None:
    """Write `reverse/`. Return the model file, or None if no term can be decoded."""
    selected = read_selection(selection, data, parcels, settings) if selection else None
    method, atlas_method = saved_methods(settings.methods)
    reason = describe_terms(data.maps, data.Y)["reason"].to_numpy(object, copy=True)
    opposed = Task.build(data.Y, data.categories, settings.negatives).fittable
    reason[(reason == "") & ~opposed] = "no map has only other terms of its category"
    decoded = reason == ""
    table = pd.DataFrame({"term": data.terms, "category": data.categories}).assign(
        decoded=decoded.astype(int), reason=reason, predictor=method, atlas_method=atlas_method
    )
    folder = out / MODEL.parent
    if not decoded.any():
        logger.warning("No term can be decoded: each needs two studies, and maps without it.")
        write_table(table, folder / "terms.tsv")
        return None
    if method != settings.methods[0]:
        logger.warning(
            "knn would store every training map, so the saved model uses %s instead.", method
        )

    rows = np.arange(len(data.maps))
    fitted = fit_methods(sorted({method, atlas_method}), data, rows, parcels, settings)
    model = Model(
        terms=dict(zip(table["term"][decoded], table["category"][decoded], strict=True)),
        method=method,
        atlas_method=atlas_method,
        predictors={name: as_predictor(one).select(decoded) for name, one in fitted.items()},
        space=data.space,
        parcels=parcels,
        familiar=_fit_familiar(data, parcels),
    )
    atlas = model.predictors[atlas_method].arrays
    _write_weights(model, voxel_weights(atlas["map"], parcels), folder)
    table.loc[decoded, "intercept"] = atlas["intercept"] - atlas["map"] @ atlas["mean"]
    if selected is not None:
        inside = np.square(atlas["map"] * selected[decoded]).sum(axis=1)
        total = np.square(atlas["map"]).sum(axis=1)
        table.loc[decoded, "weight_in_selection"] = inside / np.where(total > 0, total, np.nan)
    write_table(table, folder / "terms.tsv")
    write_methods(folder, *describe_model(model, settings))
    return model.save(out / MODEL)


def saved_methods(methods: tuple[str, ...]) -> tuple[str, str]:
    """The method that a model predicts with, and the linear one that supplies the atlas."""
    primary = methods[0]
    linear = next((m for m in methods if m not in _COMPANIONS), None) or _COMPANIONS[primary]
    return linear if primary == "knn" else primary, linear


def _fit_familiar(data: Dataset, parcels: np.ndarray | None) -> Familiar:
    """From the maps that may shape a model file, with no more axes than their people allow."""
    people = number_people(data.maps)
    task = Task.build(data.Y, studies=data.studies, conditions=data.conditions, subjects=people)
    rows = canonical_order(data.maps, np.flatnonzero(view_weights(task)[0]))
    rows = rows[spread_evenly(len(rows), subspace.SAMPLE)]
    X, half = parcel_means(data.X, parcels, rows), data.studies[rows] % 2 == 0
    count = min(_FAMILIAR_AXES, len(np.unique(people[rows])) // MIN_PEOPLE, X.shape[1] // 10)

    def axes(maps: np.ndarray) -> np.ndarray:
        return subspace.leading_axes(directions(maps), count)[1]

    # New maps come from new studies, so each half of the studies is measured by the other.
    unseen = np.empty(len(X))
    for side in (half, ~half):
        unseen[side] = explained(X[side], axes(X[~side]))
    return Familiar.around(axes(X), X, unseen)


def _write_weights(model: Model, weights: np.ndarray, folder: Path) -> None:
    if model.space is None:
        index = pd.MultiIndex.from_product(
            [list(model.terms), range(model.n_features)], names=["term", "feature"]
        )
        table = pd.Series(weights.ravel(), index, name="weight").reset_index()
        write_table(table, folder / "features.tsv")
    else:
        for term, values in zip(model.terms, weights, strict=True):
            model.space.write(values, folder / statmap_name(term, "weight"))
