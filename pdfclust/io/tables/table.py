"""A table in a file, as chunks of cells."""

import codecs
import lzma
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from ..destination import FilePath
from .cells import Spelling, decimal_mark
from .compression import split_suffix
from .footer import without_footer
from .source import Chunk, Source
from .typed import is_text
lazy from .columnar import read_columnar
lazy from .delimited import read_delimited
lazy from .workbook import read_workbook

# Cells handled at a time: enough to hide the set-up of a prediction, and about 10 MB of text.
_CHUNK_CELLS = 400_000
# Rows whose cells decide the decimal mark. A later cell that disagrees is an error.
_DECIMAL_ROWS = 5000
PARQUET = (".parquet", ".pq")
_COLUMNAR = (*PARQUET, ".arrow", ".feather", ".ipc")
_WORKBOOKS = (".xlsx", ".xlsm")
_UNREAD = (".xls", ".xlsb", ".ods", ".json", ".jsonl", ".zip", ".7z", ".tar", ".npy", ".model")
#: The suffixes that promise something other than delimited text.
NOT_TEXT = _COLUMNAR + _WORKBOOKS + _UNREAD


class OpenTable(NamedTuple):
    """A table's header and spelling, and its rows, which can be gone through once."""

    source: Source
    names: list[str]
    spelling: Spelling
    chunks: Iterator[Chunk]

    def spelling_of(self, name: str) -> Spelling:
        return self.spelling._replace(is_typed=name in self.source.typed)


@dataclass(frozen=True)
class TableFile:
    """A CSV, TSV, Parquet, Arrow or xlsx file, and whatever must be said about how it is written.

    Parameters
    ----------
    path : str or path
        The suffix gives the format. Text may be compressed, as in `rows.csv.gz`. A folder is read
        as the Parquet parts of one table.
    delimiter : str, optional
        By default whichever of tab, semicolon, comma, bar and space splits the first rows evenly.
    decimal : {".", ","}, optional
        By default as the first rows show. It settles whether 1,234 is a fraction.
    encoding : str, optional
        By default whichever of UTF-8, Windows-1252 and UTF-16 fits.
    quotes : {"enclose", "literal"}, optional
        Whether double quotes enclose cells or are plain text. By default they enclose, and it is
        an error if they enclose what look like rows.
    header_row : int, optional
        The header's row number, from 1, or 0 for none. By default the first row below any title.
    sheet : str, optional
        Needed if several sheets of a workbook hold tables.
    missing : sequence of str, optional
        The texts that mean no value. Among categories they replace NA, null and the like.

    Examples
    --------
    >>> TableFile("survey.csv", encoding="cp1250", missing=["-99"]).missing
    ['-99']
    """

    path: FilePath
    _: KW_ONLY
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    quotes: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    missing: Sequence[str] | None = None

    def open(self, usual_decimal: str = ".") -> OpenTable:
        """Read the header and the first rows.

        If `usual_decimal`, the mark of earlier files of this kind, is a comma, 1.234 is in doubt.
        """
        self._check_options()
        with self._explain_errors():
            source = self._source()
        chunks = self._chunks(source)
        first = next(chunks, None)
        if first is None:
            raise ValueError(f"{self.path} has no rows below its header.")
        head = [column[:_DECIMAL_ROWS] for column in first.cells if is_text(column.type)]
        is_delimited = source.delimiter is not None
        is_comma_likely = is_delimited and (source.delimiter == ";" or usual_decimal == ",")
        decimal = self.decimal or decimal_mark(head, is_comma_likely)
        spelling = Spelling(self.missing, decimal, is_stated=self.decimal is not None)
        read_again = partial(self._chunks, source)
        rows = without_footer(chain([first], chunks), source, spelling, read_again)
        return OpenTable(source, first.cells.column_names, spelling, rows)

    def _check_options(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , and not {self.decimal!r}.")
        if self.quotes not in (None, "enclose", "literal"):
            raise ValueError(f"--quotes must be enclose or literal, not {self.quotes!r}.")
        if self.delimiter not in (None, "tab", r"\t") and len(self.delimiter or "") != 1:
            raise ValueError(f"--delimiter must be one character or 'tab', not {self.delimiter!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError as error:
            raise ValueError(f"There is no encoding named {self.encoding!r}.") from error

    def _source(self) -> Source:
        path = Path(self.path)
        suffix, codec = split_suffix(path)
        if not (path.is_file() or path.is_dir()):
            raise FileNotFoundError("it does not exist, or is not a regular file.")
        if path.is_dir() or (suffix in _COLUMNAR and not codec):
            return read_columnar(path)
        if suffix in _WORKBOOKS and not codec:
            return read_workbook(path, self.sheet, self.header_row, self.decimal or ".")
        if suffix in NOT_TEXT:
            raise ValueError(
                f"{path} is not a CSV, TSV, Parquet, Arrow or xlsx file. Save it as one."
            )
        delimiter = "\t" if self.delimiter in ("tab", r"\t") else self.delimiter
        return read_delimited(path, delimiter, self.encoding, self.quotes, self.header_row)

    def _chunks(self, source: Source) -> Iterator[Chunk]:
        held = []
        n_held = 0
        first_row = source.rows_above + 1
        with self._explain_errors():
            for batch in source.batches():
                held.append(batch)
                n_held += len(batch)
                if n_held * len(source.header) >= _CHUNK_CELLS:
                    yield Chunk(pa.Table.from_batches(held), first_row)
                    first_row += n_held
                    held = []
                    n_held = 0
        if n_held:
            yield Chunk(pa.Table.from_batches(held), first_row)

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            tried = self.encoding or "UTF-8, Windows-1252 or UTF-16"
            raise ValueError(
                f"{self.path} is not {tried} text throughout. Name its encoding with --encoding."
            ) from error
        except (pa.ArrowException, OSError, EOFError, lzma.LZMAError) as error:
            kind = type(error) if isinstance(error, OSError) else ValueError
            raise kind(f"Cannot read {self.path}: {error}") from error
