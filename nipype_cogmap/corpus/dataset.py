"""The stacked maps on disk, alone and joined to their terms."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.space import Space
from nipype_cogmap.errors import InputError
from nipype_cogmap.ontology.labels import Labels
from nipype_cogmap.tables import read_written_table, write_table

MATRIX = "corpus.npy"
MAPS = "maps.tsv"
MASK = "desc-brain_mask.nii.gz"

# With one study, a term cannot be told from the study itself.
MIN_STUDIES = 2


@dataclass(frozen=True, eq=False)
class Corpus:
    """Maps x features in float32, in the maps' own units, with NaN where a map has no data."""

    X: np.ndarray
    maps: pd.DataFrame
    """One row of text per map, with at least `study`, `subject`, `condition` and `run`."""
    space: Space | None
    """None when the features are not voxels."""

    @classmethod
    def load(cls, matrix: str | Path) -> Self:
        """Memory-map a corpus file, and read the table and the mask that lie beside it."""
        folder = Path(matrix).parent
        space = Space.load(folder / MASK) if (folder / MASK).exists() else None
        return cls(np.load(matrix, mmap_mode="r"), read_written_table(folder / MAPS), space)

    def save(self, folder: Path) -> Path:
        """Write a corpus that is held in memory, and return the file for `load`."""
        write_table(self.maps, folder / MAPS)
        if self.space is not None:
            self.space.save(folder / MASK)
        np.save(folder / MATRIX, self.X)
        return folder / MATRIX


@dataclass(frozen=True, eq=False)
class Dataset:
    """The annotated maps of a corpus, with their terms."""

    X: np.ndarray
    maps: pd.DataFrame
    space: Space | None
    Y: np.ndarray
    """Maps x terms booleans. It holds every term in use, also those that cannot be decoded."""
    terms: tuple[str, ...]
    categories: tuple[str, ...]
    """The category of each term."""

    @classmethod
    def join(cls, corpus: Corpus, labels: Labels) -> Self:
        """Keep the maps that have an annotation."""
        kept = labels.annotated(corpus.maps)
        if not kept.any():
            raise InputError(
                "The labels annotate no map of this corpus. Build both from one table."
            )
        maps = corpus.maps[kept].reset_index(drop=True)
        X = corpus.X if kept.all() else corpus.X[kept]
        terms, categories = tuple(labels.categories), tuple(labels.categories.values())
        return cls(X, maps, corpus.space, labels.matrix(maps), terms, categories)

    @classmethod
    def load(cls, corpus: str | Path, labels: str | Path) -> Self:
        """Join a corpus file and a labels file."""
        return cls.join(Corpus.load(corpus), Labels.load(labels))

    @property
    def studies(self) -> np.ndarray:
        """Each map's study, numbered in the order of the names."""
        return self.maps.groupby("study").ngroup().to_numpy()

    @property
    def conditions(self) -> np.ndarray:
        """Each map's condition, numbered across studies."""
        return self.maps.groupby(["study", "condition"]).ngroup().to_numpy()

    @property
    def decodable(self) -> np.ndarray:
        """Which terms can be analysed."""
        return describe_terms(self.maps, self.Y)["reason"].eq("").to_numpy()


def describe_terms(maps: pd.DataFrame, Y: np.ndarray) -> pd.DataFrame:
    """Per column of `Y`: its numbers of maps, conditions and studies, and why it is not decoded."""
    frame = pd.DataFrame(Y)
    study, condition = maps["study"].to_numpy(), maps["condition"].to_numpy()
    table = pd.DataFrame(
        {
            "n_maps": frame.sum(),
            "n_conditions": frame.groupby([study, condition]).any().sum(),
            "n_studies": frame.groupby(study).any().sum(),
        }
    )
    table["reason"] = np.select(
        [table["n_studies"] < MIN_STUDIES, table["n_maps"] == len(maps)],
        ["found in fewer than two studies", "found in every map"],
        "",
    )
    return table
