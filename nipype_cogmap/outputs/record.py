"""The record of a run: versions, settings and checksums."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nipype_cogmap import __version__

RECORD = "provenance/record.json"
_LIBRARIES = (
    *("nipype", "nibabel", "nilearn", "scikit-learn", "numpy", "scipy", "pandas", "traits"),
    "matplotlib",
)


def write_json(content: Any, path: Path) -> Path:
    """Write readable JSON, creating the folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    return path


def describe_run(
    inputs: Mapping[str, str], settings: Mapping[str, Any], steps: list[str], code: str, out: Path
) -> None:
    """Write the record, as yet without the outputs, and the BIDS description of the folder."""
    versions = {"nipype_cogmap": __version__, "python": platform.python_version()}
    record = {
        "versions": versions | {name: version(name) for name in _LIBRARIES},
        "code": code,
        "steps": steps,
        "settings": dict(settings),
        "inputs": dict(inputs),
    }
    write_json(record, out / RECORD)
    description = {
        "Name": "Forward and reverse inference on cognitive terms",
        "BIDSVersion": "1.9.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "nipype_cogmap", "Version": __version__}],
    }
    write_json(description, out / "dataset_description.json")
