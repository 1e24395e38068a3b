"""A `python` block of the docs is run, after those above it; a `py` block is only compiled."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from nipype_cogmap import interfaces
from nipype_cogmap.cli.parser import build_parser
from nipype_cogmap.settings.run import declared
from nipype_cogmap.simulate import simulate_study_files
from nipype_cogmap.workflows import init_cogmap_wf

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```(?:{language})\n(.*?)^```", page.read_text())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    size = {"n_studies": 5, "n_maps": 80, "n_conditions": 20, "voxel_size": 10}
    maps, terms = simulate_study_files(folder, **size)
    init_cogmap_wf(maps, terms, folder / "out", mask=folder / "mask.nii.gz").run()
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "py|python")], ids=lambda p: p.name)
def test_the_code_of_a_page_runs(page, finished, tmp_path, monkeypatch):
    shutil.copytree(finished, tmp_path / "here", ignore=shutil.ignore_patterns("out_work"))
    monkeypatch.chdir(tmp_path / "here")
    names = {"__name__": "__main__"}
    for code in blocks(page, "py"):
        compile(code, page.name, "exec")
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
    lines = "".join(blocks(page, "sh|bash|console")).replace("\\\n", " ")
    for arguments in re.findall(r"nipype-cogmap (.*)", lines):
        assert build_parser().parse_args(shlex.split(arguments, comments=True)).command


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_the_reference_has_every_interface_and_every_setting_with_its_defaults():
    text = (ROOT / "docs/interfaces.md").read_text()
    assert all(f"`{name}`" in text for name in interfaces.__all__)
    rows = {name: cells for name, *cells in re.findall(r"(?m)^\| `(\w+)` \|(.*?)\|(.*?)\|", text)}
    for name, item in declared().items():
        default, paper = (
            (",".join(value) or "none") if isinstance(value, tuple) else str(value)
            for value in item.metadata["presets"].values()
        )
        assert [cell.strip() for cell in rows[name]] == [default, "" if paper == default else paper]


def test_the_list_of_outputs_is_complete(finished):
    text = (ROOT / "docs/outputs.md").read_text()
    names = {path.name for path in (finished / "out").glob("*")}
    names |= {path.name for path in (finished / "out").rglob("*.tsv") if "atlas" not in path.parts}
    assert not [name for name in names if name not in text]
