"""The voxels that the columns of a corpus stand for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import nibabel as nib
import numpy as np


@dataclass(frozen=True, eq=False)
class Space:
    """A mask on a grid in MNI space. Columns follow ``volume[mask]``, in C order."""

    mask: np.ndarray
    affine: np.ndarray

    @property
    def n_voxels(self) -> int:
        """The number of columns."""
        return int(self.mask.sum())

    def coordinates(self) -> np.ndarray:
        """Voxels x 3, in millimetres."""
        return nib.affines.apply_affine(self.affine, np.argwhere(self.mask))

    def to_volume(self, values: np.ndarray) -> np.ndarray:
        """One value per voxel (and per volume, on a second axis) as an array, zero outside."""
        volume = np.zeros(self.mask.shape + values.shape[1:], values.dtype)
        volume[self.mask] = values
        return volume

    def to_image(self, values: np.ndarray) -> nib.Nifti1Image:
        """Like `to_volume`, as an image of float32, int32 or (for booleans) uint8."""
        dtype = {"f": np.float32, "b": np.uint8}.get(values.dtype.kind, np.int32)
        image = nib.Nifti1Image(self.to_volume(values.astype(dtype)), self.affine)
        image.set_sform(self.affine, "mni")
        image.set_qform(self.affine, "mni")
        image.header.set_xyzt_units("mm")
        return image

    def write(self, values: np.ndarray, path: str | Path) -> Path:
        """Save `to_image(values)`, creating the folder."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self.to_image(values).to_filename(path)
        return Path(path)

    def read(self, path: str | Path) -> np.ndarray:
        """Undo `write`."""
        return np.asarray(nib.load(path).dataobj)[self.mask]

    def save(self, path: str | Path) -> Path:
        """Write the mask itself."""
        return self.write(np.ones(self.n_voxels, bool), path)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Undo `save`."""
        image = nib.load(path)
        return cls(np.asarray(image.dataobj) > 0, image.affine)
