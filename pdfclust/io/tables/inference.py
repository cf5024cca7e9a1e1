"""What an undeclared column holds, and whether it is fit to cluster on."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._base.arrays import Floats, Ints
from .cells import Spelling, matches
from .distinct import DistinctCells
from .typed import is_plain_number, is_text, measure_of

# Cells, evenly spread over a column, that tell numbers from text.
_PROBED_CELLS = 5000
# Text with more levels names things rather than sorts them; the clustering pools all but 40.
_MOST_LEVELS = 100
# A column may lack this share of its values; less, if each gap costs its whole row.
_MOST_MISSING = 0.9
_MOST_MISSING_DROPPED = 0.5
# A level is a word or a few. Text that averages more than this is prose.
_MOST_WORDS = 6
# Among whole numbers of several widths, fewer leading zeros than this are slips of typing.
_PADDED_SHARE = 0.1
# Identifiers are this nearly all different; the slack allows for a few repeated rows.
_DISTINCT_SHARE = 0.95
# Fewer whole numbers than this can be all different, and rising or evenly spread, by chance.
_FEWEST_RISING = 10
_FEWEST_SPREAD = 50
# Random identifiers lie this near a uniform law (Kolmogorov's distance); a bell shape does not.
_MOST_UNEVEN = 0.15
# Different whole numbers that all have the same number of digits, this many or more, are codes.
_CODE_DIGITS = 7

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|guid|identifier)$|^id[\W_]|^(index|idx|row|key|#)$)"
    r"|[a-z](Id|ID)$|^Unnamed: \d+$|^__index_level_\d+__$"
)
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_OR_TIME = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?)([T ,].*)?|\d\d?:\d\d.*"
    rf"|\d\d?[-. ]+{_MONTH}[-., ]+\d\d.*|{_MONTH}\.? \d\d?,? \d{{4}}.*"
)
# A number as people dress it: 1,200.50, $3, (4), 5 kg, 6%, <0.1.
_DRESSED_NUMBER = (
    r"([\p{Sc}\p{Zs}\p{Pd}\p{Sm}\p{Cf}('\x22]|USD|EUR|GBP|CHF|JPY)*[.,]?\d[\d.,'\x{2019}\p{Zs}]*"
    r"([eE][+-]?\d+)?[^\d]{0,6}|(?i:[+-]?inf(inity)?)"
)
_FRACTION = re.compile(r"-?\d+[.,]\d+")
_ORDINAL = r"\d+(st|nd|rd|th).*"


class Verdict(NamedTuple):
    """A column's kind, and any reason to leave it out unless it is asked for."""

    kind: str
    objection: str | None = None
    numbers: Floats | None = None  # if every cell has been parsed on the way


def infer(
    column: DistinctCells, spelling: Spelling, category: str | None, takes_gaps: bool
) -> Verdict:
    """Judge a whole column. `category` is its kind, if the file stores it as one."""
    verdict = _judge_plain(column, spelling) if category is None else None
    verdict = verdict or _judge(column, spelling, category, takes_gaps)
    if verdict.objection != "empty" and _IDENTIFIER_NAME.search(column.name):
        return verdict._replace(objection="an identifier, by its name")
    return verdict


def _judge_plain(column: DistinctCells, spelling: Spelling) -> Verdict | None:
    """Fractions and nothing else, the commonest column, need no search for gaps or patterns."""
    cells = column.cells
    if spelling.is_typed:
        may_be_plain = pa.types.is_floating(cells.type)
    else:
        may_be_plain = is_text(cells.type) and _FRACTION.fullmatch(cells[0].as_py() or "")
    numbers = spelling.bare_numbers(cells) if may_be_plain else None
    if numbers is None:
        return None
    return _judge_numbers(column.by_row(numbers), column.n_rows, cells.type)


def _judge(
    column: DistinctCells, spelling: Spelling, category: str | None, takes_gaps: bool
) -> Verdict:
    cells = column.cells
    values = spelling.values(cells)
    has_no_values = values.null_count == len(values)
    has_levels = category is not None or (spelling.is_typed and is_text(cells.type))
    # Among levels, texts such as "None" and "-" are values.
    if has_no_values and not (has_levels and spelling.text(cells).drop_null()):
        return Verdict("continuous", "empty")
    if category is not None:
        verdict = _judge_levels(column, spelling)._replace(kind=category)
    elif not is_text(cells.type):
        verdict = _judge_typed(cells.type, values, spelling)
    elif has_no_values:  # only levels such as "NA" and "-"
        verdict = _judge_levels(column, spelling)
    else:
        verdict = _judge_text(column, values, spelling)
        # Stored text is a category. With too many values for one, it may be numbers saved as text.
        if has_levels and verdict.kind != "nominal":
            as_levels = _judge_levels(column, spelling)
            verdict = verdict if as_levels.objection else as_levels

    most_missing = column.n_rows * (_MOST_MISSING if takes_gaps else _MOST_MISSING_DROPPED)
    is_sparse = column.count_missing(values) > most_missing
    if is_sparse and verdict.kind == "nominal":
        is_sparse = column.count_missing(spelling.text(cells)) > most_missing
    if is_sparse:
        return verdict._replace(objection=verdict.objection or "mostly missing")
    return verdict


def _judge_typed(kind: pa.DataType, values: pa.Array, spelling: Spelling) -> Verdict:
    if pa.types.is_boolean(kind):
        return Verdict("boolean")
    if measure := measure_of(kind):
        return Verdict("continuous", None if measure == "durations" else "dates or times")
    if not is_plain_number(kind):
        return Verdict("nominal", "neither numbers nor text")
    return _judge_numbers(spelling.numbers(values), len(values) - values.null_count, kind)


def _judge_text(column: DistinctCells, values: pa.Array, spelling: Spelling) -> Verdict:
    """Text that is mostly numbers counts as numbers, to fail when read."""
    present = column.by_row(np.arange(len(values)))  # for each row that has one, its value
    if values.null_count:
        present = present[values.is_valid().to_numpy(zero_copy_only=False)[present]]
    probe = pc.unique(values.take(present[:: len(present) // _PROBED_CELLS + 1]))
    if matches(probe, "(?i:true|false)").all():
        return Verdict("boolean")
    if matches(probe, _DATE_OR_TIME).mean() > 0.5:
        return Verdict("nominal", "dates or times")
    if matches(probe, r"\d+").all() and _are_padded_codes(values, present):
        levels = pc.unique(values.drop_null())
        return Verdict("nominal", _text_objection(levels, len(present), "codes with leading zeros"))
    if (matches(probe, _DRESSED_NUMBER) & ~matches(probe, _ORDINAL)).mean() >= 0.5:
        return _judge_numbers(column.by_row(spelling.numbers(values)), len(present), values.type)
    return _judge_levels(column, spelling)


def _judge_levels(column: DistinctCells, spelling: Spelling) -> Verdict:
    texts = spelling.text(column.cells)
    n_present = column.n_rows - column.count_missing(texts)
    levels = pc.unique(texts.drop_null())
    return Verdict("nominal", _text_objection(levels, n_present, "an identifier or free text"))


def _are_padded_codes(digits: pa.Array, present: Ints) -> bool:
    padded_share = matches(digits, r"0\d+")[present].mean()
    is_one_width = len(pc.unique(pc.utf8_length(digits).drop_null())) == 1
    return bool(padded_share > (0 if is_one_width else _PADDED_SHARE))


def _text_objection(levels: pa.Array, n_present: int, meaning: str) -> str | None:
    if len(levels) == 1:
        return "the same text in every row"
    if len(levels) > min(_MOST_LEVELS, max(n_present / 2, 2)):
        return f"{meaning} ({len(levels):,} different values)"
    n_spaces = pc.mean(pc.count_substring(levels, " ")).as_py()
    return "free text" if n_spaces + 1 > _MOST_WORDS else None


def _judge_numbers(numbers: Floats, n_present: int, stored_as: pa.DataType) -> Verdict:
    is_number = ~np.isnan(numbers)
    found = numbers if is_number.all() else numbers[is_number]
    complete = numbers if len(found) == n_present else None
    if not len(found) or found[0] % 1 or (found != np.rint(found)).any():
        return Verdict("continuous", None, complete)
    kind = "integer" if is_text(stored_as) or pa.types.is_integer(stored_as) else "continuous"
    return Verdict(kind, _integer_objection(found), complete)


def _integer_objection(numbers: Floats) -> str | None:
    distinct = np.unique(numbers)
    size = len(distinct)
    low = distinct[0]
    high = distinct[-1]
    if size < max(_DISTINCT_SHARE * len(numbers), 3):
        return None
    if np.mean(np.diff(distinct) == 1) > 0.5:
        return "an identifier (running numbers)"
    if size < _FEWEST_RISING or low < 0:
        return None
    unevenness = abs((distinct - low) / (high - low) - np.linspace(0, 1, size)).max()
    is_even = unevenness < min(_MOST_UNEVEN, 2 / np.sqrt(size))
    is_rising = (np.diff(numbers) >= 0).all()
    is_code = len(f"{low:.0f}") == len(f"{high:.0f}") >= _CODE_DIGITS
    if is_code or (is_even and (is_rising or size >= _FEWEST_SPREAD)):
        return "an identifier (whole numbers, all different)"
    return None
