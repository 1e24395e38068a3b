"""Settings of the test of reverse maps."""

from dataclasses import dataclass

from nipype_cogmap.settings.scores import Permuted


@dataclass(frozen=True, kw_only=True)
class SignificanceSettings(Permuted):
    """The permutation test of decoder weights."""
