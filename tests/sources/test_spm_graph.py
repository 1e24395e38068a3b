"""The nodes in a user's own graph: a plain Workflow, stock plugins and nipype's clean-up."""

import gc
import os
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from nipype import Function, IdentityInterface, JoinNode, MapNode, Merge, Node, Workflow

from nipype_cogmap.cli import main
from nipype_cogmap.interfaces import CollectSPMFolders, CollectSPMMaps, MergeMaps
from nipype_cogmap.tables import read_written_table, write_table
from nipype_cogmap.workflows import init_cogmap_wf

SUBJECTS = ["sub-01", "sub-02", "sub-03"]
EVERY_CASE = pytest.mark.skipif(
    not os.environ.get("COGMAP_EVERY_GRAPH"), reason="set COGMAP_EVERY_GRAPH=1 to run every case"
)


def recorded(folder, subject_id):
    """Write what SPM's nodes write, into the node's own folder, where nipype will clean up."""
    import shutil
    from pathlib import Path

    for path in Path(folder, subject_id).iterdir():
        shutil.copyfile(path, path.name)

    def listed(*patterns):
        paths = [path for pattern in patterns for path in Path.cwd().glob(pattern)]
        return [str(path) for path in sorted(paths, key=lambda path: path.name[-8:])]

    model, residuals = listed("SPM.mat") + listed("ResMS.nii")
    return model, listed("spm[TF]_*"), listed("con_*", "ess_*"), listed("beta_*"), residuals


def first_level(folder):
    outputs = ["spm_mat_file", "spmT_images", "con_images", "beta_images", "residual_image"]
    conest = Node(Function(function=recorded, output_names=outputs), name="conest")
    infosource = Node(IdentityInterface(["subject_id"]), name="infosource")
    conest.inputs.folder, infosource.iterables = str(folder), ("subject_id", SUBJECTS)
    wf = Workflow(folder.name, base_dir=Path("work").absolute())
    wf.connect(infosource, "subject_id", conest, "subject_id")
    return wf, infosource, conest


def study_wf(folder, images):
    wf, infosource, conest = first_level(folder)
    collect = Node(CollectSPMMaps(study=folder.name), name="collect")
    merge = JoinNode(MergeMaps(), joinsource="infosource", joinfield="maps", name="merge")
    wf.connect([
        (infosource, collect, [("subject_id", "subject_id")]),
        (conest, collect, [("spm_mat_file", "spm_mat_file"), (images, "images")]),
        (collect, merge, [("maps", "maps")]),
    ])  # fmt: skip
    if images == "beta_images":
        wf.connect(conest, "residual_image", collect, "residual_image")
    return wf


def table_of(graph, name):
    (node,) = (node for node in graph if node.name == name)
    return read_written_table(node.result.outputs.maps)


@pytest.mark.parametrize(
    ("images", "plugin"),
    [
        ("spmT_images", "Linear"),
        ("con_images", "Linear"),
        ("beta_images", "MultiProc"),
        pytest.param("spmT_images", "MultiProc", marks=EVERY_CASE),
        pytest.param("con_images", "MultiProc", marks=EVERY_CASE),
        pytest.param("beta_images", "Linear", marks=EVERY_CASE),
    ],
)
def test_four_studies_give_the_planted_peaks(spm, studies, peak_errors, images, plugin):
    wf = Workflow("laboratory", base_dir=Path("work").absolute())
    wf.config["execution"]["poll_sleep_duration"] = 0.1
    tables, merge = Node(Merge(4), name="tables"), Node(MergeMaps(), name="merge")
    for number, folder in enumerate(studies, 1):
        wf.connect(study_wf(folder, images), "merge.maps", tables, f"in{number}")
    terms = spm / "conditions.tsv"
    cogmap_wf = init_cogmap_wf(annotations=terms, output_dir="out", steps="forward")
    wf.connect(
        [(tables, merge, [("out", "maps")]), (merge, cogmap_wf, [("maps", "inputnode.maps")])]
    )
    gc.freeze()  # MultiProc collects garbage at every poll
    try:
        wf.run(plugin, {"n_procs": 2})
    finally:
        gc.unfreeze()

    left = {path.name[:4] for path in Path("work").rglob("conest/*.nii")}
    assert (
        left
        == {"spmT": {"spmT", "spmF"}, "con_": {"con_", "ess_"}, "beta": {"beta", "ResM"}}[
            images[:4]
        ]
    )
    maps = read_written_table("out/maps.tsv")
    assert len(maps) == 51
    assert set(maps["stat"]) == {"effect" if images == "con_images" else "t"}
    assert max(peak_errors(Path("out")).values()) < 14


def test_drafted_tables_give_what_live_and_archived_studies_give(spm, studies, coarse_mask):
    wf, truth = study_wf(spm / "oddball", "spmT_images"), spm / "conditions.tsv"
    others = [folder for folder in studies if folder.name != "oddball"]
    archive = Node(CollectSPMFolders(folders=others), name="archive")
    cogmap_wf = init_cogmap_wf(None, truth, "graph", mask=coarse_mask, steps="forward")
    wf.connect(archive, "maps", wf.get_node("merge"), "more_maps")
    wf.connect(wf.get_node("merge"), "maps", cogmap_wf, "inputnode.maps")
    wf.run("Linear")

    main(["draft", *map(str, studies), "--out", "tables"])
    blank = read_written_table("tables/annotations.tsv")
    terms = read_written_table(truth).rename(columns=lambda name: name.replace("_", " "))
    filled = blank[["study", "condition"]].merge(terms).reindex(columns=list(blank), fill_value="")
    write_table(filled, "tables/annotations.tsv")
    options = ["--steps", "forward", "--plugin", "Linear", "--mask", str(coarse_mask)]
    main(["run", "tables/maps.tsv", "tables/annotations.tsv", "--out", "cli", *options])

    names = {path.name for path in Path("graph/forward").glob("*.nii.gz")}
    assert len(names) >= 16
    assert names == {path.name for path in Path("cli/forward").glob("*.nii.gz")}
    for name in names:
        graph, cli = (nib.load(f"{out}/forward/{name}").get_fdata() for out in ("graph", "cli"))
        np.testing.assert_array_equal(graph, cli)


@pytest.mark.parametrize("images", ["spmT_images", "beta_images"])
def test_as_a_join_node(spm, images):
    wf, infosource, conest = first_level(spm / "oddball")
    fields = ["spm_mat_file", "images", "subject_id", "residual_image"]
    collect = JoinNode(CollectSPMMaps(study="odd"), "collect", "infosource", joinfield=fields)
    wf.connect(infosource, "subject_id", collect, "subject_id")
    wf.connect(
        [
            (
                conest,
                collect,
                [(images if f == "images" else f, f) for f in fields if f != "subject_id"],
            )
        ]
    )
    maps = table_of(wf.run("Linear"), "collect")
    assert maps.groupby(["subject", "stat"]).size().to_dict() == {(s, "t"): 4 for s in SUBJECTS}


@pytest.fixture
def ragged(spm):
    """A subject with one contrast, whose list nipype turns into a string, and one with seven."""
    folders = [spm / "variants/one_contrast", spm / "faces_houses/sub-02"]
    images = [str(folders[0] / "spmT_0001.nii"), sorted(map(str, folders[1].glob("spm[TF]*")))]
    models = [str(folder / "SPM.mat") for folder in folders]
    return {"spm_mat_file": models, "images": images, "subject_id": ["01", 1]}


def test_as_a_map_node(ragged):
    collect = MapNode(CollectSPMMaps(study="faces"), iterfield=list(ragged), name="collect")
    collect.inputs.trait_set(**ragged)
    wf = Workflow("wf", base_dir=Path("work").absolute())
    wf.connect(collect, "maps", Node(MergeMaps(), name="merge"), "maps")
    assert list(table_of(wf.run("Linear"), "merge")["subject"]) == ["01"] + ["1"] * 4


def test_lists_may_be_ragged_flat_or_nested_deeper(ragged, run):
    one, seven = ragged.pop("images")
    tables = [
        run(CollectSPMMaps(study="faces", images=images, **ragged))[0]
        for images in ([one, seven], [one, *seven], [[[one]], [seven[:2], seven[2:]]])
    ]
    assert list(tables[0]["subject"]) == ["01"] + ["1"] * 4
    assert all(table.equals(tables[0]) for table in tables)


def test_an_output_that_was_not_connected_is_explained(spm):
    wf, _, conest = first_level(spm / "oddball")
    wf.connect(conest, "spm_mat_file", Node(CollectSPMMaps(study="odd"), "collect"), "spm_mat_file")
    wf.config["execution"].update(stop_on_first_crash=True, crashdump_dir=wf.base_dir)
    with pytest.raises(RuntimeError, match="nipype deletes the outputs that are not connected"):
        wf.run("Linear")


@pytest.mark.parametrize("kind", [Node, MapNode])
def test_the_cache_follows_every_file_that_is_read(spm, copy, tmp_path, kind):
    def collect():
        options = {"iterfield": ["spm_mat_file", "images"]} if kind is MapNode else {}
        node = kind(CollectSPMMaps(study="s"), name="collect", base_dir=tmp_path / "w", **options)
        node.inputs.trait_set(spm_mat_file=[str(folder / "SPM.mat")], images=[betas])
        table = Path(np.ravel(node.run().outputs.maps)[0])
        return read_written_table(table), table.stat().st_mtime_ns

    source, folder = spm / "faces_houses/sub-01", tmp_path / "sub-01"
    betas = [str(path) for path in copy(source, folder, "beta*")]
    copy(spm / "variants/betas_only", folder, "SPM.mat")
    maps, written = collect()
    assert (set(maps["stat"]), "contrast" in maps, collect()[1]) == ({"effect"}, False, written)

    before, image = nib.load(maps["path"][0]).get_fdata(), nib.load(source / "beta_0001.nii")
    nib.Nifti1Image(2 * image.get_fdata(), image.affine, image.header).to_filename(betas[0])
    np.testing.assert_array_equal(nib.load(collect()[0]["path"][0]).get_fdata(), 2 * before)
    copy(source, folder, "ResMS.nii")
    assert set(collect()[0]["stat"]) == {"t"}
    shutil.copyfile(source / "SPM.mat", folder / "SPM.mat")
    assert collect()[0]["contrast"][0] == "faces > baseline"
