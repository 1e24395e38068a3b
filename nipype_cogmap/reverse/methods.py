"""The decoders by name, and how one is fitted on some maps of a corpus."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.dataset import Dataset
from nipype_cogmap.reverse.base import TermDecoder
from nipype_cogmap.reverse.kernel import KernelDecoder
from nipype_cogmap.reverse.linear import RidgeDecoder, StackedDecoder
from nipype_cogmap.reverse.paper import LogisticDecoder, NaiveBayesDecoder, NeighborsDecoder
from nipype_cogmap.reverse.parcels import canonical_order, parcel_means
from nipype_cogmap.settings.reverse import DecoderSettings


def make_decoder(name: str, settings: DecoderSettings, categories: Sequence[str]) -> TermDecoder:
    """The estimator of a method, with each of the settings that it takes."""
    decoder = {
        "kernel": KernelDecoder(),
        "ridge": RidgeDecoder(),
        "stacked": StackedDecoder(),
        "logistic": LogisticDecoder(),
        "unweighted": LogisticDecoder(weighted=False),
        "naive_bayes": NaiveBayesDecoder(),
        "knn": NeighborsDecoder(),
    }[name]
    offered = vars(settings) | {"categories": tuple(categories), "random_state": settings.seed}
    return decoder.set_params(**{k: offered[k] for k in decoder.get_params() if k in offered})


def fit_methods(
    names: Sequence[str],
    data: Dataset,
    rows: np.ndarray,
    parcels: np.ndarray | None,
    settings: DecoderSettings,
) -> dict[str, TermDecoder]:
    """Fit each method on the parcel means of `rows`, with a column for each of `data.terms`."""
    rows = canonical_order(data.maps, rows)
    X = parcel_means(data.X, parcels, rows)
    known = data.Y[rows], data.studies[rows], data.conditions[rows], number_people(data.maps)[rows]
    return {name: make_decoder(name, settings, data.categories).fit(X, *known) for name in names}


def number_people(maps: pd.DataFrame) -> np.ndarray:
    """Each map's person, numbered from 0. Without a `person`, a subject is of one study only."""
    named = maps.assign(person=maps.get("person", ""))[["person", "study", "subject"]]
    named.loc[named["person"] != "", ["study", "subject"]] = ""
    return named.groupby(list(named)).ngroup().to_numpy()
