import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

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
    assert axial.evaluate(COLOURED) == pytest.approx(0.5 - 42 / 153, abs=0.03)
    assert page.locator("#viewer p").nth(2).inner_text().split()[0] == "L"

    before = axial.screenshot()
    page.get_by_label("z, in millimetres").fill("-70")
    expect(readout).to_contain_text("70): outside the voxels analysed")
    assert axial.screenshot() != before

    page.locator("#term").select_option("1")
    expect(readout).to_contain_text("At (42, \N{MINUS SIGN}60, 0): t ≈ 8, not significant")
    assert axial.evaluate(COLOURED) == pytest.approx(0.5 + 42 / 153, abs=0.03)
    box = axial.bounding_box()
    axial.click(position={"x": box["width"] * 46.5 / 153, "y": box["height"] * 78.5 / 189})
    expect(readout).to_contain_text("At (\N{MINUS SIGN}30, 0, 0)")

    page.get_by_role("radio", name="Reverse").check()
    expect(readout).to_contain_text("weight")
    page.locator("[data-point]:visible").click()
    expect(readout).to_contain_text("At (42, \N{MINUS SIGN}60, 0): t")


def test_names_stay_text(visit, planted, plant):
    page = visit(planted)
    assert page.evaluate("window.ran") is None
    assert page.locator("#bold").count() == 0
    assert page.locator("#term option").all_text_contents() == list(plant.centres)
    assert page.locator("#atlas h3").text_content() == plant.category
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


@pytest.mark.parametrize("width", [360, 800, 1280])
@pytest.mark.parametrize("run", ["images", "features"])
def test_a_real_report_fits_the_screen(visit, finished, run, width):
    page = visit(finished(run) / "report.html", width)
    page.evaluate("document.querySelectorAll('details').forEach(d => { d.open = true; })")
    page.locator(".summary a").last.click()
    name = page.locator(".summary a").last.inner_text()
    expect(page.locator(".detail:visible .term")).to_have_text(name)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
