"""Write the atlas: label images per category, and consensus maps per term."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.space import Space
from nipype_cogmap.forward.peaks import number_pieces
from nipype_cogmap.methods import PAPER, write_methods
from nipype_cogmap.naming import statmap_name, term_label
from nipype_cogmap.report.regions import KINDS, Regions
from nipype_cogmap.report.results import Results
from nipype_cogmap.settings.report import ReportSettings
from nipype_cogmap.tables import write_table


def by_category(results: Results, regions: Regions) -> dict[str, Regions]:
    """The regions, split by their terms' category."""
    groups: dict[str, Regions] = {}
    for term, kinds in regions.items():
        groups.setdefault(results.analysed[term], {})[term] = kinds
    return groups


def category_labels(categories: Iterable[str]) -> dict[str, str]:
    """A distinct piece of file name for each category."""
    labels: dict[str, str] = {}
    for number, category in enumerate(categories, 1):
        label = term_label(category)
        while not label or label.lower() in map(str.lower, labels.values()):
            label += str(number)
        labels[category] = label
    return labels


def write_atlas(results: Results, regions: Regions, settings: ReportSettings, folder: Path) -> None:
    """Write every file of `atlas/`; nothing if no term has a map."""
    if not regions:
        return
    sizes = [
        {
            "term": term,
            "category": results.analysed[term],
            "map": kind,
            "n_top": r.top.sum(),
            "tested": int(r.logp is not None),
            "n_significant": np.nan if r.logp is None else r.significant.sum(),
        }
        for term, kinds in regions.items()
        for kind, r in kinds.items()
    ]
    write_table(pd.DataFrame(sizes), folder / "regions.tsv")
    if results.space is None:
        _write_features(regions, folder)
    else:
        groups = by_category(results, regions)
        for category, label in category_labels(groups).items():
            _write_labels(results.space, groups[category], results.colors, folder, label)
        _write_consensus(results.space, regions, folder)
        write_table(cluster_peaks(results.space, regions), folder / "peaks.tsv")
    _describe(results, regions, settings, folder)


def cluster_peaks(space: Space, regions: Regions) -> pd.DataFrame:
    """The strongest voxel of each significant reverse or consensus cluster."""
    points, volume = space.coordinates().round(1), abs(np.linalg.det(space.affine))
    rows = []
    for term, kinds in regions.items():
        for kind, region in kinds.items():
            if kind == "forward" or region.logp is None:  # forward/peaks.tsv has those
                continue
            pieces = number_pieces(space, region.significant)
            ranked, sizes = region.order[: region.significant.sum()], np.bincount(pieces) * volume
            rows += [
                (term, kind, *points[i], 10.0 ** -region.logp[i], sizes[pieces[i]])
                for i in ranked[~pd.Index(pieces[ranked]).duplicated()]
            ]
    return pd.DataFrame(rows, columns=["term", "map", "x", "y", "z", "p_fwe", "cluster_mm3"])


def _write_labels(
    space: Space, regions: Regions, colors: dict[str, str], folder: Path, label: str
) -> None:
    """Number the terms as the figure does. A shared voxel goes to the term that ranks it higher."""
    names = pd.DataFrame({"index": range(1, len(regions) + 1), "name": list(regions)})
    write_table(
        names.assign(color=names["name"].map(colors)), folder / f"category-{label}_dseg.tsv"
    )
    for kind in KINDS:
        members = {i: kinds[kind] for i, kinds in enumerate(regions.values(), 1) if kind in kinds}
        if not members:
            continue
        numbers, ranks = np.array(list(members)), np.array([r.rank for r in members.values()])
        parts = {kind: np.array([region.top for region in members.values()])}
        if any(region.logp is not None for region in members.values()):
            parts[f"{kind}Significant"] = np.array([r.significant for r in members.values()])
        for desc, inside in parts.items():
            winner = numbers[np.where(inside, ranks, -1).argmax(axis=0)] * inside.any(axis=0)
            space.write(winner, folder / f"category-{label}_desc-{desc}_dseg.nii.gz")


def _write_consensus(space: Space, regions: Regions, folder: Path) -> None:
    for term, kinds in regions.items():
        if both := kinds.get("consensus"):
            space.write(
                both.top, folder / f"contrast-{term_label(term)}_desc-consensus_mask.nii.gz"
            )
            if both.logp is not None:
                space.write(both.logp, folder / statmap_name(term, "logp", "consensus"))


def _write_features(regions: Regions, folder: Path) -> None:
    tables = [
        pd.DataFrame(
            {
                "term": term,
                "feature": np.arange(len(both.top)),
                "top": both.top.astype(int),
                "p_fwe": np.nan if both.logp is None else 10.0**-both.logp,
                "significant": both.significant.astype(int),
            }
        )[both.top | both.significant]
        for term, kinds in regions.items()
        if (both := kinds.get("consensus"))
    ]
    if tables:
        write_table(pd.concat(tables), folder / "consensus.tsv")


def _describe(results: Results, regions: Regions, settings: ReportSettings, folder: Path) -> None:
    found = {kind for kinds in regions.values() for kind in kinds}
    weights = "decoder weights"
    if results.space and settings.atlas_sigma:
        weights += f" (smoothed with a Gaussian of sigma {settings.atlas_sigma:g} voxels)"
    sources = {"forward": "forward t values", "reverse": weights}
    ranked = " and, separately, ".join(sources[kind] for kind in sources if kind in found)
    text = (
        f"For each term, the atlas keeps the {settings.atlas_percent:g}% of {results.unit}s with "
        f"the highest positive {ranked} (Schwartz et al. 2013); this selection is descriptive, "
        "not a test."
    )
    if "consensus" in found:
        text += " The consensus is the intersection of the two."
    if any(k["consensus"].logp is not None for k in regions.values() if "consensus" in k):
        text += (
            f" A {results.unit} was a significant consensus if both its corrected tests were "
            "significant and positive."
        )
    write_methods(folder, text, [PAPER])
