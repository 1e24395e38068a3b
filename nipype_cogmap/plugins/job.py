"""Run one node in a worker or in a cluster job."""

import json
from pathlib import Path
from traceback import format_exception
from typing import Any

from nipype.utils.filemanip import loadpkl


def run_node(node: Any, updatehash: bool) -> list[str]:
    """The lines of the node's traceback; none if it succeeded. Its result stays on disk."""
    try:
        node.run(updatehash=updatehash)
    except Exception as error:
        return format_exception(error)
    return []


def outcome_file(job: Path) -> Path:
    """Where a job says how it ended. No two submissions share one, so it is never stale."""
    return job.with_suffix(".json")


def run_job(path: str) -> None:
    """Run a pickled node and write its outcome."""
    job = Path(path)
    lines = run_node(*loadpkl(job))
    job.with_suffix(".part").write_text(json.dumps(lines))
    job.with_suffix(".part").replace(outcome_file(job))
    if lines:
        raise SystemExit("".join(lines))
