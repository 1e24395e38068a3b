"""Run forward inference and write its maps and tables."""

import json
import logging
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.dataset import Dataset
from nipype_cogmap.corpus.space import Space
from nipype_cogmap.forward import peaks
from nipype_cogmap.forward.correction import Statistics
from nipype_cogmap.forward.design import Contrast, Design
from nipype_cogmap.forward.model import Outcome, fit_forward
from nipype_cogmap.methods import PAPER, write_methods
from nipype_cogmap.naming import statmap_name
from nipype_cogmap.settings.forward import ForwardSettings
from nipype_cogmap.tables import write_table

logger = logging.getLogger("nipype_cogmap")

_MIXED = (
    "Maps were averaged over runs, then over subjects, and the condition means were modelled with "
    "one regressor per term and a random study effect, fitted by restricted maximum likelihood in "
    "each {unit}, with Satterthwaite's degrees of freedom."
)
_MODELS = {
    "ols": "All maps were modelled by least squares with one regressor per term (Schwartz et al. "
    "2013). This treats maps of one condition or study as independent, so p-values are too small.",
    "mixed": _MIXED,
    "robust": _MIXED
    + " Conditions were weighted by their number of subjects and their study's noise. Standard "
    "errors allowed for the error in the estimated variances, and were raised where the conditions "
    "and studies that carry a contrast had larger residuals than modelled. Degrees of freedom were "
    "lowered to match the kurtosis of the residuals.",
}
_CORRECTIONS = {
    "bonferroni": "Bonferroni's correction over {unit}s",
    "smooth": "Bonferroni's correction over the expected number of local maxima, given the "
    "smoothness of the contrast's z map",
}
_FEATURE_COLUMNS = ["term", "feature", "effect", "t", "p_fwe", "z", "dof", "p_fdr", "logp_fwe"]


def _correction(data: Dataset, settings: ForwardSettings) -> str:
    return settings.fwe_correction if data.space else "bonferroni"


def _about(data: Dataset, settings: ForwardSettings) -> dict[str, object]:
    """What `model.json` and every sidecar say of the test."""
    return {
        "Model": settings.forward_model,
        "ScaledMaps": settings.forward_scaling,
        "ValidPValues": settings.forward_model != "ols",
        "FamilyWiseCorrection": _correction(data, settings),
        "Alpha": settings.alpha,
        "Sides": 2,
    }


def _write_maps(
    contrast: Contrast, found: Statistics, space: Space, about: dict[str, object], folder: Path
) -> None:
    """One image and sidecar per statistic. As outside the mask, 0 stands for no estimate."""
    maps = {
        ("effect", None): found.effect,
        ("t", None): found.t,
        ("z", None): found.z,
        ("dof", None): found.dof,
        ("logp", "fwe"): found.logp_fwe,
        ("logp", "fdr"): found.logp_fdr,
    }
    about = {
        "Term": contrast.term,
        "Formula": contrast.formula,
        "Compared": contrast.compared,
        "DroppedTerms": contrast.dropped,
        **about,
    }
    for (stat, desc), values in maps.items():
        if not np.isnan(values).all():
            path = folder / statmap_name(contrast.term, stat, desc)
            space.write(np.nan_to_num(values), path)
            sidecar = {**about, "Statistic": stat} | ({"Correction": desc} if desc else {})
            path.with_suffix("").with_suffix(".json").write_text(json.dumps(sidecar, indent=1))


def _feature_table(term: str, found: Statistics) -> pd.DataFrame:
    p_fwe, p_fdr = 10**-found.logp_fwe, 10**-found.logp_fdr
    values = found.effect, found.t, p_fwe, found.z, found.dof, p_fdr, found.logp_fwe
    return pd.DataFrame(
        dict(zip(_FEATURE_COLUMNS, (term, range(len(p_fwe)), *values), strict=True))
    )


def _write_outcomes(
    outcomes: dict[str, Outcome], data: Dataset, settings: ForwardSettings, folder: Path
) -> pd.DataFrame:
    """Write one kind of contrast, and return a row per term."""
    about = _about(data, settings)
    rows, details = [], []
    for (term, outcome), category in zip(outcomes.items(), data.categories, strict=True):
        contrast, found = outcome.contrast, outcome.statistics
        row = {"term": term, "category": category, "tested": int(not outcome.reason)}
        row |= {"compared": contrast.compared if contrast else "", "reason": outcome.reason}
        if contrast and found:
            if data.space is None:
                details.append(_feature_table(term, found))
            else:
                _write_maps(contrast, found, data.space, about, folder)
        if found and not outcome.reason:
            significant = found.significant(settings.alpha)
            row |= {"dof": np.nanmedian(found.dof), "n_significant": significant.sum()}
            row |= {"n_positive": (significant & (found.t > 0)).sum()}
            if data.space is not None:
                details.append(
                    peaks.find_peaks(found, data.space, settings.alpha).assign(term=term)
                )
        rows.append(row)
    name, columns = (
        ("peaks", ["term", *peaks.COLUMNS]) if data.space else ("features", _FEATURE_COLUMNS)
    )
    write_table(
        pd.concat(details or [pd.DataFrame()]).reindex(columns=columns), folder / f"{name}.tsv"
    )
    columns = [
        "term",
        "category",
        "tested",
        "compared",
        "reason",
        "dof",
        "n_significant",
        "n_positive",
    ]
    return pd.DataFrame(rows, columns=columns)


def _beside(names: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    """Columns of names, then a column per term. A term called `study` or `term` takes a suffix."""
    terms = terms.rename(columns={name: f"{name} (term)" for name in names})
    return pd.concat([names, terms.reset_index(drop=True)], axis="columns")


def _methods(data: Dataset, settings: ForwardSettings, design: Design, tied: list[str]) -> str:
    unit = "voxel" if data.space else "feature"
    excluded = [term for term in compress(data.terms, data.decodable) if term not in design.terms]
    text = _MODELS[settings.forward_model].format(unit=unit)
    if settings.forward_scaling:
        text = (
            f"For forward inference, each map was scaled by its median absolute value in the "
            f"quieter half of the {unit}s. {text}"
        )
    if excluded:
        text += f" These terms were left out of the design: {', '.join(excluded)}."
    if tied:
        text += (
            f" Terms that others determine ({', '.join(tied)}) were each tested after dropping "
            "the fewest other terms."
        )
    return text + (
        " Each term was tested against the rest (Schwartz et al. 2013) and against the other terms "
        f"of its category. Tests were two-sided, at a family-wise error rate of {settings.alpha:g} "
        f"per contrast ({_CORRECTIONS[_correction(data, settings)].format(unit=unit)})."
    )


def run_forward(data: Dataset, settings: ForwardSettings, out: Path) -> None:
    """Write `out/forward`, with each term against its category's others in `ontology/`."""
    folder, result = out / "forward", fit_forward(data, settings)
    design, over_maps = result.design, settings.forward_model == "ols"
    n_maps = np.bincount(data.conditions)
    counts = n_maps if over_maps else np.ones_like(n_maps)
    contrasts = [one.contrast for one in result.against_rest.values() if one.contrast]

    terms = _write_outcomes(result.against_rest, data, settings, folder)
    terms.insert(
        5, "vif", terms["term"].map({c.term: design.inflation(c, counts) for c in contrasts})
    )
    dropped = {c.term: "; ".join(c.dropped) for c in contrasts}
    terms["dropped"] = [dropped.get(term, "") for term in terms["term"]]
    write_table(terms, folder / "terms.tsv")
    (folder / "model.json").write_text(json.dumps(_about(data, settings), indent=1))
    siblings = _write_outcomes(result.against_siblings, data, settings, folder / "ontology")
    write_table(siblings, folder / "ontology" / "terms.tsv")

    names = result.conditions.names.assign(n_maps=n_maps)
    matrix = pd.DataFrame(design.matrix[:, 1:].astype(int), columns=design.terms)
    write_table(_beside(names, matrix), folder / "design.tsv")
    names = pd.DataFrame({"term": design.terms})
    write_table(_beside(names, design.correlations(counts)), folder / "correlations.tsv")

    tied = [contrast.term for contrast in contrasts if contrast.dropped]
    text = _methods(data, settings, design, tied)
    if not contrasts:
        text = "Forward inference was not possible: it needs a term found in two studies or more."
        logger.warning(text)
    elif over_maps:
        logger.warning("Least squares treats maps as independent: its p-values are far too small.")
    if tied:
        logger.info(
            "Other terms determine %s: forward/terms.tsv says what is compared.", ", ".join(tied)
        )
    write_methods(folder, text, [PAPER])
