"""Which columns set each cluster apart."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._base.angles import find_angles, on_circle
from .._base.arrays import Floats, Ints, TableLike
from .._base.checks import check_table
from .._base.columns import Column, DiscreteFeatures
from .labelling import check_labels

# The share of a cluster from which a level counts. With rarer ones, an identifier would score 1.
_COMMON_LEVEL = 0.05
# Beyond these digits lies rounding, which must not decide the order of equal effects.
_EFFECT_DIGITS = 9


class Effects(NamedTuple):
    """The figures of `profile` in one column, with an entry for each cluster."""

    level: np.ndarray
    inside: Floats
    overall: Floats
    effect: Floats


def profile(
    X: TableLike,
    labels: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    discrete_features: DiscreteFeatures = "from_dtype",
    geographic: Sequence[Hashable] | None = None,
    periodic: Mapping[Any, float] | None = None,
) -> pd.DataFrame:
    """Compare each cluster with all other rows, column by column.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_rows, n_columns)
        Each column is judged on the rows that have a value in it.
    labels : array-like of int, of shape (n_rows,)
        -1 is no cluster.
    sample_weight : array-like of shape (n_rows,), optional
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        As in `PDFCluster`.
    geographic, periodic : optional
        As in `PDFCluster`. Such a column's means are taken round its circle.

    Returns
    -------
    DataFrame of shape (n_clusters * n_columns, 6)
        `cluster`, `column`, `level`, `inside`, `overall` and `effect`, with each cluster's largest
        effects first. `effect` runs from 0, for no difference or no other row, to 1, for no
        overlap with the other rows. For numbers, it is the largest difference between the shares of
        members and of others in any interval (Kuiper's statistic), and `inside` and `overall` are
        means. For categories, it is that difference over the cluster's common levels, and
        `inside` and `overall` are shares of the most over-represented `level`.

    Examples
    --------
    >>> profile([[0], [1], [4], [5], [9], [10]], [0, 0, 1, 1, 2, 2])["effect"].round(2).tolist()
    [1.0, 1.0, 1.0]
    """
    values, columns, weights = check_table(X, discrete_features, sample_weight, allow_missing=True)
    period_of = find_angles(geographic, periodic, columns).periods()
    counted = slice(None) if weights.all() else weights > 0
    cluster, names = pd.factorize(check_labels(labels, len(values))[counted].clip(-1), sort=True)
    shares = weights[counted] / weights.sum()
    found = [
        column_effects(values[counted, j], column, period_of.get(j), cluster, shares)
        for j, column in enumerate(columns)
    ]
    level, inside, overall, effect = map(np.concatenate, zip(*found, strict=True))
    table = pd.DataFrame(
        {
            "cluster": np.tile(names, len(columns)),
            "column": np.repeat([column.name for column in columns], len(names)),
            "level": pd.Series(level, dtype=object),
            "inside": inside,
            "overall": overall,
            "effect": effect.clip(0, 1).round(_EFFECT_DIGITS),
        }
    )
    table = table[table["cluster"] >= 0]
    return table.sort_values(["cluster", "effect"], ascending=[True, False], ignore_index=True)


def column_effects(
    numbers: Floats, column: Column, period: float | None, cluster: Ints, shares: Floats
) -> Effects:
    """Compare the clusters on the rows that have a value in this column."""
    n_clusters = cluster.max() + 1
    inside, overall = np.full((2, n_clusters), np.nan)
    effects = Effects(np.full(n_clusters, None), inside, overall, np.zeros(n_clusters))
    is_seen = ~np.isnan(numbers)
    if not is_seen.any():
        return effects
    numbers = numbers[is_seen]
    shares = shares[is_seen] / shares[is_seen].sum()
    is_present = np.bincount(cluster[is_seen], minlength=n_clusters) > 0
    cluster = (np.cumsum(is_present) - 1)[cluster[is_seen]]

    found = _compare(numbers if period is None else numbers % period, column, cluster, shares)
    for of_all, of_present in zip(effects, found, strict=True):
        of_all[is_present] = of_present
    if period is not None and column.levels is None:
        inside[is_present], overall[:] = _circular_means(numbers, period, cluster, shares)
    return effects


def _circular_means(
    numbers: Floats, period: float, cluster: Ints, shares: Floats
) -> tuple[Floats, float]:
    """Of each cluster, and of all rows."""
    directions = shares * on_circle(numbers, period)
    sums = np.bincount(cluster, directions.real) + 1j * np.bincount(cluster, directions.imag)
    turns = np.angle(np.r_[sums, sums.sum()]) / (2 * np.pi)
    lowest = -period / 2 if numbers.min() < 0 else 0  # as the column is written
    means = (turns * period - lowest) % period + lowest
    return means[:-1], means[-1]


def _compare(numbers: Floats, column: Column, cluster: Ints, shares: Floats) -> Effects:
    """The effects of clusters that all have rows."""
    distinct, code = np.unique(numbers, return_inverse=True)
    overall = np.bincount(code, shares)
    held = np.bincount(cluster, shares)
    # One entry for each value that a cluster holds, by cluster and then by value.
    entries, entry = np.unique(cluster * len(distinct) + code, return_inverse=True)
    owner, code = np.divmod(entries, len(distinct))
    within = np.bincount(entry, shares) / held[owner]
    starts = np.searchsorted(owner, np.arange(len(held)))

    level = np.full(len(held), None)
    if column.levels is None:
        # The members' distribution function less that of all rows, at and just before each value.
        ahead = np.cumsum(within) - owner - np.cumsum(overall)[code]
        before = ahead - within + overall[code]
        excess = np.maximum.reduceat(ahead, starts) - np.minimum.reduceat(before, starts)
        inside = np.add.reduceat(within * distinct[code], starts)
        typical = np.full(len(held), overall @ distinct)
    else:
        surplus = within - overall[code]
        best = np.lexsort((-surplus, owner))[starts]
        common = np.add.reduceat(surplus.clip(0) * (within >= _COMMON_LEVEL), starts)
        excess = np.maximum(common, surplus[best])
        inside = within[best]
        typical = overall[code[best]]
        level[:] = [column.levels[int(value)] for value in distinct[code[best]]]
    # All rows include the members, which shrinks each difference by the share of the others.
    others = held.sum() - held
    return Effects(level, inside, typical, excess / np.where(others > 0, others, np.inf))
