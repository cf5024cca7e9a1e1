"""Coordinates for unordered categories, and which columns can hold clusters at all.

If a column is independent of the others, the joint density is a product, and its modes are those
of the factors. So a category counts only through its association with other columns, and a
numeric column with no association and one mode cannot separate anything.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from .._base.arrays import Bools, Floats, Ints
from .._base.columns import Column
from .space import Space

# Bins of equal count per numeric column, in the tests of association.
_BINS = 5
# Levels with fewer observations than this, or beyond the commonest few, are pooled.
_FEWEST_PER_LEVEL = 5
_MOST_LEVELS = 40
# The chance that a column is found associated with another when it is with none.
_FALSE_ASSOCIATION = 0.001
# The same chance when asking whether a numeric column is idle, which needs the benefit of doubt.
_FALSE_HINT = 0.1
# In a large sample a hint must also be this strong: chi-squared per observation, beyond chance.
_WEAKEST_HINT = 0.04
# Noise added to the scores, as a share of the move that changing one category makes. At this size
# one category alone makes no valley deep enough to count; several that agree do.
_SCORE_NOISE = 0.35
# Standard errors by which a column's spacings must show a valley, given how many are tried.
_VALLEY_ERRORS = 5.0


class Association(NamedTuple):
    """The two-way tables of all columns, numeric ones first."""

    residuals: Floats  # (cells, cells) standardised; 0 between columns that look independent
    share: Floats  # (cells,) of the weight
    column: Ints  # (cells,) the column that each bin or level belongs to
    is_independent: Bools  # (columns,) shows not even a hint of association


def with_level_ranks(
    space: Space, values: Floats, weights: Floats, columns: tuple[Column, ...]
) -> Space:
    """Add an axis per unordered column, ranking its levels by their rows and not their codes."""
    positions = np.flatnonzero([column.is_unordered for column in columns])
    if not len(positions):
        return space
    codes = [values[:, position].astype(np.int64).clip(0) for position in positions]
    sizes = np.array([len(columns[position].levels or (0, 1)) for position in positions])
    shares = [np.bincount(c, weights, n) / weights.sum() for c, n in zip(codes, sizes, strict=True)]
    trait = np.tanh(space.place(values) + 0.3) @ np.sqrt(np.arange(space.n_axes) + 2.0)
    for j, (code, share) in enumerate(zip(codes, shares, strict=True)):
        trait += np.sqrt(share[code] * (j + 2))
    start = 1 + np.cumsum(sizes) - sizes
    scores = np.zeros((1 + sizes.sum(), len(positions)))
    for j, (code, share) in enumerate(zip(codes, shares, strict=True)):
        typical = np.bincount(code, weights * np.sin(trait), sizes[j]) / weights.sum()
        order = np.lexsort([typical.round(9), -share.round(12)])
        scores[start[j] + order, j] = np.arange(sizes[j])
    return space._replace(categorical=positions, level_start=start, scores=scores)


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
    share = joint.diagonal()
    expected = np.outer(share, share)
    residuals = (joint - expected) / np.sqrt(expected.clip(1e-300))
    statistic = size * np.add.reduceat(np.add.reduceat(residuals**2, start), start, axis=1)
    free = np.add.reduceat(share > 0, start, dtype=np.int64) - 1
    degrees, pair = np.unique(np.outer(free, free).clip(1), return_inverse=True)
    np.fill_diagonal(statistic, 0)
    linked, hinted = (
        statistic > chdtri(degrees, chance / n_columns)[pair].reshape(statistic.shape)
        for chance in (_FALSE_ASSOCIATION, _FALSE_HINT)
    )
    hinted &= statistic > np.outer(free, free) + _WEAKEST_HINT * size
    is_independent = ~(linked | hinted).any(axis=0)
    return Association(residuals * linked[column][:, column], share, column, is_independent)


def score_levels(space: Space, association: Association, size: float) -> tuple[Space, float]:
    """Replace the ranks by correspondence-analysis scores; also return the noise that they need."""
    residuals, share, column, _ = association
    n_numeric = len(space.numeric)
    is_level = column >= n_numeric
    residuals = residuals * (is_level | is_level[:, None])
    strengths, axes = np.linalg.eigh(residuals)
    # The edge of the spectrum of a matrix that holds sampling noise alone.
    axes = axes[:, strengths > 2 * np.sqrt(max((residuals != 0).sum(axis=0).max(), 1) / size)]
    axes *= np.sign(np.sqrt(np.arange(1.0, len(axes) + 1)) @ axes)
    axes /= np.linalg.norm(axes[is_level], axis=0)
    scores, largest_move = np.zeros((len(space.scores), axes.shape[1])), 0.0
    stops = np.r_[space.level_start[1:], len(space.scores)]
    for j, (start, stop) in enumerate(zip(space.level_start, stops, strict=True)):
        loadings, shares = axes[column == n_numeric + j], share[column == n_numeric + j]
        rank = np.minimum(space.scores[start:stop, j].astype(np.int64), len(shares) - 1)
        scores[start:stop] = (
            loadings / np.sqrt(shares.clip(1e-12))[:, None] * (shares > 0)[:, None]
        )[rank]
        move = np.sqrt(2 * (loadings**2).sum() / max(1 - shares @ shares, 1e-12))
        largest_move = max(largest_move, move)
    if not axes.shape[1]:
        return Space.of_numbers(space.numeric, space.centre, space.scale), 0.0
    return space._replace(scores=scores), _SCORE_NOISE * largest_move


def has_valley(numbers: Floats) -> Bools:
    """Whether each column has a stretch that is clearly sparser than one on either side of it."""
    ordered, found = np.sort(numbers, axis=0), np.zeros(numbers.shape[1], bool)
    for span in (8, len(ordered) // 32, len(ordered) // 8):
        if 8 <= span < len(ordered):
            marks = ordered[:: span // 4]
            widths = np.log((marks[4:] - marks[:-4]).clip(1e-300))
            sides = np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1]
            depth = (widths - np.maximum(*sides)).max(axis=0, initial=0)
            found |= depth > _VALLEY_ERRORS * np.sqrt(2 / span)
    return found


def _n_kept(rank: Ints, counts: Floats) -> int:
    return min(int((np.bincount(rank, counts) >= _FEWEST_PER_LEVEL).sum()), _MOST_LEVELS)
