"""One sheet of an xlsx workbook, read whole, with the types of its cells."""

import datetime
import re
import warnings
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, iterparse
from zipfile import BadZipFile

import pyarrow as pa
from openpyxl import load_workbook
from openpyxl.utils import range_boundaries
lazy from openpyxl import Workbook
lazy from openpyxl.cell import Cell
lazy from openpyxl.worksheet.worksheet import Worksheet

from .header import HEAD_ROWS, column_names, find_header
from .source import Source

_NOTES_TITLE = re.compile(
    r"(?i)read[ _-]?me|notes?|info(rmation)?|about|cover|contents|instructions|metadata|legend"
    r"|codebook|(data )?dictionary"
)
# Doubles hold every whole number up to here.
_LARGEST_WHOLE = 2**53


def read_workbook(path: Path, title: str | None, header_row: int | None, decimal: str) -> Source:
    """`decimal` is the mark for fractions in a column that mixes them with text."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and extensions
            closing(load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheet = _choose_sheet(book, title)
            rows = _read_rows(sheet)
            merged = _inspect(sheet)
    except (BadZipFile, KeyError, ParseError) as error:
        raise ValueError(f"{path} is not an xlsx workbook, or it is damaged.") from error
    head = rows[: HEAD_ROWS + (header_row or 0)]
    header = find_header(
        [[_as_text(value, ".") or "" for value in row] for row in head], header_row
    )
    for bounds in merged:
        _fill_merged(rows, *bounds)
    names = column_names(header.cells)
    columns = []
    typed = set()
    for position, name in enumerate(names):
        values = [row[position] for row in rows[header.rows_above :]]
        if len({float if type(one) is int else type(one) for one in values} - {type(None)}) > 1:
            columns.append(pa.array([_as_text(value, decimal) for value in values], pa.string()))
        else:
            columns.append(_typed_column(values))
            typed.add(name)
    batch = pa.record_batch(columns, names)
    source = Source(header.cells, header.rows_above, lambda: iter([batch]), typed=frozenset(typed))
    if title is None and (others := [name for name in book.sheetnames if name != sheet.title]):
        source.note(f"Sheet: {sheet.title!r}; skipped {', '.join(map(repr, others))}")
    return source


def _choose_sheet(book: Workbook, title: str | None) -> Worksheet:
    if title is not None:
        sheets = [sheet for sheet in book.worksheets if sheet.title == title]
    else:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        heads = {sheet: _read_rows(sheet, HEAD_ROWS) for sheet in visible}
        filled = [sheet for sheet in visible if heads[sheet]]
        tables = [
            sheet
            for sheet in filled
            if _is_table(heads[sheet]) and not _NOTES_TITLE.fullmatch(sheet.title.strip())
        ]
        sheets = tables or filled or book.worksheets[:1]
    if len(sheets) != 1:
        raise ValueError(f"The workbook has the sheets {book.sheetnames}. Choose one with --sheet.")
    return sheets[0]


def _is_table(rows: list[list[object]]) -> bool:
    """Whether several rows hold more than a line of text."""
    filled = [[value for value in row if value is not None] for row in rows]
    return sum(len(row) > 1 or not all(isinstance(one, str) for one in row) for row in filled) > 2


def _read_rows(sheet: Worksheet, most: int | None = None) -> list[list[object]]:
    """The values, as a rectangle without empty rows or columns at its far ends."""
    sheet.reset_dimensions()  # some writers state too small a range, which would drop rows
    rows = [[_value(cell) for cell in row] for row in islice(sheet.iter_rows(), most)]
    for row in rows:
        while row and row[-1] is None:
            row.pop()
    while rows and not rows[-1]:
        rows.pop()
    width = max(map(len, rows), default=0)
    return [row + [None] * (width - len(row)) for row in rows]


def _value(cell: Cell) -> object:
    value = cell.value
    if isinstance(value, str):
        return None if cell.data_type == "e" or not value.strip() else value  # as #N/A
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # a code, shown with leading zeros
    return value


def _inspect(sheet: Worksheet) -> list[tuple[int, int, int, int]]:
    """Return the merged ranges, and raise at a formula without a value.

    openpyxl shows neither while it streams values, and its other mode builds every styled cell.
    """
    merged = []
    with sheet._get_source() as stream:
        for _, element in iterparse(stream):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                merged.append(range_boundaries(element.attrib["ref"]))
            elif tag == "row":
                element.clear()
            elif tag == "c" and _lacks_its_value(element):
                raise ValueError(
                    f"Cell {element.get('r')} of the sheet {sheet.title!r} holds a formula "
                    "with no stored value. Open the workbook in a spreadsheet program and "
                    "save it, so that its formulas are computed."
                )
    return merged


def _lacks_its_value(cell: Cell) -> bool:
    is_formula = len(cell) > 0 and cell[0].tag.endswith("}f")
    return is_formula and cell.get("t") != "str" and not cell.findtext("{*}v")  # text may be empty


def _fill_merged(rows: list[list[object]], left: int, top: int, right: int, bottom: int) -> None:
    """Give every cell of a merged range its value, unless it is a line of its own across a row."""
    if top > len(rows) or left > len(rows[0]):
        return
    first = rows[top - 1]
    if left == right or sum(value is not None for value in first) > 1:
        for row in rows[top - 1 : bottom]:
            row[left - 1 : right] = [first[left - 1]] * len(row[left - 1 : right])


def _typed_column(values: list[Any]) -> pa.Array:
    present = [value for value in values if value is not None]
    if present and type(present[0]) in (int, float):  # a sheet has one type for all numbers
        is_whole = all(value % 1 == 0 and abs(value) <= _LARGEST_WHOLE for value in present)
        floats = pa.array([None if value is None else float(value) for value in values])
        return floats.cast(pa.int64()) if is_whole else floats
    column = pa.array(values, None if present else pa.string())
    if pa.types.is_timestamp(column.type) and all(v.time() == datetime.time() for v in present):
        return column.cast(pa.date32())
    return column


def _as_text(value: Any, decimal: str) -> str | None:
    if isinstance(value, float):
        return str(value).replace(".", decimal)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return None if value is None else str(value)
