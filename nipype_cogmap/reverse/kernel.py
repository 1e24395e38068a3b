"""The default decoder: a ridge on a map's pattern, on its similarity to conditions, on its size."""

import numpy as np

from nipype_cogmap.corpus.scaling import spread_evenly
from nipype_cogmap.reverse import subspace
from nipype_cogmap.reverse.linear import Named, ViewDecoder
from nipype_cogmap.reverse.privacy import MIN_PEOPLE
from nipype_cogmap.reverse.task import Task
from nipype_cogmap.reverse.views import magnitude, pattern, relative_magnitude, similarity

# The networks that rise and fall most from one person to the next would dominate any similarity.
# They are damped to the level of the next one. From 24 to 100 decode alike.
_DAMPED_AXES = 24
# Beside a kernel whose diagonal is 1, the pattern gets the length that the magnitudes have.
_PATTERN_LENGTH = 0.3


class KernelDecoder(ViewDecoder):
    """A kernel ridge whose landmarks are averages over people. See `ViewDecoder`.

    It has no weight map: `RidgeDecoder` is its linear companion.
    """

    _kind = "kernel"

    def _learn_views(self, X: np.ndarray, task: Task) -> tuple[Named, Named]:
        maps = subspace.Training(X, task)
        mean_size = maps.mean(magnitude(maps.sample))

        def sizes(Z: np.ndarray) -> np.ndarray:
            return relative_magnitude(Z, mean_size)

        means, size_means, missing = maps.condition_means(maps.centred, sizes, np.isnan)
        gain = maps.gain(means)
        means *= gain
        spreads, axes = maps.noise_axes(maps.centred(maps.sample) * gain, means)
        count = min(_DAMPED_AXES, (task.subjects.max() + 1) // MIN_PEOPLE, len(axes) // 2)
        damped = {"axes": axes[:count], "damping": 1 - spreads[count : count + 1] / spreads[:count]}
        published = spread_evenly(len(means), subspace.MAX_MEANS if maps.publishable else 0)
        landmarks = pattern(_filled(means[published], missing[published]), **damped)
        arrays = {"gain": gain, "mean_magnitude": mean_size, "landmarks": landmarks}
        return maps.scale | damped | arrays, {
            "pattern": subspace.span(means, axes) * _PATTERN_LENGTH,
            "similarity": subspace.inverse_root(similarity(landmarks, landmarks)),
            "magnitude": maps.basis(sizes(maps.sample), size_means, gain),
        }


def _filled(means: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Condition means whose gaps hold a random mix of the others, of the usual size.

    Left empty, a gap would make its landmark more similar to any map with the same gap, and the
    decoder could tell a study by its coverage.
    """
    present = np.square(1 - missing).clip(max=1)
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (len(means), len(means)))
    return means + signs @ means * np.sqrt((1 - present) / np.maximum(present.sum(axis=0), 1))
