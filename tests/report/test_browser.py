import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from nipype_cogmap.report import viewer
from nipype_cogmap.report.page import run_report
from nipype_cogmap.settings.report import ReportSettings

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
# The mean place, from the left edge (0) to the right (1), of a canvas's coloured pixels.
COLOURED = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let sum = 0, n = 0;
    for (let i = 0; i < data.length; i += 4)
        if (Math.abs(data[i] - data[i + 2]) > 60) { sum += (i / 4) % canvas.width; n++; }
    return sum / n / canvas.width;
}"""


@pytest.fixture(scope="module")
def browser(need):
    need(shutil.which("chromium"), "chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report far from its folder; fail on any request, console message or exception."""
    page, faults = browser.new_page(), []
    page.on("request", lambda r: r.url.startswith("data:") or r.url == home or faults.append(r.url))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    home = (tmp_path / "report.html").as_uri()

    def load(report, width=1280):
        shutil.copy(report, tmp_path / "report.html")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(home)
        return page

    yield load
    page.close()
    assert faults == []


@pytest.fixture(scope="module", params=["LAS", "PIR"])
def planted(plant, request):
    folder = plant(request.param)
    return run_report(folder, ReportSettings(), folder)


def test_the_viewer_moves_and_keeps_left_on_the_left(visit, planted):
    page = visit(planted)
    readout, axial = page.locator("#readout"), page.locator("#viewer canvas").nth(2)
    expect(readout).to_contain_text(
        "At (\N{MINUS SIGN}42, \N{MINUS SIGN}18, 48): t ≈ 8, significant"
    )
    assert axial.evaluate(COLOURED) == pytest.approx(0.5 - 42 / 157, abs=0.03)
    assert page.locator("#viewer p").nth(2).inner_text().split()[0] == "L"

    before = axial.screenshot()
    page.get_by_label("z, in millimetres").fill("-70")
    expect(readout).to_contain_text("70): outside the voxels analysed")
    assert axial.screenshot() != before

    page.locator("#term").select_option("1")
    expect(readout).to_contain_text("At (42, \N{MINUS SIGN}60, 0): t ≈ 8, not significant")
    assert axial.evaluate(COLOURED) == pytest.approx(0.5 + 42 / 157, abs=0.03)
    box = axial.bounding_box()
    axial.click(position={"x": box["width"] * 48.5 / 157, "y": box["height"] * 78.5 / 189})
    expect(readout).to_contain_text("At (\N{MINUS SIGN}30, 0, 0)")

    hatched = axial.screenshot()
    page.get_by_label("No threshold").check()
    expect(page.locator("#high")).to_have_text("8")
    assert axial.screenshot() != hatched
    assert axial.evaluate(COLOURED) == pytest.approx(0.5 + 42 / 157, abs=0.03)

    page.get_by_role("radio", name="Reverse").check()
    expect(readout).to_contain_text("weight")
    expect(page.locator(".detail:visible")).to_contain_text("reverse map has no significant peak")
    page.get_by_role("radio", name="Forward").check()
    expect(page.locator("caption:visible")).to_contain_text("none is significant")
    page.locator("[data-point]:visible").click()
    expect(readout).to_contain_text("At (42, \N{MINUS SIGN}60, 0): t")


def test_a_large_atlas_keeps_every_coloured_voxel(visit, plant, monkeypatch):
    monkeypatch.setattr(viewer, "_MAX_VALUES", 10)
    folder = plant()
    page = visit(run_report(folder, ReportSettings(), folder))
    expect(page.locator("#readout")).to_contain_text("48): t ≈ 8, significant")
    page.get_by_label("x, in millimetres").fill("20")
    expect(page.locator("#readout")).to_contain_text("48): not significant.")


def test_a_figure_can_be_saved_from_the_page(visit, planted):
    page = visit(planted)
    with page.expect_download() as download:
        page.get_by_text("counts.svg").click()
    saved = Path(download.value.path()).read_bytes()
    assert saved == (planted.parent / "figures/counts.svg").read_bytes()


def test_names_stay_text(visit, planted, plant):
    page = visit(planted, 360)
    assert page.evaluate("window.ran_it") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("#bold").count() == 0
    assert page.locator("#term option").all_text_contents() == list(plant.centres)
    assert page.locator(".summary .term").all_text_contents() == list(plant.centres)
    assert page.locator("#atlas h3").text_content() == plant.category
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for name in ("counts", "atlas_bIdBold"):
        drawing = ElementTree.parse(planted.parent / f"figures/{name}.svg")
        texts = [text.text for text in drawing.iterfind(".//{*}text")]
        assert "$x^$" in texts and any(text.startswith("</script><script>") for text in texts)
        assert drawing.find(".//{*}script") is None


@pytest.mark.parametrize("width", [360, 768, 1280])
@pytest.mark.parametrize("run", ["images", "features"])
def test_a_real_report_fits_the_screen(visit, finished, run, width):
    page = visit(finished(run) / "report.html", width)
    page.evaluate("document.querySelectorAll('details').forEach(d => { d.open = true; })")
    page.locator(".summary a").last.click()
    name = page.locator(".summary a").last.inner_text()
    expect(page.locator(".detail:visible .term")).to_have_text(name)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
