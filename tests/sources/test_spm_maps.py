"""CollectSPMMaps on real SPM output: the maps, the numbers and the errors."""

import gzip
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from nipype_cogmap.errors import InputError
from nipype_cogmap.interfaces.sources import CollectSPMMaps

FACES = ["faces", "houses", "scrambled", "spoken names"]
LEXIQUE = ["mots écrits", "mots entendus", "visages", "bruits"]
ODDBALL = ["standard tone", "target tone", "written words", "faces"]


def files(folder, *patterns):
    return [str(path) for pattern in patterns for path in sorted(folder.glob(pattern))]


@pytest.fixture
def collect(run):
    def collect_folder(folder, *patterns, **inputs):
        given = {"study": "s", "subject_id": "01", "images": files(folder, *patterns)} | inputs
        return run(CollectSPMMaps(spm_mat_file=folder / "SPM.mat", **given))

    return collect_folder


def names(maps):
    return {row.condition: Path(row.path).name for row in maps.itertuples()}


def voxels(path):
    return nib.load(path).get_fdata()


def test_contrasts_are_found_by_weights_in_any_order(spm, collect):
    folder = spm / "faces_houses/sub-02"
    maps, skipped = collect(
        folder, images=files(folder, "con*", "ess*", "mask*")[::-1], lab=3, study=7
    )
    assert names(maps) == dict(zip(FACES, [f"con_000{i}.nii" for i in (1, 2, 5, 6)], strict=True))
    assert list(maps["contrast"]) == [f"{name} > baseline" for name in FACES]
    assert set(zip(maps["study"], maps["lab"], maps["stat"], strict=True)) == {("7", "3", "effect")}
    assert list(skipped["reason"]) == ["an F contrast"] + ["a differential contrast"] * 2


@pytest.mark.parametrize(
    ("subject", "name", "reason"),
    [
        ("oddball/sub-01", "target tone (run 1)", "repeats some sessions of contrast 2"),
        ("lexique/sub-01", "effet fréquence", "weights a modulator"),
    ],
)
def test_skipped_contrasts_can_be_kept_by_name(spm, collect, subject, name, reason):
    maps, skipped = collect(spm / subject, "spmT*")
    assert len(maps) == 4
    assert skipped.set_index("name")["reason"][name].startswith(reason)
    maps, skipped = collect(spm / subject, "spmT*", contrasts=[name.upper(), maps["contrast"][0]])
    assert len(maps) == 5
    assert names(maps)[name] == "spmT_0006.nii"
    assert name not in set(skipped["name"])


def test_t_maps_from_betas_equal_spm_s(spm, studies, collect):
    truth = pd.read_csv(spm / "conditions.tsv", sep="\t").groupby("study")["condition"].apply(set)
    for folder in (subject for study in studies for subject in study.glob("sub-*")):
        ours = collect(folder, "beta*", residual_image=folder / "ResMS.nii")[0]
        theirs = collect(folder, "spmT*")[0]
        assert set(ours["condition"]) == truth[folder.parent.name]
        pd.testing.assert_frame_equal(ours.drop(columns="path"), theirs.drop(columns="path"))
        for made, written in zip(ours["path"], theirs["path"], strict=True):
            assert made != written
            np.testing.assert_allclose(
                np.nan_to_num(voxels(made)), voxels(written), rtol=0, atol=1e-5
            )
            np.testing.assert_allclose(nib.load(made).affine, nib.load(written).affine)


def test_effects_are_averaged_over_the_sessions_with_the_condition(spm, collect, copy, tmp_path):
    source = spm / "oddball/sub-03"
    copy(source, tmp_path / "in", "SPM.mat", "beta*")
    maps = collect(tmp_path / "in", "beta*")[0].set_index("condition")
    assert set(maps["stat"]) == {"effect"}
    for condition, number, sessions in [("target tone", 2, 2), ("written words", 3, 1)]:
        summed = voxels(source / f"con_000{number}.nii")
        np.testing.assert_allclose(voxels(maps["path"][condition]), summed / sessions, atol=1e-5)


def test_a_named_contrast_is_computed_from_betas(spm, collect):
    folder = spm / "faces_houses/sub-01"
    maps = collect(folder, "beta*", contrasts="faces > houses")[0].set_index("condition")
    made = np.nan_to_num(voxels(maps["path"]["faces > houses"]))
    np.testing.assert_allclose(made, voxels(folder / "spmT_0004.nii"), atol=1e-5)


@pytest.mark.parametrize(
    ("variant", "pattern", "conditions", "twin"),
    [
        ("betas_only", "beta*", FACES, "faces_houses"),
        ("one_contrast", "spmT*", ["faces"], "faces_houses"),
        ("v73_one_contrast", "spmT*", ["faces"], "faces_houses"),
        ("img_pairs", "spmT*.img", ODDBALL, "oddball"),
        ("img_pairs", "spmT*.hdr", ODDBALL, "oddball"),
        ("img_pairs", "spmT*", ODDBALL, "oddball"),
        ("uint16_text", "con*", LEXIQUE, "lexique"),
        ("v73", "spmT*", LEXIQUE, "lexique"),
    ],
)
def test_variants_give_the_maps_of_their_twins(spm, collect, variant, pattern, conditions, twin):
    maps = collect(spm / "variants" / variant, pattern)[0]
    twins = collect(spm / twin / "sub-01", "con*" if pattern == "con*" else "spmT*")[0]
    assert list(maps["condition"]) == conditions
    for ours, theirs in zip(maps["path"], twins["path"], strict=False):
        np.testing.assert_allclose(*(np.nan_to_num(voxels(p)) for p in (ours, theirs)), atol=1e-5)


def test_two_contrasts_with_one_name_are_refused_but_betas_serve(spm, collect):
    folder = spm / "variants/duplicate_names"
    with pytest.raises(InputError, match=r"two contrasts with the same name.*'houses'"):
        collect(folder, "spmT*")
    maps = collect(folder, images=files(spm / "variants/betas_only", "beta*"))[0]
    assert list(maps["condition"]) == FACES
    assert "contrast" not in maps


def test_a_factorial_design_needs_betas_or_a_name(spm, collect):
    folder = spm / "variants/factorial"
    with pytest.raises(InputError, match=r"(?s)no map of a condition.*betas.*several conditions"):
        collect(folder, "spmT*", "spmF*")
    maps = collect(folder, "con*", contrasts=["Positive effect of A_1"])[0]
    assert names(maps) == {"Positive effect of A_1": "con_0006.nii"}
    with pytest.raises(InputError, match="No T contrast is named 'Main effect of A'"):
        collect(folder, "con*", contrasts=["Positive effect of A_1", "Main effect of A"])


def without(*fields):
    return lambda model: [delattr(model, name) for name in fields]


def setter(*changes):
    def change(model):
        for find, name, value in changes:
            setattr(find(model), name, value)

    return change


def contrast(index):
    return lambda model: model.xCon[0, index]


def basis(model):
    return model.xBF[0, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (without("Vbeta", "xCon", "xVol"), "never estimated"),
        (without("Sess"), "second-level"),
        (without("Sess", "xX"), "no SPM model"),
        (setter((contrast(0), "c", np.ones((2, 1)))), "not laid out as SPM writes it"),
        (setter((basis, "name", "Fourier set")), "cannot estimate its response"),
    ],
)
def test_unusable_models_say_why(edited, collect, change, message):
    with pytest.raises(InputError, match=message):
        collect(edited("faces_houses/sub-01", change), "spmT*")


def test_other_errors_say_what_to_do(spm, collect, copy, tmp_path):
    copy(spm / "oddball/sub-01", tmp_path / "bare", "SPM.mat")
    with pytest.raises(InputError, match=r"nipype deletes.*connect spmT_images"):
        collect(tmp_path / "bare")
    with pytest.raises(InputError, match=r"spmT_0001.nii does not exist. nipype deletes"):
        collect(tmp_path / "bare", images="bare/spmT_0001.nii")
    with pytest.raises(InputError, match=r"has no contrasts.*beta_images"):
        collect(spm / "variants/betas_only", images=files(spm / "faces_houses/sub-01", "con*"))
    with pytest.raises(InputError, match=r"named as SPM names them"):
        collect(spm / "oddball/sub-01", "mask.nii")
    with pytest.raises(InputError, match="Set `study`"):
        collect(spm / "oddball/sub-01", "con*", study="")
    with pytest.raises(InputError, match=r"nearest names are: 'target > standard'"):
        collect(spm / "oddball/sub-01", "con*", contrasts=["target>standrd"])
    savemat(tmp_path / "bare/SPM.mat", {"matlabbatch": np.eye(2)})
    with pytest.raises(InputError, match="no SPM model"):
        collect(tmp_path / "bare")


@pytest.mark.parametrize("pattern", ["spmT*", "con*", "beta_000*"])
@pytest.mark.parametrize("other", ["oddball/sub-02", "oddball/sub-03", "lexique/sub-01"])
def test_images_of_another_subject_are_refused(spm, collect, copy, tmp_path, pattern, other):
    betas = copy(spm / "oddball/sub-01", tmp_path / "apart", "beta*") if "beta" in pattern else []
    moved = copy(spm / other, tmp_path / "apart", pattern)
    for images in (files(spm / other, pattern), sorted({*betas, *moved})):
        with pytest.raises(InputError, match=r"another SPM\.mat"):
            collect(spm / "oddball/sub-01", images=images)


def test_a_folder_named_for_another_subject_is_refused(spm, collect, copy, tmp_path):
    """Subjects who share a design and a mask can be told apart by nothing else."""
    source = spm / "oddball/sub-01"
    assert len(collect(source, images=copy(source, tmp_path / "_subject_id_1", "con*"))[0]) == 4
    with pytest.raises(InputError, match=r"_subject_id_2 are from another SPM\.mat"):
        collect(source, images=copy(source, tmp_path / "_subject_id_2", "con*"))


def test_a_voxel_that_is_zero_by_chance_is_no_other_mask(spm, collect):
    image = nib.load(spm / "oddball/sub-01/spmT_0001.nii")
    values = image.get_fdata()
    values[tuple(np.argwhere(values)[100])] = 0
    nib.Nifti1Image(values, image.affine, image.header).to_filename("spmT_0001.nii")
    assert len(collect(spm / "oddball/sub-01", images="spmT_0001.nii")[0]) == 1


def test_residuals_of_another_subject_are_refused(spm, collect, copy, tmp_path):
    (other,) = copy(spm / "oddball/sub-02", tmp_path / "apart", "ResMS.nii")
    with pytest.raises(InputError, match=r"ResMS\.nii is from another SPM\.mat"):
        collect(spm / "oddball/sub-01", "beta*", residual_image=other)


def test_the_header_tells_another_contrast_of_the_same_subject(spm, collect, copy, tmp_path):
    images = copy(spm / "variants/duplicate_names", tmp_path / "apart", "con*")
    with pytest.raises(InputError, match="its header says 'Contrast 2: faces'"):
        collect(spm / "faces_houses/sub-01", images=images)


def test_normalised_and_compressed_images_keep_their_contrast(spm, collect, tmp_path):
    folder = spm / "faces_houses/sub-01"
    nib.load(folder / "con_0002.nii").slicer[::2].to_filename("wcon_0002_trans.nii.gz")
    Path("con_0005.nii.gz").write_bytes(gzip.compress((folder / "con_0005.nii").read_bytes()))
    maps = collect(folder, images=["con_0005.nii.gz", "wcon_0002_trans.nii.gz"])[0]
    assert names(maps) == {"houses": "wcon_0002_trans.nii.gz", "scrambled": "con_0005.nii.gz"}


def test_negative_and_unestimated_contrasts_and_untidy_names(edited, collect):
    nothing, name = np.zeros((0, 0)), np.array([["\n../scrambled "]], object)
    change = setter(
        (contrast(0), "c", -np.eye(5)[:, :1]),
        (contrast(1), "Vcon", nothing),
        (contrast(1), "Vspm", nothing),
        (lambda model: model.Sess[0, 0].U[0, 2], "name", name),
    )
    folder = edited("faces_houses/sub-01", change)
    maps, skipped = collect(folder, "spmT_000[156]*")
    reasons = skipped.set_index("name")["reason"]
    assert list(maps["condition"]) == ["../scrambled", "spoken names"]
    assert reasons["faces > baseline"] == "a negative contrast"
    assert reasons["houses"] == "contrast 2 was defined but not estimated"
    assert len({Path(path).parent for path in collect(folder, "beta*")[0]["path"]}) == 1


def test_contrasts_of_single_sessions_are_runs_unless_betas_give_the_whole(edited, collect):
    folder = edited("oddball/sub-01", setter((contrast(1), "c", np.eye(22)[:, [11]])))
    maps = collect(folder, "spmT*")[0].query("condition == 'target tone'")
    assert {row.run: Path(row.path).name for row in maps.itertuples()} == {
        "1": "spmT_0006.nii",
        "2": "spmT_0002.nii",
    }
    assert list(collect(folder, "spmT*", "beta*")[0]["condition"]) == ODDBALL


def test_a_finite_impulse_response_is_its_mean_not_its_first_bin(edited, collect):
    change = setter((basis, "name", "Finite Impulse Response"))
    folder = edited("lexique/sub-01", change, "beta*", "con*")
    with pytest.raises(InputError, match="one time bin"):
        collect(folder, "con*")
    made = collect(folder, "beta*")[0].set_index("condition")["path"]["visages"]
    bins = [voxels(folder / f"beta_000{number}.nii") for number in (7, 8)]
    np.testing.assert_allclose(voxels(made), np.mean(bins, axis=0), atol=1e-5)


def test_a_session_without_trials_stays_out_of_the_average(edited, collect):
    def empty_first_column(model):
        space = model.xX[0, 0].xKXs[0, 0]
        space.X[:, 0] = 0
        space.v, space.rk = np.linalg.svd(space.X)[2].T, np.linalg.matrix_rank(space.X)

    folder = edited("oddball/sub-01", empty_first_column, "beta*")
    made = collect(folder, "beta*")[0]["path"][0]
    np.testing.assert_array_equal(voxels(made), voxels(folder / "beta_0011.nii"))
