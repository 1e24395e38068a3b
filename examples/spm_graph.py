"""Add the method to the end of a nipype graph of SPM first-level models.

It needs no SPM: `spm_results/` holds what SPM12 wrote for one subject of each of four studies.
Run it in any folder. It writes `spm_graph/`, whose `out/report.html` shows the results.
"""

import os

os.environ["NIPYPE_NO_ET"] = "1"

import logging
from pathlib import Path

import nibabel as nib
import numpy as np
from nipype import IdentityInterface, JoinNode, Node, SelectFiles, Workflow

from nipype_cogmap.interfaces import CollectSPMMaps, MergeMaps
from nipype_cogmap.workflows import init_cogmap_wf

RESULTS = Path(__file__).resolve().with_name("spm_results")

if __name__ == "__main__":
    logging.getLogger("nipype.workflow").setLevel(logging.WARNING)  # or three lines for each node

    # The graph that you have. SelectFiles stands in for spm.EstimateContrast, and has its outputs.
    wf = Workflow("laboratory", base_dir=Path("spm_graph/work").absolute())
    infosource = Node(IdentityInterface(["study", "subject_id"]), name="infosource")
    infosource.synchronize = True
    infosource.iterables = [
        ("study", ["localizer", "faces_houses", "oddball", "lexique"]),
        ("subject_id", ["sub-02", "sub-01", "sub-01", "sub-01"]),
    ]
    outputs = {
        "spm_mat_file": "{study}/{subject_id}/SPM.mat",
        "spmT_images": "{study}/{subject_id}/spm[TF]_*.nii",
    }
    conest = Node(SelectFiles(outputs, base_directory=RESULTS), name="conest")
    wf.connect([(infosource, conest, [("study", "study"), ("subject_id", "subject_id")])])

    # What you add. For a single study, write CollectSPMMaps(study="oddball").
    collect = Node(CollectSPMMaps(), name="collect")
    merge = JoinNode(MergeMaps(), joinsource="infosource", joinfield="maps", name="merge")
    cogmap_wf = init_cogmap_wf(annotations=RESULTS / "terms.tsv", output_dir="spm_graph/out")
    wf.connect([
        (infosource, collect, [("study", "study"), ("subject_id", "subject_id")]),
        (conest, collect, [("spm_mat_file", "spm_mat_file"), ("spmT_images", "images")]),
        (collect, merge, [("maps", "maps")]),
        (merge, cogmap_wf, [("maps", "inputnode.maps")]),
    ])  # fmt: skip
    wf.run(plugin="Linear")

    # spm_results/README.md says where these were planted. With 17 maps, noise shifts the peaks.
    for term in ("auditory", "words", "face", "buttonPress"):
        effect = nib.load(f"spm_graph/out/forward/contrast-{term}_stat-effect_statmap.nii.gz")
        voxel = np.unravel_index(np.nanargmax(effect.get_fdata()), effect.shape)
        print(f"{term} peaks at MNI {nib.affines.apply_affine(effect.affine, voxel)}")
