import json
import subprocess
import sys

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from nipype_cogmap.cli import main
from nipype_cogmap.simulate import simulate_study_files


def table(path):
    return pd.read_csv(path, sep="\t")


@pytest.fixture
def here(tmp_path, monkeypatch):
    size = {"n_studies": 4, "n_maps": 48, "n_conditions": 16, "voxel_size": 10}
    simulate_study_files(tmp_path, **size)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(*options, maps="maps.tsv", terms="terms.tsv"):
    quick = ["--mask", "mask.nii.gz", "--plugin", "Linear"]
    return main(["run", maps, terms, "--out", "out", *quick, *options])


def test_help_imports_no_library():
    code = "import sys, nipype_cogmap.cli as c; c.build_parser().format_help(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "nipype", "pandas"} & set(modules)


def test_run_shows_progress_and_its_model_decodes(here, capfd):
    assert run("--steps", "reverse,validation", "--seed", "3") == 0
    printed, console = capfd.readouterr()
    assert "Folds: 1 of 6, about" in console
    assert "Folds: done in" in console
    assert console.rstrip().endswith(f"Results: {here / 'out'}")
    assert not printed
    assert "nipype.workflow" not in console
    assert "\x1b" not in console
    assert json.loads((here / "out/provenance/record.json").read_bytes())["settings"]["seed"] == 3

    image = table("maps.tsv")["path"][0]
    assert (
        main(["decode", "out/reverse/model.npz", image, "--out", "a.tsv", "--plot", "a.png"]) == 0
    )
    decoded = table("a.tsv")
    assert list(decoded)[:6] == ["map", "volume", "term", "score", "probability", "predicted"]
    assert set(decoded["map"]) == {image}
    assert "stimulus modality" in capfd.readouterr().out
    assert (here / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--methods", "svm"], "methods is 'svm'"),
        (["--steps", "forwards"], "steps is 'forwards'"),
        (["--ontology", "absent.tsv"], "absent.tsv does not exist"),
        (["--exclude-terms", "visaul"], "visaul"),
        (["--plugin", "Sloth"], "no plugin 'Sloth'"),
        (["--partition", "long"], "--partition needs --plugin SLURM"),
        (["--out", "maps.tsv"], "Cannot write the output folder"),
    ],
)
def test_a_bad_option_is_named_before_any_image_is_resampled(here, capfd, options, message):
    assert run(*options) == 2
    console = capfd.readouterr().err
    assert message in console
    assert "Traceback" not in console
    assert not any(here.rglob("resample_*"))


def test_run_and_check_name_all_faults_at_once(here, capfd):
    missing = table("maps.tsv")["path"][5]
    (here / missing).unlink()
    terms = here / "terms.tsv"
    terms.write_text(terms.read_text().replace("visual", "visaul", 1))
    for command in (run, lambda: main(["check", "maps.tsv", "terms.tsv"])):
        assert command() == 2
        console = capfd.readouterr().err
        assert missing in console
        assert "visaul" in console


def test_one_study_runs_and_says_what_it_lacks(here, capfd):
    for name in ("maps", "terms"):
        table(f"{name}.tsv").query("study == 'study01'").to_csv(f"one_{name}.csv", index=False)
    assert run(maps="one_maps.csv", terms="one_terms.csv") == 0
    assert "Nothing was validated" in capfd.readouterr().err
    assert set(table("out/corpus/terms.tsv")["reason"]) == {"found in fewer than two studies"}
    assert (here / "out/report.html").exists()
    assert not (here / "out/reverse/model.npz").exists()


def test_a_person_is_never_on_both_sides_of_a_fold(here):
    maps = table("maps.tsv")
    shared = maps["study"].isin(["study01", "study02"]) & (maps["subject"] == "sub-001")
    maps.assign(person=np.where(shared, "p1", "")).to_csv("maps.tsv", sep="\t", index=False)

    def scores():
        assert run("--steps", "validation", "--methods", "ridge") == 0
        return table("out/validation/predictions.tsv").query("scheme == 'study'")

    before = scores()
    for path in maps.loc[shared & (maps["study"] == "study02"), "path"]:
        image = nib.load(path)
        nib.Nifti1Image(image.get_fdata() ** 3, image.affine).to_filename(path)
    changed = (scores()["score"] - before["score"]).abs().groupby(before["study"]).max() > 0
    assert changed.to_dict() == {
        "study01": False,
        "study02": True,
        "study03": True,
        "study04": True,
    }
