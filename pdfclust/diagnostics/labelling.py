"""A table and its labels, checked and split into clusters."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Floats, Ints, TableLike
from .._base.checks import check_query_rows
from .._base.columns import Column
from ..cluster.estimator import PDFCluster


def check_labels(labels: ArrayLike, n_rows: int) -> Ints:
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


def check_fitted_rows(model: PDFCluster, X: TableLike) -> Any:
    """Return the coded training rows of a fitted model, sparse if `X` is."""
    values = check_query_rows(model, X)
    if values.shape[0] != len(model.labels_):
        raise ValueError(
            f"X has {values.shape[0]} rows, but the model was fitted on {len(model.labels_)}."
        )
    return values


def column_kinds(columns: tuple[Column, ...]) -> dict[int, Any]:
    """The `discrete_features` that read a table as a fitted model did."""
    return {
        position: list(column.levels or ()) if column.kind == "ordered" else column.kind
        for position, column in enumerate(columns)
    }
