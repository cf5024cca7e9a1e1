"""Finding the header among a table's first rows, and naming the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from .cells import NUMBER, level_key

Rows = Sequence[Sequence[str]]

#: Rows looked at to find the header; no title is longer.
HEAD_ROWS = 100


def find_header(rows: Rows, header_row: int | None) -> tuple[list[str], int]:
    """Return the header's cells, and the number of rows above the data."""
    filled = [[bool(cell.strip()) for cell in row] for row in rows]
    if not any(map(any, filled)):
        raise ValueError("The table is empty.")
    if header_row == 0:
        return [f"column_{j + 1}" for j in range(len(next(filter(None, rows))))], 0
    if header_row is not None:
        if not (0 < header_row <= len(rows) and any(filled[header_row - 1])):
            raise ValueError(f"--header-row is {header_row}, but that row is empty.")
        return list(rows[header_row - 1]), header_row
    # A title is alone in its row, where most rows have more. So is the name beside a row index.
    is_wide = 2 * sum(sum(row) > 1 for row in filled) >= sum(map(any, filled))
    candidates = (
        number
        for number, row in enumerate(filled)
        if any(row)
        and not (is_wide and sum(row) == 1 and row != [False, True])
        and not rows[number][0].startswith("sep=")
    )
    position = next(candidates, None)
    if position is None:
        raise ValueError("The table has no header.")
    header = list(rows[position])
    unnamed = [
        j
        for j, is_named in enumerate(filled[position])
        if not is_named and any(row[j : j + 1] == [True] for row in filled[position:])
    ]
    if unnamed and (unnamed != [0] or len(header) == 1):  # pandas and R leave the index unnamed
        raise ValueError(
            f"Row {position + 1} has no name for column {unnamed[-1] + 1}, so it may not be the "
            "header. Give the header's row number with --header-row."
        )
    numbers = [cell for cell in header if re.fullmatch(NUMBER, cell.strip().replace(",", "."))]
    if numbers and not _count_up(numbers):
        raise ValueError(
            f"Row {position + 1} holds the number {numbers[0]}, so it may not be the header. Give "
            f"--header-row 0 if there is none, or --header-row {position + 1} if this is it."
        )
    return header, position + 1


def column_names(header: Sequence[str]) -> list[str]:
    """The names by which options and models know the columns."""
    names = [level_key(cell) or f"column_{j + 1}" for j, cell in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"The header names {repeated[0]!r} more than once. Rename one of them.")
    return names


def _count_up(numbers: list[str]) -> bool:
    """Whether these could be pandas' default names, or years."""
    if not all(number.isdecimal() for number in numbers):
        return False
    steps = [int(later) - int(earlier) for earlier, later in pairwise(numbers)]
    return set(steps) == {1} and (numbers[0] == "0" or len(numbers[0]) == 4 or len(steps) > 2)
