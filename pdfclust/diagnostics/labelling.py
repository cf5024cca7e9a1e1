"""A table and its labels, as numbers that can be compared between clusters."""

from typing import Any

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.columns import Column


def check_labels(labels: Any, n_rows: int) -> Ints:
    """Return one integer label per row."""
    array = np.asarray(labels)
    if array.shape != (n_rows,) or array.dtype.kind not in "iu":
        raise ValueError(
            f"labels must be {n_rows} integers, one per row, but have shape {array.shape} and "
            f"dtype {array.dtype}."
        )
    return array.astype(np.int64)


def members(labels: Ints, weights: Floats) -> dict[int, Ints]:
    """The rows of positive weight in each cluster; negative labels are no cluster."""
    rows = np.flatnonzero((labels >= 0) & (weights > 0))
    rows = rows[np.argsort(labels[rows], kind="stable")]
    names, starts = np.unique(labels[rows], return_index=True)
    return dict(zip(names.tolist(), np.split(rows, starts)[1:], strict=True))


def with_indicators(values: Floats, columns: tuple[Column, ...]) -> Floats:
    """Replace each nominal column by one 0/1 column per level."""
    return np.column_stack(
        [
            codes[:, None] == np.arange(len(column.levels or ()))
            if column.kind == "nominal"
            else codes
            for codes, column in zip(values.T, columns, strict=True)
        ]
    ).astype(np.float64)
