"""Read an output folder, in which any step may be absent."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.dataset import MAPS, MASK
from nipype_cogmap.corpus.space import Space
from nipype_cogmap.errors import InputError
from nipype_cogmap.naming import statmap_name
from nipype_cogmap.ontology.labels import Labels
from nipype_cogmap.report.style import MUTED, term_colors
from nipype_cogmap.settings.forward import Tested
from nipype_cogmap.tables import read_written_table

_METRICS = "auc precision recall f1"
# The tables that the report reads, and their columns of numbers.
_NUMBERS = {
    MAPS: "",
    "excluded.tsv": "",
    "corpus/terms.tsv": "n_maps n_conditions n_studies",
    "corpus/quality.tsv": "coverage scale agreement",
    "corpus/distances.tsv": "distance density",
    "forward/terms.tsv": "tested vif dof n_significant",
    "forward/ontology/terms.tsv": "tested n_positive",
    "forward/correlations.tsv": "",
    "forward/peaks.tsv": "x y z effect t p_fwe cluster_mm3 significant",
    "forward/features.tsv": "feature effect t p_fwe",
    "reverse/terms.tsv": "decoded",
    "reverse/features.tsv": "feature weight",
    "reverse/significance.tsv": "tested n_significant",
    "reverse/significant_features.tsv": "feature p_fwe",
    "validation/scores.tsv": f"{_METRICS} n_maps n_positive n_studies auc_low auc_high auc_within "
    "auc_needed chance_precision chance_recall p above_chance",
    "validation/scores_by_study.tsv": _METRICS,
}
_FEATURE_TABLES = {"forward": "forward/features.tsv", "reverse": "reverse/features.tsv"}


class Results:
    """The files of one run, each read once."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._tables: dict[str, pd.DataFrame] = {}
        if not self.has("corpus/terms.tsv"):
            raise InputError(f"{folder} has no corpus/terms.tsv. Give the output folder of a run.")

    def has(self, name: str) -> bool:
        """Whether the run wrote this file."""
        return (self.folder / name).exists()

    def table(self, name: str) -> pd.DataFrame:
        """A table, with no rows if its step did not run."""
        if name not in self._tables:
            numbers = _NUMBERS[name].split()
            self._tables[name] = (
                read_written_table(self.folder / name, numbers)
                if self.has(name)
                else pd.DataFrame(columns=["term", *numbers])
            )
        return self._tables[name]

    def require(self, name: str) -> pd.DataFrame:
        """A table that a figure cannot do without."""
        if self.table(name).empty:
            raise InputError(
                f"{self.folder / name} is absent or empty. Run the step that writes it."
            )
        return self.table(name)

    def row(self, name: str, term: str) -> dict[str, Any]:
        """A term's row of a table, or nothing."""
        table = self.table(name)
        return next(iter(table[table["term"] == term].to_dict("records")), {})

    def json(self, name: str) -> dict[str, Any]:
        """A JSON file, or nothing."""
        return json.loads((self.folder / name).read_bytes()) if self.has(name) else {}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings that the run recorded."""
        return self.json("provenance/record.json").get("settings", {})

    @cached_property
    def space(self) -> Space | None:
        """None when the features are not voxels."""
        return Space.load(self.folder / MASK) if self.has(MASK) else None

    @property
    def unit(self) -> str:
        """What a column of the corpus is called."""
        return "voxel" if self.space else "feature"

    @cached_property
    def terms(self) -> pd.DataFrame:
        """Every term in use, grouped by category."""
        table = self.table("corpus/terms.tsv")
        return table.iloc[np.argsort(pd.factorize(table["category"])[0], kind="stable")]

    @cached_property
    def analysed(self) -> dict[str, str]:
        """The category of each term that can be analysed."""
        rows = self.terms[self.terms["reason"] == ""]
        return dict(zip(rows["term"], rows["category"], strict=True))

    @cached_property
    def colors(self) -> dict[str, str]:
        """Each term's colour; grey if it cannot be analysed."""
        return dict.fromkeys(self.terms["term"], MUTED) | term_colors(self.analysed)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Maps x terms, indexed by study and condition: whether the map has the term."""
        labels, maps = Labels.load(self.folder / "corpus/labels.json"), self.table(MAPS)
        maps = maps[labels.annotated(maps)]
        index = pd.MultiIndex.from_frame(maps[["study", "condition"]])
        return pd.DataFrame(labels.matrix(maps), index, list(labels.categories))

    @cached_property
    def primary_scores(self) -> pd.DataFrame:
        """The primary decoder's scores on held-out studies."""
        scores = self.table("validation/scores.tsv")
        if scores.empty:
            return scores
        return scores[
            (scores["scheme"] == "study") & (scores["method"] == scores["method"].iloc[0])
        ]

    @cached_property
    def alpha(self) -> float:
        """The error rate of the run's tests."""
        recorded = self.settings.get("alpha", Tested().alpha)
        return self.json("forward/model.json").get("Alpha", recorded)

    @cached_property
    def forward_valid(self) -> bool:
        """Whether the forward p-values allow for the dependence between maps."""
        return self.json("forward/model.json").get("ValidPValues", False)

    def values(self, step: str, term: str, stat: str) -> np.ndarray | None:
        """A term's statistic per voxel or feature, if the step wrote it."""
        if self.space is None:
            return self._column(_FEATURE_TABLES[step], term, stat)
        return self._image(step, statmap_name(term, stat))

    def logp(self, step: str, term: str) -> np.ndarray | None:
        """-log10 of a term's corrected p-values, if the step tested it."""
        if self.space is not None:
            return self._image(step, statmap_name(term, "logp", "fwe"))
        if step == "forward":
            p = self._column(_FEATURE_TABLES[step], term, "p_fwe")
        elif self.row("reverse/significance.tsv", term).get("tested"):
            # Only the significant features are listed.
            listed = self.table("reverse/significant_features.tsv")
            listed = listed[listed["term"] == term].set_index("feature")["p_fwe"]
            p = listed.reindex(np.unique(self.table(_FEATURE_TABLES[step])["feature"])).to_numpy()
        else:
            return None
        if p is None or (step == "forward" and np.isnan(p).all()):
            return None
        return -np.log10(np.maximum(p, np.finfo(float).tiny))

    def _image(self, step: str, name: str) -> np.ndarray | None:
        path = self.folder / step / name
        return self.space.read(path) if self.space and path.exists() else None

    def _column(self, name: str, term: str, column: str) -> np.ndarray | None:
        table = self.table(name)
        rows = table[table["term"] == term]
        return None if rows.empty else rows.sort_values("feature")[column].to_numpy()
