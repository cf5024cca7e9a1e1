"""How well clusters come back when the rows are resampled."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from sklearn.base import clone

from .._base.arrays import Bools, Floats, Ints, TableLike
from .._base.checks import check_number, check_query_rows
from .._base.seeds import Seed, as_generator
from .._base.weights import check_weights
from ..cluster.estimator import PDFCluster
from ..cluster.selection import TooFewModes

# The customary Jaccard overlap from which a cluster counts as found again.
_RECOVERED = 0.75


class Stability(NamedTuple):
    """The result of `stability`.

    Attributes
    ----------
    clusters : DataFrame of shape (n_clusters, 2)
        `jaccard`, the mean overlap with the best match, and `recovered`, the share of refits in
        which that overlap is at least 0.75.
    rows : ndarray of shape (n_rows,)
        The share of refits that put the row in its cluster's match; NaN for label -1.
    """

    clusters: pd.DataFrame
    rows: Floats


class _Refit(NamedTuple):
    overlap: Floats  # of each cluster with its best match
    has_stayed: Bools  # the row is in its cluster's match


def stability(
    model: PDFCluster,
    X: TableLike,
    *,
    sample_weight: ArrayLike | None = None,
    n_resamples: int = 20,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Stability:
    """Refit on random halves of the rows, and see which clusters come back.

    Halves are drawn without replacement, since a bootstrap's repeated rows would act as weights.

    Parameters
    ----------
    model : PDFCluster
        Fitted.
    X : array-like or DataFrame of shape (n_rows, n_columns)
    sample_weight : array-like of shape (n_rows,), optional
        A row is drawn with its whole weight.
    n_resamples : int, default=20
    random_state : int, Generator, RandomState or None, default=0
    n_jobs : int, optional
        Refits at a time, on the active joblib backend.

    Returns
    -------
    Stability

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[200:, 0] += 12
    >>> stability(PDFCluster(2).fit(X), X, n_resamples=3).clusters["recovered"].tolist()
    [1.0, 1.0]
    """
    check_number("n_resamples", n_resamples, 1, integer=True)
    weights = check_weights(sample_weight, check_query_rows(model, X).shape[0])
    labels = model.predict(X)
    template = clone(model)
    if model.min_cluster_size:
        template.set_params(min_cluster_size=model.min_cluster_size / 2)
    seeds = as_generator(random_state).integers(2**32, size=n_resamples)
    refits = Parallel(n_jobs)(
        delayed(_refit)(template, X, weights, labels, model.n_clusters_, seed) for seed in seeds
    )
    overlaps = np.array([refit.overlap for refit in refits])
    figures = {"jaccard": overlaps.mean(axis=0), "recovered": (overlaps >= _RECOVERED).mean(axis=0)}
    clusters = pd.DataFrame(figures).rename_axis("cluster")
    stays = sum(refit.has_stayed for refit in refits) / n_resamples
    return Stability(clusters, np.where(labels < 0, np.nan, stays))


def _refit(
    template: PDFCluster, X: TableLike, weights: Floats, labels: Ints, n_clusters: int, seed: int
) -> _Refit:
    half = weights.copy()
    counted = np.flatnonzero(weights)
    half[np.random.default_rng(seed).permutation(counted)[: len(counted) // 2]] = 0
    refit = clone(template).set_params(n_clusters=None).fit(X, sample_weight=half)
    if template.n_clusters is not None:
        try:
            refit.cut(template.n_clusters)
        except TooFewModes as error:  # as half the rows may have
            refit.cut(error.n_modes)
    shape = (n_clusters + 1, refit.n_clusters_ + 1)
    shared = coo_array((weights, (labels + 1, refit.labels_ + 1)), shape).toarray()
    union = shared.sum(axis=0) + shared.sum(axis=1)[:, None] - shared
    jaccard = (shared / np.where(union > 0, union, 1))[1:, 1:]
    best_match = jaccard.argmax(axis=1)
    return _Refit(jaccard.max(axis=1), refit.labels_ == best_match[labels])
