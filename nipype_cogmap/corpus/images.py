"""Images on any grid as rows of voxel values, each with a verdict."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nipype_cogmap.corpus import diagnosis
from nipype_cogmap.corpus.files import Image, open_image
from nipype_cogmap.corpus.interpolation import Interpolator
from nipype_cogmap.corpus.space import Space

__all__ = ["LoadedMap", "MapLoader", "load_maps", "open_image"]

# Interpolators take up to 150 bytes for each voxel of the mask: this keeps 18 of them at 3 mm.
_POINTS_KEPT = 1_000_000
# A mask of over half a litre is a whole brain, against which a map's position can be judged.
_BRAIN_MM3 = 500_000
_BRAIN_POINTS = 1_000


@dataclass(frozen=True, eq=False)
class LoadedMap:
    """One volume on the mask."""

    values: np.ndarray
    """float32, with NaN where the volume has no data."""
    fault: str
    """Why it is not a usable activation map, with the remedy, or nothing."""
    note: str
    """What else the user should know about it, or nothing."""


class MapLoader:
    """Loads many images onto one mask."""

    def __init__(self, space: Space, interpolation: str = "linear") -> None:
        self._points, self._interpolation = space.coordinates(), interpolation
        self._is_brain = space.n_voxels * abs(np.linalg.det(space.affine)) > _BRAIN_MM3
        self._brain = self._points[:: max(1, space.n_voxels // _BRAIN_POINTS)]
        self._grids: dict[tuple[tuple[int, ...], bytes], Interpolator] = {}

    def load(self, image: Image, indices: Iterable[int] | None = None) -> Iterator[LoadedMap]:
        """The chosen volumes of an image, or all of them."""
        interpolate = self._interpolator(image)
        for volume in image.volumes(indices):
            values = interpolate(volume)
            coverage = 1 - np.count_nonzero(np.isnan(values)) / len(values)
            sample = diagnosis.sample_voxels(volume)
            found = volume.ravel(order="F")[sample]
            fault = diagnosis.value_fault(found, coverage) or diagnosis.filler_fault(values)
            if not fault and self._is_brain:
                fault = diagnosis.position_fault(
                    volume, image.affine, sample, self._brain, coverage
                )
            if not fault and not coverage:
                fault = "has no data inside the mask. Normalise it to the mask's space."
            one_sign = not fault and (found.min() > 0 or found.max() < 0)
            notes = [image.note, diagnosis.ONE_SIGN if one_sign else ""]
            yield LoadedMap(values, fault, "; ".join(filter(None, notes)))

    def _interpolator(self, image: Image) -> Interpolator:
        grid = (image.shape, image.affine.tobytes())
        if grid not in self._grids:
            if len(self._grids) * len(self._points) > _POINTS_KEPT:
                del self._grids[next(iter(self._grids))]
            self._grids[grid] = Interpolator(
                self._points, image.shape, image.affine, self._interpolation
            )
        return self._grids[grid]


def load_maps(path: str | Path, space: Space, interpolation: str = "linear") -> np.ndarray:
    """Every volume of an image as volumes x voxels in float32, with NaN where it has no data."""
    loaded = MapLoader(space, interpolation).load(open_image(path))
    return np.stack([volume.values for volume in loaded])
