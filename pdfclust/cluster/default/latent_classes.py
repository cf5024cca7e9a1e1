"""Groups that show in the agreement of several categories, though no valley parts them.

On categories, "no clusters" means independent columns. Within a latent class they are independent,
so the classes' mixture is a log-linear model with one hidden factor, and its two-way tables are a
smoothed form of the data's. If the largest cluster holds more association than the clusters
explain, it is parted into as many classes as stay well separated without their best column.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from ..._base.arrays import Bools, Floats, Ints
from .association import bin_numbers, indicators, pick_tested, pool_levels
from .cloud import Cloud
from .constants import Guard, Tuning
from .fragments import renumber
from .hierarchy import Hierarchy, as_distance

_MOST_CLASSES = 12
_EM_STEPS = 25
_POWER_STEPS = 20
# A class's shares are shrunk to the overall ones by this many points.
_PRIOR_POINTS = 2.0
# Other numbers help to place a row, unless they are so many that they would drown the categories.
_MOST_NUMBERS = 40
# A smaller piece of a leaf joins the largest piece of its class.
_FEWEST_IN_LEAF = 7
# A rarer level is scaled as if it had this share, or it would take the axis of a split.
_LEAST_SHARE = 0.02
# A look at this many rows rules out most numbers as flags.
_GLANCED_ROWS = 20


class _Table(NamedTuple):
    """Weighted rows, as indicators of their cells."""

    is_in: Floats  # (rows, cells)
    weight: Floats
    first_cell: Ints  # of each column
    is_category: Bools  # (columns,) the others are binned numbers

    def take(self, rows: Ints | Bools) -> _Table:
        return self._replace(is_in=self.is_in[rows], weight=self.weight[rows])

    def category_cells(self) -> Bools:
        return self.is_category.repeat(np.diff(self.first_cell, append=self.is_in.shape[1]))


class _Classes(NamedTuple):
    share: Floats
    chance: Floats  # (classes, cells)

    def log_joint(self, is_in: Floats, is_used: Bools | bool = True) -> Floats:
        return is_in @ (np.log(self.chance) * is_used).T + np.log(self.share)


def split_by_categories(
    cloud: Cloud, vertex: Ints, leaf: Ints, hierarchy: Hierarchy, tuning: Tuning
) -> tuple[Ints, Hierarchy]:
    """Each vertex's leaf and the leaves' hierarchy, with any latent classes as further clusters."""
    cluster = hierarchy.cut()[leaf]
    sizes = np.bincount(cluster[vertex], cloud.mass)
    if 2 * sizes.max() < sizes.sum():
        return leaf, hierarchy
    cells, widths, is_category = _cells(cloud)
    if is_category.sum() < 2:
        return leaf, hierarchy
    rng = np.random.default_rng(0)
    some, count = pick_tested(cloud.mass, rng)
    is_in = indicators(cells[some], widths).toarray()
    table = _Table(is_in, count, np.cumsum(widths) - widths, is_category)
    membership = np.eye(len(sizes))[cluster[vertex[some]]]
    explained = _gain(table, _fit(table, membership))
    is_inside = cluster == sizes.argmax()
    largest = table.take(is_inside[vertex[some]])
    classes = _find_classes(largest, explained, tuning, rng)
    if classes is None:
        return leaf, hierarchy

    own_cells = cells[np.unique(vertex, return_index=True)[1]]
    latent = classes.log_joint(indicators(own_cells, widths)).round(9).argmax(axis=1)
    bar = _bar(len(classes.share), tuning)
    margin = np.log(_separations(largest, classes).clip(bar) / bar)
    return _divide(leaf, hierarchy, np.where(is_inside, latent, -1), margin)


def _cells(cloud: Cloud) -> tuple[Ints, Ints, Bools]:
    """Each point's cell in each column, how many cells that has, and whether it is a category."""
    space = cloud.space
    standard = cloud.jitter.standard
    is_free = standard.shape < 0
    first_values = np.sort(cloud.values[:_GLANCED_ROWS, space.numeric], axis=0)
    may_be_flag = is_free & (np.count_nonzero(np.diff(first_values, axis=0), axis=0) <= 1)
    is_scored = np.array([own.any() for own in np.split(space.scores, space.level_start)[1:]], bool)
    if may_be_flag.sum() + is_scored.sum() < 2:
        return np.empty((len(cloud.row), 0), np.int64), np.empty(0, np.int64), np.empty(0, bool)
    numbers = space.numbers(cloud.values)
    is_high = numbers == numbers.max(axis=0)
    is_flag = may_be_flag & (is_high | (numbers == numbers.min(axis=0))).all(axis=0)
    flags = is_high[:, is_flag] == (2 * is_high[:, is_flag].sum(axis=0) < len(numbers))
    ranks = np.c_[standard.ranks(cloud.values)[:, is_scored], flags]
    levels, n_levels = pool_levels(ranks, cloud.mass / cloud.mass.mean())
    bins, n_bins = bin_numbers(numbers[:, ~is_flag & ((~is_flag).sum() <= _MOST_NUMBERS)])
    is_category = np.arange(len(n_levels) + len(n_bins)) < len(n_levels)
    return np.c_[levels, bins], np.r_[n_levels, n_bins], is_category


def _find_classes(
    table: _Table, least_gain: float, tuning: Tuning, rng: np.random.Generator
) -> _Classes | None:
    """The most classes that are well separated, adding one at a time for as long as that pays."""
    is_category = table.category_cells()
    n_parameters = table.is_in[:, is_category].any(axis=0).sum() - table.is_category.sum() + 1
    membership = np.ones((len(table.weight), 1))
    found = None
    earlier_gain = 0.0
    for n_classes in range(2, _MOST_CLASSES + 1):
        membership = _split_a_class(table, membership, rng)
        for _ in range(_EM_STEPS):
            classes = _fit(table, membership)
            membership = softmax(classes.log_joint(table.is_in), axis=1)
        gain = _gain(table, classes)
        if gain - earlier_gain < Guard.parameter_cost * n_parameters:
            break
        earlier_gain = gain
        separation = _separations(table, classes)[np.triu_indices(n_classes, 1)].min()
        if separation >= _bar(n_classes, tuning) and gain > least_gain:
            found = classes
    return found


def _bar(n_classes: int, tuning: Tuning) -> float:
    """Any association can be cut finer, so all but the first split must be twice as clear."""
    return tuning.class_separation * (1 if n_classes == 2 else 2)


def _fit(table: _Table, membership: Floats) -> _Classes:
    weights = membership * table.weight[:, None]
    seen = weights.T @ table.is_in
    overall = (seen.sum(axis=0) + 1e-6) / table.weight.sum()
    size = weights.sum(axis=0) + 1e-9
    chance = (seen + _PRIOR_POINTS * overall) / (size[:, None] + _PRIOR_POINTS)
    return _Classes(size / size.sum(), chance)


def _gain(table: _Table, classes: _Classes) -> float:
    """The log-likelihood of the categories under these classes, less that under independence."""
    is_category = table.category_cells()
    independent = _fit(table, np.ones((len(table.weight), 1)))
    mixed = logsumexp(classes.log_joint(table.is_in, is_category), axis=1)
    return float(table.weight @ (mixed - independent.log_joint(table.is_in, is_category)[:, 0]))


def _separations(table: _Table, classes: _Classes) -> Floats:
    """How far apart each two classes lie on the categories, without the one that differs most.

    The unit is that of two normal groups with the same overlap, by Bhattacharyya's measure.
    """
    roots = np.sqrt(classes.chance)
    overlap = np.add.reduceat(roots[:, None] * roots, table.first_cell, axis=2)
    squares = -8 * np.log(overlap[:, :, table.is_category])
    return np.sqrt((squares.sum(axis=2) - squares.max(axis=2)).clip(0))


def _split_a_class(table: _Table, membership: Floats, rng: np.random.Generator) -> Floats:
    """Halve the class that holds the most association, along its first axis of correspondence."""
    weights = membership * table.weight[:, None]
    size = weights.sum(axis=0) + 1e-9
    mean = weights.T @ table.is_in / size[:, None]
    scale = 1 / np.sqrt(mean.clip(_LEAST_SHARE))
    axis = rng.normal(size=mean.shape)
    for _ in range(_POWER_STEPS):
        axis /= np.linalg.norm(axis, axis=1, keepdims=True).clip(1e-300)
        place = table.is_in @ (axis * scale).T - (mean * axis * scale).sum(axis=1)
        axis = (weights * place).T @ table.is_in * scale / size[:, None]
    variance = np.linalg.norm(axis, axis=1)
    chance_variance = (1 + np.sqrt(len(table.first_cell) / size)) ** 2
    chosen = np.argmax((size * (variance - chance_variance)).round(6))
    upper = membership[:, chosen] * (place[:, chosen] > 0)
    membership = np.c_[membership, upper]
    membership[:, chosen] -= upper
    return membership


def _divide(
    leaf: Ints, hierarchy: Hierarchy, latent: Ints, class_margin: Floats
) -> tuple[Ints, Hierarchy]:
    """Cut the leaves along the borders of the classes. A vertex of class -1 stays as it is."""
    n_leaves = hierarchy.n_leaves
    piece = (latent + 1) * n_leaves + leaf
    sizes = np.bincount(piece, minlength=(latent.max() + 2) * n_leaves)
    largest = (latent + 1) * n_leaves + sizes.reshape(-1, n_leaves).argmax(axis=1)[latent + 1]
    piece = np.where((latent >= 0) & (sizes[piece] < _FEWEST_IN_LEAF), largest, piece)
    piece_class, piece_leaf = np.divmod(np.unique(piece), n_leaves)
    distance = hierarchy.distances()[np.ix_(piece_leaf, piece_leaf)]
    is_parted = (piece_class[:, None] != piece_class) & np.outer(piece_class > 0, piece_class > 0)
    between_classes = as_distance(class_margin)[np.ix_(piece_class - 1, piece_class - 1)]
    return renumber(piece), Hierarchy.of_distances(np.where(is_parted, between_classes, distance))
