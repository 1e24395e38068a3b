"""A corpus in words, for the console and for the methods paragraph."""

from pathlib import Path

import numpy as np
import pandas as pd

from nipype_cogmap.methods import write_methods

_TEMPLATE = (
    "Fonov V, Evans AC, Botteron K, Almli CR, McKinstry RC, Collins DL (2011). Unbiased average "
    "age-appropriate atlases for pediatric studies. NeuroImage 54, 313-327."
)


def counted(n: float, noun: str) -> str:
    """`1 study`, `2,637 maps`."""
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{n:,.0f} {noun if n == 1 else plural}"


def describe_maps(maps: pd.DataFrame) -> str:
    """How many maps, conditions, subjects and studies a table lists, and of which statistics."""
    conditions = counted(len(maps[["study", "condition"]].drop_duplicates()), "condition")
    # Group maps, as from NeuroVault, have the subject `group`.
    grouped = maps[["study", "subject"]].drop_duplicates()["subject"].str.lower() == "group"
    units = {"subject": (~grouped).sum(), "group": grouped.sum()}
    subjects = " and ".join(counted(n, unit) for unit, n in units.items() if n) or "no subject"
    stats = maps["stat"].replace("", "unstated") if "stat" in maps else pd.Series()
    kinds = ", ".join(f"{n:,} {stat}" for stat, n in sorted(stats.value_counts().items()))
    return (
        f"{counted(len(maps), 'map')}{f' ({kinds})' if kinds else ''} of {conditions}, from "
        f"{subjects} in {counted(maps['study'].nunique(), 'study')}"
    )


def write_corpus_methods(
    folder: Path, maps: pd.DataFrame, kept: np.ndarray, text: str, template: bool = False
) -> None:
    """Record what the corpus holds, followed by `text`."""
    dropped = "" if kept.all() else f", after leaving out {counted((~kept).sum(), 'unusable map')}"
    opening = f"The corpus held {describe_maps(maps[kept])}{dropped}."
    write_methods(folder, f"{opening} {text}", [_TEMPLATE] if template else [])
