"""A score without labels: do the clusters part where the density has valleys, and only there?"""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.sparse import coo_array
from scipy.spatial.distance import squareform
from sklearn.neighbors import NearestNeighbors

from .._base.angles import Angles
from .._base.arrays import Floats, Ints
from .._base.checks import check_table
from .._base.columns import Column
from ..cluster.default.constants import TUNING
from ..cluster.default.imputation import draw_gaps
from ..cluster.default.ordering import standardise
from ..cluster.estimator import PDFCluster
from ..cluster.geometry import Geometry
from ..density.bandwidth import smallest_steps
from .labelling import check_labels, column_kinds
from .points import lift_angles, standard_points, thin

# Rows behind the score: enough for dozens of clusters, and quick beside a fit.
_MOST_ROWS = 4000
# Neighbours per unit of log rows: with fewer a thin band falls apart; with more, gaps are bridged.
_NEIGHBOURS = 2.0
# Rounds of scaling the columns by their spread among neighbours; more change little.
_SCALING_ROUNDS = 2
# The most that one round stretches a column, since neighbours may all agree in it.
_MOST_STRETCH = 3.0
# A column of two values is spread over this share of their distance, which keeps them apart.
_TWO_VALUE_SPREAD = 0.1


def valley_score(estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
    """How well a clusterer's boundaries follow the valleys of the density, from 0 to 1.

    Pass it as `scoring` to `GridSearchCV`. The density is estimated afresh from the nearest
    neighbours in `X`, so every candidate is held to the same one.

    Parameters
    ----------
    estimator : estimator
        Fitted, with a `predict` that gives integers; -1 is no cluster.
    X : array-like or DataFrame of shape (n_rows, n_columns)
        Usually held-out rows. A cluster needs about 50 of them to be seen, and more if it is
        thin or touches another. Nominal and boolean columns count only if there are no others.
    y : ignored
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.

    Returns
    -------
    float
        Higher is better. It ranks clusterings of the same rows, and means little on its own.

    Notes
    -----
    Each row climbs to a peak. The tie between two rows is the density at the pass between their
    peaks over that at the lower peak. The score is a Rand index: the mean over pairs of the tie if
    they share a cluster, and of 1 less the tie if not. So a split pays where the density falls by
    more than half. About 4000 rows at most are used.

    Examples
    --------
    >>> from pdfclust import PDFCluster
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[200:, 0] += 12
    >>> 1 + int(np.argmax([valley_score(PDFCluster(k).fit(X), X) for k in (1, 2, 3)]))
    2
    """
    if not hasattr(estimator, "predict"):
        raise TypeError(f"valley_score needs a predict method, which {type(estimator)} lacks.")
    predicted = estimator.predict(X)
    kinds = column_kinds(estimator.columns_) if hasattr(estimator, "columns_") else "from_dtype"
    values, columns, weights = check_table(X, kinds, sample_weight, allow_missing=True)
    angles = estimator._geometry.angles if isinstance(estimator, PDFCluster) else Angles.none()
    values, columns = lift_angles(values, columns, weights, angles)
    labels = check_labels(predicted, len(values))
    # Categories always lie apart, so an irrelevant one would reward every split.
    if ordered := [j for j, column in enumerate(columns) if not column.is_unordered]:
        values, columns = values[:, ordered], tuple(columns[j] for j in ordered)
    rows, shares = thin(values, weights, _MOST_ROWS)
    points = standard_points(_with_draws(values[rows], shares, columns), columns, shares)
    copy, points = _undo_rounding(points, shares * min(int(np.count_nonzero(weights)), _MOST_ROWS))
    rows, shares = rows[copy], (shares / np.bincount(copy))[copy]
    basin, ties = _basins(points, shares)
    # A background row shares a cluster with no other row.
    labels = np.where(labels[rows] < 0, -1 - np.arange(len(rows)), labels[rows])
    table = coo_array((shares, (basin, np.unique(labels, return_inverse=True)[1]))).tocsr()
    together, held = (table @ table.T).toarray(), table.sum(axis=1)
    return float((together * ties + (np.outer(held, held) - together) * (1 - ties)).sum())


def _with_draws(values: Floats, shares: Floats, columns: tuple[Column, ...]) -> Floats:
    """The rows with a draw in each gap, which depends on no candidate's labels."""
    if not np.isnan(values.min()):
        return values
    standard = standardise(values, shares, columns, Geometry.none(), keeps_units=False)
    return draw_gaps(values, shares, standard, TUNING)


def _undo_rounding(points: Floats, counts: Floats) -> tuple[Ints, Floats]:
    """Repeat tied points and spread them over their lattice cell; also say which each one was."""
    copy = np.arange(len(points)).repeat(np.rint(counts).clip(1).astype(np.int64))
    steps = smallest_steps(points)
    steps = np.where(steps < np.ptp(points, axis=0), steps, steps * _TWO_VALUE_SPREAD)
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, (len(copy), len(steps)))
    return copy, points[copy] + steps * noise


def _neighbours(points: Floats, n_neighbours: int) -> tuple[Floats, Ints]:
    """Distances and neighbours, with columns scaled so that those of noise do not hide the gaps."""
    search = NearestNeighbors(n_neighbors=n_neighbours + 1)
    for _ in range(_SCALING_ROUNDS):
        near = search.fit(points).kneighbors(points, return_distance=False)
        spread = np.array([np.abs(column[near] - column[:, None]).mean() for column in points.T])
        points = points / (spread / spread.max()).clip(1 / _MOST_STRETCH)
    return search.fit(points).kneighbors(points)


def _basins(points: Floats, shares: Floats) -> tuple[Ints, Floats]:
    """The peak that each point climbs to, and the ties between the peaks."""
    n_neighbours = round(_NEIGHBOURS * np.log(len(points)))
    if len(points) <= n_neighbours + 2 or not points.size:
        return np.zeros(len(points), np.int64), np.ones((1, 1))
    distance, near = _neighbours(points, n_neighbours)
    log_distance = np.log(distance.clip(np.finfo(float).eps))
    log_radius = log_distance[:, -1]
    dimension = 1 / np.mean(log_radius[:, None] - log_distance[:, 1:-1])  # Levina and Bickel's
    height = np.log(shares[near].sum(axis=1)) - dimension * log_radius
    # Averaging removes the peaks that noise makes. It would fill valleys, so it only lowers.
    height = np.minimum(height[near].mean(axis=1), height)
    # A link that is longer than the reach of its far end crosses thinner ground than either end.
    dip = dimension * (log_distance - log_radius[near]).clip(0)
    rank = np.argsort(np.argsort(height, kind="stable"))  # no ties, so that every climb ends
    # The nearest higher neighbour: the highest one might lie across a valley.
    uphill = near[np.arange(len(near)), np.argmax(rank[near] > rank[:, None], axis=1)]
    uphill = np.where(rank[uphill] > rank, uphill, np.arange(len(near)))
    while (uphill[uphill] != uphill).any():
        uphill = uphill[uphill]
    peaks, basin = np.unique(uphill, return_inverse=True)
    if len(peaks) == 1:
        return basin, np.ones((1, 1))
    # Single linkage on depths below the summit finds the highest pass between any two peaks.
    depth = height.max() - height
    passes = np.full((len(peaks), len(peaks)), np.finfo(np.float32).max, dtype=np.float64)
    link_depth = np.maximum(depth[:, None], depth[near]) + dip
    np.minimum.at(passes, (basin[:, None], basin[near]), link_depth)
    passes = squareform(np.minimum(passes, passes.T), checks=False)
    passes = squareform(cophenet(linkage(passes, "single")))
    return basin, np.exp((np.maximum.outer(depth[peaks], depth[peaks]) - passes).clip(max=0))
