"""Inputs past a limit are refused by a process that may take little memory and time."""

import gzip
import json
import subprocess
import sys
import zipfile

import nibabel as nib
import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

from nipype_cogmap import limits

READER = """
import json, resource, sys
from pathlib import Path
import openpyxl, psutil
from nipype_cogmap.corpus.features import open_features
from nipype_cogmap.corpus.mask import load_mask
from nipype_cogmap.errors import InputError
from nipype_cogmap.ontology.vocabulary import read_ontology

memory = psutil.Process().memory_info().vms + 400 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
readers = {".csv": read_ontology, ".xlsx": read_ontology, ".npy": open_features}
messages = {}
for path in map(Path, sys.argv[1:]):
    try:
        readers.get(path.suffix, load_mask)(path)
    except InputError as error:
        messages[path.name] = str(error)
print(json.dumps(messages))
"""
EXPECTED = {
    "terabytes.nii.gz": "limit of 100,000,000 voxels in a volume",
    "volumes.nii.gz": "limit of 50,000 volumes",
    "series.nii.gz": "limit of 16,384 MB",
    "hollow.nii.gz": "truncated",
    "trailer.nii.gz": "limit of 64 MB besides the voxels",
    "offset.nii.gz": "limit of 64 MB besides the voxels",
    "fine_mask.nii.gz": "limit of 3,000,000 for a mask",
    "oriented.hdr": "too large for an orientation",
    "large.csv": "limit of 100 MB for a table",
    "long.csv": "limit of 500,000 rows",
    "blank.csv": "10,000,000 cells",
    "wide.csv": "10,000,000 cells",
    "terms.csv": "limit of 10,000 terms",
    "expanding.xlsx": "limit of 100 MB for a table",
    "terabytes.npy": "not a whole .npy array",
}


def header(shape, offset=544):
    made = nib.Nifti2Header()
    made.set_data_shape(shape)
    made["vox_offset"] = offset
    return gzip.compress(made.binaryblock + bytes(4))


def write_images(folder):
    ten_gigabytes = gzip.compress(bytes(10 * limits.MB)) * 1000
    for name, content in {
        "terabytes": header((30_000, 30_000, 30_000)),
        "volumes": header((2, 2, 2, 10**9)),
        "series": header((400, 400, 400, 1000)),
        "hollow": header((450, 450, 450)),
        "trailer": header((9, 9, 9)) + ten_gigabytes,
        "offset": header((9, 9, 9), 9 * 10**9) + ten_gigabytes,
    }.items():
        (folder / f"{name}.nii.gz").write_bytes(content)
    ones = np.ones((150, 150, 150), np.uint8)
    nib.Nifti1Image(ones, np.eye(4)).to_filename(folder / "fine_mask.nii.gz")
    nib.AnalyzeImage(ones[:9], np.eye(4)).to_filename(folder / "oriented.img")
    savemat(folder / "oriented.mat", {"mat": np.ones((4, 4, 9999))})


def write_tables(folder):
    for name, body in {
        "long": "a,b\n" * (limits.MAX_TABLE_ROWS + 1),
        "blank": "\n" * 90_000_000,
        "wide": ("," * 20_000 + "\n") * 1000,
        "terms": "".join(f"a,t{n}\n" for n in range(limits.MAX_TERMS + 1)),
    }.items():
        (folder / f"{name}.csv").write_text("category,term\n" + body)
    with (folder / "large.csv").open("wb") as file:
        file.truncate(5000 * limits.MB)
    openpyxl.Workbook().save(folder / "expanding.xlsx")
    with zipfile.ZipFile(folder / "expanding.xlsx", "a", zipfile.ZIP_DEFLATED, True, 1) as book:
        book.writestr("xl/sharedStrings.xml", bytes(limits.MAX_TABLE_BYTES + 1))
    with (folder / "terabytes.npy").open("wb") as file:
        layout = {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, layout)


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    write_images(folder)
    write_tables(folder)
    paths = [folder / name for name in EXPECTED]
    done = subprocess.run([sys.executable, "-c", READER, *paths], capture_output=True, text=True)
    for path in paths:
        path.unlink()
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", EXPECTED)
def test_refused_under_a_cap(messages, name):
    assert name in messages[name] and EXPECTED[name] in messages[name]


def test_a_table_of_wrong_terms_is_not_searched_to_its_end(project):
    project.terms = [("a", "see", f"wrong{n}") for n in range(20_000)]
    assert project.refusal(voxels=False).startswith("At least 500 problems")
