"""Cells as the values that a model takes. Fitting and predicting both read them here."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, cast, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from ..._base.arrays import Floats, Ints
from ..._base.columns import Column, Kind
from ..._base.lookup import plain_spelling
from ..._base.threads import map_in_threads
from .cells import Spelling, truth_values
from .distinct import DistinctCells
from .inference import Verdict, infer
from .source import Chunk
from .table import OpenTable
from .typed import as_text, measure_of

# A rough count of arithmetic steps.
_COST_PER_CELL = 100
# A shorter column spends its time in Python, where threads only wait for each other.
_THREADED_ROWS = 20_000


class Selection(NamedTuple):
    """The columns to cluster on, and why each of the others is left out."""

    frame: pd.DataFrame  # with NaN where a value is missing
    kinds: dict[str, Any]  # as `discrete_features` takes them
    left_out: dict[str, str]


class _Read(NamedTuple):
    kind: str | list[str]
    values: Floats | pd.Categorical


def select_columns(
    table: OpenTable,
    chunk: Chunk,
    declared: Mapping[str, str | Sequence[str]],
    chosen: Sequence[str],
    left_out: Mapping[str, str],
    takes_gaps: bool,
) -> Selection:
    """Read every column that is not `left_out`, unless it looks unfit and was not asked for."""
    values = {}
    kinds = {}
    left_out = dict(left_out)
    names = [name for name in table.names if name not in left_out]

    def read(name: str) -> _Read | str:
        return _read(table, chunk, name, declared.get(name), name in chosen, takes_gaps)

    cost = _COST_PER_CELL * len(chunk.cells)
    n_jobs = None if len(chunk.cells) >= _THREADED_ROWS else 1
    columns = map_in_threads(read, names, cost, n_jobs, "Reading columns")
    for name, column in zip(names, columns, strict=True):
        if isinstance(column, str):
            left_out[name] = column
        else:
            kinds[name], values[name] = column
    if not values:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(left_out.items())[:10])
        raise ValueError(
            f"No column is left to cluster on ({reasons}). Name some with --columns, or check "
            "--delimiter."
        )
    return Selection(pd.DataFrame(values, copy=False), kinds, left_out)


def read_described(
    table: OpenTable, chunk: Chunk, names: Sequence[str], declared: Mapping[str, Any]
) -> tuple[pd.DataFrame, list[Column]]:
    """Columns to profile, read as they would be to cluster on, and the kinds that they have."""
    columns: dict[str, Any] = {}
    kinds = []
    for name in names:
        kind, values = cast(_Read, _read(table, chunk, name, declared.get(name), True, True))
        is_text = isinstance(values, pd.Categorical)
        kinds.append(Column(name, "nominal" if is_text else cast(Kind, kind)))
        if kind == "boolean":
            columns[name] = pd.array(values, "Float64").astype("boolean")
        else:
            columns[name] = pd.Categorical(values) if kind == "nominal" else values
    return pd.DataFrame(columns), kinds


def _read(
    table: OpenTable,
    chunk: Chunk,
    name: str,
    wanted: str | Sequence[str] | None,
    is_chosen: bool,
    takes_gaps: bool,
) -> _Read | str:
    """One column, or the reason to leave it out."""
    spelling = table.spelling_of(name)
    cells = DistinctCells.of(chunk, name)
    stored = table.source.categories.get(name)
    if isinstance(stored, list) and wanted in (None, "ordered"):
        wanted = stored
    if wanted is None:
        verdict = infer(cells, spelling, stored, takes_gaps)
    elif isinstance(wanted, str) and wanted not in get_args(Kind):
        raise ValueError(f"The type {wanted!r} is not one of {', '.join(get_args(Kind))}.")
    else:
        verdict = Verdict(wanted if isinstance(wanted, str) else "ordered")
    if verdict.objection and not is_chosen:
        return verdict.objection
    levels = None if wanted is None or isinstance(wanted, str) else tuple(wanted)
    kind = verdict.kind if levels is None else list(levels)
    if verdict.numbers is not None:
        return _Read(kind, verdict.numbers)
    if wanted == "integer":
        _parse(cells, spelling, partial(_whole, table.spelling), "whole")
    column = Column(name, cast(Kind, verdict.kind), levels)
    return _Read(kind, _read_cells(cells, column, spelling))


def read_column(chunk: Chunk, column: Column, spelling: Spelling) -> Floats | pd.Categorical:
    """Read cells by the column's kind and levels alone, whatever the other cells hold."""
    return _read_cells(DistinctCells.of(chunk, column.name), column, spelling)


def _read_cells(
    cells: DistinctCells, column: Column, spelling: Spelling
) -> Floats | pd.Categorical:
    levels = column.levels or ()
    if column.kind == "boolean" or (levels and all(isinstance(level, bool) for level in levels)):
        return _parse(cells, spelling, truth_values, "true or false")
    if has_numbers(column):
        return _parse(cells, spelling, spelling.numbers, "a number")
    return _read_levels(cells, column, spelling)


def measures(chunk: Chunk, columns: Sequence[Column]) -> dict[str, str]:
    """What the columns that are read as seconds measure."""
    kinds = {c.name: chunk.cells[c.name].type for c in columns if has_numbers(c)}
    return {name: measure for name, kind in kinds.items() if (measure := measure_of(kind))}


def read_weights(chunk: Chunk, name: str, spelling: Spelling) -> Floats:
    """The weight of each row, or NaN where it is missing."""
    weights = _parse(DistinctCells.of(chunk, name), spelling, spelling.numbers, "a number")
    if (weights < 0).any():
        row = chunk.first_row + np.argmax(weights < 0)
        raise ValueError(f"The weight column {name!r} holds a negative number in row {row}.")
    return weights


def has_numbers(column: Column) -> bool:
    if column.levels:
        return not any(isinstance(level, str) for level in column.levels)
    return column.kind != "nominal"


def _read_levels(distinct: DistinctCells, column: Column, spelling: Spelling) -> pd.Categorical:
    kind = distinct.cells.type
    level_of = _levels_by_text(column.levels or (), kind)
    markers = [marker for marker in spelling.markers if marker not in level_of]
    codes, texts = _factorise(distinct.cells, spelling._replace(missing=markers))
    if column.kind == "ordered" and (unknown := [text for text in texts if text not in level_of]):
        row = distinct.row_of(codes == texts.index(unknown[0]))
        raise ValueError(
            f"Column {column.name!r} holds {unknown[0]!r} in row {row}, which has no place in its "
            f"order {list(column.levels or ())}."
        )
    if not column.levels and pa.types.is_primitive(kind) and not measure_of(kind):
        level_of = dict(zip(texts, pa.array(texts).cast(kind).to_pylist(), strict=True))
    seen = pd.Index([level_of.get(text, text) for text in texts], dtype=object)
    return pd.Categorical.from_codes(distinct.by_row(codes), seen)


def _levels_by_text(levels: tuple[Any, ...], kind: pa.DataType) -> dict[str, Any]:
    level_of = {plain_spelling(level): level for level in levels}
    # The levels may be written otherwise, as "True", or with more decimals of a second.
    if levels and (measure_of(kind) or pa.types.is_boolean(kind)):
        with suppress(pa.ArrowException):
            written = as_text(pa.array(levels).cast(kind)).to_pylist()
            level_of |= dict(zip(written, levels, strict=True))
    return level_of


def _factorise(cells: pa.Array, spelling: Spelling) -> tuple[Ints, list[str]]:
    """Each cell's code, or -1 if it is missing; and the plain spelling of each code."""
    coded = as_text(cells).dictionary_encode()
    spelt = [text and plain_spelling(text) for text in spelling.text(coded.dictionary).to_pylist()]
    merged, texts = pd.factorize(pd.Index(spelt, dtype=object))
    return np.append(merged, -1)[coded.indices.fill_null(-1).to_numpy()], list(texts)


def _parse(
    distinct: DistinctCells, spelling: Spelling, parse: Callable[[pa.Array], Floats], what: str
) -> Floats:
    values = spelling.values(distinct.cells)
    parsed = parse(values)
    is_wrong = np.isnan(parsed) & values.is_valid().to_numpy(zero_copy_only=False)
    if not is_wrong.any():
        return distinct.by_row(parsed)
    name = distinct.name
    cell = str(values[is_wrong.argmax()].as_py())
    fixes = [
        f"--decimal {mark} to read it as {number:.12g}"
        for mark in ".,"
        if np.isfinite(number := Spelling((), mark, True).numbers(pa.array([cell]))[0])
    ]
    fix = ", or ".join(fixes) or f"--missing {cell[:40]!r} if it means no value"
    raise ValueError(
        f"Column {name!r} holds {cell[:40]!r} in row {distinct.row_of(is_wrong)}, which is not "
        f"{what}. Mend it, or give {fix}. To cluster, you can also --exclude the column, or read "
        f"it as categories with --type {name + '=nominal'!r}."
    )


def _whole(spelling: Spelling, values: pa.Array) -> Floats:
    numbers = spelling.numbers(values)
    return np.where(numbers == np.rint(numbers), numbers, np.nan)
