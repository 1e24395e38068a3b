"""The inputs that the analyses share."""

from pathlib import Path

import numpy as np

from nipype_cogmap.corpus.dataset import Dataset
from nipype_cogmap.interfaces.base import CogmapInterface, InFile, InputSpec
from nipype_cogmap.naming import statmap_name


class CorpusSpec(InputSpec):
    """Inputs of a step that reads the maps."""

    corpus = InFile(mandatory=True, sidecars=True, desc="from BuildCorpus")


class DatasetSpec(CorpusSpec):
    """Inputs of a step that reads the maps and their terms."""

    labels = InFile(mandatory=True, desc="from AnnotateMaps")


class ParcelsSpec(DatasetSpec):
    """Inputs of a step that also reads a parcellation."""

    parcels = InFile(desc="from WardParcellation; without it, the columns of the corpus are used")


class DatasetInterface(CogmapInterface):
    """An interface with the inputs of `DatasetSpec`."""

    def dataset(self) -> Dataset:
        """The annotated maps."""
        return Dataset.load(self.inputs.corpus, self.inputs.labels)

    def parcels(self, data: Dataset) -> np.ndarray | None:
        """Each voxel's parcel, from 0. The image counts from 1."""
        path = self.given("parcels")
        return data.space.read(path) - 1 if path and data.space else None


def statmaps(folder: Path, data: Dataset, stat: str, desc: str | None = None) -> list[Path]:
    """The maps of one statistic that were written, in the order of the terms."""
    paths = (folder / statmap_name(term, stat, desc) for term in data.terms)
    return [path for path in paths if path.exists()]
