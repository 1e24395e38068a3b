"""Each step's sentences for the methods paragraph of a paper."""

import json
from collections.abc import Iterable
from pathlib import Path

PAPER = (
    "Schwartz Y, Thirion B, Varoquaux G (2013). Mapping cognitive ontologies to and from the "
    "brain. Advances in Neural Information Processing Systems 26."
)


def write_methods(folder: Path, text: str, references: Iterable[str] = ()) -> None:
    """Record what a step did, beside its results."""
    folder.mkdir(parents=True, exist_ok=True)
    content = {"text": text, "references": list(references)}
    (folder / "methods.json").write_text(json.dumps(content, indent=1), encoding="utf-8")
