"""The meaning of a cell: missing, a number, or true or false."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._base.arrays import Bools, Floats
from .typed import as_floats, as_text, is_plain_number, is_quantity, is_text

#: How R, pandas, databases and spreadsheets write a missing value.
MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A", r"\N")
# These can be categories, so they are missing only among numbers and truth values.
_NO_NUMBER = ("-", "\u2013", "\u2014", ".", "?", "None", "none", "na", "#DIV/0!", "#VALUE!")

NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_NUMBER_LIKE = re.compile(r"[^\w#*]{0,3}\d[\d.,'\u2019\s]*([eE][+-]?\d+)?[^\d:]{0,4}")
# Enough to outvote a few odd cells, and quick in a table of many columns.
_JUDGED_ROWS = 30
# 1,234 or 1.234: a whole number or a fraction, depending on the country.
_AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
# What may separate thousands, under each decimal mark.
_GROUP_MARKS = {".": "[, '\u2019\u00a0\u202f]", ",": "[. '\u2019\u00a0\u202f]"}


def matches(text: pa.Array, pattern: str) -> Bools:
    """Whether each whole cell matches; a null does not."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$")
    return found.fill_null(False).to_numpy(zero_copy_only=False)


class Spelling(NamedTuple):
    """How one file writes its values."""

    missing: Sequence[str] | None = None  # as the user gave them
    decimal: str = "."
    is_stated: bool = False  # the user gave the mark, so 1,234 and 1.234 are not in doubt
    is_typed: bool = False  # the column has real nulls, so "NA" and "" are text like any other

    @property
    def markers(self) -> Sequence[str]:
        """The texts that mean no value, even among categories."""
        if self.missing is not None:
            return self.missing
        return () if self.is_typed else MISSING

    def text(self, cells: pa.Array, also_missing: Sequence[str] = ()) -> pa.Array:
        """The cells as text without surrounding space, and null where missing."""
        trimmed = pc.utf8_trim_whitespace(as_text(cells))
        markers = [*self.markers, *also_missing, *([] if self.is_typed else [""])]
        is_missing = pc.is_in(trimmed, pa.array(markers, pa.string()))
        return pc.if_else(is_missing, None, trimmed) if pc.any(is_missing).as_py() else trimmed

    def values(self, cells: pa.Array) -> pa.Array:
        """As `text`, for a column that holds no categories; or doubles, if the file says so."""
        if not is_quantity(cells.type):
            values = self.text(cells, ("", *MISSING, *_NO_NUMBER))
        elif is_plain_number(cells.type):
            infinities = [float(marker) for marker in self.markers if marker in ("inf", "-inf")]
            values = as_floats(cells)
            if infinities:
                values = pc.if_else(pc.is_in(values, pa.array(infinities)), None, values)
        else:
            return as_floats(cells)
        numerals = [marker for marker in self.markers if any(map(str.isdigit, marker))]
        if numerals:  # -99 also stands for -99.0
            codes = self.numbers(pa.array(numerals))
            values = pc.if_else(np.isin(self.numbers(values), codes), None, values)
        return values

    def numbers(self, values: pa.Array) -> Floats:
        """The finite numbers, with NaN for nulls and for all other text."""
        try:
            parsed = self._with_points(values).cast(pa.float64())
        except pa.ArrowInvalid:
            values = pc.replace_substring(values, "\u2212", "-")  # the typeset minus
            values = self._with_points(self._ungrouped(values))
            parsed = pc.if_else(matches(values, NUMBER), values, None).cast(pa.float64())
        numbers = parsed.to_numpy(zero_copy_only=False)
        is_finite = np.isfinite(numbers)
        return numbers if is_finite.all() else np.where(is_finite, numbers, np.nan)

    def bare_numbers(self, cells: pa.Array) -> Floats | None:
        """The numbers, if every cell is a finite one and nothing else; else None."""
        if self.missing is not None:
            return None
        try:
            numbers = self._with_points(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None
        return numbers if np.isfinite(numbers).all() else None

    def _with_points(self, values: pa.Array) -> pa.Array:
        if self.decimal == "." or not is_text(values.type):
            return values
        # A point is no decimal mark here, so it must not survive into a number.
        return pc.replace_substring(pc.replace_substring(values, ".", "_"), ",", ".")

    def _ungrouped(self, values: pa.Array) -> pa.Array:
        is_grouped = matches(values, _grouped(self.decimal) + rf"([{self.decimal}]\d*)?")
        if not self.is_stated:
            is_grouped &= ~matches(values, _AMBIGUOUS)
        ungrouped = pc.replace_substring_regex(values, _GROUP_MARKS[self.decimal], "")
        return pc.if_else(is_grouped, ungrouped, values)


def _grouped(decimal: str) -> str:
    return rf"[+-]?[1-9]\d{{0,2}}({_GROUP_MARKS[decimal]}\d{{3}})+"


def could_be_number(cell: str) -> bool:
    """Whether one cell would not be out of place among numbers, however those are written."""
    return cell.strip() in ("", *MISSING, *_NO_NUMBER) or bool(_NUMBER_LIKE.fullmatch(cell.strip()))


def numeric_columns(rows: Sequence[Sequence[str]], width: int) -> list[bool]:
    """Whether each column of a few rows holds mostly numbers."""
    balance = [0] * width
    for row in rows[:: len(rows) // _JUDGED_ROWS + 1]:
        for position, cell in enumerate(row[:width]):
            if _NUMBER_LIKE.fullmatch(cell.strip()):
                balance[position] += 1
            elif not could_be_number(cell):
                balance[position] -= 1
    return [lead > 0 for lead in balance]


def truth_values(values: pa.Array) -> Floats:
    """1 for true and 0 for false, with NaN for nulls and for all other text."""
    if not is_text(values.type):
        numbers = values.to_numpy(zero_copy_only=False)
        return np.where((numbers == 0) | (numbers == 1), numbers, np.nan)
    words = pa.array(["false", "true", "no", "yes", "0", "1", "0.0", "1.0"])
    return pc.index_in(pc.utf8_lower(values), words).to_numpy(zero_copy_only=False) % 2.0


def decimal_mark(columns: Sequence[pa.ChunkedArray], is_comma_likely: bool) -> str:
    """The mark that most cells use in a way that cannot be a separator of thousands."""
    pieces = [piece for column in columns for piece in column.cast(pa.string()).chunks]
    text = pc.utf8_trim_whitespace(pa.chunked_array(pieces, pa.string()).combine_chunks())
    if not (is_comma_likely or pc.any(pc.match_substring(text, ",")).as_py()):
        return "."
    is_ambiguous = matches(text, _AMBIGUOUS)
    points, commas = (
        (matches(text, rf"([+-]?\d*|{_grouped(mark)})[{mark}]\d+([eE].\d+)?") & ~is_ambiguous).sum()
        for mark in ".,"
    )
    if is_comma_likely and is_ambiguous.any() and not (points or commas):
        raise ValueError(
            f"{text[is_ambiguous.argmax()].as_py()!r} may be a fraction or a number in the "
            "thousands. Give --decimal . or --decimal , to say which mark starts a fraction."
        )
    return "," if commas > points else "."
