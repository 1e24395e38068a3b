"""Join the maps to their terms, without opening an image."""

from pathlib import Path

from nipype_cogmap.corpus.features import number_rows
from nipype_cogmap.corpus.maps_table import exclusions, read_maps
from nipype_cogmap.ontology.annotations import match_annotations, read_annotations
from nipype_cogmap.ontology.vocabulary import read_ontology
from nipype_cogmap.problems import Problems
from nipype_cogmap.tables import write_table


def annotate_maps(maps: Path, annotations: Path, ontology: Path | None, out: Path) -> None:
    """Write `corpus/labels.json`, and split the maps into `annotated.tsv` and `excluded.tsv`."""
    table, vocabulary = number_rows(read_maps(maps, features=True)), read_ontology(ontology)
    problems = Problems()
    rows, _ = read_annotations(annotations, vocabulary, problems)
    labels = match_annotations(rows, table, vocabulary, problems)
    problems.stop()
    kept = labels.annotated(table)
    write_table(table[kept], out / "annotated.tsv")
    write_table(exclusions(table[~kept], "no annotation"), out / "excluded.tsv")
    (out / "corpus").mkdir(exist_ok=True)
    labels.save(out / "corpus" / "labels.json")
