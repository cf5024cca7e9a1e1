"""The density-based silhouette of Menardi (2011)."""

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.checks import check_table
from .._base.columns import DiscreteFeatures
from .._base.moments import deviation
from .._base.rows import group_rows
from ..density.bandwidth import normal_reference
from ..density.kde import KDE
from .labelling import check_labels, members, with_indicators

# Kernels in all, which keeps the time linear in the rows; and the fewest that outline a cluster.
_KERNELS, _KERNELS_PER_CLUSTER = 5000, 50
# A cluster that is constant in a column gets this share of the whole column's deviation.
_FLAT_BANDWIDTH = 0.1


def density_silhouette(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    discrete_features: DiscreteFeatures = "from_dtype",
) -> Floats:
    """How firmly each row belongs to its cluster, from -1 to 1.

    This is the log ratio of the posterior of the row's cluster to that of the best other one,
    over the largest absolute such value. It does not depend on the columns' units.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_rows, n_columns)
    labels : array-like of int, of shape (n_rows,)
        From any clusterer; -1 is no cluster.
    sample_weight : array-like of shape (n_rows,), optional
        How many times each row counts.
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        As in `PDFCluster`. A nominal column enters as one indicator per level.

    Returns
    -------
    ndarray of shape (n_rows,)
        NaN for rows of label -1 or weight 0. With one cluster the other rows get 0.

    Notes
    -----
    Posteriors come from each cluster's share and its normal-reference KDE. Large clusters are
    thinned to about 5000 kernels in all, so time is linear in the rows.

    Examples
    --------
    >>> density_silhouette([[0], [1], [9], [10]], [0, 0, 1, 1]).round(1)
    array([1. , 0.8, 0.8, 1. ])
    """
    values, columns, weights = check_table(X, discrete_features, sample_weight)
    clusters = members(check_labels(labels, len(values)), weights)
    silhouette = np.full(len(values), np.nan)
    if not clusters:
        return silhouette
    rows = np.concatenate(list(clusters.values()))
    values, weights = with_indicators(values[rows], columns), weights[rows]
    spread = deviation(values, weights)
    if len(clusters) == 1 or not spread.any():
        silhouette[rows] = 0
        return silhouette
    values = (values - values[0])[:, spread > 0] / spread[spread > 0]
    own, other = np.empty(len(rows)), np.full(len(rows), -np.inf)
    ends = np.cumsum([0, *map(len, clusters.values())])
    for part in map(slice, ends, ends[1:]):
        share = weights[part].sum() / weights.sum()
        kde = _cluster_density(values[part], weights[part], share)
        log_joint = np.log(share) + kde.score_samples(values)
        own[part] = log_joint[part]
        log_joint[part] = -np.inf
        np.maximum(other, log_joint, out=other)
    silhouette[rows] = (own - other) / (np.abs(own - other).max() or 1)
    return silhouette


def _cluster_density(values: Floats, weights: Floats, share: float) -> KDE:
    bandwidth = normal_reference(values, weights)
    bandwidth = np.where(bandwidth > 0, bandwidth, _FLAT_BANDWIDTH)
    distinct, group = group_rows(values)
    mass: Any
    mass, budget = np.bincount(group, weights), max(int(_KERNELS * share), _KERNELS_PER_CLUSTER)
    if len(distinct) > budget:  # even steps through the sorted rows: free of their given order
        steps = (np.arange(budget) + 0.5) / budget * mass.sum()
        distinct, mass = distinct[np.searchsorted(np.cumsum(mass), steps)], np.ones(budget)
    return KDE(bandwidth).fit(values[distinct], sample_weight=mass)
