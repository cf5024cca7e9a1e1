"""Finding the header among a table's first rows, and naming the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ..._base.lookup import plain_spelling
from .cells import NUMBER, numeric_columns

Rows = Sequence[Sequence[str]]

#: Rows looked at to find the header; no title is longer.
HEAD_ROWS = 100
# The first cell of a line such as "Exported:,5 May", "# a comment" or Excel's "sep=;".
_REMARK = re.compile(r".*:|#+ .*|sep=.?", re.DOTALL)


class Header(NamedTuple):
    cells: list[str]  # one for each column of the rows below
    rows_above: int  # itself and any title
    is_numeric: list[bool]  # for each column, by the first rows


def find_header(rows: Rows, header_row: int | None) -> Header:
    """The given row, from 1; none for 0; or the first that names every column in use."""
    if not any("".join(row).strip() for row in rows):
        raise ValueError("The table is empty.")
    if header_row is None:
        header_row = _guess_header(rows) + 1
    elif header_row and not (0 < header_row <= len(rows) and _filled(rows[header_row - 1])):
        raise ValueError(f"--header-row is {header_row}, but that row is empty.")
    body = [row for row in rows[header_row:] if "".join(row).strip()]
    if header_row:
        cells = _widened(rows[header_row - 1], body)
    else:
        cells = [f"column_{j + 1}" for j in range(len(body[0]))]
    return Header(cells, header_row, numeric_columns(body, len(cells)))


def column_names(header: Sequence[str]) -> list[str]:
    """The names by which options and models know the columns."""
    names = [plain_spelling(cell) or f"column_{j + 1}" for j, cell in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"The header names {repeated[0]!r} more than once. Rename one of them.")
    return names


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell.strip().replace(",", ".")))


def _guess_header(rows: Rows) -> int:
    """Pass over titles and remarks, to the first row that fills every column in use."""
    filled = {position: used for position, used in enumerate(map(_filled, rows)) if used}
    remarks = {at for at, used in filled.items() if _REMARK.fullmatch(rows[at][used[0]].strip())}
    others = [used for position, used in filled.items() if position not in remarks]
    n_uses = Counter(column for used in others for column in used)
    # pandas and R leave the index unnamed.
    in_use = {column for column, count in n_uses.items() if column and 2 * count > len(others)}
    is_wide = 2 * sum(len(used) > 1 for used in others) >= len(others)

    # The last of each kind that could be the header, but for a better one.
    remark = None
    partial = None
    for position, used in filled.items():
        cells = _widened(rows[position], [rows[later] for later in filled if later > position])
        unnamed = in_use - set(_filled(cells))
        is_title = is_wide and len(used) == 1 and (len(cells), _filled(cells)) != (2, [1])
        if is_title or cells[0].startswith("sep="):
            continue
        if position in remarks:
            remark = None if unnamed else position
        elif unnamed:
            partial = position, max(unnamed)
        else:
            break
    else:
        raise ValueError("The table has no header. Give its row with --header-row, or 0 for none.")
    return _settle_header(rows, position, remark, partial)


def _settle_header(
    rows: Rows, position: int, remark: int | None, partial: tuple[int, int] | None
) -> int:
    """Row `position` is the first to fill every column in use, but it may be data.

    Above it may stand a `remark` that is as wide, or a `partial` row and the column that it lacks.
    """
    numbers = [cell for cell in rows[position] if is_number(cell)]
    is_data = bool(numbers) and not _count_up(numbers)
    if is_data and remark is not None:
        return remark
    is_all_text = not any(is_number(cell) for row in rows[position:] for cell in row)
    if partial is not None and (is_data or is_all_text):
        raise ValueError(
            f"Row {partial[0] + 1} has no name for column {partial[1] + 1}, so it may not be the "
            "header. Give the header's row number with --header-row."
        )
    if is_data:
        raise ValueError(
            f"Row {position + 1} holds the number {numbers[0]}, so it may not be the header. Give "
            f"--header-row 0 if there is none, or --header-row {position + 1} if this is it."
        )
    return position


def _filled(row: Sequence[str]) -> list[int]:
    return [position for position, cell in enumerate(row) if cell.strip()]


def _widened(header: Sequence[str], body: Rows) -> list[str]:
    """Add the name that is lacking where the rows end in a delimiter, or start with R's names."""
    wider = [row for row in body if len(row) == len(header) + 1]
    if 2 * len(wider) <= len(body):
        return list(header)
    if not any(row[-1].strip() for row in wider):
        return [*header, ""]
    names = [row[0] for row in wider]
    are_names = len(set(names)) == len(names) and not re.fullmatch(r"-?\d*\.\d+", names[-1])
    # Otherwise this is a title, and the next row the header.
    starts_with_data = any(map(is_number, body[0])) or not any(map(is_number, wider[-1]))
    return ["", *header] if are_names and starts_with_data else list(header)


def _count_up(numbers: list[str]) -> bool:
    """Whether these could be pandas' default names, or years."""
    if not all(number.isdecimal() for number in numbers):
        return False
    steps = [int(later) - int(earlier) for earlier, later in pairwise(numbers)]
    return set(steps) == {1} and (numbers[0] == "0" or len(numbers[0]) == 4 or len(steps) > 2)
