"""Columns of Python objects, such as `Decimal` or mixed levels, which Dask turns into text."""

from typing import Any

import pandas as pd

from ..._base.columns import Column


def with_objects_kept(frame: Any) -> Any:
    """The same frame without the steps of its plan that turn objects into text.

    Dask's setting for that acts only when a frame is made, so the plan itself is edited.
    """
    plan = frame.expr
    for step in list(plan.walk()):  # from the result inwards, so no edit changes a later step
        if type(step).__name__ == "ArrowStringConversion":
            plan = plan.substitute(step, step.frame)
        elif "pyarrow_strings_enabled" in step._parameters:
            kept = step.substitute_parameters({"pyarrow_strings_enabled": False})
            plan = plan.substitute(step, kept)
    return type(frame)(plan)


def refuse_fractions_as_text(rows: pd.DataFrame, columns: tuple[Column, ...]) -> None:
    """Raise for numbers that were turned into text for good, as by `persist`."""
    for position, column in enumerate(columns):
        if column.kind == "nominal" and isinstance(rows.dtypes.iloc[position], pd.StringDtype):
            numbers = pd.to_numeric(pd.Series(column.levels), errors="coerce")
            if numbers.notna().all() and (numbers % 1 > 0).any():
                raise ValueError(
                    f"Column {column.name!r} holds numbers as text, as Dask stores Decimal values. "
                    'Convert it with astype(float), or with astype("category") for levels.'
                )


def with_levels_restored(rows: pd.DataFrame, columns: tuple[Column, ...]) -> pd.DataFrame:
    """Turn text back into the fitted levels that it spells."""
    rows = rows.copy(deep=False)
    for label, column in zip(rows.columns, columns, strict=True):
        levels = (False, True) if column.kind == "boolean" else column.levels or ()
        has_objects = not all(isinstance(level, str) for level in levels)
        if has_objects and isinstance(rows[label].dtype, pd.StringDtype):
            level_of = {str(level): level for level in levels}
            if len(level_of) < len(levels):
                raise ValueError(
                    f"Column {column.name!r} has levels that are equal as text, into which Dask "
                    'has turned it. Convert it with astype("category") before Dask reads it.'
                )
            text = rows[label].astype(object)
            rows[label] = text.map(level_of).astype(object).where(text.isin(level_of), text)
    return rows
