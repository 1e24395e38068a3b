"""Settings of forward inference."""

from dataclasses import dataclass

from nipype_cogmap.settings.base import Settings, setting

PAPER_EXCLUDED = ("visual", "digits")


@dataclass(frozen=True, kw_only=True)
class Tested(Settings):
    """The settings of a step that calls results significant."""

    alpha: float = setting(0.05, "error rate of every test", limits=(0.001, 0.5))


@dataclass(frozen=True, kw_only=True)
class ForwardSettings(Tested):
    """The model of each voxel."""

    forward_model: str = setting(
        "robust",
        "robust: condition means, a random study effect, unequal and heavy-tailed noise; "
        "mixed: the same with equal, normal noise; "
        "ols: least squares over all maps, whose p-values are far too small",
        paper="ols",
        choices=("robust", "mixed", "ols"),
    )
    fwe_correction: str = setting(
        "smooth",
        "smooth: count the tests that a smooth image amounts to; bonferroni: count every voxel",
        paper="bonferroni",
        choices=("smooth", "bonferroni"),
    )
    forward_scaling: bool = setting(
        True, "divide each map by its typical magnitude before forward inference", paper=False
    )
    exclude_terms: tuple[str, ...] = setting(
        (), "terms to leave out of the forward design", paper=PAPER_EXCLUDED
    )
