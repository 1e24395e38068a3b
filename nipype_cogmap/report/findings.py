"""What a run found, in plain words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nipype_cogmap.report.regions import KINDS, Region, Regions
from nipype_cogmap.report.results import Results

INVALID = (
    "The forward p-values of this run are not valid. The paper's least squares takes maps of one "
    "condition or study for independent, and finds meaningless terms significant. Nothing forward "
    "is drawn as significant here; run without the paper preset for a valid test."
)


@dataclass(frozen=True)
class Finding:
    """A headline, the sentence behind it, and the terms that it is about."""

    headline: str
    detail: str
    terms: Sequence[str] = ()


_NO_TERM = Finding(
    "No term can be analysed",
    "A term must occur in two studies or more, or it cannot be told from the study itself, and "
    "some maps must lack it. Add studies that share terms with these.",
)
_MEANINGS = {
    "forward": "are more active in tasks that have the term",
    "reverse": "predict the term",
    "consensus": "are both recruited by the term and predictive of it",
}


def count(n: float, noun: str) -> str:
    """`1 study`, `1,200 maps`."""
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{n:,.0f} {noun if n == 1 else plural}"


def findings(results: Results, regions: Regions) -> list[Finding]:
    """The opening of the report."""
    if not results.analysed:
        return [_NO_TERM]
    return [_decoding(results), *filter(None, (_mapping(results, regions, k) for k in KINDS))]


def _mapping(results: Results, regions: Regions, kind: str) -> Finding | None:
    """Which terms have a significant map of this kind, if the run has such maps."""
    found = {term: _positive(kinds[kind]) for term, kinds in regions.items() if kind in kinds}
    tested = sum(n is not None for n in found.values())
    if not tested:
        return None
    terms = [term for term, n in found.items() if n]
    level = f"{100 * results.alpha:g}% family-wise error per term"
    untested = len(results.analysed) - tested
    rest = f" {count(untested, 'other term')} could not be tested." if untested else ""
    return Finding(
        f"{kind.capitalize()}: {len(terms)} of {count(tested, 'term')}",
        f"Terms with {results.unit}s that {_MEANINGS[kind]}, at {level}"
        f"{'.' if terms else ': none.'}{rest}",
        terms,
    )


def _decoding(results: Results) -> Finding:
    scores = results.primary_scores
    if scores.empty:
        return Finding(
            "Decoding was not evaluated",
            "Run the validation step to learn which terms can be decoded in new studies.",
        )
    scored = scores.dropna(subset="auc")
    above = scored[scored["above_chance"] == 1].sort_values("auc", ascending=False)
    if above.empty:
        return Finding(
            "No term is decoded above chance",
            f"{count(len(scored), 'term')} could be scored on studies that the decoder had not "
            "seen, and none scored better than a meaningless term could have.",
        )
    return Finding(
        f"{len(above)} of {count(len(scored), 'term')} can be decoded in a new study",
        f"On studies that the decoder had not seen, the AUC is {_span(above['auc'])}, against "
        f"0.5 for guessing. Each of these terms beats {100 * (1 - results.alpha):g}% of "
        "meaningless terms that are spread over conditions and studies as it is.",
        list(above["term"]),
    )


def _span(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{value:.2f}" for value in (min(values), max(values))))


def term_summaries(results: Results, regions: Regions) -> list[dict[str, Any]]:
    """Everything that the page says of each term."""
    scores = {row["term"]: row for row in results.primary_scores.to_dict("records")}
    summaries = []
    for row in results.terms.to_dict("records"):
        term = row["term"]
        kinds, score = regions.get(term, {}), scores.get(term, {})
        summaries.append(
            row
            | {
                "color": results.colors[term],
                "score": score if math.isfinite(score.get("auc", math.nan)) else None,
                "unscored": row["reason"] or score.get("reason", ""),
                "regions": kinds,
                "positive": {k: _positive(region) for k, region in kinds.items()},
                "status": {k: _status(results, term, k, kinds.get(k)) for k in KINDS},
                "siblings": results.row("forward/ontology/terms.tsv", term),
                "forward": results.row("forward/terms.tsv", term),
            }
        )
    return summaries


def _positive(region: Region) -> int | None:
    return None if region.logp is None else int(region.significant.sum())


def _status(results: Results, term: str, kind: str, region: Region | None) -> str:
    """Whether one of a term's maps is significant, or why that is not known."""
    if region is not None and region.logp is not None:
        up, down = region.significant.sum(), region.opposed.sum()
        if not up + down:
            return f"No {results.unit} is significant."
        negative = f" and {down:,} negative" if down else ""
        return f"Significant: {count(up, 'positive ' + results.unit)}{negative}."
    if kind == "consensus":
        return "Not tested: it needs a valid forward test and a reverse test."
    if kind == "forward" and region is not None:
        return "The p-values of this model are not valid, so nothing is shown as significant."
    tested = kind == "reverse" and region is not None
    row = results.row("reverse/significance.tsv" if tested else f"{kind}/terms.tsv", term)
    return f"Not tested: {row.get('reason', '').rstrip('.') or 'this step did not run'}."
