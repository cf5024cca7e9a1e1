"""The meaning of a cell's text: missing, a number, or true or false."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.arrays import Bools, Floats

#: How R, pandas, databases and spreadsheets write a missing value.
MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A", r"\N")
# These can be categories, so they are missing only among numbers and truth values.
_NO_NUMBER = ("-", "\u2013", "\u2014", ".", "?", "None", "none", "na", "#DIV/0!", "#VALUE!")

NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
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

    missing: Sequence[str] = MISSING
    decimal: str = "."
    is_stated: bool = False  # the user gave the mark, so 1,234 and 1.234 are not in doubt

    def text(self, cells: pa.Array, also_missing: Sequence[str] = ()) -> pa.Array:
        """The cells without surrounding space, and null where missing."""
        trimmed = pc.utf8_trim_whitespace(cells)
        is_missing = pc.is_in(trimmed, pa.array(["", *self.missing, *also_missing]))
        return pc.if_else(is_missing, None, trimmed) if pc.any(is_missing).as_py() else trimmed

    def values(self, cells: pa.Array) -> pa.Array:
        """As `text`, for a column that holds no categories."""
        values = self.text(cells, MISSING + _NO_NUMBER)
        codes = self.numbers(pa.array(self.missing, pa.string()))
        if np.isfinite(codes).any():  # -99 also stands for -99.0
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
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def _with_points(self, values: pa.Array) -> pa.Array:
        if self.decimal == ".":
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


def level_key(level: object) -> str:
    """One spelling for texts that look the same, whatever their spaces and accents are made of."""
    return unicodedata.normalize("NFC", " ".join(str(level).split()))


def truth_values(values: pa.Array) -> Floats:
    """1 for true and 0 for false, with NaN for nulls and for all other text."""
    words = pa.array(["false", "true", "no", "yes", "0", "1", "0.0", "1.0"])
    return pc.index_in(pc.utf8_lower(values), words).to_numpy(zero_copy_only=False) % 2.0


def decimal_mark(columns: Sequence[pa.Array], is_comma_likely: bool) -> str:
    """The mark that most cells use in a way that cannot be a separator of thousands."""
    text = pc.utf8_trim_whitespace(pa.concat_arrays(list(columns)))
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
