"""Every check of the inputs, with nothing fitted and nothing written."""

from pathlib import Path

import numpy as np
import pandas as pd

from nipype_cogmap.corpus.features import feature_rows, open_features
from nipype_cogmap.corpus.files import BadImage, open_image
from nipype_cogmap.corpus.maps_table import KEYS, map_names, parse_maps
from nipype_cogmap.corpus.mask import load_mask
from nipype_cogmap.corpus.quality import quality_table
from nipype_cogmap.corpus.screening import DROP_ADVICE, advice, screen
from nipype_cogmap.corpus.summary import counted, describe_maps, term_by_study
from nipype_cogmap.corpus.survey import rows_by_file, survey_features, survey_images, volume_fault
from nipype_cogmap.ontology.annotations import match_annotations, read_annotations
from nipype_cogmap.ontology.labels import Labels
from nipype_cogmap.ontology.vocabulary import read_ontology
from nipype_cogmap.problems import Problems
from nipype_cogmap.settings.corpus import CorpusSettings

# The console lists this many flagged maps or conditions; the output folder lists them all.
_MOST_LISTED = 20


def check_inputs(
    maps: Path,
    annotations: Path,
    ontology: Path | None = None,
    mask: Path | None = None,
    features: Path | None = None,
    *,
    voxels: bool,
    settings: CorpusSettings,
) -> str:
    """Raise one `InputError` that names every problem, or describe the corpus for the console.

    Without `voxels`, only tables and headers are read. With it, the voxels are read too, unless a
    table or the mask has a fault.
    """
    problems = Problems()
    table = labels = None
    with problems.caught():
        table = parse_maps([maps], features is not None, problems)
    with problems.caught():
        vocabulary = read_ontology(ontology)
        annotated, ignored = read_annotations(annotations, vocabulary, problems)
        if table is not None:
            labels = match_annotations(annotated, table, vocabulary, problems)
    if mask and features:
        problems.append(f"{mask}: a mask applies to images. Give a mask or features, not both.")
    elif mask:
        with problems.caught():
            load_mask(mask)
    if table is None:
        problems.stop()
    assert table is not None

    # Maps with no annotation are never read, unless a faulty row may have been meant for them.
    used = labels.annotated(table) if labels and not problems else np.ones(len(table), bool)
    rows, unreadable = None, []
    if features:
        with problems.caught():
            rows = feature_rows(table, open_features(features), features)[used]
    elif (problems or not voxels) and not settings.drop_bad_maps:
        unreadable = _header_faults(table[used])
    problems += unreadable
    problems.stop(DROP_ADVICE if 0 < len(unreadable) < used.sum() else "")
    assert labels is not None

    lines = _table_notes(table, used, labels, ignored)
    table = table[used]
    if voxels:
        kept, notes = _check_values(table, mask, features, rows, settings)
        table, lines = table[kept], lines + notes
    return "\n".join([f"{describe_maps(table)}.", *lines, "", term_by_study(table, labels)])


def _header_faults(maps: pd.DataFrame) -> list[str]:
    faults = {}
    for path, rows in rows_by_file(maps).items():
        if not path:
            continue
        try:
            image = open_image(path)
            faults |= {row: volume_fault(image, volume) for row, volume in rows}
        except BadImage as error:
            faults |= {row: error.reason for row, _ in rows}
    return [
        f"{maps.index[row]}: {maps['path'].iloc[row]}: {fault}"
        for row, fault in sorted(faults.items())
        if fault
    ]


def _listed(items: list[str]) -> list[str]:
    rest = [f"and {len(items) - _MOST_LISTED:,} more"] if len(items) > _MOST_LISTED else []
    return [f"  {item}" for item in [*items[:_MOST_LISTED], *rest]]


def _table_notes(
    maps: pd.DataFrame, used: np.ndarray, labels: Labels, ignored: list[str]
) -> list[str]:
    lines = []
    if not used.all():
        left_out = maps[~used].groupby(["study", "condition"]).size()
        lines.append(f"Left out, with no annotation: {counted((~used).sum(), 'map')}.")
        lines += _listed([f"{study}, {name}: {n}" for (study, name), n in left_out.items()])
    if bare := sorted(key for key, terms in labels.conditions.items() if not terms):
        lines.append(f"Kept, as examples of no term: {counted(len(bare), 'condition')}.")
        lines += _listed([", ".join(key) for key in bare])
    if ignored:
        lines.append(f"Ignored columns of the annotations: {', '.join(ignored)}.")
    if "stat" in maps and maps.loc[used, "stat"].nunique() > 1:
        lines.append("The statistics are mixed. By default, each map is put on one scale.")
    if maps.loc[used, "study"].nunique() == 1:
        lines.append("With one study, no term can be told from the study itself. Add another.")
    return lines


def _check_values(
    maps: pd.DataFrame,
    mask: Path | None,
    features: Path | None,
    rows: np.ndarray | None,
    settings: CorpusSettings,
) -> tuple[np.ndarray, list[str]]:
    """Screen the maps as a run would. Return which are kept, and what to tell the user."""
    if features and rows is not None:
        array = open_features(features)
        survey, space, n_columns = survey_features(array, rows), None, array.shape[1]
    else:
        space = load_mask(mask)
        survey, n_columns = survey_images(maps, space), space.n_voxels
    names = [f"{where}: {name}" for where, name in zip(maps.index, map_names(maps), strict=True)]
    problems = Problems()
    screened = screen(survey, names, n_columns, space, settings, problems)
    problems.stop(advice(screened, settings))

    kept, quality = screened.kept, quality_table(maps, screened, survey.notes)
    lines = [
        f"The mask keeps {screened.columns.sum():,} of {n_columns:,} voxels."
        if space
        else f"Each map has {counted(n_columns, 'feature')}.",
        f"The maps' scales run from {quality['scale'].min():.3g} to {quality['scale'].max():.3g}.",
    ]
    if not kept.all():
        lines.append(f"Left out, as unusable: {counted((~kept).sum(), 'map')}.")
        lines += [f"  {names[row]}: {screened.faults[row]}" for row in np.flatnonzero(~kept)]
    flagged = quality[quality["flag"] != ""]
    if len(flagged):
        lines.append(f"Kept, but worth a look: {counted(len(flagged), 'map')}.")
        pairs = zip(map_names(flagged[KEYS]), flagged["flag"], strict=True)
        lines += _listed([f"{name}: {flag}" for name, flag in pairs])
    return kept, lines
