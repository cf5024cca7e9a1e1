"""A table in a file, as cells that keep their text."""

import codecs
import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from . import formats
from .cells import MISSING, Spelling, decimal_mark
from .destination import FilePath

# Cells handled at a time: enough to hide the set-up of a prediction, and about 10 MB of text.
_CHUNK_CELLS = 400_000
# Rows whose cells decide the decimal mark. A later cell that disagrees is an error.
_DECIMAL_ROWS = 5000
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".json", ".jsonl", ".zip", ".feather", ".npy", ".model")


class Chunk(NamedTuple):
    """Consecutive rows of a table."""

    cells: pa.Table
    first_row: int  # its number in the file, from 1

    def column(self, name: str) -> pa.Array:
        # With 64-bit offsets, as a column of a whole table may pass 2 GB.
        return self.cells[name].cast(pa.large_string()).combine_chunks()


class OpenTable(NamedTuple):
    """A table's header and spelling, and its rows, which can be gone through once."""

    source: formats.Source
    names: list[str]
    spelling: Spelling
    chunks: Iterator[Chunk]


@dataclass(frozen=True)
class TableFile:
    """A CSV, TSV, Parquet or xlsx file, and whatever must be said about how it is written.

    Parameters
    ----------
    path : str or path
        The suffix gives the format. Text may be compressed, as in `rows.csv.gz`.
    delimiter : str, optional
        By default whichever of tab, semicolon, comma and bar splits the first rows evenly.
    decimal : {".", ","}, optional
        By default as the first rows show. It settles whether 1,234 is a fraction.
    encoding : str, default="utf-8"
    header_row : int, optional
        The header's row number, from 1, or 0 for none. By default the first row below any title.
    sheet : str, optional
        Needed if several sheets of a workbook hold cells.
    missing : sequence of str, optional
        The texts that mean no value. Among categories they replace NA, null and the like.

    Examples
    --------
    >>> TableFile("survey.csv", encoding="cp1252", missing=["-99"]).missing
    ['-99']
    """

    path: FilePath
    _: KW_ONLY
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    header_row: int | None = None
    sheet: str | None = None
    missing: Sequence[str] | None = None

    def open(self, usual_decimal: str = ".") -> OpenTable:
        """Read the header and the first rows.

        If `usual_decimal`, the mark of earlier files of this kind, is a comma, 1.234 is in doubt.
        """
        with self._explain_errors():
            source = self._source()
        chunks = self._chunks(source)
        first = next(chunks, None)
        if first is None:
            raise ValueError(f"{self.path} has no rows below its header.")
        head = [column[:_DECIMAL_ROWS].combine_chunks() for column in first.cells.columns]
        is_comma_likely = source.delimiter is not None and (
            source.delimiter == ";" or usual_decimal == ","
        )
        decimal = self.decimal or decimal_mark(head, is_comma_likely)
        missing = MISSING if self.missing is None else tuple(self.missing)
        spelling = Spelling(missing, decimal, is_stated=self.decimal is not None)
        return OpenTable(source, first.cells.column_names, spelling, chain([first], chunks))

    def _source(self) -> formats.Source:
        path, suffix = Path(self.path), Path(self.path).suffix.lower()
        if not path.is_file():
            raise FileNotFoundError("it does not exist, or is not a regular file.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , and not {self.decimal!r}.")
        if suffix in (".parquet", ".pq"):
            return formats.read_parquet(path, self.decimal or ".")
        if suffix in (".xlsx", ".xlsm"):
            return formats.read_workbook(path, self.sheet, self.header_row, self.decimal or ".")
        if suffix in _OTHER_FORMATS:
            raise ValueError(f"{path} is not a CSV, TSV, Parquet or xlsx file. Save it as one.")
        delimiter = "\t" if self.delimiter in ("tab", r"\t") else self.delimiter
        if delimiter is not None and len(delimiter) != 1:
            raise ValueError(f"--delimiter must be one character or 'tab', not {delimiter!r}.")
        try:
            codecs.lookup(self.encoding)
        except LookupError as error:
            raise ValueError(f"There is no encoding named {self.encoding!r}.") from error
        return formats.read_delimited(path, delimiter, self.encoding, self.header_row)

    def _chunks(self, source: formats.Source) -> Iterator[Chunk]:
        held, n_held, first_row = [], 0, source.rows_above + 1
        with self._explain_errors():
            for batch in source.batches:
                held.append(batch)
                n_held += len(batch)
                if n_held * len(source.header) >= _CHUNK_CELLS:
                    yield Chunk(pa.Table.from_batches(held), first_row)
                    held, n_held, first_row = [], 0, first_row + n_held
        if n_held:
            yield Chunk(pa.Table.from_batches(held), first_row)

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise ValueError(
                f"{self.path} is not {self.encoding} text. Name its encoding: Windows programs "
                "mostly need --encoding cp1252 or --encoding utf-16."
            ) from error
        except (pa.ArrowException, csv.Error, OSError) as error:
            kind = type(error) if isinstance(error, OSError) else ValueError
            raise kind(f"Cannot read {self.path}: {error}") from error
