"""Cells as the values that a model takes. Fitting and predicting both read them here."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from .._base.arrays import Floats
from .._base.columns import Column, Kind
from .cells import Spelling, level_key, truth_values
from .inference import Verdict, infer
from .table import Chunk

# A total is the sum of the rows above it, but for the rounding of what is shown.
_TOTAL_RTOL = 1e-3
# With fewer rows, one can be the sum of the others by chance.
_FEWEST_ABOVE_TOTAL = 10


class Selection(NamedTuple):
    """The columns to cluster on, and why each of the others is left out."""

    frame: pd.DataFrame  # with NaN where a value is missing
    kinds: dict[str, Any]  # as `discrete_features` takes them
    left_out: dict[str, str]


def check_names(wanted: Sequence[str], names: Sequence[str], asker: str) -> None:
    """Raise if the table lacks one of the wanted columns."""
    for name in wanted:
        if name not in names:
            near = get_close_matches(name, names, 1)
            hint = f"Did you mean {near[0]!r}?" if near else f"It has {list(names[:20])}."
            raise ValueError(f"{asker} names the column {name!r}, which the table lacks. {hint}")


def select_columns(
    chunk: Chunk,
    spelling: Spelling,
    declared: Mapping[str, str | Sequence[str]],
    chosen: Sequence[str],
    left_out: Mapping[str, str],
) -> Selection:
    """Read every column that is not `left_out`, unless it looks unfit and was not asked for."""
    values, kinds, left_out = {}, {}, dict(left_out)
    for name in [name for name in chunk.cells.column_names if name not in left_out]:
        wanted = declared.get(name)
        if wanted is None:
            verdict = infer(name, chunk.column(name), spelling)
        elif isinstance(wanted, str) and wanted not in get_args(Kind):
            raise ValueError(f"The type {wanted!r} is not one of {', '.join(get_args(Kind))}.")
        else:
            verdict = Verdict(wanted if isinstance(wanted, str) else "ordered")
        if verdict.objection and name not in chosen:
            left_out[name] = verdict.objection
            continue
        levels = None if wanted is None or isinstance(wanted, str) else tuple(wanted)
        kinds[name] = verdict.kind if levels is None else list(levels)
        column = Column(name, verdict.kind, levels)  # type: ignore[arg-type]
        if wanted == "integer":
            _parse(chunk, name, spelling, lambda cells: _whole(spelling.numbers(cells)), "whole")
        is_read = verdict.numbers is not None
        values[name] = verdict.numbers if is_read else read_column(chunk, column, spelling)
    if not values:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(left_out.items())[:10])
        raise ValueError(
            f"No column is left to cluster on ({reasons}). Name some with --columns, or check "
            "--delimiter."
        )
    frame = pd.DataFrame(values)
    _refuse_totals(frame, chunk.first_row)
    return Selection(frame, kinds, left_out)


def read_column(chunk: Chunk, column: Column, spelling: Spelling) -> Floats | pd.Categorical:
    """Read cells by the column's kind and levels alone, whatever the other cells hold."""
    levels = column.levels or ()
    if column.kind == "boolean" or (levels and all(isinstance(level, bool) for level in levels)):
        return _parse(chunk, column.name, spelling, truth_values, "true or false")
    has_text = (
        any(isinstance(level, str) for level in levels) if levels else column.kind == "nominal"
    )
    if not has_text:
        return _parse(chunk, column.name, spelling, spelling.numbers, "a number")
    level_of = {level_key(level): level for level in levels}
    spelling = spelling._replace(missing=[m for m in spelling.missing if m not in level_of])
    coded = spelling.text(chunk.column(column.name)).dictionary_encode()
    merged, keys = pd.factorize(pd.Index(map(level_key, coded.dictionary.to_pylist())))
    codes, texts = np.append(merged, -1)[coded.indices.fill_null(-1).to_numpy()], list(keys)
    if column.kind == "ordered" and (unknown := [text for text in texts if text not in level_of]):
        row = chunk.first_row + np.argmax(codes == texts.index(unknown[0]))
        raise ValueError(
            f"Column {column.name!r} holds {unknown[0]!r} in row {row}, which has no place in its "
            f"order {list(levels)}."
        )
    seen = pd.Index([level_of.get(text, text) for text in texts], dtype=object)
    return pd.Categorical.from_codes(codes, seen)


def read_weights(chunk: Chunk, name: str, spelling: Spelling) -> Floats:
    """The weight of each row, or NaN where it is missing."""
    weights = _parse(chunk, name, spelling, spelling.numbers, "a number")
    if (weights < 0).any():
        row = chunk.first_row + np.argmax(weights < 0)
        raise ValueError(f"The weight column {name!r} holds a negative number in row {row}.")
    return weights


def _parse(
    chunk: Chunk, name: str, spelling: Spelling, parse: Callable[[pa.Array], Floats], what: str
) -> Floats:
    values = spelling.values(chunk.column(name))
    parsed = parse(values)
    wrong = np.flatnonzero(np.isnan(parsed) & values.is_valid().to_numpy(zero_copy_only=False))
    if not len(wrong):
        return parsed
    cell = values[wrong[0]].as_py()
    fixes = [
        f"--decimal {mark} to read it as {number:.12g}"
        for mark in ".,"
        if np.isfinite(number := Spelling((), mark, True).numbers(pa.array([cell]))[0])
    ]
    fix = ", or ".join(fixes) or f"--missing {cell[:40]!r} if it means no value"
    raise ValueError(
        f"Column {name!r} holds {cell[:40]!r} in row {chunk.first_row + wrong[0]}, which is not "
        f"{what}. Mend it, or give {fix}. To cluster, you can also --exclude the column, or read "
        f"it as categories with --type {name + '=nominal'!r}."
    )


def _whole(numbers: Floats) -> Floats:
    return np.where(numbers == np.rint(numbers), numbers, np.nan)


def _refuse_totals(frame: pd.DataFrame, first_row: int) -> None:
    numbers = frame.select_dtypes("number").dropna(how="all")
    if len(numbers) > _FEWEST_ABOVE_TOTAL:
        last, above = numbers.iloc[-1].dropna(), numbers.iloc[:-1]
        is_sum = np.isclose(last, above.sum()[last.index], rtol=_TOTAL_RTOL, atol=0)
        if is_sum.all() and (last.abs() > above.abs().max()[last.index]).any():
            row = first_row + numbers.index[-1]
            raise ValueError(f"Row {row} holds the totals of the rows above it. Remove it.")
