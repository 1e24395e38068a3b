"""Collect the maps of many subjects: from the outputs of SPM's nodes, or from folders."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from nipype_cogmap.corpus.sources.found import Found
from nipype_cogmap.corpus.sources.layout import n_shared, named_subject, place_folders, walk
from nipype_cogmap.corpus.sources.spm_images import images_in, is_result
from nipype_cogmap.corpus.sources.spm_maps import MapCollector
from nipype_cogmap.corpus.sources.spm_model import NotFirstLevelError, read_model
from nipype_cogmap.errors import InputError

_LOG = logging.getLogger("nipype_cogmap")
MODEL = "SPM.mat"


@dataclass(frozen=True)
class Subject:
    """One subject's first-level outputs. Without `images`, those beside the model are used."""

    model: Path
    images: Sequence[Path] = ()
    residuals: Path | None = None
    study: str = ""
    subject: str = ""
    lab: str = ""


def share_images(groups: Sequence[Sequence[Path]], n_models: int) -> list[list[Path]]:
    """The images of each model, from a list with an entry per model or one that was flattened."""
    if n_models == 1 or not groups:
        return [[path for group in groups for path in group]] * n_models
    if len(groups) == n_models:
        return [list(group) for group in groups]
    folders: dict[Path, list[Path]] = defaultdict(list)
    for path in (path for group in groups for path in group):
        folders[path.parent].append(path)
    if len(folders) != n_models:
        raise InputError(
            f"{n_models} SPM.mat files came with images from {len(folders)} folders. Give one "
            "list of images for each SPM.mat, in the same order."
        )
    return list(folders.values())


def collect_subjects(subjects: Sequence[Subject], out: Path, keep: Collection[str] = ()) -> Found:
    """One map per condition and subject, and one for each T contrast named in `keep`."""
    found, collector = Found(), MapCollector(out, keep)
    labels = [(one.study, _subject_label(one)) for one in subjects]
    for position, (one, label) in enumerate(zip(subjects, labels, strict=True)):
        with found.problems.caught():
            model = read_model(one.model)
            if one.images:
                part = collector.from_files(model, one.images, one.residuals)
            else:
                part = collector.from_folder(model)
            _label_run(
                part, f"model{labels[: position + 1].count(label)}" * (labels.count(label) > 1)
            )
            found.extend(part.label(study=label[0], subject=label[1], lab=one.lab))
    return _finish(found, collector)


def find_spm_files(roots: Sequence[Path]) -> tuple[dict[Path, Path], dict[Path, list[Path]]]:
    """The root of each folder that holds a model, and SPM's images in every folder."""
    models, images = {}, {}
    for root, folder, names in walk(roots):
        if MODEL in names:
            models[folder] = root
        if own := [folder / name for name in names if is_result(name)]:
            images[folder] = own
    return models, images


def collect_folders(
    roots: Sequence[Path], out: Path, keep: Collection[str] = (), study: str = "", kind: str = "any"
) -> Found:
    """The maps of every first-level model under these folders."""
    found, collector = Found(), MapCollector(out, keep)
    models, images = find_spm_files(roots)
    strays = _adopt(models, {folder: own for folder, own in images.items() if folder not in models})
    parts: dict[Path, Found] = {}
    for folder in models:
        try:
            parts[folder] = Found()
            parts[folder] = collector.from_folder(read_model(folder / MODEL), strays[folder], kind)
        except NotFirstLevelError:
            del parts[folder]
            found.skip(folder / MODEL, MODEL, "a second-level model")
        except InputError as error:
            found.problems.append(str(error))
    for folder, place in place_folders({folder: models[folder] for folder in parts}, study).items():
        _label_run(parts[folder], place.run)
        found.extend(parts[folder].label(study=place.study, subject=place.subject))
    return _finish(found, collector)


def _adopt(models: Collection[Path], strays: dict[Path, list[Path]]) -> dict[Path, list[Path]]:
    """Give the images that a DataSink put apart to the same subject's one nearest model."""
    by_subject, adopted = defaultdict(list), defaultdict(list)
    for folder in models:
        if named := named_subject(folder):
            by_subject[named[1]].append(folder)
    for folder, paths in strays.items():
        named = named_subject(folder)
        nearness = {
            model: n_shared([model.parts, folder.parts])
            for model in (by_subject[named[1]] if named else [])
        }
        nearest = [model for model in nearness if nearness[model] == max(nearness.values())]
        # A model with images of its own needs none, and these may be an old copy.
        if len(nearest) == 1 and not images_in(nearest[0]):
            adopted[nearest[0]] += paths
    return adopted


def _subject_label(one: Subject) -> str:
    if not one.study.strip():
        raise InputError(f"{one.model} has no study. Set `study` to the name in the annotations.")
    if one.subject.strip():
        return one.subject
    if named := named_subject(one.model.parent):
        return named[1]
    raise InputError(f"No folder above {one.model} names the subject. Connect or set `subject_id`.")


def _label_run(part: Found, model: str) -> None:
    """Tell apart the maps of a subject who has several models."""
    for row in part.maps:
        row["run"] = "/".join(filter(None, [model, row.get("run")]))


def _finish(found: Found, collector: MapCollector) -> Found:
    if not found.problems:
        found.problems.extend(collector.unknown_names())
    if any(
        row["stat"] == "effect" and collector.out in Path(row["path"]).parents for row in found.maps
    ):
        _LOG.info("Betas without ResMS give effect maps. Connect residual_image to get t maps.")
    return found
