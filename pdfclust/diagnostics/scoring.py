"""A score without labels: do the clusters part where the density has valleys, and only there?"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array

from .._base.arrays import TableLike
from .._base.weights import check_weights
from ..cluster.estimator import PDFCluster
from ..cluster.selection import parting_strengths
from .labelling import check_labels, column_kinds

# A split of strength 2 leaves a tie of 0.06 between its sides, and one of 1/2 leaves 0.94.
_SHARPNESS = 4


def valley_score(
    estimator: Any, X: TableLike, y: object = None, *, sample_weight: ArrayLike | None = None
) -> float:
    """How well a clusterer's boundaries follow the valleys of the density, from 0 to 1.

    Pass it as `scoring` to `GridSearchCV`. The valleys are found afresh in `X`, by the default
    recipe's own test, so every candidate is held to the same ones.

    Parameters
    ----------
    estimator : estimator
        Fitted, with a `predict` that gives integers; -1 is no cluster.
    X : array-like or DataFrame of shape (n_rows, n_columns)
        Usually held-out rows. A cluster needs about 50 of them to be seen, and more if it is
        thin or touches another.
    y : ignored
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.

    Returns
    -------
    float
        Higher is better. It ranks clusterings of the same rows, and means little on its own.

    Notes
    -----
    Two rows that a split of strength s parts have a tie of 1 / (1 + s^4). The score is a Rand
    index: the mean over pairs of the tie if they share a cluster, and of 1 less the tie if not. So
    a split pays if its strength is over 1. It takes the time of one fit.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[200:, 0] += 12
    >>> 1 + int(np.argmax([valley_score(PDFCluster(k).fit(X), X) for k in (1, 2, 3)]))
    2
    """
    if not hasattr(estimator, "predict"):
        raise TypeError(f"valley_score needs a predict method, which {type(estimator)} lacks.")
    predicted = estimator.predict(X)
    judge = PDFCluster(interaction_order=None)
    if isinstance(estimator, PDFCluster):
        kinds = column_kinds(estimator.columns_)
        judge.set_params(
            discrete_features=kinds, geographic=estimator.geographic, periodic=estimator.periodic
        )
    landscape = judge.fit(X, sample_weight=sample_weight)._landscape
    labels = check_labels(predicted, len(judge.labels_))
    weights = check_weights(sample_weight, len(labels))

    seeds = landscape.modes.seed
    basin = landscape.basins()[judge._point]
    ties = 1 / (1 + parting_strengths(landscape, np.arange(len(seeds))) ** _SHARPNESS)
    # A background row shares a cluster with no other row.
    labels = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
    clusters, cluster = np.unique(labels, return_inverse=True)
    shape = len(seeds), len(clusters)
    table = coo_array((weights / weights.sum(), (basin, cluster)), shape).tocsr()
    together = (table @ table.T).toarray()
    held = table.sum(axis=1)
    return float((together * ties + (np.outer(held, held) - together) * (1 - ties)).sum())
