"""A portrait of each cluster: its size, traits, outcomes and typical rows."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from .._base.arrays import Floats, Ints, Matrix
from .._base.checks import check_table
from .._base.compiled import plain
from .._base.rows import thin_groups
from .._base.views import DoubleView
from ..cluster.estimator import PDFCluster
from .labelling import members
from .profiles import column_effects
from .traits import Comparison, Figure

# Columns that are tried as a cluster's traits, and the most that are kept.
_CANDIDATES = 8
_MOST_TRAITS = 5
# The candidates are chosen on about this many cells, with at least these rows of each cluster.
_CELLS_SCREENED = 1_500_000
_ROWS_PER_CLUSTER = 100
_TYPICAL_ROWS = 3


class Outcome(NamedTuple):
    """A cluster's figures in a column that was not clustered on."""

    figures: list[Figure]
    stands_out: bool


class Portrait(NamedTuple):
    size: float  # its rows, or their weight
    share: float
    traits: list[Figure]
    outcomes: dict[str, Outcome]
    typical: Ints  # positions of rows


def draw_portraits(
    model: PDFCluster, values: Matrix, weights: Floats, described: pd.DataFrame | None
) -> list[Portrait]:
    """For the coded training rows, sparse or not, and any other columns of those rows."""
    counted = np.flatnonzero(weights)
    if len(counted) < len(weights):
        values = values[counted]
    labels = model.labels_[counted]
    own_weights = weights[counted]
    period_of = model._geometry.angles.periods()
    by_column = DoubleView(sparse.csc_array(values) if sparse.issparse(values) else values)

    @cache
    def comparison(position: int) -> Comparison:
        column = by_column[:, position]
        return Comparison(model.columns_[position], column, own_weights, period_of.get(position))

    outcomes = compare_outcomes(model, described, weights)
    candidates = _candidates(model, values, labels, own_weights, period_of)
    closeness = _closeness(model.log_density_[counted], values)
    groups = members(labels, own_weights)
    portraits = []
    for cluster in range(model.n_clusters_):
        rows = groups.get(cluster, counted[:0])
        tried = (comparison(j).trait(rows, values.shape[1]) for j in candidates[cluster])
        traits = sorted(filter(None, tried), key=lambda trait: -round(trait.surplus, 9))
        size = own_weights[rows].sum()
        typical = counted[rows[np.argsort(-closeness[rows], kind="stable")[:_TYPICAL_ROWS]]]
        share = size / own_weights.sum()
        portraits.append(Portrait(size, share, traits[:_MOST_TRAITS], outcomes[cluster], typical))
    return portraits


def compare_outcomes(
    model: PDFCluster, described: pd.DataFrame | None, sample_weight: ArrayLike | None
) -> list[dict[str, Outcome]]:
    """For each cluster, its figures in each column that was not clustered on."""
    outcomes: list[dict[str, Outcome]] = [{} for _ in range(model.n_clusters_)]
    if described is None:
        return outcomes
    values, columns, weights = check_table(
        described, "from_dtype", sample_weight, allow_missing=True
    )
    counted = weights > 0
    groups = members(model.labels_[counted], weights[counted])
    for column, own in zip(columns, values[counted].T, strict=True):
        comparison = Comparison(column, own, weights[counted])
        for cluster, found in enumerate(outcomes):
            rows = groups.get(cluster, np.empty(0, np.int64))
            stands_out = comparison.trait(rows, len(columns)) is not None
            found[column.name] = Outcome(comparison.outcomes(rows), stands_out)
    return outcomes


def _candidates(
    model: PDFCluster, values: Matrix, labels: Ints, weights: Floats, period_of: dict[int, float]
) -> Ints:
    """For each cluster, the columns that set it apart most."""
    n_clusters = model.n_clusters_
    n_columns = values.shape[1]
    if n_columns <= _CANDIDATES:
        return np.tile(np.arange(n_columns), (n_clusters, 1))
    if sparse.issparse(values):
        return _most_present(values, labels, weights, n_clusters)
    names, group = np.unique(labels, return_inverse=True)
    rows, mass = thin_groups(group, weights, _CELLS_SCREENED / n_columns, _ROWS_PER_CLUSTER)
    some = plain(values[rows])
    shares = mass / mass.sum()
    effect = np.zeros((n_clusters + 1, n_columns))  # the last row is the background's
    for j, column in enumerate(model.columns_):
        found = column_effects(some[:, j], column, period_of.get(j), group[rows], shares)
        effect[names, j] = found.effect
    return np.argsort(-effect[:-1].round(9), axis=1, kind="stable")[:, :_CANDIDATES]


def _most_present(matrix: Matrix, labels: Ints, weights: Floats, n_clusters: int) -> Ints:
    """In a sparse matrix, the columns whose share of entries departs most from the overall one."""
    is_present = (matrix != 0).astype(np.float64)
    overall = weights @ is_present / weights.sum()
    candidates = np.zeros((n_clusters, _CANDIDATES), np.int64)
    for cluster, rows in members(labels, weights).items():
        inside = weights[rows] @ is_present[rows] / weights[rows].sum()
        candidates[cluster] = np.argsort(-np.abs(inside - overall), kind="stable")[:_CANDIDATES]
    return candidates


def _closeness(log_density: Floats, values: Matrix) -> Floats:
    """Higher for the more typical rows: the dense ones, and those with gaps last."""
    if sparse.issparse(values) or not np.isnan(values.min()):
        return log_density
    return log_density - (np.ptp(log_density) + 1) * np.isnan(values).sum(axis=1)
