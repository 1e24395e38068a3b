"""Stands in for standalone SPM: `replay_spm.py RECORDINGS JOB.m` leaves what SPM12 left.

nipype's real interfaces write the job, and read the results. The BOLD's name, such as
`oddball+sub-01.nii`, selects the recording. Only the final SPM.mat was recorded, so the
fields that a step has not yet made are hidden under other names.
"""

import re
import shutil
import sys
import zlib
from pathlib import Path

HEADER, TEXT = 128, 116
STEPS = {
    "pyscript_level1design.m": ([], [b"Vbeta\0", b"xCon\0"]),
    "pyscript_estimatemodel.m": (["beta_*", "ResMS.nii", "mask.nii"], [b"xCon\0"]),
    "pyscript_estimatecontrast.m": (["con_*", "ess_*", "spm[TF]_*"], []),
}


def replay(recordings, job):
    model, (patterns, hidden) = Path("SPM.mat"), STEPS[job.name]
    # From the second step on, the free text at the start of SPM.mat names the recording.
    named = model.read_bytes()[:TEXT].decode() if model.exists() else job.read_text("utf-8")
    name = re.search(r"(\w+)\+(sub-\d+)", named)
    source = recordings / name[1] / name[2]
    content = (source / "SPM.mat").read_bytes()
    body = zlib.decompress(content[HEADER + 8 :]) if content[HEADER] == 15 else content[HEADER:]
    for field in hidden:
        body = body.replace(field, b"z" + field[1:])
    header = f"MATLAB 5.0 MAT-file, {name[0]}".encode().ljust(TEXT) + content[TEXT:HEADER]
    model.unlink(missing_ok=True)
    model.write_bytes(header + body)
    for path in (path for pattern in patterns for path in source.glob(pattern)):
        shutil.copyfile(path, path.name)
    if "mask.nii" in patterns:  # nipype wants this file too, which was not recorded
        shutil.copyfile("mask.nii", "RPV.nii")


if __name__ == "__main__":
    recordings, job = map(Path, sys.argv[1:])
    if job.name in STEPS:
        replay(recordings, job)
    else:
        print("NIPYPE path:/recorded|name:SPM12|release:7771", end="")
