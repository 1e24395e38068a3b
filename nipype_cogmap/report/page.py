"""Write the atlas, the figures and `report.html` from an output folder."""

import base64
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from nipype_cogmap import __version__
from nipype_cogmap.report import brains, charts, findings, grids, style
from nipype_cogmap.report.atlas import by_category, category_labels, write_atlas
from nipype_cogmap.report.regions import Regions, find_regions
from nipype_cogmap.report.results import Results
from nipype_cogmap.report.viewer import viewer_data
from nipype_cogmap.settings.report import ReportSettings

# Each figure's file name, the table that it needs, and its function.
_FIGURES: dict[str, tuple[str, Callable[[Path], Figure]]] = {
    "counts": ("corpus/terms.tsv", grids.plot_counts),
    "distances": ("corpus/distances.tsv", charts.plot_distances),
    "design": ("forward/correlations.tsv", grids.plot_design),
    "auc": ("validation/scores.tsv", charts.plot_auc),
    "precision_recall": ("validation/scores.tsv", charts.plot_scores),
    "auc_by_study": ("validation/scores_by_study.tsv", grids.plot_study_scores),
}
_STEPS = ("corpus", "forward", "reverse", "validation")
# The folders of an absolute path that a message quotes.
_FOLDERS = re.compile(r"(?<![\w.])(?:[A-Za-z]:)?[/\\](?:[^/\\,;:]+[/\\])+")
_ROWS = 12  # of a term's peaks or features; the files hold them all


def run_report(results: Path, settings: ReportSettings, out: Path) -> Path:
    """Write `atlas/`, `figures/` and `report.html` under `out`, and return the page."""
    run = Results(results)
    regions = find_regions(run, settings)
    write_atlas(run, regions, settings, out / "atlas")
    groups = by_category(run, regions) if run.space else {}
    atlases = {category: f"atlas_{label}" for category, label in category_labels(groups).items()}

    def drawn() -> Iterator[tuple[str, Figure]]:
        for name, (table, plot) in _FIGURES.items():
            if not run.table(table).empty:
                yield name, plot(results)
        if run.space and run.has(brains.COVERAGE):
            yield "coverage", brains.plot_coverage(results)
        for category, name in atlases.items():
            assert run.space
            yield name, brains.draw_atlas(run.space, groups[category], run.colors, settings)

    figures = {name: _embed(figure, out / "figures" / f"{name}.svg") for name, figure in drawn()}
    page = _environment().get_template("report.html.j2")
    html = page.render(
        run=run,
        version=__version__,
        settings=settings,
        figures=figures,
        atlases=atlases,
        findings=findings.findings(run, regions),
        invalid=findings.INVALID if run.has("forward/terms.tsv") and not run.forward_valid else "",
        terms=findings.term_summaries(run, regions),
        listed={term: _listed(run, regions, term) for term in regions},
        viewer=viewer_data(run.space, regions) if run.space and regions else None,
        size=_size(run),
        excluded=_remarks(run.table("excluded.tsv"), "reason"),
        flagged=_remarks(run.table("corpus/quality.tsv"), "flag"),
        **_methods(run, out),
    )
    (out / "report.html").write_text(html, encoding="utf-8")
    return out / "report.html"


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("nipype_cogmap.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=_number, p=_p_value, count=findings.count, local=_local)
    return environment


def _number(value: float, pattern: str = ".2f") -> str:
    return format(value, pattern).replace("-", "\N{MINUS SIGN}") if math.isfinite(value) else "n/a"


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else _number(p, ".3f")


def _local(value: object) -> str:
    """A setting as text, with no folders: the page is sent to other people."""
    if isinstance(value, list | tuple):
        return ", ".join(map(_local, value))
    path = PureWindowsPath(str(value))  # which knows both kinds of slash
    return path.name if path.root else str(value)


def _embed(figure: Figure, path: Path) -> dict[str, Any]:
    style.save(figure, path)
    source = "data:image/svg+xml;base64," + base64.b64encode(path.read_bytes()).decode()
    return {"source": source, "inches": figure.get_size_inches(), "file": f"figures/{path.name}"}


def _listed(run: Results, regions: Regions, term: str) -> list[dict[str, Any]]:
    """A term's strongest forward peaks, or its strongest features."""
    if run.space:
        peaks = run.table("forward/peaks.tsv")
        peaks = peaks[peaks["term"] == term]
        return peaks.sort_values("t", key=abs, ascending=False).head(_ROWS).to_dict("records")
    kinds = regions[term]
    order = np.argsort(-kinds.get("consensus", next(iter(kinds.values()))).values, kind="stable")
    return [{"feature": int(feature)} for feature in order[:_ROWS]]


def _size(run: Results) -> dict[str, int]:
    maps = run.table("maps.tsv")
    return {
        "map": len(maps),
        "study": maps["study"].nunique(),
        "condition": maps.groupby(["study", "condition"]).ngroups,
        "term": len(run.terms),
    }


def _remarks(table: pd.DataFrame, column: str) -> list[dict[str, Any]]:
    """The maps that have a remark in this column, gathered by study and remark."""
    table = table.reindex(columns=["study", "subject", "condition", column]).astype(str)
    return [
        {
            "study": study,
            "text": _FOLDERS.sub("", text),
            "maps": list(rows["condition"] + " (" + rows["subject"] + ")"),
            "count": len(rows),
        }
        for (study, text), rows in table[table[column] != ""].groupby(["study", column])
    ]


def _methods(run: Results, out: Path) -> dict[str, Any]:
    """Every step's sentences, in the order of the analysis."""
    files = [
        path
        for step in _STEPS
        for path in sorted((run.folder / step).rglob("methods.json"), key=lambda p: len(p.parts))
    ]
    parts = [run.json(str(path.absolute())) for path in [*files, out / "atlas" / "methods.json"]]
    return {
        "methods": [part["text"] for part in parts if part.get("text")],
        "references": sorted({entry for part in parts for entry in part.get("references", ())}),
        "record": run.json("provenance/record.json"),
    }
