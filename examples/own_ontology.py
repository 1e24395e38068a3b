"""Map your own terms, instead of CogPO's.

Run it in any folder. It writes `own_ontology/`, and prints where each term's effect peaks.
"""

import os

os.environ["NIPYPE_NO_ET"] = "1"

from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from nipype_cogmap.simulate import simulate_study_files
from nipype_cogmap.workflows import init_cogmap_wf

ONTOLOGY = """\
category,term,synonyms
perception,hearing,sound;listening
action,hand movement,key press
"""

if __name__ == "__main__":
    folder = Path("own_ontology")
    maps, cogpo_terms = simulate_study_files(folder / "data")
    (folder / "ontology.csv").write_text(ONTOLOGY)

    # One column per category. A synonym will do, and an empty cell means none of its terms.
    table = pd.read_csv(cogpo_terms, sep="\t")
    terms = table.pop("terms")
    table["perception"] = np.where(terms.str.contains("auditory"), "Listening", "")
    table["action"] = np.where(terms.str.contains("button press"), "key press", "")
    table.to_csv(folder / "annotations.csv", index=False)

    init_cogmap_wf(
        maps=maps,
        annotations=folder / "annotations.csv",
        ontology=folder / "ontology.csv",
        mask=folder / "data/mask.nii.gz",
        output_dir=folder / "out",
        steps=["forward"],
    ).run(plugin="MultiProc")

    for term in ("hearing", "handMovement"):
        image = nib.load(folder / f"out/forward/contrast-{term}_stat-effect_statmap.nii.gz")
        voxel = np.unravel_index(np.nanargmax(image.get_fdata()), image.shape)
        print(f"{term} peaks at MNI {nib.affines.apply_affine(image.affine, voxel)}")
