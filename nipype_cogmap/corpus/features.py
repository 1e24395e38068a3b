"""A maps x features array in place of images."""

from pathlib import Path

import numpy as np
import pandas as pd

from nipype_cogmap.errors import InputError

ROW_COLUMNS = ["feature_row", "feature_rows"]
"""Each map's row of the array, and how many rows the array has, once some maps are left out."""


def open_features(path: str | Path) -> np.ndarray:
    """Memory-map a two-dimensional array of numbers from a `.npy` file."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # numpy lets the errors of Python's own parser through
        raise InputError(
            f"{path}: is not a whole .npy array of numbers ({error}). Write it with numpy.save."
        ) from error
    if array.ndim != 2 or not array.size or array.dtype.kind not in "iuf":
        raise InputError(
            f"{path}: has shape {array.shape} and type {array.dtype}. "
            "Give real numbers, with one row per map and one column per feature."
        )
    return array


def as_float32(rows: np.ndarray) -> np.ndarray:
    """A copy in which NaN alone marks missing data. Among features, zero is a value."""
    with np.errstate(over="ignore"):
        values = np.array(rows, np.float32, order="C")
    values[np.isinf(values)] = np.nan
    return values


def number_rows(maps: pd.DataFrame) -> pd.DataFrame:
    """The table with `ROW_COLUMNS`, unless it has them already."""
    if set(ROW_COLUMNS) <= set(maps):
        return maps
    return maps.assign(feature_row=[str(n) for n in range(len(maps))], feature_rows=str(len(maps)))


def feature_rows(maps: pd.DataFrame, array: np.ndarray, path: str | Path) -> np.ndarray:
    """Each map's row of the array, which must be as long as the user's table."""
    rows, listed = number_rows(maps)[ROW_COLUMNS].astype(int).to_numpy().T
    if listed[0] != len(array):
        advice = "Transpose it." if listed[0] == array.shape[1] else "Give one row per map."
        raise InputError(
            f"{path}: has {len(array):,} rows, but the table lists {listed[0]:,} maps. {advice}"
        )
    return rows
