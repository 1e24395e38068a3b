"""Summaries of a run: of its corpus, and for the console."""

from pathlib import Path

import pandas as pd

from nipype_cogmap.corpus.dataset import Dataset, describe_terms
from nipype_cogmap.tables import read_written_table, write_table


def summarize_corpus(data: Dataset, exclusions: list[Path], out: Path) -> None:
    """Write each term's counts, and one list of the maps that any step left out."""
    names = pd.DataFrame({"term": data.terms, "category": data.categories})
    write_table(names.join(describe_terms(data.maps, data.Y)), out / "corpus" / "terms.tsv")
    write_table(pd.concat(map(read_written_table, exclusions)), out / "excluded.tsv")


def closing_summary(folder: Path) -> str:
    """The headline result of an output folder, and where to read the rest."""
    lines = []
    if (path := folder / "validation" / "scores.tsv").exists():
        scores = read_written_table(path, ["auc", "above_chance"]).query("scheme == 'study'")
        scores = scores[scores["method"].isin(scores["method"].head(1))].dropna(subset="auc")
        if len(scores):
            decoded = scores.loc[scores["above_chance"] == 1, "term"]
            lines.append(
                f"On unseen studies, the mean AUC over {len(scores)} terms is "
                f"{scores['auc'].mean():.2f}. Above chance: {', '.join(decoded) or 'no term'}."
            )
    report = folder / "report.html"
    return "\n".join([*lines, f"Report: {report}" if report.exists() else f"Results: {folder}"])
