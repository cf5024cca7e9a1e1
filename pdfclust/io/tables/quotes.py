"""Stray quotes, which make one cell of all the rows between them and leave the file valid CSV."""

import re

import numpy as np
import pyarrow as pa

from .cells import could_be_number, matches
from .header import is_number


def find_runaway_cell(
    batch: pa.RecordBatch, delimiter: str, is_numeric: list[bool]
) -> tuple[int, str] | None:
    """The row and the first line of a cell whose lines read as rows of the table, if any."""
    n_marks = min(batch.num_columns - 1, 100)
    for position, column in enumerate(batch.columns):
        text = column.buffers()[2]
        raw = b"" if text is None else text.to_pybytes()
        if b"\n" not in raw and b"\r" not in raw:  # far quicker than any pattern
            continue
        has_marks = matches(column, rf"(?s)(.*\Q{delimiter}\E){{{n_marks}}}.*")
        for row in np.flatnonzero(has_marks & matches(column, r"(?s).*[\r\n].*")).tolist():
            lines = [line for line in column[row].as_py().splitlines() if line]
            if _are_rows(lines, position, delimiter, is_numeric):
                return row, lines[0]
    return None


def holds_rows(name: str) -> bool:
    """Whether a cell of a header or a title runs on into lines of delimited numbers."""
    rows = [re.split(r"[,;|\t]", line) for line in name.splitlines()[1:]]
    return sum(is_number(cell) for cells in rows if len(cells) > 1 for cell in cells) > 1


def _are_rows(lines: list[str], position: int, delimiter: str, is_numeric: list[bool]) -> bool:
    """Whether the lines end the row of a cell in this column, and go on as further rows."""
    if len(lines) < 2:
        return False
    rows = [line.split(delimiter) for line in lines[1:]]
    width = len(is_numeric)
    fits = [
        len(cells) == (position + 1 if number == len(rows) else width)
        and all(
            could_be_number(cell)
            for cell, holds_numbers in zip(cells, is_numeric, strict=False)
            if holds_numbers
        )
        for number, cells in enumerate(rows, 1)
    ]
    return 2 * sum(fits) >= len(fits)
