"""Train a decoder, then read the terms of a subject from a study that it has never seen.

Run it in any folder. It writes `decode_new_subject/`. From a shell, the last step is
`nipype-cogmap decode MODEL IMAGE ...`.
"""

import os

os.environ["NIPYPE_NO_ET"] = "1"

from pathlib import Path

import pandas as pd
from nipype import Node

from nipype_cogmap.interfaces import DecodeMaps
from nipype_cogmap.simulate import simulate_study_files
from nipype_cogmap.workflows import init_cogmap_wf

NEW_STUDY = "study08"

if __name__ == "__main__":
    folder = Path("decode_new_subject").absolute()
    maps, annotations = simulate_study_files(folder / "data")

    # Maps with no annotation are left out, so the decoder learns nothing from the new study.
    terms = pd.read_csv(annotations, sep="\t")
    terms[terms["study"] != NEW_STUDY].to_csv(folder / "known.tsv", sep="\t", index=False)
    init_cogmap_wf(
        maps=maps,
        annotations=folder / "known.tsv",
        mask=folder / "data/mask.nii.gz",
        output_dir=folder / "out",
        steps=["reverse"],  # With "validation" too, the model knows each term's reliability.
    ).run(plugin="MultiProc")

    images = sorted((folder / "data/images" / NEW_STUDY).glob("sub-001_*"))
    decode = Node(DecodeMaps(model=folder / "out/reverse/model.npz", images=images), "decode")
    decode.base_dir = str(folder)
    table = pd.read_csv(decode.run().outputs.predictions, sep="\t")

    best = table.sort_values("probability").groupby(["map", "category"]).tail(1).sort_index()
    truth = terms.loc[terms["study"] == NEW_STUDY, "terms"]
    for (path, rows), true_terms in zip(best.groupby("map"), truth, strict=True):
        print(f"{Path(path).name}\n  decoded: {'; '.join(rows['term'])}\n  planted: {true_terms}")
