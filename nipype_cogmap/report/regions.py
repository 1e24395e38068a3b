"""The regions of each term: recruited (forward), predictive (reverse), and both (consensus)."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from nipype_cogmap.report.results import Results
from nipype_cogmap.settings.report import ReportSettings

KINDS = ("forward", "reverse", "consensus")


@dataclass(frozen=True, eq=False)
class Region:
    """One kind of evidence on one term, per voxel or feature."""

    values: np.ndarray
    """t, a decoder's weight or, for the consensus, the lower of the two percentile ranks."""
    top: np.ndarray
    """The highest positive values, significant or not."""
    logp: np.ndarray | None
    """-log10 of the corrected p. None where there is no valid test."""
    significant: np.ndarray
    """Significant and positive. All false where there is no valid test."""
    opposed: np.ndarray
    """Significant and negative, which only the forward test can find."""

    @property
    def order(self) -> np.ndarray:
        """Every index, the strongest first: the significant by p-value, then all by value."""
        evidence = self.significant * (0 if self.logp is None else np.nan_to_num(self.logp))
        return np.lexsort((-self.values, -evidence))

    @property
    def rank(self) -> np.ndarray:
        """The percentage of values that lie below each one."""
        return 100 * np.searchsorted(np.sort(self.values), self.values) / len(self.values)


Regions = dict[str, dict[str, Region]]
"""Term, then kind. A kind that could not be computed is absent."""


def find_regions(
    results: Results, settings: ReportSettings, category: str | None = None
) -> Regions:
    """The regions of every term that has any, or of those of one category."""
    regions = {
        term: _term_regions(results, term, settings)
        for term, own in results.analysed.items()
        if category in (None, own)
    }
    return {term: kinds for term, kinds in regions.items() if kinds}


def top_values(values: np.ndarray, percent: float) -> np.ndarray:
    """Which values are positive and among the highest. Ties, such as a parcel, stay together."""
    count = max(1, round(len(values) * percent / 100))
    return (values >= np.partition(values, -count)[-count]) & (values > 0)


def consensus(forward: Region, reverse: Region) -> Region:
    """Where a term is both recruited and predicted.

    Both effects are claimed, so the p-value is the larger of the two, and needs no more correction.
    A deactivation is no recruitment, and gets a p-value of 1.
    """
    recruited = forward.values > 0
    logp = None
    if forward.logp is not None and reverse.logp is not None:
        logp = np.minimum(forward.logp, reverse.logp) * recruited
    return Region(
        np.minimum(forward.rank, reverse.rank) * (recruited & (reverse.values > 0)),
        forward.top & reverse.top,
        logp,
        forward.significant & reverse.significant,
        np.zeros_like(recruited),
    )


def _term_regions(results: Results, term: str, settings: ReportSettings) -> dict[str, Region]:
    kinds = {}
    for kind, stat in (("forward", "t"), ("reverse", "weight")):
        values = results.values(kind, term, stat)
        if values is None:
            continue
        values = np.nan_to_num(values)
        if kind == "reverse" and results.space and settings.atlas_sigma:
            volume = results.space.to_volume(values)
            smooth = gaussian_filter(volume, settings.atlas_sigma, mode="constant")
            values = smooth[results.space.mask]
        logp = results.logp(kind, term) if kind == "reverse" or results.forward_valid else None
        passed = np.zeros(len(values), bool)
        if logp is not None:
            # In the precision of the files, so that a p-value equal to alpha passes.
            passed = logp.astype(np.float32) >= np.float32(-np.log10(results.alpha))
        negative = (values < 0) & (kind == "forward")
        top = top_values(values, settings.atlas_percent)
        kinds[kind] = Region(values, top, logp, passed & ~negative, passed & negative)
    if len(kinds) == 2:
        kinds["consensus"] = consensus(kinds["forward"], kinds["reverse"])
    return kinds
