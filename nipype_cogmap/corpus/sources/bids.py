"""Find subjects' maps among BIDS-style derivatives, as FitLins and nilearn write them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from nipype_cogmap.corpus.sources.found import Found
from nipype_cogmap.corpus.sources.layout import named_subject, place_folders, walk

_STATMAP = re.compile(r"(.*_)?contrast-.+_stat-.+_statmap\.nii(\.gz)?")
_STATS = ("t", "z", "effect")  # the most wanted first: t maps are what SPM's studies give
_STANDARD_SPACE = re.compile(r"MNI|IXI549")  # IXI549Space is BIDS's name for SPM12's MNI space
_IDENTITY = {"sub", "contrast", "stat", "space", "res", "desc"}  # the other entities name a run

Entities = dict[str, str]


def find_statmaps(roots: Sequence[Path]) -> dict[Path, Path]:
    """Each map of a contrast, with the root under which it lies."""
    return {
        folder / name: root
        for root, folder, names in walk(roots)
        for name in names
        if _STATMAP.fullmatch(name)
    }


def collect_bids(roots: Sequence[Path], study: str = "") -> Found:
    """One map per subject and contrast: of the whole subject if there is one, else of each run."""
    found, files = Found(), find_statmaps(roots)
    entities = {path: _entities(path) for path in files}
    for path in files:
        if reason := _objection(path, entities[path], files):
            found.skip(path, entities.pop(path)["contrast"], reason)
    homes = {path: _subject_folder(path, entities[path]["sub"]) for path in entities}
    places = place_folders({homes[path]: files[path] for path in entities}, study)
    groups: dict[tuple[str, str, str], list[Path]] = defaultdict(list)
    tasks: dict[tuple[str, str], set[str]] = defaultdict(set)
    for path, named in entities.items():
        place = places[homes[path]]
        groups[place.study, place.subject, named["contrast"]].append(path)
        tasks[place.study, named["contrast"]] |= {named.get("task", "")} - {""}
    for (name, subject, contrast), paths in groups.items():
        part, taken = Found(), dict[Path, Entities]()
        for path in sorted(paths, key=lambda path: _rank(entities[path])):
            run = _run(entities[path])
            if first := next((p for p in taken if taken[p].items() <= run.items()), None):
                if _other_stat(path, entities[first]["stat"]) != first:
                    part.skip(path, contrast, "another map of this subject covers the same data")
                continue
            taken[path] = run
            # The same name in two tasks is two conditions.
            task = run.get("task", "") if len(tasks[name, contrast]) > 1 else ""
            part.maps.append(
                {
                    "condition": f"{task} {contrast}".strip(),
                    "contrast": contrast,
                    "path": str(path),
                    "stat": entities[path]["stat"],
                    "run": "_".join(f"{k}-{v}" for k, v in run.items() if k != "task"),
                }
            )
        found.extend(part.label(study=name, subject=subject))
    return found


def _entities(path: Path) -> Entities:
    """The key-value pairs of a file's name, with the subject and session that its folders name."""
    subject = named_subject(path.parent)
    inner = path.parent.parts[subject[0] + 1 :] if subject else ()
    named = dict(re.findall(r"(?:^|_)([a-z]+)-([^_]+)", "_".join([*inner, path.name])))
    named["sub"] = f"sub-{named['sub']}" if "sub" in named else subject[1] if subject else ""
    return {"contrast": "", "stat": ""} | named


def _run(named: Entities) -> Entities:
    return {key: value for key, value in named.items() if key not in _IDENTITY}


def _rank(named: Entities) -> tuple[int, int, bool]:
    return len(_run(named)), _STATS.index(named["stat"]), "desc" in named


def _other_stat(path: Path, stat: str) -> Path:
    return path.with_name(re.sub("_stat-[^_]+", f"_stat-{stat}", path.name))


def _objection(path: Path, named: Entities, files: dict[Path, Path]) -> str:
    if not named["sub"]:
        return "a group map, or no sub-<label> in its name or folder"
    if _other_stat(path, "F") in files:
        return "an F contrast"
    if not _STANDARD_SPACE.match(named.get("space", "MNI")):
        return f"in space {named['space']}, not MNI"
    return "" if named["stat"] in _STATS else "not a t, z or effect map"


def _subject_folder(path: Path, subject: str) -> Path:
    """Where the subject would be if every level of the model shared one folder per subject."""
    named = named_subject(path.parent)
    above = path.parts[: named[0]] if named else path.parent.parts
    return Path(*(part for part in above if not part.startswith("node-")), subject)
