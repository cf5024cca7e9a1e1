"""The rows on which the tree is built: the distinct ones, thinned evenly if there are many."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.kdtree import build_tree, nearest
from ..._base.rows import DistinctRows
from ..._base.weights import light_weight
from .constants import Guard
from .ordering import Standard
from .ties import fewness

# Up to this many distinct rows all are kept.
_ALL_KEPT = 5000
# From this many rows the sample grows as their root.
_GROWTH_FROM = 100_000
#: It stops here, near a million rows, so that labelling a row gets no dearer after that.
USUAL_MOST = 15_000
# The sample grows to give a cluster of `min_cluster_size` this many points, up to the most.
_POINTS_IN_SMALLEST = 20
_MOST_POINTS = 200_000
# However heavy its lightest cells, a table of counts is worth this many observations.
_FEWEST_ON_LATTICE = 500
# Rows looked at to tell whether the data fill a lattice.
_LATTICE_ROWS = 2000
# In steps of a lattice: a little over the squared distance across a face.
_DIAGONAL_SQUARE = 2.1
# Each sample is this many times the one before.
_GROWTH = 4


class Sample(NamedTuple):
    """Observations, in the order of the curve. A row may be observed more than once."""

    row: Ints
    values: Floats  # of those rows
    mass: Floats  # the sample weight that each stands for
    is_enlarged: bool  # a smaller sample was too thin for the clusters
    is_last: bool  # no larger sample follows


def draw_samples(
    values: Floats, distinct: DistinctRows, standard: Standard, min_cluster_size: float | None
) -> Iterator[Sample]:
    """Yield ever larger samples, picked evenly along the curve in proportion to the weight."""
    row, mass = distinct.counted()
    reached = np.cumsum(mass)
    total = reached[-1]
    counted_share = _share_of_repeats_counted(values, row, mass, standard)
    on_lattice = counted_share > 0
    n_observed = float(len(row))
    if on_lattice:
        n_repeated = max(n_observed, total / light_weight(mass), min(total, _FEWEST_ON_LATTICE))
        n_observed += counted_share * (n_repeated - n_observed)

    usual = min(_ALL_KEPT * max(n_observed / _GROWTH_FROM, 1) ** 0.5, USUAL_MOST)
    for_smallest = _POINTS_IN_SMALLEST * total / (min_cluster_size or total)
    wanted = min(max(usual, for_smallest), _MOST_POINTS)
    is_enlarged = False
    while on_lattice or wanted < n_observed:
        n_picks = round(min(n_observed, wanted))
        step = total / n_picks
        # An irrational start keeps the picks off the boundaries between equal weights.
        picks = np.searchsorted(reached, (np.arange(n_picks) + 0.5**0.5) * step)
        copies = np.ones(n_picks)
        if not on_lattice:
            picks, copies = np.unique(picks, return_counts=True)
        is_last = wanted >= min(n_observed, _MOST_POINTS)
        yield _observe(values, row[picks], copies * step, is_enlarged, is_last)
        if is_last:
            return
        wanted = min(_GROWTH * wanted, _MOST_POINTS)
        is_enlarged = True
    yield _observe(values, row, mass, is_enlarged, is_last=True)


def _share_of_repeats_counted(values: Floats, row: Ints, mass: Floats, standard: Standard) -> float:
    """On a crowded lattice equal rows are separate observations; elsewhere they are weights."""
    has_repeats = mass.max() > mass.min() or 2 * len(row) <= mass.sum()
    if not has_repeats:
        return 0.0
    middle = row[max(len(row) - _LATTICE_ROWS, 0) // 2 :][:_LATTICE_ROWS]
    if not len(standard.shape) or _is_crowded(standard.unrolled(values[middle])):
        return 1.0
    if not fewness(len(row)):
        return 0.0
    return fewness(len(row)) * float(np.clip(np.median(mass) / len(row) - 1, 0, 1))


def _observe(values: Floats, row: Ints, mass: Floats, is_enlarged: bool, is_last: bool) -> Sample:
    """The sample of these rows, with copies of those that chance would repeat.

    A row of zeros in a table of amounts is such a one. As a single point, it would leave a hole.
    """
    rows = values[row]
    n_repeats = (mass / light_weight(mass)).round(6)
    heavy = np.flatnonzero(n_repeats >= 2)
    if not len(heavy):
        return Sample(row, rows, mass, is_enlarged, is_last)
    by_chance = np.full(len(heavy), Guard.chance_repeats * len(row))
    for column in rows.T:
        _, level, count = np.unique(column, return_inverse=True, return_counts=True)
        by_chance *= (count[level[heavy]] - 1) / max(len(row) - 1, 1)
    copies = np.ones(len(row), np.int64)
    copies[heavy] = np.minimum(n_repeats[heavy], by_chance.round(6)).clip(1)
    source = np.arange(len(row)).repeat(copies)
    return Sample(row[source], rows[source], (mass / copies)[source], is_enlarged, is_last)


def _is_crowded(points: Floats) -> bool:
    """Whether most of these distinct points have another within about one step of the lattice."""
    steps = np.ones(points.shape[1])
    for axis, column in enumerate(points.T):
        gaps = np.sort(np.diff(np.unique(column)))
        if len(gaps):
            steps[axis] = gaps[len(gaps) // 10]
    if len(points) == 1:
        return False
    _, squares = nearest(build_tree(points / steps), points / steps, 2)
    return bool(np.mean(squares[:, 1] < _DIAGONAL_SQUARE) >= 0.5)
