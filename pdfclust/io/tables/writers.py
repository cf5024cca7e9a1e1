"""The output file, in the format that its name says."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow.parquet import ParquetWriter

from ..._base.arrays import Floats, Ints
from ..._base.columns import Column
from ..destination import FilePath
from .compression import split_suffix, write_bytes
from .features import has_numbers, read_column
from .output import added_columns, renamed_columns, write_header, write_rows
from .source import Chunk
from .table import NOT_TEXT, PARQUET, OpenTable

type Write = Callable[[Chunk, Ints, *tuple[Floats, ...]], None]

# From here on, a double cannot hold every whole number.
_EXACT = 2.0**53


def check_output_format(path: FilePath) -> None:
    """Raise for a name that promises a format which is not written."""
    suffix, codec = split_suffix(path)
    if suffix in PARQUET and codec:
        raise ValueError(f"Parquet is compressed within. Name the output {Path(path).stem}.")
    if suffix in NOT_TEXT and suffix not in PARQUET:
        raise ValueError(f"Labels are not written as {suffix}. Name a .csv, .tsv or .parquet file.")


@contextmanager
def open_writer(
    draft: Path,
    name: FilePath,
    table: OpenTable,
    first: Chunk,
    read: Sequence[Column],
    added: Sequence[str],
) -> Iterator[Write]:
    """Give a function that writes a chunk of the table, with its labels and shares.

    Parquet takes its types from the `first` rows, and from the columns that were `read`.
    """
    suffix, _ = split_suffix(name)
    if suffix in PARQUET:
        layout = _Layout(table, first, read, added)
        with ParquetWriter(draft, layout.schema) as writer:
            yield lambda *rows: writer.write_table(layout.typed(*rows))
        return
    delimiter = "\t" if suffix == ".tsv" else ","
    with write_bytes(draft, name) as stream:
        write_header(stream, delimiter, table.source.header, added)
        yield lambda chunk, *labelled: write_rows(stream, delimiter, chunk.cells, *labelled)


class _Layout:
    """The types of a Parquet output: the file's own, and numbers where text was read as such."""

    def __init__(
        self, table: OpenTable, first: Chunk, read: Sequence[Column], added: Sequence[str]
    ) -> None:
        self.table = table
        self.parsed = {
            column.name: column
            for column in read
            if column.name not in table.source.typed
            and has_numbers(column)
            and not (np.abs(self._numbers(first, column)) >= _EXACT).any()
        }
        renamed = renamed_columns(table.names, added)
        names = [*(renamed.get(name, name) for name in table.names), *added]
        types = [self._cells(first.part(0, 1), name).type for name in table.names]
        types += [pa.int64(), *[pa.float64()] * (len(added) - 1)]
        self.schema = pa.schema(zip(names, types, strict=True))

    def typed(self, chunk: Chunk, labels: Ints, *shares: Floats) -> pa.Table:
        cells = [self._cells(chunk, name) for name in self.table.names]
        return pa.table(cells + added_columns(labels, *shares), self.schema.names).cast(self.schema)

    def _numbers(self, chunk: Chunk, column: Column) -> Floats:
        return np.asarray(read_column(chunk, column, self.table.spelling_of(column.name)))

    def _cells(self, chunk: Chunk, name: str) -> pa.Array:
        if name in self.parsed:
            numbers = pa.array(self._numbers(chunk, self.parsed[name]), from_pandas=True)
            return numbers.cast(pa.bool_()) if self.parsed[name].kind == "boolean" else numbers
        cells = chunk.column(name)
        stored = self.table.source.categories.get(name)
        if isinstance(stored, list):
            levels = pa.array(stored, cells.type)
            codes = pc.index_in(cells, levels)
            return pa.DictionaryArray.from_arrays(codes, levels, ordered=True)
        if stored is not None:
            coded = cells.dictionary_encode()
            is_ordered = stored == "ordered"
            return pa.DictionaryArray.from_arrays(
                coded.indices, coded.dictionary, ordered=is_ordered
            )
        return cells
