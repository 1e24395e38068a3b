"""Leave one study out, and leave one laboratory out."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

SCHEMES = ("study", "lab")


@dataclass(frozen=True)
class Fold:
    """The maps whose `scheme` column equals `held_out` are tested."""

    scheme: str
    held_out: str

    def split(self, maps: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Row numbers to train on and to test. No tested study or person is trained on."""
        test = maps[self.scheme] == self.held_out
        seen = maps["study"].isin(maps.loc[test, "study"])
        if "person" in maps:
            seen |= maps["person"].isin(set(maps.loc[test, "person"]) - {""})
        return np.flatnonzero(~seen), np.flatnonzero(test)

    def save(self, folder: Path) -> Path:
        """Write a file whose name depends on this fold alone."""
        digest = hashlib.sha256(self.held_out.encode()).hexdigest()[:10]
        path = folder / f"{self.scheme}-{digest}.json"
        path.write_text(json.dumps(asdict(self)))
        return path

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        return cls(**json.loads(path.read_bytes()))


def make_folds(maps: pd.DataFrame, schemes: tuple[str, ...] = SCHEMES) -> list[Fold]:
    """Every fold that leaves something to train on. An empty `lab` makes no fold."""
    folds = [
        Fold(scheme, name)
        for scheme in schemes
        if scheme in maps
        for name in sorted(set(maps[scheme]) - {""})
    ]
    return [fold for fold in folds if len(fold.split(maps)[0])]
