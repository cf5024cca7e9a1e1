"""Fit on a sample of a Dask collection, and label it partition by partition."""

from typing import Any

import numpy as np

# Gives a group of one row in a thousand about 200 rows, in a few megabytes.
SAMPLE_ROWS = 200_000


def fit_dask(model: Any, X: Any, *, max_rows: int = SAMPLE_ROWS) -> Any:
    """Fit a model on a uniform sample that does not depend on the partitioning.

    Parameters
    ----------
    model : PDFCluster
        Fitted in place and returned. Its ``labels_`` describe the sample.
    X : dask.array.Array or dask.dataframe.DataFrame of shape (n_rows, n_columns)
    max_rows : int
        The most rows to bring into memory.

    Examples
    --------
    >>> import dask.array as da
    >>> from pdfclust import PDFCluster
    >>> X = da.from_array(np.random.default_rng(0).normal(size=(300, 2)), chunks=100)
    >>> predict_dask(fit_dask(PDFCluster(), X), X).compute().shape
    (300,)
    """
    import dask
    import pandas as pd

    is_frame = hasattr(X, "columns")
    parts = list(X.to_delayed() if is_frame else X.rechunk({1: -1}).to_delayed().ravel())
    starts = np.cumsum([0, *dask.compute(*map(dask.delayed(len), parts))])
    n_rows = int(starts[-1])
    chosen = np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, max_rows), replace=False))
    shares = np.split(chosen, np.searchsorted(chosen, starts[1:-1]))
    pieces = dask.compute(
        *(part.take(shares[i] - starts[i], axis=0) for i, part in enumerate(parts))
    )
    if not is_frame:
        return model.fit(np.concatenate(pieces))
    sample = pd.concat(pieces)
    for name, dtype in X.dtypes.items():
        # Partitions with different levels concatenate to plain values.
        if dtype == "category" and sample[name].dtype != "category":
            if dtype.ordered:
                raise ValueError(f"Give ordered column {name!r} the same levels in all partitions.")
            sample[name] = sample[name].astype("category")
    return model.fit(sample)


def predict_dask(model: Any, X: Any) -> Any:
    """Label a Dask collection lazily. See `fit_dask` for an example.

    Parameters
    ----------
    model : PDFCluster
        A fitted model.
    X : dask.array.Array or dask.dataframe.DataFrame of shape (n_rows, n_columns)

    Returns
    -------
    dask.array.Array or dask.dataframe.Series of shape (n_rows,)
    """
    import dask

    # One key in the graph, so that each worker receives the model once.
    shared = dask.delayed(model, traverse=False)
    if hasattr(X, "columns"):
        return X.map_partitions(_label_frame, shared, meta=("cluster", "int64"))
    return X.rechunk({1: -1}).map_blocks(_label, shared, drop_axis=1, meta=np.empty(0, np.int64))


def _label(rows: Any, model: Any) -> Any:
    return model.predict(rows).astype(np.int64) if len(rows) else np.empty(0, np.int64)


def _label_frame(rows: Any, model: Any) -> Any:
    import pandas as pd

    return pd.Series(_label(rows, model), index=rows.index, name="cluster")
