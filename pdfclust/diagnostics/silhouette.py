"""The density-based silhouette of Menardi (2011)."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from .._base.angles import find_angles
from .._base.arrays import Floats, TableLike
from .._base.checks import check_table
from .._base.columns import DiscreteFeatures
from .._base.rows import DistinctRows
from .._base.weights import as_frequencies, light_weight
from ..density.bandwidth import normal_reference
from ..density.kernels import KERNELS, log_kernel_sum
from .labelling import check_labels, members
from .points import lift_angles, standard_points, thin

# Kernels in all, which keeps the time linear in the rows; and the fewest that outline a cluster.
_KERNELS = 5000
_KERNELS_PER_CLUSTER = 50
# A cluster that is constant in a column gets this share of the whole column's deviation.
_FLAT_BANDWIDTH = 0.1
# Rows times clusters: about a minute. Beyond it, labels that are identifiers would run for hours.
_MOST_PAIRS = 5_000_000_000
# Pairs of a row with gaps and a kernel, at a time.
_TERMS_HELD = 200_000


def density_silhouette(
    X: TableLike,
    labels: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    discrete_features: DiscreteFeatures = "from_dtype",
    geographic: Sequence[Hashable] | None = None,
    periodic: Mapping[Any, float] | None = None,
) -> Floats:
    """How firmly each row belongs to its cluster, from -1 to 1.

    This is the log ratio of the posterior of the row's cluster to that of the best other one,
    over the largest absolute such value. It does not depend on the columns' units.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_rows, n_columns)
        A row with missing values is judged by the densities of its other columns.
    labels : array-like of int, of shape (n_rows,)
        From any clusterer; -1 is no cluster.
    sample_weight : array-like of shape (n_rows,), optional
        How many times each row counts. Of fractional weights, only the ratios matter.
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        As in `PDFCluster`. A nominal column enters as one indicator per level, for up to 32 of
        its commonest levels.
    geographic, periodic : optional
        As in `PDFCluster`.

    Returns
    -------
    ndarray of shape (n_rows,)
        NaN for rows of label -1 or weight 0. With one cluster the other rows get 0.

    Notes
    -----
    Posteriors come from each cluster's share and its normal-reference KDE. Large clusters are
    thinned to about 5000 kernels in all, so time is in proportion to rows times clusters. More
    than 5e9 such pairs are refused.

    Examples
    --------
    >>> density_silhouette([[0], [1], [9], [10]], [0, 0, 1, 1]).round(1)
    array([1. , 0.8, 0.8, 1. ])
    """
    values, columns, weights = check_table(X, discrete_features, sample_weight, allow_missing=True)
    angles = find_angles(geographic, periodic, columns)
    values, columns = lift_angles(values, columns, weights, angles)
    clusters = members(check_labels(labels, len(values)), weights)
    silhouette = np.full(len(values), np.nan)
    if not clusters:
        return silhouette
    rows = np.concatenate(list(clusters.values()))
    if len(rows) * len(clusters) > _MOST_PAIRS:
        raise ValueError(
            f"The silhouette takes time in proportion to rows times clusters, and {len(rows):,} x "
            f"{len(clusters):,} is past the limit of {_MOST_PAIRS:.0e}. Use a sample of the rows."
        )
    weights = as_frequencies(weights[rows])
    weights = weights / max(light_weight(DistinctRows.find(values[rows], weights).mass), 1)
    points = standard_points(values[rows], columns, weights)
    if len(clusters) == 1 or not points.size:
        silhouette[rows] = 0
        return silhouette
    ratio = _log_ratios(points, weights, [len(own) for own in clusters.values()])
    silhouette[rows] = ratio / (np.abs(ratio).max() or 1)
    return silhouette


def _log_ratios(points: Floats, weights: Floats, sizes: list[int]) -> Floats:
    """The log posterior of each row's cluster over the best other; rows come cluster by cluster."""
    own = np.empty(len(points))
    other = np.full(len(points), -np.inf)
    ends = np.cumsum([0, *sizes])
    total = weights.sum()
    transposed = points.T.copy()
    has_gaps = np.isnan(points).any(axis=1)
    # The order changes no result. Shuffled, a near rival comes early and rules out most others.
    for cluster in np.random.default_rng(0).permutation(len(sizes)):
        part = slice(ends[cluster], ends[cluster + 1])
        share = weights[part].sum() / total
        filled = points[part]
        if has_gaps.any():
            filled = _with_means(filled, weights[part], points)
        bandwidth = normal_reference(filled, weights[part])
        bandwidth = np.where(bandwidth > 0, bandwidth, _FLAT_BANDWIDTH)
        kept, mass = thin(filled, weights[part], max(int(_KERNELS * share), _KERNELS_PER_CLUSTER))
        centres = filled[kept]
        mass = share * mass
        own[part] = _log_marginal_sum(points[part], centres, mass, bandwidth)
        may_win = np.log(share) + _log_density_bound(transposed, centres, bandwidth) > other
        may_win |= has_gaps
        may_win[part] = False
        near = np.flatnonzero(may_win)
        as_rival = _log_marginal_sum(points[near], centres, mass, bandwidth)
        other[near] = np.maximum(other[near], as_rival)
    return own - other


def _with_means(own: Floats, weights: Floats, everyone: Floats) -> Floats:
    """A cluster's rows, with its mean in each gap, or that of all rows if it has none."""
    seen = weights @ ~np.isnan(own)
    mean = weights @ np.nan_to_num(own) / seen.clip(1e-300)
    mean[seen == 0] = np.nanmean(everyone[:, seen == 0], axis=0)
    return np.where(np.isnan(own), mean, own)


def _log_marginal_sum(queries: Floats, centres: Floats, mass: Floats, bandwidth: Floats) -> Floats:
    """`log_kernel_sum` over the columns that each query has."""
    log_sum = np.empty(len(queries))
    has_gaps = np.isnan(queries).any(axis=1)
    log_sum[~has_gaps] = log_kernel_sum(queries[~has_gaps], centres, mass, bandwidth)
    middle = centres.mean(axis=0)
    gapped = np.flatnonzero(has_gaps)
    centres = (centres - middle) / bandwidth
    log_peak = KERNELS["gaussian"].log_peak - np.log(bandwidth)
    step = max(_TERMS_HELD // len(centres), 1)
    for rows in np.split(gapped, np.arange(step, len(gapped), step)):
        is_seen = ~np.isnan(queries[rows])
        seen = np.nan_to_num((queries[rows] - middle) / bandwidth)
        terms = seen @ centres.T - is_seen @ (centres**2 / 2).T + np.log(mass)
        log_sum[rows] = logsumexp(terms, axis=1) - (seen**2).sum(axis=1) / 2 + is_seen @ log_peak
    return log_sum


def _log_density_bound(by_column: Floats, centres: Floats, bandwidth: Floats) -> Floats:
    """The log density if every kernel stood at the nearest point of the box around them."""
    squares = np.zeros(by_column.shape[1])
    for column, own, width in zip(by_column, centres.T, bandwidth, strict=True):
        gap = column.clip(own.min(), own.max())
        gap -= column
        gap /= width
        squares += np.square(gap, out=gap)
    return (KERNELS["gaussian"].log_peak - np.log(bandwidth)).sum() - squares / 2
