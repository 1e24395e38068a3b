"""Settings of the cross-validated scores."""

from dataclasses import dataclass

from nipype_cogmap.settings.base import Seeded, setting
from nipype_cogmap.settings.forward import Tested


@dataclass(frozen=True, kw_only=True)
class Permuted(Tested, Seeded):
    """The settings of a step that tests by permutation."""

    n_permutations: int = setting(
        999, "draws of each permutation test and bootstrap", limits=(99, 100_000)
    )


@dataclass(frozen=True, kw_only=True)
class ScoreSettings(Permuted):
    """Chance levels and intervals."""
