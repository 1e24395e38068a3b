"""Which voxels does a decoder weigh more than it would for a term with no meaning?"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.dataset import Dataset, describe_terms
from nipype_cogmap.forward.conditions import Conditions
from nipype_cogmap.forward.scales import map_scales
from nipype_cogmap.methods import write_methods
from nipype_cogmap.naming import statmap_name
from nipype_cogmap.reverse.significance_levels import level
from nipype_cogmap.reverse.significance_null import ConditionRidge, Relabellings
from nipype_cogmap.settings.significance import SignificanceSettings
from nipype_cogmap.tables import write_table

# The kernel between conditions and its inverse then take 400 MB.
MAX_CONDITIONS = 5000

_GUARANTEE = (
    "If the term is unrelated to the maps (exchangeable between the conditions of a study, and "
    "between studies that have it everywhere or nowhere), the chance that any {unit} is "
    "significant is at most {alpha:g}. The weights tested are those of a ridge decoder of "
    "condition means."
)
_METHODS = (
    "To test the reverse maps, condition means were standardised and their conditions and studies "
    "brought to a common size. A ridge decoder of each term was fitted to them, and refitted to "
    "{n} relabellings that shuffled the term within each study that varies it and between the "
    "other studies as wholes. Positive weights were tested against the distribution of the "
    "highest standardised weight over {unit}s, at a family-wise error rate of {alpha:g} per term "
    "under the hypothesis that the term is unrelated to the maps."
)


def _obstacle(null: Relabellings, alpha: float) -> str:
    if len(null.y) > MAX_CONDITIONS:
        return f"the corpus has {len(null.y):,} conditions, and this test takes {MAX_CONDITIONS:,}"
    if null.number < 1 / alpha:
        return (
            f"too few studies or conditions: only {null.number} relabellings exist, "
            f"so no p-value can reach {alpha:g}"
        )
    return ""


def weight_tests(
    data: Dataset, settings: SignificanceSettings
) -> Iterator[tuple[str, tuple[np.ndarray, np.ndarray] | str]]:
    """Each term with its weights and their corrected p-values, or with why it is not tested."""
    conditions, ridge = Conditions.of(data), None
    reasons = describe_terms(data.maps, data.Y)["reason"]
    for term, y, reason in zip(data.terms, conditions.Y.T, reasons, strict=True):
        null = Relabellings(y, conditions.studies)
        if obstacle := reason or _obstacle(null, settings.alpha):
            yield term, obstacle
            continue
        if ridge is None:
            means = conditions.means(data.X, map_scales(data.X, data.maps))
            ridge = ConditionRidge(level(means, conditions.studies))
        rng = np.random.default_rng(settings.seed)
        yield term, ridge.test(null.draw(settings.n_permutations, rng))


def run_significance(data: Dataset, settings: SignificanceSettings, out: Path) -> None:
    """Write `significance.tsv` and each term's corrected map (or features) in `out/reverse`."""
    folder, unit = out / "reverse", "voxel" if data.space else "feature"
    rows, features = [], []
    for term, result in weight_tests(data, settings):
        if isinstance(result, str):
            rows.append((term, 0, np.nan, result, ""))
            continue
        weights, p = result
        significant = np.flatnonzero(p <= settings.alpha)
        rows.append(
            (term, 1, len(significant), "", _GUARANTEE.format(unit=unit, alpha=settings.alpha))
        )
        if data.space is None:
            features += [(term, i, weights[i], p[i]) for i in significant]
        else:
            data.space.write(np.log10(1 / p), folder / statmap_name(term, "logp", "fwe"))
            data.space.write(
                weights, folder / "significance" / statmap_name(term, "weight", "tested")
            )
    if data.space is None:
        table = pd.DataFrame(features, columns=["term", "feature", "weight", "p_fwe"])
        write_table(table, folder / "significant_features.tsv")
    table = pd.DataFrame(rows, columns=["term", "tested", "n_significant", "reason", "guarantee"])
    write_table(table, folder / "significance.tsv")
    text = _METHODS.format(n=settings.n_permutations, unit=unit, alpha=settings.alpha)
    write_methods(folder / "significance", text if table["tested"].any() else "")
