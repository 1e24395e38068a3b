"""Settings of the cross-validated scores."""

from dataclasses import dataclass
from math import ceil

from nipype_cogmap.errors import InputError
from nipype_cogmap.settings.base import Seeded, setting
from nipype_cogmap.settings.forward import Tested


@dataclass(frozen=True, kw_only=True)
class Permuted(Tested, Seeded):
    """The settings of a step that tests by permutation."""

    n_permutations: int = setting(
        999, "draws of each permutation test and bootstrap", limits=(99, 20_000)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.n_permutations + 1) * self.alpha < 1:
            raise InputError(
                f"With n_permutations at {self.n_permutations}, no p-value can reach an alpha of "
                f"{self.alpha:g}. Raise n_permutations to {ceil(1 / self.alpha) - 1} or more."
            )


@dataclass(frozen=True, kw_only=True)
class ScoreSettings(Permuted):
    """Chance levels and intervals."""
