"""The input's rows with their labels, as CSV that is safe to open in a spreadsheet."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..._base.arrays import Floats, Ints
from .cells import matches
from .typed import as_text

LABEL_COLUMNS = ("cluster", "cluster_probability")
#: `predict` adds them all.
ADDED_COLUMNS = (*LABEL_COLUMNS, "outlier_score")

_PROBABILITY_DIGITS = 6
# Some spreadsheets take the full-width signs for the plain ones, and skip a leading tab.
_FORMULA = r"(?s)[\t\r].*|[\s\p{Zs}]*[=+@\-\x{FF1D}\x{FF0B}\x{FF20}\x{FF0D}].*"
# A sign before a number, however that is written, or before nothing, computes nothing.
_SIGNED_NUMBER = r" *[+-](\p{Sc}?[\d.,'\x{2019}\p{Zs}]+([eE][+-]?\d+)?[%\p{Sc}]?)?\s*"


def renamed_columns(names: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """New names for the input's columns that the added ones would clash with."""
    renamed = {}
    for name in [name for name in added if name in names]:
        renamed[name] = name
        while renamed[name] in names:
            renamed[name] += "_input"
    return renamed


def write_header(
    stream: BinaryIO, delimiter: str, header: Sequence[str], added: Sequence[str]
) -> None:
    """Write the input's header and the added names."""
    renamed = renamed_columns([cell.strip() for cell in header], added)
    cells = [*(renamed.get(cell.strip(), cell) for cell in header), *added]
    _write(stream, delimiter, [_defuse(pa.array([cell])) for cell in cells])


def write_rows(
    stream: BinaryIO, delimiter: str, cells: pa.Table, labels: Ints, *shares: Floats
) -> None:
    """Write rows; a negative label and a share of NaN are left empty."""
    columns = [_defuse(as_text(column.combine_chunks()).cast(pa.string())) for column in cells]
    _write(stream, delimiter, columns + added_columns(labels, *shares))


def added_columns(labels: Ints, *shares: Floats) -> list[pa.Array]:
    """With a null for a negative label, and for a share of NaN."""
    rounded = (pa.array(np.round(own, _PROBABILITY_DIGITS), mask=np.isnan(own)) for own in shares)
    return [pa.array(labels, mask=labels < 0), *rounded]


def _defuse(text: pa.Array) -> pa.Array:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    if _is_numeric(text):
        return text
    is_formula = matches(text, _FORMULA) & ~matches(text, _SIGNED_NUMBER)
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)


def _is_numeric(text: pa.Array) -> bool:
    """A cast is several times quicker than the patterns, but slow to fail: try one cell first."""
    try:
        return all(pc.all(pc.is_finite(t.cast(pa.float64()))).as_py() for t in (text[:1], text))
    except pa.ArrowInvalid:
        return False


def _write(stream: BinaryIO, delimiter: str, columns: list[pa.Array]) -> None:
    # Arrow quotes all text or none, and refuses the second where a cell needs quotes.
    table = pa.table(columns, names=[str(j) for j in range(len(columns))])

    def render(quoting: str) -> pa.Buffer:
        options = pa.csv.WriteOptions(
            include_header=False, delimiter=delimiter, quoting_style=quoting
        )
        pa.csv.write_csv(table, sink := pa.BufferOutputStream(), options)
        return sink.getvalue()

    try:
        text = render("none")
    except pa.ArrowInvalid:
        text = render("needed")
    stream.write(text)
