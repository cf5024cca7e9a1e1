"""CSV, Parquet and xlsx files, each read by its library into batches of text."""

import csv
import datetime
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .cells import matches
from .header import HEAD_ROWS, column_names, find_header

_DELIMITERS = ("\t", ";", ",", "|")  # in a tie the comma loses, as it may be a decimal mark
# Holds the first rows of any but the widest tables, and is the longest row that Arrow takes.
_BLOCK_BYTES = 2**20
_PARQUET_BATCH_ROWS = 8192


class Source(NamedTuple):
    """An open table."""

    header: list[str]  # as written
    rows_above: int  # the header and any title
    batches: Iterator[pa.RecordBatch]  # strings without nulls, under `column_names(header)`
    delimiter: str | None = None
    orders: dict[str, list[str]] | None = None  # level orders that the file itself states


def read_delimited(path: Path, delimiter: str | None, encoding: str, row: int | None) -> Source:
    """Stream a CSV or TSV file, which may be compressed."""
    with io.TextIOWrapper(pa.input_stream(path), encoding, newline="") as stream:
        lines = stream.readlines(_BLOCK_BYTES)[: HEAD_ROWS + (row or 0)]
    if "\0" in "".join(lines[:1]):  # valid UTF-8, but no text
        raise UnicodeError("it holds zero bytes")
    lines = [line.removeprefix("\ufeff") for line in lines]
    delimiter = delimiter or max(_DELIMITERS, key=lambda mark: _regularity(lines, mark))
    reader = csv.reader(lines, delimiter=delimiter)
    rows, line_counts = [], [0]
    for cells in reader:
        rows.append(cells)
        line_counts.append(reader.line_num)
    header, rows_above = find_header(rows, row)
    batches = _delimited_batches(
        path, delimiter, encoding, column_names(header), line_counts[rows_above]
    )
    return Source(header, rows_above, batches, delimiter)


def _regularity(lines: list[str], delimiter: str) -> int:
    """How many rows the delimiter splits into one same number of cells."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1)
    most = max(widths.values(), default=0)
    # In a lone column, the odd cell with a comma in it does not make the comma a delimiter.
    return most if 3 * most >= sum(bool(line.strip()) for line in lines) else 0


def _delimited_batches(
    path: Path, delimiter: str, encoding: str, names: list[str], lines_above: int
) -> Iterator[pa.RecordBatch]:
    ragged = []

    def judge(row: Any) -> str:
        if not row.text.strip(f" \t\x1a{delimiter}"):
            return "skip"
        ragged.append(row)
        return "error"

    read = pa.csv.ReadOptions(
        use_threads=False,  # or a bad row has no number
        block_size=_BLOCK_BYTES,
        skip_rows=lines_above,
        column_names=names,
        encoding=encoding,
    )
    parse = pa.csv.ParseOptions(
        delimiter=delimiter,
        newlines_in_values=True,
        ignore_empty_lines=len(names) > 1,  # in a lone column they are missing values
        invalid_row_handler=judge,
    )
    convert = pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    # Arrow lets a quote that is never closed swallow the rest of the file into one cell.
    swallowed = rf"(?s).*\n([^\n]*\Q{delimiter}\E){{{min(len(names) - 1, 100)}}}[^\n]*\n"
    try:
        with pa.csv.open_csv(path, read, parse, convert) as reader:
            for batch in reader:
                if matches(last := batch.columns[-1][-1:], swallowed).any():
                    start = last[0].as_py().splitlines()[0]
                    raise ValueError(f"The quote before {start[:40]!r} is never closed.")
                yield batch
    except pa.ArrowInvalid as error:
        if ragged:
            raise ValueError(
                f"Row {ragged[0].number} ({ragged[0].text[:40]!r}) has {ragged[0].actual_columns} "
                f"cells, but the header has {len(names)}. Mend or remove that row, or check "
                "--delimiter and --header-row."
            ) from error
        if "UTF8" in str(error):
            raise UnicodeError(str(error)) from error
        if "Empty CSV" not in str(error):
            raise


def read_parquet(path: Path, decimal: str) -> Source:
    """Stream a Parquet file, writing its fractions with the mark `decimal`."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        header = file.schema_arrow.names
        ordered = [field.name for field in file.schema_arrow if getattr(field.type, "ordered", 0)]
        first = next(file.iter_batches(1, columns=ordered), None) if ordered else None
    names = column_names(header)
    orders = {
        names[header.index(name)]: _as_text(first[name].dictionary, decimal).to_pylist()
        for name in ordered
        if first is not None
    }

    def batches() -> Iterator[pa.RecordBatch]:
        with ParquetFile(path, pre_buffer=False, buffer_size=_BLOCK_BYTES) as file:
            for batch in file.iter_batches(_PARQUET_BATCH_ROWS):
                yield pa.record_batch(
                    [_as_text(column, decimal) for column in batch.columns], names
                )

    return Source(header, 0, batches(), orders=orders)


def _as_text(column: pa.Array, decimal: str) -> pa.Array:
    try:
        text = column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structs and raw bytes
        text = pa.array([_cell_text(value) for value in column.to_pylist()], pa.string())
    if decimal != "." and (pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)):
        text = pc.replace_substring(text, ".", decimal)
    return text.fill_null("")


def read_workbook(path: Path, sheet: str | None, row: int | None, decimal: str) -> Source:
    """Read one sheet of an xlsx file, whole, writing its fractions with the mark `decimal`."""
    from openpyxl import load_workbook

    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and extensions
            closing(load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            rows = list(_sheet_rows(_choose_sheet(book, sheet), decimal))
    except (BadZipFile, KeyError, ParseError) as error:
        raise ValueError(f"{path} is not an xlsx workbook, or it is damaged.") from error
    while rows and not rows[-1]:
        rows.pop()
    width = max(map(len, rows), default=0)
    rows = [cells + [""] * (width - len(cells)) for cells in rows]
    header, rows_above = find_header(rows[: HEAD_ROWS + (row or 0)], row)
    columns = [
        pa.array([cells[j] for cells in rows[rows_above:]], pa.string()) for j in range(width)
    ]
    return Source(header, rows_above, iter([pa.record_batch(columns, column_names(header))]))


def _choose_sheet(book: Any, name: str | None) -> Any:
    if name is None:
        sheets = [
            sheet
            for sheet in book.worksheets
            if sheet.sheet_state == "visible" and any(islice(_sheet_rows(sheet), HEAD_ROWS))
        ] or book.worksheets[:1]
    else:
        sheets = [sheet for sheet in book.worksheets if sheet.title == name]
    if len(sheets) != 1:
        raise ValueError(f"The workbook has the sheets {book.sheetnames}. Choose one with --sheet.")
    return sheets[0]


def _sheet_rows(sheet: Any, decimal: str = ".") -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some writers state too small a range, which would drop rows
    for row in sheet.iter_rows():
        cells = [_cell_text(cell.value, cell.number_format or "", decimal) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _cell_text(value: Any, number_format: str = "", decimal: str = ".") -> str:
    if isinstance(value, float):
        return str(value).replace(".", decimal)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if type(value) is int and re.fullmatch("00+", number_format):  # shown with leading zeros
        return str(value).zfill(len(number_format))
    return "" if value is None else str(value)
