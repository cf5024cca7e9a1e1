"""Fit on a Dask array or DataFrame, and label it partition by partition."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted
lazy from dask import delayed

from ..._base.angles import find_angles
from ..._base.arrays import Ints, Rows
from ..._base.checks import check_number, check_table, takes_gaps
from ..._base.columns import describe_columns
from ..._base.lookup import find_columns
from ..._base.seeds import as_generator
from ..._base.weights import check_weights
from ...cluster.estimator import PDFCluster
from . import priority
from .objects import refuse_fractions_as_text, with_levels_restored, with_objects_kept
from .scout import Scout, for_workers

type _Collection = Any  # a Dask array, DataFrame or Series: the package is optional

# Many times the points that the tree is built on, and 20 MB at five columns.
_SAMPLE_SIZE = 500_000
# Samples merged by one task, which holds them all in memory twice.
_FAN_IN = 4
_WEIGHT_COLUMN = "__sample_weight__"


class _WeightColumn(NamedTuple):
    position: int


@dataclass(frozen=True)
class _Plan:
    """How each partition is sampled."""

    model: PDFCluster
    size: int
    seed: int
    scout: Scout | None = None


def fit_dask(
    model: PDFCluster,
    X: _Collection,
    *,
    sample_weight: _Collection | Hashable = None,
    sample_size: int = _SAMPLE_SIZE,
) -> PDFCluster:
    """Fit on a weighted sample of data of any size.

    A second pass adds the rows that a first sample explains worst, so rare groups are found.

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
    check_number("sample_size", sample_size, 1, integer=True)
    seed = int(as_generator(model.random_state).integers(2**63))
    parts = _weighted_partitions(X, sample_weight)
    sample = _draw(parts, _Plan(clone(model), sample_size, seed))
    rows, counts = priority.finish(sample, sample_size)
    if not len(counts):
        raise ValueError("X has no rows, or every sample_weight is zero.")
    if isinstance(rows, pd.DataFrame) and isinstance(model.discrete_features, str):
        refuse_fractions_as_text(rows, describe_columns(rows))
    if len(counts) < len(sample.weights) and model.recipe != "published":
        scout = Scout.of_sample(model, rows, counts, sample.weights)
        sample = _draw(parts, _Plan(clone(model), sample_size, seed, scout))
        rows, counts = priority.finish(sample, sample_size)
    return model.fit(rows, sample_weight=counts)


def _draw(parts: list[tuple[Any, Any]], plan: _Plan) -> priority.Sample:
    """One pass over the data."""
    shared = delayed(plan, traverse=False)
    samples = [
        delayed(_sample_partition)(part, weight, shared, number)
        for number, (part, weight) in enumerate(parts)
    ]
    while len(samples) > 1:
        groups = [samples[start : start + _FAN_IN] for start in range(0, len(samples), _FAN_IN)]
        samples = [delayed(priority.merge)(group, plan.size) for group in groups]
    return samples[0].compute()


def predict_dask(model: PDFCluster, X: _Collection) -> _Collection:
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
    check_is_fitted(model)
    is_frame = hasattr(X, "columns")
    names = list(getattr(model, "feature_names_in_", ()))
    if is_frame and names:
        X = X[list(X.columns[find_columns(names, list(X.columns), "The model")])]
    if X.shape[1] != len(model.columns_):
        raise ValueError(f"X has {X.shape[1]} columns, but the model has {len(model.columns_)}.")
    shared = delayed(for_workers(model))  # one copy in the graph, not one per partition
    if is_frame:
        return X.map_partitions(_label_frame, shared, meta=("cluster", np.int64))
    return X.map_blocks(_label, shared, drop_axis=1, meta=np.empty(0, np.int64))


def _in_whole_rows(X: _Collection) -> _Collection:
    if not (hasattr(X, "to_delayed") and getattr(X, "ndim", 0) == 2):
        raise TypeError(
            f"X must be a Dask DataFrame or a 2-D Dask array, not this {type(X).__name__}. "
            "Dask comes with the extra 'dask', or: pip install 'dask[complete]'"
        )
    if hasattr(X, "columns") or X.numblocks[1] == 1:
        return X
    return X.rechunk({1: -1})


def _weighted_partitions(X: _Collection, weights: Any) -> list[tuple[Any, Any]]:
    """Pair each partition with its weights: None, one of its columns, or values."""
    is_frame = hasattr(X, "columns")
    if isinstance(weights, str):
        (position,) = find_columns([weights], list(X.columns) if is_frame else [], "sample_weight")
        weights = _WeightColumn(position)
    if weights is None or isinstance(weights, _WeightColumn):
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


def _partitions(collection: _Collection) -> list[Any]:
    if hasattr(collection, "columns"):
        collection = with_objects_kept(collection)
    parts = collection.to_delayed()
    return list(parts.ravel() if isinstance(parts, np.ndarray) else parts)


def _sample_partition(rows: Rows, weights: Any, plan: _Plan, number: int) -> priority.Sample:
    model = plan.model
    if isinstance(weights, _WeightColumn):
        frame: pd.DataFrame = rows
        label = frame.columns[weights.position]
        weights = frame[label]
        rows = frame.drop(columns=label)
    try:
        counts = check_weights(weights, len(rows), is_part=True)
        if len(rows):  # rows outside the sample would otherwise fail only when they are labelled
            values, columns, _ = check_table(
                rows, model.discrete_features, allow_missing=takes_gaps(model)
            )
            find_angles(model.geographic, model.periodic, columns).check_degrees(values, columns)
    except ValueError as error:
        raise ValueError(f"In partition {number}: {error}") from error
    favour = plan.scout.favour(rows) if plan.scout and len(rows) else None
    return priority.draw(
        rows, counts, plan.size, np.random.default_rng([plan.seed, number]), favour
    )


def _label(rows: Rows, model: PDFCluster) -> Ints:
    return model.predict(rows) if len(rows) else np.empty(0, np.int64)


def _label_frame(rows: pd.DataFrame, model: PDFCluster) -> pd.Series:
    rows = with_levels_restored(rows, model.columns_)
    if hasattr(model, "feature_names_in_"):
        rows.columns = model.feature_names_in_  # they may be spelt with other spaces
    return pd.Series(_label(rows, model), rows.index, name="cluster")
