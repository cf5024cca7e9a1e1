"""Coordinates for unordered categories, from their association with the other columns.

If a column is independent of the others, the joint density is a product, and its modes are those
of the factors. So a category counts only as far as it departs from independence. The leading
eigenvectors of the two-way tables' residuals score its levels, as in correspondence analysis.
"""

import numpy as np
from scipy.linalg import eigh

from ..._base.arrays import Floats
from ..space import Space
from .association import BINS, Association, measure_association, pick_tested
from .constants import Guard
from .ordering import Standard
from .sample import Sample

_MOST_SCORES = 100


def score_categories(
    space: Space, standard: Standard, sample: Sample, numbers: Floats, rng: np.random.Generator
) -> tuple[Space, Floats]:
    """The space with its levels' scores, and how far one category can move a row on each."""
    some, counts = pick_tested(sample.mass, rng)
    association = measure_association(numbers[some], standard.ranks(sample.values[some]), counts)
    n_numeric = len(space.numeric)
    axes = _leading_axes(association, n_numeric, counts.sum())

    scores = np.zeros((len(space.scores), axes.shape[1]))
    largest_move = np.zeros(axes.shape[1])
    levels = np.split(np.arange(len(scores)), space.level_start)[1:]
    for column in np.unique(association.column[association.column >= n_numeric]):
        loadings = axes[association.column == column]
        shares = association.share[association.column == column]
        pooled_scores = loadings * ((shares > 0) / np.sqrt(shares.clip(1e-12)))[:, None]
        own = levels[column - n_numeric]
        scores[own] = pooled_scores[np.minimum(standard.rank[own], len(shares) - 1)]
        move = np.abs(pooled_scores / (1 - shares[:, None]).clip(1e-12)).max(axis=0)
        # A band of some number, such as an age group, would cut a gap into that number.
        move *= max(_redundancy(association, column, n_numeric) / Guard.redundant, 1)
        largest_move = np.maximum(largest_move, move)
    return space._replace(scores=scores), largest_move


def _redundancy(association: Association, category: int, n_numeric: int) -> float:
    """How nearly some number decides this category, from 0 to 1: the square of Cramér's V."""
    residuals, share, column = association
    is_own = column == category
    is_bin = column < n_numeric
    squares = (residuals[np.ix_(is_own, is_bin)] ** 2).sum(axis=0)
    n_free = np.clip(np.count_nonzero(share[is_own]) - 1, 1, BINS - 1)
    return min(np.bincount(column[is_bin], squares).max(initial=0) / n_free, 1)


def _leading_axes(association: Association, n_numeric: int, size: float) -> Floats:
    """The eigenvectors that stand above the noise, of length 1 on the categories' cells."""
    residuals, _, column = association
    # The edge of the spectrum of a matrix that holds sampling noise alone.
    edge = 2 * np.sqrt((residuals != 0).sum(axis=0).max(initial=1) / size)
    axes = eigh(residuals, subset_by_value=(edge, np.inf))[1] if len(residuals) else residuals
    axes = axes[:, -_MOST_SCORES:]
    axes *= np.sign(np.sqrt(np.arange(1.0, len(axes) + 1)) @ axes)
    return axes / np.linalg.norm(axes[column >= n_numeric], axis=0)
