"""What each format's reader gives, and the pieces in which the rows are handled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

# More text than this needs offsets of 64 bits.
_MOST_TEXT_BYTES = 2**30


@dataclass
class Source:
    """An open table. Its batches have the columns `header.column_names(header)`."""

    header: list[str]  # as written
    rows_above: int  # the header and any title
    batches: Callable[[], Iterator[pa.RecordBatch]]
    delimiter: str | None = None
    #: The columns whose types and nulls the file states. The others hold text to be interpreted.
    typed: frozenset[str] = frozenset()
    #: The file's categories: "nominal", "ordered", or the levels in order.
    categories: dict[str, Any] = field(default_factory=dict)
    index: list[str] = field(default_factory=list)
    is_columnar: bool = False  # written by a program, so with no remarks among its rows
    #: Lines for the summary. Those on the end of the file come once it has been read.
    notes: list[str] = field(default_factory=list)

    def note(self, line: str) -> None:
        if line not in self.notes:  # the rows may be read twice
            self.notes.append(line)


class Chunk(NamedTuple):
    """Consecutive rows of a table."""

    cells: pa.Table
    first_row: int  # its number in the file, from 1

    def column(self, name: str) -> pa.Array:
        column = self.cells[name]
        if pa.types.is_string(column.type) and column.get_total_buffer_size() > _MOST_TEXT_BYTES:
            column = column.cast(pa.large_string())
        return column.combine_chunks()

    def part(self, start: int, stop: int | None = None) -> Chunk:
        return Chunk(self.cells[start:stop], self.first_row + start)

    @classmethod
    def join(cls, chunks: list[Chunk]) -> Chunk:
        return cls(pa.concat_tables(chunk.cells for chunk in chunks), chunks[0].first_row)
