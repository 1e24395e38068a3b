"""Figures on the brain: the atlas of a category, and the coverage of the corpus."""

from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import distance_transform_edt

from nipype_cogmap.corpus.space import Space
from nipype_cogmap.errors import InputError
from nipype_cogmap.report import style
from nipype_cogmap.report.regions import KINDS, Region, Regions, find_regions
from nipype_cogmap.report.results import Results
from nipype_cogmap.report.slices import CAPTION, WIDTH, Cut, canvas, choose_cuts
from nipype_cogmap.settings.report import ReportSettings

COVERAGE = "corpus/desc-coverage_probseg.nii.gz"

_TITLES = {
    "forward": ("Forward", "recruited by the term"),
    "reverse": ("Reverse", "predictive of the term"),
    "consensus": ("Consensus", "both"),
}
# Lengths in the atlas are in the brain's millimetres.
_GAP, _HEADER, _LINE, _BADGE = 22, 62, 24, 8.5
_PER_INCH = (6 * WIDTH + 2 * _GAP) / style.PAGE_WIDTH


def plot_atlas(folder: str | Path, category: str, settings: ReportSettings | None = None) -> Figure:
    """The paper's Figure 3 for one category, by default with the settings of the run."""
    results = Results(folder)
    settings = settings or ReportSettings.resolve(given=results.settings)
    regions = find_regions(results, settings, category)
    if results.space is None or not regions:
        known = ", ".join(dict.fromkeys(results.analysed.values())) or "none"
        raise InputError(f"{folder} has no images for {category!r}. Its categories are: {known}.")
    return draw_atlas(results.space, regions, results.colors, settings)


@style.styled()
def draw_atlas(
    space: Space, regions: Regions, colors: dict[str, str], settings: ReportSettings
) -> Figure:
    """A panel per kind of map, all on the same slices."""
    kinds = [kind for kind in KINDS if any(kind in own for own in regions.values())]
    points = space.coordinates()
    shown = [r.established if r.established.any() else r.top
             for own in regions.values() for r in own.values()]  # fmt: skip
    counts = {1: 2, 2: 4 if len(regions) > 4 or len(kinds) == 1 else 2}
    cuts, bottom = _arrange(choose_cuts([points[s] for s in shown], counts), 6 // len(kinds))

    width = style.PAGE_WIDTH * _PER_INCH
    entry = style.text_width(regions) * _PER_INCH + 50
    columns = max(1, int(width // entry))
    key = bottom + _LINE * (-(-len(regions) // columns) + 1)
    height = key + _LINE * 0.8
    figure = Figure(figsize=(style.PAGE_WIDTH, height / _PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1))
    canvas(axes, width, height)

    panel = (width + _GAP) / len(kinds)
    for place, kind in enumerate(kinds):
        left = place * panel
        members = [(i, colors[term], own[kind])
                   for i, (term, own) in enumerate(regions.items(), 1) if kind in own]  # fmt: skip
        _heading(axes, left, panel - _GAP, kind, [region for *_, region in members])
        _panel(axes, space, [replace(cut, left=cut.left + left) for cut in cuts], members)
    for i, term in enumerate(regions):
        x, y = 14 + entry * (i % columns), bottom + _LINE * (i // columns + 0.8)
        _badge(axes, x, y, i + 1, colors[term], filled=True)
        axes.text(x + 14, y, style.plain(term), va="center")
    top = f"top {settings.atlas_percent:g}% of voxels"
    for x, firm, text in (
        (5, True, "significant"),
        (width / 3, False, "not shown to be significant"),
    ):
        axes.add_artist(Rectangle((x, key - 6), 18, 12, **_pen(style.MUTED, firm)))
        axes.text(x + 25, key, f"{top}, {text}", va="center", color=style.MUTED)
    return figure


def _arrange(cuts: list[Cut], columns: int) -> tuple[list[Cut], float]:
    """Put slices in rows, and say where the last ends."""
    placed, bottom = [], float(_HEADER)
    for start in range(0, len(cuts), columns):
        row = cuts[start : start + columns]
        bottom += max(cut.height for cut in row)
        placed += [replace(c, left=i * WIDTH, top=bottom - c.height) for i, c in enumerate(row)]
        bottom += CAPTION
    return placed, bottom


def _heading(axes: Axes, left: float, width: float, kind: str, regions: list[Region]) -> None:
    title, meaning = _TITLES[kind]
    tested = sum(region.logp is not None for region in regions)
    found = sum(region.established.any() for region in regions)
    status = f"significant for {found} of {len(regions)} terms" if tested else "no valid test"
    centre = left + width / 2
    axes.text(centre, 15, f"{title}: {meaning}", ha="center", va="center", weight="bold")
    axes.text(centre, 36, status, ha="center", va="center", color=style.MUTED)
    axes.plot([left + 5, left + width - 5], [52, 52], color=style.FAINT, linewidth=0.8)


def _pen(color: str, significant: bool) -> dict[str, object]:
    """Only what is significant is filled, or has an unbroken line."""
    if significant:
        return {"facecolor": to_rgba(color, 0.6), "edgecolor": color, "linewidth": 0.8, "zorder": 3}
    return {"fill": False, "edgecolor": color, "linewidth": 0.6, "linestyle": (0, (2, 1.3))}


def _panel(
    axes: Axes, space: Space, cuts: list[Cut], members: list[tuple[int, str, Region]]
) -> None:
    """Outline each term on each slice, and number its thickest part."""
    for cut in cuts:
        cut.draw(axes)
    taken: list[np.ndarray] = []
    for number, color, region in members:
        parts = {False: region.top} | (
            {True: region.established} if region.established.any() else {}
        )
        spots = []
        for firm, part in parts.items():
            volume = space.to_volume(part.astype(np.float32))
            for cut in cuts:
                plane = cut.sample(volume, space.affine)
                cut.outline(axes, plane, **_pen(color, firm))
                if spot := _free_spot(cut, plane, taken):
                    spots.append((firm, *spot))
        if spots:
            firm, _, x, y = max(spots)
            taken.append(np.array([x, y]))
            _badge(axes, x, y, number, color, filled=firm, scale=0.8)


def _free_spot(cut: Cut, plane: np.ndarray, taken: list[np.ndarray]) -> tuple[float, ...] | None:
    """The depth and the place of the deepest point of a region that is clear of other numbers."""
    inside = plane[::2, ::2] > 0.45
    if not inside.any():
        return None
    depth = distance_transform_edt(inside)[inside]
    places = 2 * np.argwhere(inside)[:, ::-1] + (cut.left, cut.top)
    for other in taken:
        depth[np.hypot(*(places - other).T) < 2 * _BADGE] = 0
    return (depth.max(), *places[depth.argmax()]) if depth.any() else None


def _badge(
    axes: Axes, x: float, y: float, number: int, color: str, *, filled: bool, scale: float = 1
) -> None:
    """A term's number, so that colour is never the only cue."""
    dark = np.dot(to_rgb(color), (0.3, 0.59, 0.11)) < 0.52
    size = 2 * _BADGE / _PER_INCH * 72 * scale
    face = color if filled else "white"
    axes.plot(x, y, "o", ms=size, mfc=face, mec="white" if filled else color, mew=0.5, zorder=4)
    ink = "white" if filled and dark else style.INK
    axes.text(
        x, y, str(number), ha="center", va="center_baseline", color=ink, size=0.62 * size, zorder=5
    )


@style.styled()
def plot_coverage(folder: str | Path) -> Figure:
    """The share of maps that have data at each voxel, and the edge of the mask."""
    results = Results(folder)
    if results.space is None or not results.has(COVERAGE):
        raise InputError(f"{folder} has no {COVERAGE}. Only a run on images writes it.")
    image = nib.load(results.folder / COVERAGE)
    coverage, mask = image.get_fdata(dtype=np.float32), results.space.mask.astype(np.float32)
    cuts = [Cut(2, z, i * WIDTH) for i, z in enumerate((-44, -24, -4, 18, 40, 62))]
    width, height = len(cuts) * WIDTH, cuts[0].height + CAPTION
    inches = style.PAGE_WIDTH * height / width
    figure = Figure(figsize=(style.PAGE_WIDTH, inches + 0.5))
    axes = style.add_axes(figure, 0, 0, style.PAGE_WIDTH, inches)
    canvas(axes, width, height)
    for cut in cuts:
        cut.draw(axes)
        plane = np.ma.masked_less_equal(cut.sample(coverage, image.affine, order=0), 0)
        painted = cut.paint(axes, plane, cmap="cividis_r", vmin=0, vmax=1, alpha=0.75)
        edge = cut.sample(mask, results.space.affine)
        cut.outline(axes, edge, fill=False, edgecolor=style.INK, linewidth=0.7)
    bar = style.add_axes(figure, 3.4, inches + 0.12, 2, 0.1)
    figure.colorbar(painted, bar, orientation="horizontal", format=PercentFormatter(1))
    bar.text(-0.08, 0.5, "Maps with data", transform=bar.transAxes, ha="right", va="center")
    return figure
