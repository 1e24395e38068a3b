"""A corpus in words, for the console and for the methods paragraph."""

from pathlib import Path

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.dataset import describe_terms
from nipype_cogmap.methods import write_methods
from nipype_cogmap.ontology.labels import Labels

_TEMPLATE = (
    "Fonov V, Evans AC, Botteron K, Almli CR, McKinstry RC, Collins DL (2011). Unbiased average "
    "age-appropriate atlases for pediatric studies. NeuroImage 54, 313-327."
)


def counted(n: int, one: str, many: str = "") -> str:
    """`1 map`, `2,637 maps`."""
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def describe_maps(maps: pd.DataFrame) -> str:
    """How many maps, conditions, subjects and studies a table lists, and of which statistics."""
    conditions, subjects = (
        counted(len(maps[["study", column]].drop_duplicates()), column)
        for column in ("condition", "subject")
    )
    stats = maps["stat"].replace("", "unstated") if "stat" in maps else pd.Series()
    kinds = ", ".join(f"{n:,} {stat}" for stat, n in sorted(stats.value_counts().items()))
    return (
        f"{counted(len(maps), 'map')}{f' ({kinds})' if kinds else ''} of {conditions}, from "
        f"{subjects} in {counted(maps['study'].nunique(), 'study', 'studies')}"
    )


def write_corpus_methods(
    folder: Path, maps: pd.DataFrame, kept: np.ndarray, text: str, template: bool = False
) -> None:
    """Record what the corpus holds, followed by `text`."""
    dropped = "" if kept.all() else f", after leaving out {counted((~kept).sum(), 'unusable map')}"
    opening = f"The corpus held {describe_maps(maps[kept])}{dropped}."
    write_methods(folder, f"{opening} {text}", [_TEMPLATE] if template else [])


def term_by_study(maps: pd.DataFrame, labels: Labels) -> str:
    """A table of each term's conditions per study, and of what can be done with the term."""
    conditions = maps[["study", "condition"]].drop_duplicates()
    Y = labels.matrix(conditions)
    counts = pd.DataFrame(Y).groupby(conditions["study"].to_numpy()).sum().T
    reasons = describe_terms(conditions, Y)["reason"].to_numpy()
    tied = np.zeros(len(reasons), bool)
    tied[reasons == ""] = _determined(Y[:, reasons == ""])
    table = counts.astype(str).replace("0", ".").set_axis(range(1, counts.shape[1] + 1), axis=1)
    table.index = list(labels.categories)
    table["decoded"] = np.where(reasons == "", "yes", "no")
    table["estimated"] = np.select([reasons != "", tied], ["no", "tied"], "yes")
    lines = [
        "Conditions with each term, by study:",
        table.to_string(),
        "Studies: " + ", ".join(f"{n} {study}" for n, study in enumerate(counts, start=1)) + ".",
    ]
    for reason in sorted(set(reasons) - {""}):
        lines.append(f"Not analysed, as {reason}: {', '.join(table.index[reasons == reason])}.")
    if tied.any():
        lines.append("Tied: other terms determine it, so its effect is not told apart from theirs.")
    return "\n".join(lines)


def _determined(Y: np.ndarray) -> np.ndarray:
    """Which columns are a linear function of the others and a constant."""
    centred = Y - Y.mean(axis=0)
    return np.diag(np.linalg.pinv(centred, rtol=1e-9) @ centred) < 1 - 1e-6
