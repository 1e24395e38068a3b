"""Fitted estimators as the plain arrays of a model file."""

import numpy as np

from nipype_cogmap.reverse.base import TermDecoder
from nipype_cogmap.reverse.linear import ViewDecoder
from nipype_cogmap.reverse.paper import LogisticDecoder, NaiveBayesDecoder
from nipype_cogmap.reverse.predictor import Predictor


def as_predictor(decoder: TermDecoder) -> Predictor:
    """Arrays that give the decoder's scores and probabilities."""
    if isinstance(decoder, ViewDecoder):
        return decoder.predictor_
    if not isinstance(decoder, LogisticDecoder | NaiveBayesDecoder):
        raise TypeError(f"A {type(decoder).__name__} keeps its training maps, and is never saved.")
    ones = np.ones(len(decoder.fitted_))
    arrays = {"mean": decoder.mean_, "prevalence": decoder.prevalence_, "threshold": ones / 2}
    arrays |= {"slope": ones, "offset": decoder.prior_}
    if isinstance(decoder, LogisticDecoder):
        intercept = decoder.intercept_ + decoder.coef_ @ decoder.mean_
        return Predictor("raw", arrays | {"map": decoder.coef_, "intercept": intercept})

    def difference(sides: np.ndarray) -> np.ndarray:
        return (sides[1] - sides[0]) * decoder.selected_ / 2

    mean, var, scale = decoder.theta_, decoder.var_, decoder.scale_.astype(float)
    polynomial = {
        "seen": difference(-(mean**2) / var - np.log(var)),
        "map": difference(2 * mean / var) / scale,
        "square": difference(-1 / var) / scale**2,
    }
    return Predictor("gaussian", arrays | polynomial | {"intercept": 0 * ones})
