"""Predict the terms of new maps with a saved decoder."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.features import as_float32, open_features
from nipype_cogmap.corpus.images import MapLoader, open_image
from nipype_cogmap.errors import InputError
from nipype_cogmap.reverse.decision import predicted
from nipype_cogmap.reverse.model import Model
from nipype_cogmap.reverse.novelty import is_blank
from nipype_cogmap.reverse.parcels import parcel_means
from nipype_cogmap.settings.decision import DecisionSettings

logger = logging.getLogger("nipype_cogmap")

COLUMNS = ["map", "volume", "term", "score", "probability", "predicted"]
COLUMNS += ["category", "reliability", "flag", "above_chance"]
# Maps in memory at once: 50 MB at the paper's mask.
_BATCH = 256
# What fits a console. The table holds the rest.
_MAPS_SHOWN, _TERMS_SHOWN = 10, 5

# A map's name, its volume, its values, and what is wrong with it.
_Map = tuple[str | int, int, np.ndarray, str]


def decode(
    model: str | Path,
    images: Sequence[str | Path] = (),
    features: str | Path | None = None,
    rule: str | None = None,
) -> pd.DataFrame:
    """A row per term and per volume of the `images`, or row of the `features` file."""
    if bool(len(images)) == (features is not None):
        raise InputError("Give either images or a features file to decode.")
    fitted = Model.load(model)
    settings = DecisionSettings(rule=rule or fitted.rule)
    maps = _read_images(fitted, images) if features is None else _read_rows(fitted, features)
    batches = iter(lambda: list(islice(maps, _BATCH)), [])
    table = pd.concat([_score(fitted, batch) for batch in batches], ignore_index=True)
    table["predicted"] = predicted(table, settings)
    if flagged := (table["flag"] != "").sum() // len(fitted.terms):
        logger.warning("%d of the maps may not be decoded reliably: see `flag`.", flagged)
    return table[COLUMNS]


def _read_images(model: Model, paths: Sequence[str | Path]) -> Iterator[_Map]:
    if model.space is None:
        raise InputError("This model was trained on features, not on images. Give --features.")
    images, problems = [], []
    for path in paths:
        try:
            images.append(open_image(path))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    loader = MapLoader(model.space)
    for path, image in zip(paths, images, strict=True):
        for volume, loaded in enumerate(loader.load(image)):
            yield str(path), volume, loaded.values, loaded.fault


def _read_rows(model: Model, path: str | Path) -> Iterator[_Map]:
    array = open_features(path)
    if array.shape[1] != model.n_features:
        raise InputError(
            f"{path}: has {array.shape[1]:,} columns, and the model takes {model.n_features:,}. "
            "Give one row per map, with the features that the model was trained on."
        )
    return ((row, 0, as_float32(values), "") for row, values in enumerate(array))


def _score(model: Model, maps: Sequence[_Map]) -> pd.DataFrame:
    names, volumes, values, faults = zip(*maps, strict=True)
    X, predictor = parcel_means(np.stack(values), model.parcels), model.predictors[model.method]
    scores = predictor.scores(X)
    scores[is_blank(X)] = np.nan
    coverage = 1 - np.isnan(values).mean(axis=1)
    flags = model.familiar.flags(X, coverage, predictor.any_unit)
    per_map = {
        "map": names,
        "volume": volumes,
        "flag": np.where(np.array(faults) == "", flags, faults),
    }
    known = [model.reliability.get(term, {}) for term in model.terms]
    per_term = {
        "term": list(model.terms),
        "category": list(model.terms.values()),
        "reliability": [one.get("auc", np.nan) for one in known],
        "above_chance": [one.get("above_chance", np.nan) for one in known],
        "method": model.method,
        **{name: predictor.arrays[name] for name in ("prevalence", "threshold")},
    }
    table = pd.DataFrame(per_map).merge(pd.DataFrame(per_term), how="cross")
    return table.assign(score=scores.ravel(), probability=predictor.probabilities(scores).ravel())


def format_ranking(table: pd.DataFrame) -> str:
    """The most probable terms of each category, for the first maps of `decode`'s table."""
    maps = table.drop_duplicates(["map", "volume", "term"]).groupby(["map", "volume"], sort=False)
    width = max(map(len, table["term"].unique()))
    lines = []
    for (name, volume), rows in islice(maps, _MAPS_SHOWN):
        title = name if isinstance(name, str) else f"row {name}"
        several = table.loc[table["map"] == name, "volume"].any()
        lines.append(f"{title}, volume {volume}" if several else title)
        if flag := rows["flag"].iloc[0]:
            lines.append(f"  Warning: this map {flag}")
        for category, terms in rows.dropna(subset="score").groupby("category", sort=False):
            ranked = terms.sort_values("probability", ascending=False, kind="stable")
            shown = ranked[(np.arange(len(ranked)) < _TERMS_SHOWN) | (ranked["predicted"] == 1)]
            lines.append(f"  {category}")
            lines += [
                f"  {' *'[row.predicted]} {row.term:<{width}}  {row.probability:4.0%}  "
                + _reliability(row.reliability, row.above_chance)
                for row in shown.itertuples()
            ]
        lines.append("")
    if maps.ngroups > _MAPS_SHOWN:
        lines.append(f"{maps.ngroups - _MAPS_SHOWN:,} more maps are in the table.")
    lines.append("* predicted. AUC: how well the term was decoded in held-out studies.")
    # Names come from files, and must not drive the terminal.
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)


def _reliability(auc: float, above_chance: float) -> str:
    if np.isnan(auc):
        return "not validated"
    return f"AUC {auc:.2f}" + ("" if above_chance else ", not above chance")
