"""The data of the slice viewer, which `templates/viewer.js` draws."""

import base64
import gzip
from typing import Any

import numpy as np

from nipype_cogmap.corpus.space import Space
from nipype_cogmap.report.regions import Region, Regions
from nipype_cogmap.report.slices import BOX, anatomy, template

# Over this many values, the page would be too large to send; the viewer then skips voxels.
_MAX_VALUES = 6_000_000


def viewer_data(space: Space, regions: Regions) -> dict[str, Any]:
    """The template, the mask and, in the order of the terms, each map inside the mask."""
    n_values = space.n_voxels * sum(len(kinds) for kinds in regions.values())
    step = int(np.ceil((n_values / _MAX_VALUES) ** (1 / 3)))
    mask = space.mask[::step, ::step, ::step]
    kept = space.to_volume(np.arange(space.n_voxels))[::step, ::step, ::step][mask]
    affine = space.affine @ np.diag([step, step, step, 1])
    points = space.coordinates()
    return {
        "box": BOX,
        "template": _pack((anatomy(template()) * 255).astype(np.uint8)),
        "mask": {"shape": mask.shape, "data": _pack(mask)},
        "toVoxel": np.linalg.inv(affine)[:3].tolist(),
        "maps": [
            {kind: _layer(region, kept, points) for kind, region in kinds.items()}
            for kinds in regions.values()
        ],
    }


def _layer(region: Region, kept: np.ndarray, points: np.ndarray) -> dict[str, Any]:
    limit = float(np.abs(region.values).max()) or 1.0
    best = np.where(region.established, region.values + 2 * limit, region.values).argmax()
    return {
        "limit": limit,
        "tested": region.logp is not None,
        "peak": points[best].round().tolist(),
        "values": _pack(np.round(region.values[kept] / limit * 127).astype(np.int8)),
        "flags": _pack(
            (region.top + 2 * region.significant + 4 * region.opposed)[kept].astype(np.uint8)
        ),
    }


def _pack(array: np.ndarray) -> str:
    return base64.b64encode(gzip.compress(array.tobytes(), 4, mtime=0)).decode()
