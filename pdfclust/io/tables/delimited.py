"""CSV and its kin, streamed by Arrow as batches of text."""

import csv
import io
import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from .compression import read_bytes
from .footer import FOOTER_ROWS, is_note, is_total_label, skipped_row
from .header import HEAD_ROWS, Header, column_names, find_header, is_number
from .quotes import find_runaway_cell, holds_rows
from .source import Source

_DELIMITERS = ("\t", ";", ",", "|")  # in a tie the comma loses, as it may be a decimal mark
# A table has too little prose to tell one code page from another, so only the commonest is tried.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# charset-normalizer's usual limit on the share of a text that looks garbled.
_MOST_CHAOS = 0.2
# Holds the first rows of any but the widest tables, and is the longest row that Arrow takes.
_BLOCK_BYTES = 2**20
# In a wide table the blocks grow, as each column of each has a fixed cost.
_BYTES_PER_COLUMN = 2**13


class _Dialect(NamedTuple):
    encoding: str
    delimiter: str
    quotes: str | None  # as `TableFile` takes it

    def reader(self, lines: list[str]) -> Any:
        quoting: Any = csv.QUOTE_NONE if self.quotes == "literal" else csv.QUOTE_MINIMAL
        return csv.reader(lines, delimiter=self.delimiter, quoting=quoting)


def read_delimited(
    path: Path, delimiter: str | None, encoding: str | None, quotes: str | None, row: int | None
) -> Source:
    """Read the head of a text file, which may be compressed."""
    dialect = _Dialect(encoding or _encoding_of(path), ",", quotes)
    with io.TextIOWrapper(read_bytes(path), dialect.encoding, newline="") as stream:
        lines = stream.readlines(_BLOCK_BYTES)[: HEAD_ROWS + (row or 0)]
    if "\0" in "".join(lines[:1]):
        raise UnicodeError("it holds zero bytes")
    lines = [line.removeprefix("\ufeff") for line in lines]
    dialect = dialect._replace(delimiter=delimiter or _delimiter_of(lines, dialect))
    reader = dialect.reader(lines)
    rows = []
    line_counts = [0]
    try:
        for cells in reader:
            rows.append(cells)
            line_counts.append(reader.line_num)
    except csv.Error as error:  # a cell past its limit of size
        raise _quote_error(path, dialect, line_counts[-1]) from error
    header = find_header(rows, row)
    for cells, n_passed in zip(rows[: header.rows_above], line_counts, strict=False):
        if quotes is None and any(map(holds_rows, cells)):
            raise _quote_error(path, dialect, n_passed)
    lines_above = line_counts[header.rows_above]

    def batches() -> Iterator[pa.RecordBatch]:
        return _Pass(path, dialect, header, lines_above, source).batches()

    source = Source(header.cells, header.rows_above, batches, dialect.delimiter)
    if encoding is None and dialect.encoding != "utf_8":
        source.note(f"Encoding: {dialect.encoding}; if letters look wrong, give --encoding")
    return source


def _encoding_of(path: Path) -> str:
    """The encoding of the first block that is not plain ASCII."""
    with read_bytes(path) as stream:
        while (block := stream.read(_BLOCK_BYTES)).isascii():
            if not block:
                return "utf_8"
        while block[-1] > 127 and (more := stream.read(2)):  # to end on a whole character
            block += more
    found = charset_normalizer.from_bytes(block, threshold=math.inf, cp_isolation=_ENCODINGS)
    # Valid Unicode is no accident, however odd its text.
    fitting = [one.encoding for one in found if one.encoding != "cp1252" or one.chaos < _MOST_CHAOS]
    if not fitting:
        raise UnicodeError("no encoding fits")
    return min(fitting, key=_ENCODINGS.index)


def _delimiter_of(lines: list[str], dialect: _Dialect) -> str:
    """The mark that splits the most rows into one same number of cells."""

    @cache
    def regularity(mark: str) -> int:
        if not any(mark in line for line in lines):
            return 0
        try:
            rows = [row for row in dialect._replace(delimiter=mark).reader(lines) if row]
        except csv.Error:
            return 0
        # Spaces part words too, so they count only around numbers.
        split = [row for row in rows if len(row) > 1 and (mark != " " or any(map(is_number, row)))]
        most = max(Counter(map(len, split)).values(), default=0)
        # In a lone column, the odd cell with a comma in it does not make the comma a delimiter.
        return most if 3 * most >= len(rows) else 0

    best = max(_DELIMITERS, key=regularity)
    if regularity(best) or not regularity(" "):
        return best
    # Under a header of one bare word, "5 kg" is one cell.
    return " " if " " in lines[0].strip() or lines[0].startswith('"') else best


def _quote_error(path: Path, dialect: _Dialect, n_passed: int, start: str = "") -> ValueError:
    """Name the first line after `n_passed` that leaves a quote open, before the text `start`."""
    with io.TextIOWrapper(read_bytes(path), dialect.encoding, "replace") as stream:
        for number, line in islice(enumerate(stream, 1), n_passed, None):
            if line.count('"') % 2 and start.partition('"')[0] in line:
                opened = line[line.rindex('"') :].strip()
                return ValueError(
                    f"The quote in line {number} ({opened[:40]!r}) is never closed in that line, "
                    "and takes in the rows below. Give --quotes literal if quotes are plain text "
                    "in this file, or --quotes enclose if the cell does run over several lines."
                )
    return ValueError(f"{path} has a row that is too long to read. Check --delimiter.")


class _Pass:
    """One pass over the rows. Those of another width are allowed only as notes at the end."""

    def __init__(
        self, path: Path, dialect: _Dialect, header: Header, lines_above: int, source: Source
    ) -> None:
        self.path = path
        self.dialect = dialect
        self.header = header
        self.lines_above = lines_above
        self.source = source
        self.ragged: list[Any] = []
        self.n_blank = 0  # rows of nothing but space, above the first ragged one
        self.n_read = 0

    def batches(self) -> Iterator[pa.RecordBatch]:
        below_ragged: list[list[str]] = []
        for batch in self._parse():
            self._check_quotes(batch)
            n_above = len(batch)
            if self.ragged:
                n_regular = self.ragged[0].number - 1 - self.lines_above - self.n_blank
                n_above = min(max(n_regular - self.n_read, 0), n_above)
                some = batch[n_above:][: FOOTER_ROWS + 1].to_pylist()
                below_ragged += [list(row.values()) for row in some]
                if len(below_ragged) > FOOTER_ROWS:
                    raise self._ragged_error()
            self.n_read += len(batch)
            yield batch[:n_above]
        for cells in [*self.dialect.reader([row.text for row in self.ragged]), *below_ragged]:
            if "".join(cells).strip():
                if not (is_note(cells, self.header.is_numeric) or is_total_label(cells[0])):
                    raise self._ragged_error()
                self.source.note(skipped_row(cells, "a note"))

    def _parse(self) -> Iterator[pa.RecordBatch]:
        names = column_names(self.header.cells)
        read = pa.csv.ReadOptions(
            use_threads=False,  # or a bad row has no number
            block_size=max(_BLOCK_BYTES, min(_BYTES_PER_COLUMN * len(names), 16 * _BLOCK_BYTES)),
            skip_rows=self.lines_above,
            column_names=names,
            encoding=self.dialect.encoding,
        )
        parse = pa.csv.ParseOptions(
            delimiter=self.dialect.delimiter,
            quote_char=False if self.dialect.quotes == "literal" else '"',
            newlines_in_values=True,
            ignore_empty_lines=len(names) > 1,  # in a lone column they are missing values
            invalid_row_handler=self._set_aside,
        )
        convert = pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        try:
            with read_bytes(self.path) as stream:
                yield from pa.csv.open_csv(stream, read, parse, convert)
        except pa.ArrowInvalid as error:
            if self.ragged:
                raise self._ragged_error() from error
            if "straddl" in str(error):
                raise self._quote_error() from error
            if "UTF8" in str(error):
                raise UnicodeError(str(error)) from error
            if "Empty CSV" not in str(error):
                raise

    def _set_aside(self, row: Any) -> str:
        if not row.text.strip(f" \t\x1a{self.dialect.delimiter}"):
            self.n_blank += not self.ragged
            return "skip"
        self.ragged.append(row)
        is_one_line = len(row.text.splitlines()) == 1
        return "skip" if is_one_line and len(self.ragged) <= FOOTER_ROWS else "error"

    def _check_quotes(self, batch: pa.RecordBatch) -> None:
        if self.dialect.quotes is None:
            found = find_runaway_cell(batch, self.dialect.delimiter, self.header.is_numeric)
            if found is not None:
                raise self._quote_error(*found)

    def _quote_error(self, row_in_batch: int = 0, start: str = "") -> ValueError:
        n_passed = self.lines_above + self.n_read + row_in_batch
        return _quote_error(self.path, self.dialect, n_passed, start)

    def _ragged_error(self) -> ValueError:
        row = self.ragged[0]
        first_line, *more_lines = row.text.splitlines()
        if more_lines and self.dialect.quotes is None:
            return _quote_error(self.path, self.dialect, row.number - 1, first_line)
        return ValueError(
            f"Row {row.number} ({row.text[:40]!r}) has {row.actual_columns} cells, but the header "
            f"has {row.expected_columns}. Mend or remove that row, or check --delimiter and "
            "--header-row."
        )
