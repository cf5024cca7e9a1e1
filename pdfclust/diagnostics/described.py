"""The columns to describe beside those that were clustered on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._base.arrays import TableLike
from .._base.columns import as_table
from .._base.frames import as_pandas, is_foreign_frame
from .._base.lookup import find_columns
from ..cluster.estimator import PDFCluster


def part_described(
    model: PDFCluster, X: TableLike, describe: Any
) -> tuple[TableLike, pd.DataFrame | None, list[str]]:
    """Return the model's columns of `X`, those to describe, and the names of any others in `X`."""
    check_is_fitted(model)
    if describe is None:
        return X, None, []
    if isinstance(describe, str | list | tuple | pd.Index):
        return _by_name(model, X, [describe] if isinstance(describe, str) else list(describe))
    described = as_pandas(describe) if is_foreign_frame(describe) else pd.DataFrame(describe)
    if len(described) != len(model.labels_):
        raise ValueError(
            f"describe has {len(described)} rows, but the model was fitted on {len(model.labels_)}."
        )
    parts = describe.values() if isinstance(describe, Mapping) else [describe]
    is_indexed = any(isinstance(part, pd.Series | pd.DataFrame) for part in parts)
    if is_indexed and isinstance(X, pd.DataFrame) and not described.index.equals(X.index):
        raise ValueError(
            "describe has another index than X, so their rows may not match. Give "
            "describe.loc[X.index], or describe.set_axis(X.index) if they are in the same order."
        )
    if isinstance(describe, np.ndarray) or getattr(describe, "name", "") is None:
        described = described.add_prefix("described ")
    return X, as_table(described), []


def _by_name(
    model: PDFCluster, X: TableLike, names: list[Any]
) -> tuple[pd.DataFrame, pd.DataFrame | None, list[str]]:
    table = as_table(X)
    if not isinstance(table, pd.DataFrame):
        raise ValueError("describe can name columns only if X is a DataFrame. Give their values.")
    labels = list(table.columns)
    chosen = list(dict.fromkeys(find_columns(names, labels, "describe")))
    fitted = find_columns([column.label for column in model.columns_], labels, "The model")
    unused = [str(label) for j, label in enumerate(labels) if j not in {*chosen, *fitted}]
    return table.iloc[:, fitted], table.iloc[:, chosen] if chosen else None, unused
