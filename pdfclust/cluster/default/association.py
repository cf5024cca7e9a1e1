"""Which columns depend on one another, with the log-linear model of independence as the null."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ..._base.arrays import Bools, Floats, Ints, Sparse
from ..._base.columns import Column
from ..._base.compiled import jit, plain
from ..._base.threads import run_chunks
from ..._base.weights import effective_size
from ..mixture import one_hot

# The tests see at most this many points.
_TESTED_POINTS = 4000
#: Bins of equal count per numeric column.
BINS = 5
# Levels with fewer observations or a smaller share than this, or beyond the commonest few, are
# pooled. A pool that is itself too small is left out, or a few rows would take an axis.
_FEWEST_PER_LEVEL = 5
_LEAST_SHARE = 0.005
MOST_LEVELS = 40
# The chance that a column is found associated with another when it is with none.
_FALSE_ASSOCIATION = 0.05
# Only the most associated columns are kept, up to this many levels and bins in all.
_MOST_CELLS = 2000
_MOST_CATEGORIES = 5000
_MOST_LEVELS_IN_ALL = 50_000


class Association(NamedTuple):
    """The two-way tables between each category and the columns that it goes with."""

    residuals: Floats  # (cells, cells) standardised; 0 between columns that look independent
    share: Floats  # (cells,) of the weight
    column: Ints  # (cells,) the column that each bin or level belongs to, numeric ones first


def check_levels(columns: tuple[Column, ...]) -> None:
    """Refuse categories so many that testing every pair of them would take minutes."""
    sizes = [min(c.n_levels, MOST_LEVELS) for c in columns if c.is_unordered]
    if len(sizes) > _MOST_CATEGORIES or sum(sizes) > _MOST_LEVELS_IN_ALL:
        raise ValueError(
            f"{len(sizes):,} categorical columns with {sum(sizes):,} levels are past the limit of "
            f"{_MOST_CATEGORIES:,} columns and {_MOST_LEVELS_IN_ALL:,} levels, counting at most "
            f"{MOST_LEVELS} in each. Leave some out, or pass indicators as a sparse matrix."
        )


def pick_tested(mass: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """The points that a test sees, and the observations that each is worth."""
    some = rng.permutation(len(mass))[:_TESTED_POINTS]
    return some, mass[some] / mass[some].sum() * effective_size(mass[some])


def bin_numbers(numbers: Floats) -> tuple[Ints, Ints]:
    """Each number's bin, of about equal counts, and how many bins each column has."""
    cuts = np.sort(numbers, axis=0)[np.arange(1, BINS) * len(numbers) // BINS]
    bins = ((numbers >= cuts[:, None]).sum(axis=0) + (numbers > cuts[:, None]).sum(axis=0)) // 2
    return bins, np.full(numbers.shape[1], BINS)


def pool_levels(ranks: Ints, counts: Floats) -> tuple[Ints, Ints]:
    """The ranks with each column's rare levels made one, the last; and how many levels are left."""
    n_common = [_is_common(plain(np.bincount(r, counts)), counts.sum()).sum() for r in ranks.T]
    last = np.minimum(np.array(n_common, np.int64), MOST_LEVELS)
    return np.minimum(ranks, last), last + 1


def indicators(cells: Ints, widths: Ints) -> Sparse:
    """A sparse column of 0 and 1 for each cell of each column."""
    return one_hot(cells + np.cumsum(widths) - widths, int(widths.sum()))


def measure_association(numbers: Floats, ranks: Ints, counts: Floats) -> Association:
    """Test each category against every other column. `ranks` are levels, commonest first."""
    n_numeric = numbers.shape[1]
    size = counts.sum()
    bins, n_bins = bin_numbers(numbers)
    pooled, n_levels = pool_levels(ranks, counts)
    cells = plain(np.c_[bins, pooled].T, np.uint8)
    widths = np.r_[n_bins, n_levels]
    shares = plain([np.bincount(own, counts, MOST_LEVELS + 1) for own in cells])
    shares = shares * _is_common(shares, size) / size
    excess = _excess_over_chance(cells, counts, shares, widths, n_numeric)

    strength = excess.sum(axis=0)
    strength[n_numeric:] += excess.sum(axis=1)
    falling = np.argsort(-strength.round(6), kind="stable")[: np.count_nonzero(strength)]
    kept = np.sort(falling[np.cumsum(widths[falling]) <= _MOST_CELLS])
    is_linked = np.zeros((len(kept), len(kept)), bool)
    is_linked[kept >= n_numeric] = excess[kept[kept >= n_numeric] - n_numeric][:, kept] > 0
    is_linked |= is_linked.T

    owner = np.arange(len(kept)).repeat(widths[kept])
    share = shares[kept][np.arange(MOST_LEVELS + 1) < widths[kept, None]]
    is_in = indicators(cells[kept].T, widths[kept]).toarray() * np.sqrt(counts / size)[:, None]
    joint = is_in.T @ is_in
    expected = np.outer(share, share)
    residuals = (joint - expected) * (expected > 0) / np.sqrt(expected.clip(1e-300))
    return Association(residuals * is_linked[owner][:, owner], share, kept[owner])


def _excess_over_chance(
    cells: Ints, counts: Floats, shares: Floats, widths: Ints, n_numeric: int
) -> Floats:
    """For each category and each earlier column: chi-squared beyond its critical value, or 0."""
    n_columns = len(cells)
    free = ((shares > 0).sum(axis=1) - 1).clip(0)
    degrees = np.arange(1, max(free.max(), 1) ** 2 + 1)
    critical = np.r_[np.inf, chdtri(degrees, _FALSE_ASSOCIATION / n_columns)]
    excess = np.zeros((n_columns - n_numeric, n_columns))

    def work(start: int, stop: int) -> None:
        for column in range(n_numeric + start, n_numeric + stop):
            statistic = np.zeros(column)
            table = np.empty((widths[column], MOST_LEVELS + 1))
            _chi_squared(cells, counts, counts.sum(), shares, widths, table, statistic)
            beyond = statistic - critical[free[column] * free[:column]]
            excess[column - n_numeric, :column] = beyond.clip(0)

    run_chunks(work, len(excess), 2 * cells.size, 1, "Comparing columns")
    return excess


@jit
def _chi_squared(
    cells: Ints,
    counts: Floats,
    size: float,
    shares: Floats,
    widths: Ints,
    table: Floats,
    statistic: Floats,
) -> None:
    """Pearson's statistic for each of the first columns against the one that follows them."""
    column = len(statistic)
    for other in range(column):
        for a in range(widths[column]):
            for b in range(widths[other]):
                table[a, b] = 0.0
        for point in range(len(counts)):
            table[cells[column, point], cells[other, point]] += counts[point]
        total = 0.0
        for a in range(widths[column]):
            for b in range(widths[other]):
                expected = size * shares[column, a] * shares[other, b]
                if expected > 0:
                    total += (table[a, b] - expected) ** 2 / expected
        statistic[other] = total


def _is_common(totals: Floats, size: float) -> Bools:
    return totals.round(6) >= max(_FEWEST_PER_LEVEL, round(_LEAST_SHARE * size, 6))
