"""Linear decoders of standardised maps, calibrated on studies left out of the training set."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from sklearn.utils import Tags

from nipype_cogmap.corpus.scaling import blocks
from nipype_cogmap.reverse import subspace
from nipype_cogmap.reverse.base import TermDecoder
from nipype_cogmap.reverse.calibration import calibrate
from nipype_cogmap.reverse.predictor import VIEWS, Predictor
from nipype_cogmap.reverse.ridge import StudyRidge, condition_sides
from nipype_cogmap.reverse.task import Task

Named = dict[str, np.ndarray]

# Alone, the linear view has the length that the kernel decoder's three views have together.
_LINEAR_LENGTH = 0.55
# The second level has a handful of conditions per weight, and mostly fits their noise if left free.
_SECOND_PENALTY = 10.0
# In a large category, a term meets only this many of the most frequent: all pairs would not fit.
_MAX_SIBLINGS = 16


class ViewDecoder(TermDecoder):
    """Base of the decoders that fit a `StudyRidge` on views of each map.

    Parameters
    ----------
    categories : sequence of str, optional
        The category of each term. By default, all terms are siblings.
    negatives : {"all", "category"}
        Oppose a term to all other maps, or only to those with another term of its category.

    Attributes
    ----------
    predictor_ : Predictor
        The weights, the calibration and the thresholds.
    """

    _kind: str

    def __init__(self, categories: Sequence[str] | None = None, negatives: str = "all") -> None:
        self.categories = categories
        self.negatives = negatives

    @abstractmethod
    def _learn_views(self, X: np.ndarray, task: Task) -> tuple[Named, Named]:
        """The arrays that define the views, and for each view the basis of its weights."""

    def _regress(self, features: np.ndarray, task: Task) -> tuple[np.ndarray, ...]:
        """Features x terms weights, intercepts, and the scores of held-out studies."""
        ridge, sides = StudyRidge(features, task), condition_sides(task)
        return *ridge.fit(*sides), ridge.held_out(*sides)

    def _fit(self, X: np.ndarray, task: Task) -> None:
        arrays, bases = self._learn_views(X, task)
        ends = np.cumsum([basis.shape[1] for basis in bases.values()])
        features = np.empty((len(X), ends[-1]), np.float32)
        for rows in blocks(*X.shape):
            views = VIEWS[self._kind](X[rows], arrays)
            features[rows] = np.hstack([views[name] @ basis for name, basis in bases.items()])
        weights, intercept, held_out = self._regress(features, task)
        for (name, basis), part in zip(bases.items(), np.split(weights, ends[:-1]), strict=True):
            arrays[name] = (basis @ part).T
        arrays |= calibrate(held_out, task) | {
            "intercept": intercept,
            "prevalence": task.prevalence,
        }
        self.predictor_ = Predictor(self._kind, arrays)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self.predictor_.scores(X)

    def _log_odds(self, scores: np.ndarray) -> np.ndarray:
        return self.predictor_.log_odds(scores)

    def rule_columns(self) -> Named:
        """What the decision rules need to know about each term."""
        return super().rule_columns() | {"threshold": self.predictor_.arrays["threshold"]}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The checks classify rows of two features, of which standardising leaves only a sign.
        tags.classifier_tags.poor_score = True
        return tags


class RidgeDecoder(ViewDecoder):
    """One weight map per term, on maps standardised one by one. See `ViewDecoder`."""

    _kind = "linear"

    @property
    def coef_(self) -> np.ndarray:
        """Terms x features. The score of a standardised map z is ``z @ coef_.T + intercept_``."""
        return self.predictor_.arrays["map"]

    @property
    def intercept_(self) -> np.ndarray:
        """One per term."""
        return self.predictor_.arrays["intercept"] - self.coef_ @ self.predictor_.arrays["mean"]

    def _learn_views(self, X: np.ndarray, task: Task) -> tuple[Named, Named]:
        maps = subspace.Training(X, task)
        (means,) = maps.condition_means(maps.centred)
        basis = maps.basis(maps.centred(maps.sample), means, maps.gain(means))
        return maps.scale, {"map": basis * _LINEAR_LENGTH}


class StackedDecoder(RidgeDecoder):
    """The ontology-informed decoder of Varoquaux et al. (2018), with ridges at both levels.

    The first level opposes each term to the rest and to each of its siblings. Its scores on
    held-out studies train the second. Both are linear, so each term keeps one weight map.
    """

    def _regress(self, features: np.ndarray, task: Task) -> tuple[np.ndarray, ...]:
        has, against = condition_sides(task)
        a, b = sibling_pairs(task)
        wide = (
            np.hstack([has, has[:, a] * (has[:, b] == 0)]),
            np.hstack([against, has[:, b] * (has[:, a] == 0)]),
        )
        first = StudyRidge(features, task)
        (weights, intercept), scores = first.fit(*wide), first.held_out(*wide)
        own, scores = scores[:, : has.shape[1]], np.nan_to_num(scores).astype(np.float32)

        spread = np.sqrt(np.square(scores).mean(axis=0) * scores.shape[1])
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)
        _, axes = subspace.leading_axes(scores * scale, subspace.MAX_MEANS)
        basis = scale[:, None] * axes.T
        second = StudyRidge(scores @ basis, task, _SECOND_PENALTY)
        mixing, shift = second.fit(has, against)
        # Few studies support the second level, and none for a term that one study holds: it is
        # averaged with the term's own first-level score.
        mixing = (basis @ mixing + np.eye(len(basis), has.shape[1])) / 2
        held_out = (second.held_out(has, against) + own) / 2
        return weights @ mixing, intercept @ mixing + shift / 2, held_out


def sibling_pairs(task: Task) -> tuple[np.ndarray, ...]:
    """The first and the second term of each pair that the first level opposes."""
    siblings = task.categories[:, None] == task.categories
    place = np.argsort(np.argsort(-task.Y.sum(axis=0), kind="stable"))
    frequent = (siblings & (place < place[:, None])).sum(axis=1) < _MAX_SIBLINGS
    return np.nonzero(np.triu(siblings & (frequent | frequent[:, None]), 1))
