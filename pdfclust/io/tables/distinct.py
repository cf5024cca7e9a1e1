"""A column as its distinct cells, so that text which repeats is judged and parsed only once."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._base.arrays import Ints
from .source import Chunk
from .typed import is_text

# Finding the distinct cells pays if no more than this share of the first few differ.
_PROBED_CELLS = 200
_MOST_DISTINCT = 0.6


class DistinctCells(NamedTuple):
    """Where few cells repeat, or they are no text, `cells` is simply the whole column."""

    name: str
    first_row: int  # its number in the file
    cells: pa.Array
    position: Ints | None  # of each row's cell among those; None for the whole column

    @classmethod
    def of(cls, chunk: Chunk, name: str) -> DistinctCells:
        column = chunk.cells[name]
        head = column[:_PROBED_CELLS]
        if not is_text(column.type) or len(pc.unique(head)) > _MOST_DISTINCT * len(head):
            return cls(name, chunk.first_row, chunk.column(name), None)
        coded = column.cast(pa.large_string()).dictionary_encode("encode").combine_chunks()
        return cls(name, chunk.first_row, coded.dictionary, coded.indices.to_numpy())

    @property
    def n_rows(self) -> int:
        return len(self.cells if self.position is None else self.position)

    def by_row(self, by_cell: np.ndarray) -> np.ndarray:
        """Give each row the entry of its cell."""
        return by_cell if self.position is None else by_cell.take(self.position)

    def count_missing(self, values: pa.Array) -> int:
        """The rows whose cell has a null among these `values`, one for each cell."""
        if self.position is None or not values.null_count:
            return int(values.null_count)
        return int(np.count_nonzero(self.by_row(values.is_null().to_numpy(zero_copy_only=False))))

    def row_of(self, is_sought: np.ndarray) -> int:
        """The number in the file of the first row that holds one of these cells."""
        return self.first_row + int(self.by_row(is_sought).argmax())
