import nibabel as nib
import numpy as np
import pandas as pd

from nipype_cogmap.cli import main


def test_the_default_run_on_neurovault(shared, tmp_path):
    tables = [str(shared / "neurovault" / name) for name in ("maps.tsv", "annotations.tsv")]
    assert main(["run", *tables, "--out", str(tmp_path / "out")]) == 0

    scores = pd.read_csv(tmp_path / "out/validation/scores.tsv", sep="\t")
    assert scores.query("scheme == 'study' and term == 'auditory'")["auc"].iloc[0] >= 0.9
    image = nib.load(tmp_path / "out/forward/contrast-auditory_stat-effect_statmap.nii.gz")
    voxel = np.unravel_index(np.nanargmax(image.get_fdata()), image.shape)
    x, y, z = nib.affines.apply_affine(image.affine, voxel)
    assert abs(x) > 45 and -45 < y < 0 and -8 < z < 20
    assert "from 16 groups in 16 studies" in (tmp_path / "out/report.html").read_text()
