"""The sheets of an xlsx workbook, as rows of the text that their cells show."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator

import openpyxl
from openpyxl.utils import column_index_from_string
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

# openpyxl's streaming reader, the only one whose memory is bounded, reports neither of these.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_UNCOMPUTED = re.compile(rb'<c r="([A-Z]+\d+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>|</c>)')


def visible_sheets(raw: bytes) -> list[ReadOnlyWorksheet]:
    """The sheets that the user sees."""
    with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
    return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]


def sheet_rows(sheet: ReadOnlyWorksheet) -> Iterator[list[str]]:
    """Every row from the first. A cell merged over several rows counts in each of them."""
    merges = defaultdict(list)
    for letters, top, bottom in _MERGED.findall(_xml(sheet)):
        merges[int(top)].append((column_index_from_string(letters.decode()) - 1, int(bottom)))
    above: dict[int, tuple[str, int]] = {}
    sheet.reset_dimensions()  # some programs record a wrong size
    for line, row in enumerate(sheet.iter_rows(), start=1):
        cells = [_text(cell.value, cell.number_format) for cell in row]
        if any(cells):
            above = {column: merge for column, merge in above.items() if merge[1] >= line}
            cells += [""] * (max(above, default=0) + 1 - len(cells))
            for column, (text, _) in above.items():
                cells[column] = text
            above |= {c: (cells[c], end) for c, end in merges.get(line, ()) if c < len(cells)}
        yield cells


def uncomputed_cell(sheet: ReadOnlyWorksheet) -> str:
    """The address of a formula that was saved without its value, and so reads as empty."""
    found = _UNCOMPUTED.search(_xml(sheet))
    return found[1].decode() if found else ""


def _xml(sheet: ReadOnlyWorksheet) -> bytes:
    with sheet._get_source() as source:
        return source.read()


def _text(value: object, number_format: str | None) -> str:
    """What the cell shows, so that subject 1 formatted as `00` is `01`."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and number_format and set(number_format) == {"0"}:
        return str(value).zfill(len(number_format))
    return "" if value is None else str(value)
