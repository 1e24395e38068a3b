import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest
from nilearn.image import resample_img

from nipype_cogmap.errors import InputError
from nipype_cogmap.reverse.decode import decode, format_ranking


@pytest.fixture
def maps(simulated):
    return simulated.X[~np.isnan(simulated.X).any(axis=1)][::20][:3]


@pytest.fixture
def write(simulated, tmp_path):
    return lambda values, name="map.nii": simulated.space.write(values.T, tmp_path / name)


def test_one_many_and_4d_agree(model_file, maps, write):
    paths = [write(values, f"{i}.nii.gz") for i, values in enumerate(maps)]
    many, stacked = decode(model_file, paths), decode(model_file, [write(maps)])
    assert list(many)[:6] == ["map", "volume", "term", "score", "probability", "predicted"]
    assert list(many["map"].unique()) == list(map(str, paths))
    assert list(stacked["volume"].unique()) == [0, 1, 2]
    np.testing.assert_allclose(many["score"], stacked["score"], atol=1e-9)
    alone = decode(model_file, paths[2:])["score"]
    np.testing.assert_allclose(alone, many["score"][-len(alone) :], atol=1e-9)
    assert (many["flag"] == "").all()


@pytest.mark.parametrize("unit", [1e-6, 6, 1e6])
def test_any_grid_and_unit(unit, model_file, maps, write, tmp_path):
    path = write(maps[0])
    image = nib.as_closest_canonical(nib.load(path))
    affine = image.affine @ np.diag([1 / 3, 1 / 3, 1 / 3, 1])
    fine = resample_img(image, affine, tuple(3 * n for n in image.shape), interpolation="nearest")
    nib.save(nib.Nifti1Image(fine.get_fdata() * unit, affine), tmp_path / "fine.nii")
    table = decode(model_file, [tmp_path / "fine.nii"])
    np.testing.assert_allclose(table["score"], decode(model_file, [path])["score"], atol=1e-3)
    assert (table["flag"] == "").all()


def test_unlike_maps_are_flagged(save_model, maps, write, simulated):
    model_file = save_model(simulated)
    slab = np.where(simulated.space.coordinates()[:, 2] > 25, maps[0], 0)
    scrambled = np.random.default_rng(0).permutation(maps[0])
    table = decode(model_file, [write(np.array([maps[0], slab, scrambled, 0 * slab]))])
    flags = table.groupby("volume")["flag"].first()
    assert flags[0] == ""
    assert "cover" in flags[1]
    assert "unlike" in flags[2]
    assert flags[3] != ""
    empty = table[table["volume"] == 3]
    assert empty["probability"].isna().all()
    assert not empty["predicted"].any()
    assert format_ranking(table).count("Warning") == 3


def test_a_map_far_from_the_brain_is_flagged(model_file, maps, write, tmp_path):
    image = nib.load(write(maps[0]))
    moved = nib.affines.from_matvec(np.eye(3), [0, 90, 60]) @ image.affine
    nib.save(nib.Nifti1Image(image.get_fdata(), moved), tmp_path / "moved.nii")
    assert (decode(model_file, [tmp_path / "moved.nii"])["flag"] != "").all()


def test_the_paper_decoder_flags_another_unit(simulated, parcels, save_model, maps, write):
    model = save_model(simulated, parcels, ("logistic",))
    table = decode(model, [write(maps * [[1], [100], [0.01]])])
    assert ["unit" in flag for flag in table.groupby("volume")["flag"].first()] == [0, 1, 1]


def test_another_rule_changes_only_the_predictions(model_file, maps, write):
    tuned, half = (decode(model_file, [write(maps)], rule=rule) for rule in (None, "half"))
    assert tuned["probability"].equals(half["probability"])
    assert half["predicted"].tolist() == (half["probability"] > 0.5).tolist()
    assert not tuned["predicted"].equals(half["predicted"])


def test_ranking_is_by_category_with_reliability(model_file, maps, write):
    table = decode(model_file, [write(maps[0], "a\x1b[2J.nii")])
    table.loc[table["term"] == "visual", ["reliability", "above_chance"]] = 0.61, 0
    lines = format_ranking(table).splitlines()
    assert lines[0].endswith("a?[2J.nii")
    assert lines[1] == "  stimulus modality"
    modality = table[table["category"] == "stimulus modality"]
    assert modality.nlargest(1, "probability")["term"].item() in lines[2]
    assert "AUC 0.61, not above chance" in lines[2] + lines[3]


def test_bad_input_is_named(model_file, make_corpus, save_model, maps, write, tmp_path):
    np.save(tmp_path / "narrow.npy", np.ones((2, 7)))
    for arguments, message in [
        ((model_file,), "either images or a features file"),
        ((tmp_path / "absent.npz", ["a.nii"]), r"absent\.npz: no such file"),
        ((model_file, ["a.nii", "b.nii"]), r"(?s)a\.nii.*b\.nii"),
        ((model_file, (), tmp_path / "narrow.npy"), "has 7 columns"),
        ((save_model(make_corpus()), [write(maps[0])]), "trained on features"),
        ((model_file, [write(maps[0])], None, "best"), "tuned"),
    ]:
        with pytest.raises(InputError, match=message):
            decode(*arguments)


def test_decoding_imports_no_heavy_library(model_file, maps, write):
    script = (
        "import sys; from nipype_cogmap.reverse.decode import decode;"
        "decode(sys.argv[1], sys.argv[2:]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, model_file, write(maps[0])]
    modules = subprocess.check_output(command, text=True).split()
    assert not {"sklearn", "nipype", "nilearn", "matplotlib", "scipy.stats"} & set(modules)
