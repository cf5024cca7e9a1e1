"""Coordinates for unordered categories, from their association with the other columns.

If a column is independent of the others, the joint density is a product, and its modes are those
of the factors. So a category counts only as far as it departs from independence. The leading
eigenvectors of the two-way tables' residuals score its levels, as in correspondence analysis.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ..._base.arrays import Bools, Floats, Ints
from ..._base.compiled import plain
from ..space import Space

# Bins of equal count per numeric column, in the tests of association.
_BINS = 5
# Levels with fewer observations or a smaller share than this, or beyond the commonest few, are
# pooled. A pool that is itself too small gets no score, or a few rows would take an axis.
_FEWEST_PER_LEVEL, _LEAST_SHARE = 5, 0.005
_MOST_LEVELS = 40
# The chance that a column is found associated with another when it is with none.
_FALSE_ASSOCIATION = 0.001


class Association(NamedTuple):
    """The two-way tables of all columns, numeric ones first."""

    residuals: Floats  # (cells, cells) standardised; 0 between columns that look independent
    share: Floats  # (cells,) of the weight
    column: Ints  # (cells,) the column that each bin or level belongs to


def measure_association(numbers: Floats, ranks: Ints, counts: Floats) -> Association:
    """Test each pair of columns. `ranks` holds the categories' levels, commonest first."""
    n_points, n_columns, size = len(counts), numbers.shape[1] + ranks.shape[1], counts.sum()
    cuts = np.sort(numbers, axis=0)[np.arange(1, _BINS) * n_points // _BINS]
    cells = np.column_stack([(numbers >= cuts[:, None]).sum(axis=0), ranks])
    widths = np.r_[np.full(numbers.shape[1], _BINS), [_n_kept(r, counts) + 1 for r in ranks.T]]
    widths = widths.astype(np.int64)
    start, column = np.cumsum(widths) - widths, np.arange(n_columns).repeat(widths)
    indicators = np.zeros((n_points, widths.sum()))
    rows = np.arange(n_points)[:, None]
    indicators[rows, start + np.minimum(cells, widths - 1)] = np.sqrt(counts / size)[:, None]
    joint = indicators.T @ indicators
    share = joint.diagonal() * _is_common(joint.diagonal() * size, size)
    expected = np.outer(share, share)
    residuals = (joint - expected) * (expected > 0) / np.sqrt(expected.clip(1e-300))
    statistic = size * np.add.reduceat(np.add.reduceat(residuals**2, start), start, axis=1)
    free = np.add.reduceat(share > 0, start, dtype=np.int64) - 1
    free = free.clip(0)
    degrees, pair = np.unique(np.outer(free, free).clip(1), return_inverse=True)
    np.fill_diagonal(statistic, 0)
    critical = chdtri(degrees, _FALSE_ASSOCIATION / n_columns)[pair].reshape(statistic.shape)
    is_linked = statistic > critical
    return Association(residuals * is_linked[column][:, column], share, column)


def score_levels(space: Space, association: Association, size: float) -> tuple[Space, Floats]:
    """Replace the ranks by scores; also return how far one category can move a row on each."""
    residuals, share, column = association
    n_numeric = len(space.numeric)
    is_level = column >= n_numeric
    residuals = residuals * (is_level | is_level[:, None])
    strengths, axes = np.linalg.eigh(residuals)
    # The edge of the spectrum of a matrix that holds sampling noise alone.
    axes = axes[:, strengths > 2 * np.sqrt(max((residuals != 0).sum(axis=0).max(), 1) / size)]
    axes *= np.sign(np.sqrt(np.arange(1.0, len(axes) + 1)) @ axes)
    axes /= np.linalg.norm(axes[is_level], axis=0)
    scores = np.zeros((len(space.scores), axes.shape[1]))
    largest_move = np.zeros(axes.shape[1])
    stops = np.r_[space.level_start[1:], len(space.scores)]
    for j, (start, stop) in enumerate(zip(space.level_start, stops, strict=True)):
        loadings = axes[column == n_numeric + j]
        shares = share[column == n_numeric + j]
        pooled_scores = loadings * ((shares > 0) / np.sqrt(shares.clip(1e-12)))[:, None]
        rank = space.scores[start:stop, j].astype(np.int64)
        scores[start:stop] = pooled_scores[np.minimum(rank, len(shares) - 1)]
        move = np.sqrt(2 * (loadings**2).sum(axis=0) / max(1 - shares @ shares, 1e-12))
        largest_move = np.maximum(largest_move, move)
    return space._replace(scores=scores), largest_move


def _n_kept(rank: Ints, counts: Floats) -> int:
    totals = plain(np.bincount(rank, counts))
    return min(int(_is_common(totals, counts.sum()).sum()), _MOST_LEVELS)


def _is_common(totals: Floats, size: float) -> Bools:
    return totals.round(6) >= max(_FEWEST_PER_LEVEL, round(_LEAST_SHARE * size, 6))
