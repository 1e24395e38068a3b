"""The time of `nipype-cogmap draft` on 1,000 subject folders, start-up included.

The folders link to the real SPM12 results of ../shared/data/spm, 50 to a study. Those are small,
so one more row uses a model enlarged to a real study's size: 2 mm voxels and 600 scans. Files are
in the page cache. Target: under 60 s.
"""

import shutil
import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.io import loadmat, savemat

from benchmarks.common import SHARED, command, show
from nipype_cogmap.tables import read_written_table

N_FOLDERS, PER_STUDY = 1_000, 50
ZOOM, MORE_SCANS = 4, 600  # from 8 mm voxels, and the scans whose covariances SPM stores


def fill_empty(value: np.ndarray) -> None:
    """scipy reads a struct with no fields as None, which it cannot write."""
    for cells in [value[name] for name in value.dtype.names or ()] or [value]:
        for index in np.ndindex(cells.shape) if cells.dtype == object else ():
            if cells[index] is None:
                cells[index] = np.zeros((0, 0))
            elif isinstance(cells[index], np.ndarray):
                fill_empty(cells[index])


def enlarge(source: Path, target: Path) -> Path:
    """A subject at 2 mm, whose SPM.mat is uncompressed, as SPM saves it by default."""
    target.mkdir()
    for path in source.glob("spmT_*"):
        image = nib.load(path)
        values = np.kron(image.get_fdata(), np.ones((ZOOM,) * 3)).astype(np.float32)
        affine = image.affine @ np.diag([1 / ZOOM] * 3 + [1])
        nib.Nifti1Image(values, affine, image.header).to_filename(target / path.name)
    spm = loadmat(source / "SPM.mat", mat_dtype=True)["SPM"]
    fill_empty(spm)
    volume, scans = spm[0, 0]["xVol"][0, 0], spm[0, 0]["xY"][0, 0]
    volume["DIM"] = np.array([values.shape], float).T
    volume["XYZ"] = np.argwhere(values).T + 1.0
    scans["VY"] = np.resize(scans["VY"], (MORE_SCANS, 1))
    spm[0, 0]["xVi"] = np.random.default_rng(0).normal(size=(5 * MORE_SCANS, MORE_SCANS))
    savemat(target / "SPM.mat", {"SPM": spm}, long_field_names=True)
    return target


def measure_draft(sources: list[Path], patterns: list[str], scratch: Path) -> dict[str, object]:
    """Draft a tree of links to these folders' files."""
    root = Path(tempfile.mkdtemp(dir=scratch))
    for number in range(N_FOLDERS):
        study = number // PER_STUDY
        folder = root / "results" / f"study{study}" / f"sub-{number % PER_STUDY:02}"
        folder.mkdir(parents=True)
        source = sources[study % len(sources)]
        for path in (path for pattern in ["SPM.mat", *patterns] for path in source.glob(pattern)):
            (folder / path.name).symlink_to(path)
    cost = command("draft", root / "results", "--out", root / "tables")
    maps = read_written_table(root / "tables" / "maps.tsv")
    shutil.rmtree(root)
    assert len(maps.groupby(["study", "subject"])) == N_FOLDERS
    return {
        "SPM.mat (MB)": np.mean([(s / "SPM.mat").stat().st_size / 1e6 for s in sources]).item(),
        "Maps": len(maps),
        "Seconds": cost.seconds,
        "CPU seconds": cost.cpu_seconds,
        "Peak MB": cost.peak_mb,
    }


def main() -> None:
    studies = ("localizer", "faces_houses", "oddball", "lexique")
    real = [SHARED / "spm" / study / "sub-01" for study in studies]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cases = {
            "As SPM wrote them": (real, ["*.nii"]),
            "Betas only: t maps are computed": (real, ["beta_*", "ResMS.nii"]),
            "2 mm, 600 scans": ([enlarge(real[2], scratch / "large")], ["spmT_*"]),
        }
        rows = [{"1,000 folders": k, **measure_draft(*case, scratch)} for k, case in cases.items()]
    show(rows)


if __name__ == "__main__":
    main()
