import shlex
import shutil
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scipy.io import loadmat, savemat

from nipype_cogmap.tables import read_written_table

STUDIES = ["localizer", "faces_houses", "oddball", "lexique"]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def spm(shared):
    """Real SPM12 results."""
    return shared / "spm"


@pytest.fixture(scope="session")
def studies(spm):
    return [spm / name for name in STUDIES]


@pytest.fixture(scope="session")
def replay(spm):
    """A command that nipype takes for standalone SPM."""
    script = Path(__file__).with_name("replay_spm.py")
    return shlex.join([sys.executable, "-IS", str(script), str(spm)])


@pytest.fixture(scope="session")
def coarse_mask(spm):
    """A brain mask at 6 mm, on which a whole run takes seconds."""
    return spm / "localizer/sub-01/mask.nii"


@pytest.fixture(scope="session")
def copy():
    """Copy the files of a folder that match some patterns, writable."""

    def copy_files(source, target, *patterns):
        target.mkdir(parents=True, exist_ok=True)
        files = sorted(file for pattern in patterns or ["*"] for file in source.glob(pattern))
        return [shutil.copyfile(file, target / file.name) for file in files]

    return copy_files


@pytest.fixture(scope="session")
def run():
    """Run an interface, and read its tables of maps and of what was skipped."""

    def run_interface(interface):
        outputs = interface.run().outputs
        return read_written_table(outputs.maps), read_written_table(outputs.skipped)

    return run_interface


@pytest.fixture
def edited(spm, copy, tmp_path):
    """A copy of a real subject whose SPM.mat was loaded, changed and saved by scipy."""

    def edit(subject, change, *patterns):
        folder = tmp_path / "edited" / "sub-01"
        copy(spm / subject, folder, *patterns)
        model = loadmat(spm / subject / "SPM.mat", struct_as_record=False)["SPM"]
        change(model[0, 0])
        savemat(folder / "SPM.mat", {"SPM": _savable(model)}, long_field_names=True)
        return folder

    return edit


def _savable(value):
    if not isinstance(value, np.ndarray) or value.dtype != object:
        return value
    if value.size and hasattr(value.flat[0], "_fieldnames"):
        names = [n for n in value.flat[0]._fieldnames if hasattr(value.flat[0], n)]
        names = [name for name in names if name not in ("private", "xY")]
        result = np.empty(value.shape, [(name, object) for name in names])
        for index in np.ndindex(value.shape):
            for name in names:
                result[name][index] = _savable(getattr(value[index], name))
        return result if names else np.zeros((0, 0))
    result = np.empty(value.shape, object)
    for index in np.ndindex(value.shape):
        result[index] = _savable(value[index])
    return result


@pytest.fixture(scope="session")
def planted():
    """The centres of four terms' effects in the SPM data, in MNI millimetres."""
    return {
        "auditory": [(-54, -20, 8), (54, -20, 8)],
        "words": [(-50, 22, 12)],
        "face": [(40, -52, -18)],
        "buttonPress": [(-38, -22, 56)],
    }


@pytest.fixture(scope="session")
def peak_errors(planted):
    """How far each term's forward effect peaks from the nearest planted centre."""

    def errors(out):
        distances = {}
        for term, centres in planted.items():
            image = nib.load(out / "forward" / f"contrast-{term}_stat-effect_statmap.nii.gz")
            voxel = np.unravel_index(np.nanargmax(image.get_fdata()), image.shape)
            peak = nib.affines.apply_affine(image.affine, voxel)
            distances[term] = np.linalg.norm(peak - np.array(centres), axis=1).min()
        return distances

    return errors
