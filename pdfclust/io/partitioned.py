"""Fit on a Dask array or DataFrame, and label it partition by partition."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._base.arrays import Ints
from .._base.checks import check_number, check_weights
from .._base.seeds import as_generator
from ..cluster.estimator import PDFCluster
from . import priority

# Many times the points that the tree is built on, and 20 MB at five columns.
_SAMPLE_SIZE = 500_000
# Samples merged by one task, which holds them all in memory twice.
_FAN_IN = 4
_WEIGHT_COLUMN = "__sample_weight__"


def fit_dask(
    model: PDFCluster, X: Any, *, sample_weight: Any = None, sample_size: int = _SAMPLE_SIZE
) -> PDFCluster:
    """Fit on a weighted sample, drawn in one pass over data of any size.

    Parameters
    ----------
    model : PDFCluster
        Fitted in place. Its `random_state` seeds the sample.
    X : Dask array or DataFrame of shape (n_rows, n_columns)
    sample_weight : Dask array or Series of shape (n_rows,), or a column of `X`, optional
        How many times each row counts. A named column is not clustered on.
    sample_size : int, default=500_000
        The most rows that are brought into this process. With no more, the fit is that of `fit`.

    Returns
    -------
    PDFCluster
        `model`. Its attributes with one value per row, such as `labels_`, are those of the sample.

    Examples
    --------
    >>> import dask.array as da
    >>> X = np.random.default_rng(0).normal(size=(3000, 2))
    >>> X[2000:, 0] += 12
    >>> fit_dask(PDFCluster(), da.from_array(X, chunks=500), sample_size=600).n_clusters_
    2
    """
    X = _in_whole_rows(X)
    from dask import delayed

    check_number("sample_size", sample_size, 1, integer=True)
    seed = int(as_generator(model.random_state).integers(2**63))
    samples = [
        delayed(_sample_partition)(part, weight, sample_size, seed, number)
        for number, (part, weight) in enumerate(_weighted_partitions(X, sample_weight))
    ]
    while len(samples) > 1:
        groups = [samples[start : start + _FAN_IN] for start in range(0, len(samples), _FAN_IN)]
        samples = [delayed(priority.merge)(group, sample_size) for group in groups]
    rows, counts = priority.finish(samples[0].compute(), sample_size)
    if not len(counts):
        raise ValueError("X has no rows, or every sample_weight is zero.")
    return model.fit(rows, sample_weight=counts)


def predict_dask(model: PDFCluster, X: Any) -> Any:
    """Label rows lazily, each partition on its own.

    Parameters
    ----------
    model : PDFCluster
        Fitted, in any way. Later changes to it do not reach the result.
    X : Dask array or DataFrame of shape (n_rows, n_columns)
        A DataFrame may have more columns than the model, in any order.

    Returns
    -------
    Dask array or Series of shape (n_rows,)
        Partitioned as `X` is. A Series is named "cluster", and has the index of `X`.

    Examples
    --------
    >>> import dask.array as da
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[200:, 0] += 12
    >>> np.bincount(predict_dask(PDFCluster().fit(X), da.from_array(X, chunks=64)).compute())
    array([200, 100])
    """
    X = _in_whole_rows(X)
    from dask import delayed

    check_is_fitted(model)
    is_frame, names = hasattr(X, "columns"), list(getattr(model, "feature_names_in_", ()))
    if is_frame and names:
        if absent := [name for name in names if name not in X.columns]:
            raise ValueError(f"X lacks the columns {absent}, which the model was fitted on.")
        X = X[names]
    if X.shape[1] != len(model.columns_):
        raise ValueError(f"X has {X.shape[1]} columns, but the model has {len(model.columns_)}.")
    shared = delayed(_for_workers(model))  # one copy in the graph, not one per partition
    if is_frame:
        return X.map_partitions(_label_frame, shared, meta=("cluster", np.int64))
    return X.map_blocks(_label, shared, drop_axis=1, meta=np.empty(0, np.int64))


def _in_whole_rows(X: Any) -> Any:
    if not (hasattr(X, "to_delayed") and getattr(X, "ndim", 0) == 2):
        raise TypeError(
            f"X must be a Dask DataFrame or a 2-D Dask array, not this {type(X).__name__}. "
            "Dask comes with the extra 'dask', or: pip install 'dask[complete]'"
        )
    if hasattr(X, "columns") or X.numblocks[1] == 1:
        return X
    return X.rechunk({1: -1})


def _weighted_partitions(X: Any, weights: Any) -> list[tuple[Any, Any]]:
    """Pair each partition with its weights: None, the name of one of its columns, or values."""
    is_frame = hasattr(X, "columns")
    if isinstance(weights, str) and not (is_frame and weights in X.columns):
        raise ValueError(f"sample_weight names {weights!r}, which is no column of X.")
    if weights is None or isinstance(weights, str):
        return [(part, weights) for part in _partitions(X)]
    if not (hasattr(weights, "to_delayed") and weights.ndim == 1):
        raise TypeError("sample_weight must be a 1-D Dask array, a Dask Series or a column's name.")
    if not is_frame and hasattr(weights, "chunks") and weights.size == X.shape[0]:
        weights = weights.rechunk(X.chunks[:1])
    if weights.npartitions != X.npartitions:
        raise ValueError("sample_weight must have one value per row, in partitions like X's.")
    if is_frame:  # apart, Dask may merge the files behind a frame and a Series differently
        return _weighted_partitions(X.assign(**{_WEIGHT_COLUMN: weights}), _WEIGHT_COLUMN)
    return list(zip(_partitions(X), _partitions(weights), strict=True))


def _partitions(collection: Any) -> list[Any]:
    parts = collection.to_delayed()
    return list(parts.ravel() if isinstance(parts, np.ndarray) else parts)


def _sample_partition(rows: Any, weights: Any, size: int, seed: int, number: int) -> Any:
    if isinstance(weights, str):
        rows, weights = rows.drop(columns=weights), rows[weights]
    if weights is not None and len(weights) == len(rows) and not np.asarray(weights).any():
        counts = np.zeros(len(rows))  # other partitions may have weight
    else:
        counts = check_weights(weights, len(rows))
    # Rows outside the sample would otherwise fail only when they are labelled.
    is_bad = np.asarray(pd.isna(rows) | (rows == np.inf) | (rows == -np.inf), dtype=bool)
    if is_bad.any():
        row, position = np.argwhere(is_bad)[0]
        name = rows.columns[position] if isinstance(rows, pd.DataFrame) else f"x{position}"
        raise ValueError(
            f"Column {name!r} holds a missing value or infinity at row {row} of partition "
            f"{number} (counting from 0). Drop such rows or fill them in."
        )
    return priority.draw(rows, counts, size, np.random.default_rng([seed, number]))


def _for_workers(model: PDFCluster) -> PDFCluster:
    """A copy without the arrays that have a value per training row, which `predict` never reads."""
    light: Any = copy(model)
    light.n_jobs = model.n_jobs or 1  # Dask runs the threads
    vars(light).pop("tree_", None)
    for name in ("labels_", "core_labels_", "log_density_", "weights_", "_point", "_is_remote"):
        setattr(light, name, getattr(model, name)[:0].copy())
    return light


def _label(rows: Any, model: PDFCluster) -> Ints:
    return model.predict(rows) if len(rows) else np.empty(0, np.int64)


def _label_frame(rows: pd.DataFrame, model: PDFCluster) -> pd.Series:
    return pd.Series(_label(rows, model), rows.index, name="cluster")
