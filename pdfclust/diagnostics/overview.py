"""One row of figures per cluster."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._base.weights import check_weights
from ..cluster.estimator import PDFCluster


def summary(model: PDFCluster, sample_weight: ArrayLike | None = None) -> pd.DataFrame:
    """The size, core size, strength and mode of each cluster.

    Parameters
    ----------
    model : PDFCluster
        Fitted.
    sample_weight : array-like of shape (n_rows,), optional
        The weights given to `fit`. Sizes are then total weights.

    Returns
    -------
    DataFrame of shape (n_clusters_, 4 + n_columns)
        Indexed by cluster: `size`, `share` (of all rows, background included), `core_size`,
        `strength`, and `mode_<name>` for each column, in its own units.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[200:, 0] += 12
    >>> summary(PDFCluster().fit(X))["size"].tolist()
    [200, 100]
    """
    check_is_fitted(model)
    weights = check_weights(sample_weight, len(model.labels_))
    size, core_size = (
        np.bincount(labels + 1, None if sample_weight is None else weights, model.n_clusters_ + 1)
        for labels in (model.labels_, model.core_labels_)
    )
    figures = {
        "size": size[1:],
        "share": size[1:] / size.sum(),
        "core_size": core_size[1:],
        "strength": model.strengths_,
    }
    for column, modes in zip(model.columns_, model.modes_.T, strict=True):
        is_boolean = column.kind == "boolean" and not pd.isna(modes).any()
        figures[f"mode_{column.name}"] = modes.astype(bool) if is_boolean else modes
    return pd.DataFrame(figures).infer_objects().rename_axis("cluster")
