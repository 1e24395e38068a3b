"""The figure of `decode`: a map beside its terms."""

from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nipype_cogmap.corpus.files import open_image
from nipype_cogmap.errors import InputError
from nipype_cogmap.report import style
from nipype_cogmap.report.regions import top_values
from nipype_cogmap.report.slices import CAPTION, WIDTH, canvas, choose_cuts

_BRAIN = 2.7  # inches across, for two slices
_SHOWN = 10  # percent of the voxels: the strongest, of either sign


@style.styled()
def plot_decoded(table: pd.DataFrame, image: str | Path | None = None) -> Figure:
    """Rank the terms of one map of a table from `decode`, beside slices of its image.

    The map is the first in the table whose name is `image`, or else the table's only map.
    """
    named = table[table["map"].astype(str) == str(image)]
    rows = table if named.empty else named
    if rows["map"].nunique() != 1:
        raise InputError("The table must hold one map, or `image` must be one of its maps.")
    rows = rows[rows["volume"].astype(str) == str(rows["volume"].iloc[0])]
    colors = style.term_colors(dict(zip(rows["term"], rows["category"], strict=True)))
    rows = rows.sort_values("probability", ascending=False)
    layout = style.TermRows(list(rows["term"]), list(rows["category"]))
    left = layout.width + (0 if image is None else _BRAIN + 0.2)
    height = len(layout) * style.ROW
    figure = Figure(figsize=(left + 2.9, max(height + 1.05, 0 if image is None else 4.2)))
    figure.suptitle(style.plain(Path(str(rows["map"].iloc[0])).name), weight="bold", y=0.985)

    axes = style.add_axes(figure, left, 0.35, 1.7, height)
    y, edges = rows["term"].map(layout.y), [colors[term] for term in rows["term"]]
    faces = np.where(rows["predicted"] == 1, edges, "white")
    axes.barh(y, rows["probability"], 0.62, color=faces, edgecolor=edges, linewidth=0.8)
    axes.set(xlim=(0, 1), xticks=(0, 0.5, 1), xlabel="Probability (filled: predicted)")
    layout.frame(axes)
    layout.label(axes, colors)
    for row, probability in zip(y, rows["probability"], strict=True):
        axes.text(1.04, row, f"{probability:.2f}", va="center")
    if image is not None:
        _draw_map(figure, image, int(rows["volume"].iloc[0]))
    return figure


def _draw_map(figure: Figure, path: str | Path, volume: int) -> None:
    image = open_image(path)
    (data,) = image.volumes([volume])
    data = np.nan_to_num(data, posinf=0, neginf=0)
    values = data[data != 0]
    size = np.abs(values)
    floor, limit = size[top_values(size, _SHOWN)].min(), np.percentile(size, 99.9)
    peaks = np.argwhere(data >= np.percentile(values, 99.5))
    cuts = choose_cuts([nib.affines.apply_affine(image.affine, peaks)], {1: 2, 2: 2})
    second = cuts[0].height + CAPTION
    height = second + cuts[-1].height + CAPTION
    inches = _BRAIN * height / (2 * WIDTH)
    axes = style.add_axes(figure, 0.05, 0.35, _BRAIN, inches)
    canvas(axes, 2 * WIDTH, height)
    for i, cut in enumerate(cuts):
        cut = replace(cut, left=i % 2 * WIDTH, top=i // 2 * second)
        cut.draw(axes)
        plane = np.ma.masked_inside(cut.sample(data, image.affine), -floor * 0.999, floor * 0.999)
        painted = cut.paint(axes, plane, cmap="RdBu_r", vmin=-limit, vmax=limit)
    bar = style.add_axes(figure, 0.55, inches + 0.42, _BRAIN - 1, 0.08)
    label = f"Strongest {_SHOWN}% of voxels"
    figure.colorbar(painted, bar, orientation="horizontal", label=label)
