import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from nipype_cogmap.corpus.space import Space
from nipype_cogmap.naming import statmap_name
from nipype_cogmap.ontology.labels import Labels
from nipype_cogmap.tables import write_table

SCRIPT = "</script><script>window.ran = 1</script>"
# On the left, a term that is significant both ways; on the right, one that is not.
CENTRES = {"$x^$": (-42, -18, 48), SCRIPT: (42, -60, 0)}
CATEGORY = '"><b id=bold>'


def brain(axes):
    """An ellipsoid of 6 mm voxels, stored along these axes."""
    affine = np.diag([6.0, 6, 6, 1])
    affine[:3, 3] = -72, -102, -54
    xyz = nib.affines.apply_affine(affine, np.moveaxis(np.indices((25, 30, 23)), 0, -1))
    mask = (((xyz - (0, -18, 12)) / (70, 88, 66)) ** 2).sum(axis=-1) < 1
    image = nib.Nifti1Image(mask.astype(np.uint8), affine)
    image = image.as_reoriented(
        nib.orientations.ornt_transform(
            nib.io_orientation(affine), nib.orientations.axcodes2ornt(axes)
        )
    )
    return Space(image.get_fdata() > 0, image.affine)


@pytest.fixture(scope="session")
def plant(tmp_path_factory):
    """Make an output folder whose maps are known exactly, and whose names are awkward."""

    def write(axes="LAS", valid=True):
        folder, space, (left, right) = tmp_path_factory.mktemp("planted"), brain(axes), CENTRES
        space.save(folder / "desc-brain_mask.nii.gz")
        conditions = {(s, f"c{i}"): (t,) for s in ("<i>", "$") for i, t in enumerate(CENTRES)}
        maps = pd.DataFrame(list(conditions), columns=["study", "condition"])
        write_table(maps.assign(path="/home/someone/map.nii"), folder / "maps.tsv")
        terms = pd.DataFrame({"term": [left, right], "category": CATEGORY, "reason": ""})
        write_table(
            terms.assign(n_maps=2, n_conditions=2, n_studies=2), folder / "corpus/terms.tsv"
        )
        Labels(dict.fromkeys(CENTRES, CATEGORY), conditions).save(folder / "corpus/labels.json")
        write_table(terms.assign(tested=1, compared=SCRIPT), folder / "forward/terms.tsv")
        (folder / "forward/model.json").write_text(
            json.dumps({"ValidPValues": valid, "Alpha": 0.05})
        )
        for term, centre in CENTRES.items():
            for step, stat, shift in (("forward", "t", 0), ("reverse", "weight", 6)):
                offset = space.coordinates() - centre - (0.1, shift + 0.23, 0.37)
                blob = np.exp(-(offset**2).sum(axis=1) / 600)
                space.write(8 * blob, folder / step / statmap_name(term, stat))
                logp = blob * (2 if term == left else 1)
                space.write(logp, folder / step / statmap_name(term, "logp", "fwe"))
        peaks = pd.DataFrame(list(CENTRES.values()), columns=list("xyz"))
        peaks = peaks.assign(term=[left, right], t=8, p_fwe=[0.01, 0.1], significant=[1, 0])
        write_table(peaks.assign(cluster_mm3=216), folder / "forward/peaks.tsv")
        return folder

    write.centres, write.category = CENTRES, CATEGORY
    return write
