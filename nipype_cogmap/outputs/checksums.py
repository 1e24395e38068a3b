"""The files behind an input, and their checksums."""

import hashlib
from pathlib import Path

from nipype_cogmap.corpus.maps_table import read_maps
from nipype_cogmap.errors import InputError


def checksum(path: str | Path) -> str:
    """The SHA-256 of a file."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def companions(path: Path) -> list[Path]:
    """A file and, for an Analyze or NIfTI pair, its other half and SPM's orientation file."""
    for half in (".img", ".hdr", ".IMG", ".HDR"):
        stem, found, compression = path.name.rpartition(half)
        if found and compression in ("", ".gz"):
            halves = (".img", ".hdr", ".mat") if half.islower() else (".IMG", ".HDR", ".MAT")
            others = (path.with_name(stem + other + compression) for other in halves)
            return [path, *(other for other in others if other != path and other.exists())]
    return [path]


def listed_images(table: Path) -> list[Path]:
    """Every image file that a maps table names; none if it names none or cannot be read."""
    try:
        paths = read_maps(table)["path"]
    except (InputError, OSError, KeyError):
        return []
    return [file for path in dict.fromkeys(paths) for file in companions(Path(path))]
