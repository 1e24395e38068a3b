"""The default decoder: a ridge on a map's pattern, on its similarity to conditions, on its size."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_consistent_length

from nipype_cogmap.reverse import subspace
from nipype_cogmap.reverse.linear import Named, ViewDecoder
from nipype_cogmap.reverse.task import Task
from nipype_cogmap.reverse.views import deviations, pattern, similarity, standardize

# A model file holds no average over fewer people, and no more axes than one for this many.
MIN_SUBJECTS = 3
# The networks that rise and fall most from one person to the next would dominate any similarity.
# They are damped to the level of the next one. From 8 to 128 decode alike.
_DAMPED_AXES = 24
# The lengths of the pattern and of the magnitudes, beside a kernel whose diagonal is 1.
_PATTERN_GAIN, _MAGNITUDE_GAIN = 0.3, 0.6


class KernelDecoder(ViewDecoder):
    """A kernel ridge whose landmarks are averages over subjects. See `ViewDecoder`.

    It has no weight map: `RidgeDecoder` is its linear companion.
    """

    _kind = "kernel"

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        conditions: Any = None,
        subjects: Any = None,
        people: Any = None,
    ) -> Self:
        """As `TermDecoder.fit`. `people` replaces `subjects` if some took part in several studies."""
        if people is not None:
            check_consistent_length(X, people)
        self._people = people
        try:
            return super().fit(X, y, groups, conditions, subjects)
        finally:
            del self._people

    def _learn_views(self, X: np.ndarray, task: Task) -> tuple[Named, Named]:
        named = task.subjects if self._people is None else self._people
        subjects = np.unique(named, return_inverse=True)[1]
        scale = subspace.fit_scale(X)
        Z = standardize(X[subspace.sample_rows(len(X))], **scale)
        centre = np.concatenate([scale["mean"], subspace.observed_mean(np.abs(Z))])

        def both(Z: np.ndarray) -> np.ndarray:
            return deviations(np.hstack([Z, np.abs(Z)]), centre)

        by_condition = subspace.averaging(task.conditions)
        matrix = sparse.vstack([by_condition, pooling(task, subjects)], "csc")
        averages = subspace.average_view(lambda x: both(standardize(x, **scale)), X, matrix)
        means, pools = np.vsplit(averages, [by_condition.shape[0]])
        (signed, unsigned), (signed_means, unsigned_means) = (
            np.hsplit(both(Z), 2),
            np.hsplit(means, 2),
        )
        spreads, axes = subspace.noise_axes(signed, signed_means, task.conditions)
        _, unsigned_axes = subspace.noise_axes(unsigned, unsigned_means, task.conditions)

        count = min(_DAMPED_AXES, (subjects.max() + 1) // MIN_SUBJECTS, len(axes) // 2)
        whitening = {
            "axes": axes[:count],
            "damping": 1 - spreads[count : count + 1] / spreads[:count],
        }
        landmarks = pattern(pools[:, : X.shape[1]], **whitening)
        arrays = {"mean_magnitude": centre[X.shape[1] :], "landmarks": landmarks}
        return scale | whitening | arrays, {
            "pattern": subspace.span(signed_means, axes) * _PATTERN_GAIN,
            "similarity": subspace.inverse_root(similarity(landmarks, landmarks)),
            "magnitude": subspace.span(unsigned_means, unsigned_axes)
            * (_MAGNITUDE_GAIN / X.shape[1] ** 0.5),
        }


def pooling(task: Task, subjects: np.ndarray) -> sparse.csc_array:
    """Landmarks x maps: the mean of each condition, over subjects who count alike.

    Conditions with too few subjects are pooled, in the order of their terms. So are all of them
    when they are too many.
    """
    first = np.unique(task.conditions, return_index=True)[1]
    people: list[set[int]] = [set() for _ in first]
    for condition, subject in zip(task.conditions, subjects, strict=True):
        people[condition].add(subject)
    few = np.array([len(group) < MIN_SUBJECTS for group in people])
    least = -(-len(first) // subspace.MAX_MEANS)

    pools, count = np.full(len(first), -1), 0
    members: list[int] = []
    for condition in np.lexsort([*task.Y[first].T[::-1], few]):
        members.append(condition)
        if (
            len(members) >= least
            and len(set().union(*(people[c] for c in members))) >= MIN_SUBJECTS
        ):
            pools[members], members, count = count, [], count + 1
    # Those left over join the last pool. With too few people in all, there is no landmark.
    pools[members] = max(count - 1, 0)
    pool = pools[task.conditions]
    _, pair, sizes = np.unique([pool, subjects], axis=1, return_inverse=True, return_counts=True)
    return subspace.averaging(pool, 1 / sizes[pair])[:count]
