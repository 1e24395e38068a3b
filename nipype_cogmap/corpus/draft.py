"""Find the results in folders, and write the two tables that a run starts from."""

import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import pandas as pd

from nipype_cogmap.corpus.maps_table import read_maps
from nipype_cogmap.corpus.sources.bids import collect_bids
from nipype_cogmap.corpus.sources.found import Found, listing
from nipype_cogmap.corpus.sources.neurovault import collect_neurovault, find_collections
from nipype_cogmap.corpus.sources.spm import collect_folders
from nipype_cogmap.errors import InputError
from nipype_cogmap.ontology.vocabulary import read_ontology
from nipype_cogmap.spelling import name_key
from nipype_cogmap.spreadsheet import read_table
from nipype_cogmap.tables import write_table

_KEYS = ["study", "condition"]


def draft(folders: Sequence[str | Path], out: str | Path) -> str:
    """Write or extend `maps.tsv` and `annotations.tsv` in `out`, and say what was found."""
    roots, out = [Path(folder).expanduser() for folder in folders], Path(out).absolute()
    maps_file, annotations_file = out / "maps.tsv", out / "annotations.tsv"
    # Read first: a table that cannot be understood must stop the draft, not be replaced.
    old_maps = (
        read_maps(maps_file) if maps_file.exists() else pd.DataFrame(columns=[*_KEYS, "path"])
    )
    old = read_table(annotations_file, _KEYS) if annotations_file.exists() else None
    found = _search(roots, out)
    maps = _update_maps(old_maps, found.maps_table())
    conditions = maps.drop_duplicates(_KEYS)
    if old is None:
        new = conditions[_KEYS]
        table = new.assign(**dict.fromkeys(read_ontology(None).category_names, ""))
    else:
        # A condition that was drafted before and has no row was deleted on purpose.
        seen = {*_keys(old, "condition"), *_keys(old_maps, "condition")}
        names = zip(_keys(conditions, "condition"), _keys(conditions, "contrast"), strict=True)
        new = conditions.loc[[seen.isdisjoint(pair) for pair in names], _KEYS]
        table = pd.concat([old, new]).fillna("")
    backups = _replace(maps, maps_file) + (_replace(table, annotations_file) if len(new) else [])
    write_table(found.skipped_table(), out / "skipped.tsv")
    return "\n".join(_summary(found, out, len(new), backups))


def _search(roots: list[Path], out: Path) -> Found:
    found = collect_folders(roots, out)
    found.extend(collect_bids(roots))
    found.extend(collect_neurovault(find_collections(roots)))
    if not found.maps:
        found.problems.stop()
        raise InputError(
            f"No first-level results in {', '.join(map(str, roots))}. Give folders that hold "
            "SPM.mat files with their images, sub-*_contrast-*_statmap.nii.gz files, or "
            "NeuroVault collections downloaded by nilearn." + listing(found.reasons())
        )
    for problem in found.problems:
        found.skip("", "unusable model", " ".join(problem.split()))
    return found


def _keys(table: pd.DataFrame, column: str) -> list[tuple[str, str]]:
    names = table.get(column, [""] * len(table))
    return [(name_key(s), name_key(n)) for s, n in zip(table["study"], names, strict=True)]


def _update_maps(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The maps found, with what was typed about them before, and the other maps listed before."""
    # These say whose a map is. The other columns that the search fills say what is in the file.
    typed = [name for name in old if name in ("study", "subject") or name not in new]
    before = old.drop_duplicates("path").set_index("path")
    for name in typed:
        new[name] = new["path"].map(before[name]).fillna(new.get(name, ""))
    others = old[~old["path"].isin(new["path"])]
    present = others[[Path(path).exists() for path in others["path"]]] if len(others) else others
    table = pd.concat([new, present], ignore_index=True).fillna("")
    return table.loc[:, (table != "").any()]


def _replace(table: pd.DataFrame, path: Path) -> list[Path]:
    """Write a table, keeping the file that it replaces if that differs."""
    fresh = write_table(table, path.with_name(f".{path.name}.new"))
    backups = []
    if path.exists() and path.read_bytes() != fresh.read_bytes():
        names = (path.with_name(f"{path.name}.bak{number}") for number in count(1))
        backups = [Path(shutil.copy2(path, next(name for name in names if not name.exists())))]
    fresh.replace(path)
    return backups


def _summary(found: Found, out: Path, n_new: int, backups: list[Path]) -> list[str]:
    lines = [f"Found {len(found.maps)} maps:"]
    for study, maps in found.maps_table().groupby("study", sort=False):
        subjects, conditions = maps["subject"].nunique(), maps["condition"].nunique()
        lines.append(f"  {study}: {len(maps)} maps, {subjects} subjects, {conditions} conditions")
    if found.problems:
        lines.append(f"{len(found.problems)} models could not be used:{listing(found.problems)}")
    if found.skipped:
        lines.append(f"Skipped {len(found.skipped)} contrasts or files: see {out / 'skipped.tsv'}")
    lines += [f"The table as it was is kept in {backup}" for backup in backups]
    lines.append(f"Check the studies and subjects in {out / 'maps.tsv'}")
    if n_new:
        lines.append(
            f"Fill in the terms of {n_new} new conditions in {out / 'annotations.tsv'}, and delete "
            "the rows of those to leave out."
        )
    else:
        lines.append(f"No condition is new: {out / 'annotations.tsv'} is unchanged.")
    return lines
