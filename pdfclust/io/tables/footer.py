"""Notes and totals below a table, which are no rows of it."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from ..._base.arrays import Floats
from .cells import Spelling, could_be_number, numeric_columns
from .source import Chunk, Source
from .typed import as_text

#: No footer is longer.
FOOTER_ROWS = 30
# The last rows are held back until the end is known: a footer, and enough rows to judge it by.
_TAIL_ROWS = 200
# In a wide table, only as many of them are judged as hold this many cells.
_TAIL_CELLS = 20_000
# A total is the sum of the rows above it, but for the rounding of what is shown.
_TOTAL_RTOL = 1e-3
_LABELLED_RTOL = 2e-2
# With fewer rows, one can be the sum of the others by chance.
_FEWEST_ABOVE_TOTAL = 10

_LABEL = re.compile(r"(?is)#+ .*|[*©†].*|---.*|\(\d+ rows?\)|[^:]{1,30}:( .*)?|(sources?|notes?)")
_TOTAL = re.compile(r"(?i)(grand |sub-?)?totals?\b.*|(sum|summe|gesamt|totale|mean|average|all):?")


def is_total_label(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(cell.strip()))


def is_note(cells: Sequence[str], is_numeric: Sequence[bool]) -> bool:
    """Whether a row that is not blank reads as a remark, such as "Source: our survey"."""
    filled = [(position, cell.strip()) for position, cell in enumerate(cells) if cell.strip()]
    numeric = {position for position, flag in enumerate(is_numeric) if flag}
    start, text = filled[0]
    if could_be_number(text):
        return False
    has_numbers = any(position in numeric and could_be_number(cell) for position, cell in filled)
    is_misplaced = start in numeric
    is_partial = len(filled) != len(is_numeric)
    if _LABEL.fullmatch(text):
        return is_misplaced or (is_partial and (text.endswith(":") or not has_numbers))
    # A remark that delimiters have cut up has no gaps, so this is a row with missing values.
    last_filled, _ = filled[-1]
    has_gaps = 1 < len(filled) <= last_filled
    if has_numbers or has_gaps or not numeric:
        return False
    n_words = len(re.split(r"[\s/]+", text))
    if is_misplaced:
        return is_partial or (len(filled) == 1 and n_words > 1)
    # A name alone, as long as "Mary Ann Lee", is a row whose values are missing.
    return is_partial and n_words >= (4 if len(cells) == len(is_numeric) else 2)


def skipped_row(cells: Sequence[str], what: str) -> str:
    """The summary's line on a row below the table."""
    text = " ".join(" ".join(cells).split())
    return f"Skipped below the table, as {what}: {text[:60]!r}"


def without_footer(
    chunks: Iterator[Chunk],
    source: Source,
    spelling: Spelling,
    read_again: Callable[[], Iterator[Chunk]],
) -> Iterator[Chunk]:
    """The chunks up to the last row of data. What is skipped is noted in `source`."""
    held = next(chunks)
    for chunk in chunks:
        held = Chunk.join([held, chunk])
        if (n_free := len(held.cells) - _TAIL_ROWS) > 0:
            yield held.part(0, n_free)
            held = held.part(n_free)
    n_judged = np.clip(_TAIL_CELLS // len(source.header), 2 * FOOTER_ROWS, _TAIL_ROWS)
    last = held.part(max(len(held.cells) - int(n_judged), 0))
    tail = _Tail(last, spelling, read_again, has_notes=not source.is_columnar)
    n_rows = len(tail.rows)
    end = n_rows
    notes: list[str] = []
    for position in range(n_rows - 1, max(n_rows - 1 - FOOTER_ROWS, 0), -1):
        cells = tail.rows[position]
        if not "".join(cells).strip():
            end = position if notes else end  # blank rows go only with a footer
        elif what := tail.describe(position):
            end = position
            notes.insert(0, skipped_row(cells, what))
        else:
            break
    if n_empty := n_rows - end - len(notes):
        notes.append(f"Skipped below the table, as empty: {n_empty} row{'s' * (n_empty > 1)}")
    source.notes.extend(notes)
    yield held.part(0, len(held.cells) - (n_rows - end))


class _Tail:
    """The last rows of a table, as text and as numbers."""

    def __init__(
        self,
        chunk: Chunk,
        spelling: Spelling,
        read_again: Callable[[], Iterator[Chunk]],
        has_notes: bool,
    ) -> None:
        self.has_notes = has_notes
        self.first_row = chunk.first_row
        self.spelling = spelling
        self.read_again = read_again
        # All cells as one column, as a call for each is slow in a wide table.
        n_rows, width = chunk.cells.shape
        columns = [as_text(column.combine_chunks()).cast(pa.string()) for column in chunk.cells]
        cells = pa.concat_arrays(columns)
        texts = spelling.text(cells).fill_null("").to_numpy(zero_copy_only=False)
        self.rows = texts.reshape(width, n_rows).T.tolist()
        self.is_numeric = numeric_columns(self.rows, width)
        numbers = spelling.numbers(spelling.values(cells)).reshape(width, n_rows).T
        self.numbers = np.where(self.is_numeric, numbers, np.nan)

    def describe(self, position: int) -> str | None:
        """What a row is, unless it is data."""
        if self._is_total(position):
            return "totals"
        reads_as_note = self.has_notes and is_note(self.rows[position], self.is_numeric)
        if reads_as_note and not self._repeats_a_level(position):
            return "a note"
        return None

    def _repeats_a_level(self, position: int) -> bool:
        """Whether a cell after the first is a category that its column of data holds too."""
        cells = self.rows[position]
        first, *later = (column for column, cell in enumerate(cells) if cell.strip())
        if cells[first].rstrip().endswith(":"):  # as in "Region:,north"
            return False
        return any(
            row[column] == cells[column] and not is_note(row, self.is_numeric)
            for column in later
            if not self.is_numeric[column]
            for row in self.rows[:position]
        )

    def _is_total(self, position: int) -> bool:
        above = self.numbers[:position]
        own = self.numbers[position]
        is_given = ~np.isnan(own)
        labelled = [
            column
            for column, cell in enumerate(self.rows[position])
            if is_total_label(cell) and all(row[column] != cell for row in self.rows[:position])
        ]
        if labelled and (self.is_numeric[labelled[0]] or not is_given.any()):
            return self.has_notes and any(self.is_numeric)
        # Summing takes a second pass over the file, so a row must first stand out.
        stands_out = (np.abs(own) > 2 * np.nan_to_num(np.abs(above)).max(axis=0)).any()
        if not (labelled or (stands_out and position >= _FEWEST_ABOVE_TOTAL)):
            return False
        total, count = self._sums_above(position)
        if labelled:
            expected = np.array([total, total / count.clip(1)])
            agrees = np.isclose(own, expected, _LABELLED_RTOL, 0).any(axis=0)
            return bool(2 * (agrees & (own != 0)).sum() >= max((is_given & (own != 0)).sum(), 1))
        return bool(np.isclose(own, total, _TOTAL_RTOL, 0)[is_given].all())

    def _sums_above(self, position: int) -> tuple[Floats, Floats]:
        total, count = np.zeros((2, self.numbers.shape[1]))
        # An earlier line of totals or means is no part of the sum.
        while position > 1 and any(map(is_total_label, self.rows[position - 1][:1])):
            position -= 1
        for chunk in self.read_again():
            numbers = self._numbers(chunk)[: max(self.first_row + position - chunk.first_row, 0)]
            total += np.nansum(numbers, axis=0)
            count += (~np.isnan(numbers)).sum(axis=0)
        return total, count

    def _numbers(self, chunk: Chunk) -> Floats:
        numbers = np.full(chunk.cells.shape, np.nan)
        for position in np.flatnonzero(self.is_numeric).tolist():
            cells = chunk.cells.column(position).combine_chunks()
            numbers[:, position] = self.spelling.numbers(self.spelling.values(cells))
        return numbers
