"""The weighted points on which the default tree is built.

They are the distinct rows, thinned evenly if there are many, and with tied values spread out.
Everything here goes by value, so the order of the rows does not matter.
"""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Bools, Floats, Ints
from .._base.columns import Column
from .._base.compiled import jit
from .._base.kdtree import build_tree, nearest
from .._base.moments import quantiles
from .._base.rows import group_rows
from .._base.threads import run_chunks
from ..density.bandwidth import as_counts
from .space import Space

#: Up to this many distinct rows all are kept; beyond it the sample grows as the fourth root.
ALL_KEPT = 6000
#: The sample grows to give a cluster of `min_cluster_size` this many points, up to the most.
_POINTS_PER_CLUSTER = 20
_MOST_POINTS = 200_000
# However heavy its lightest cells, a table of counts is worth this many observations.
_FEWEST_ON_LATTICE = 500
# Rows looked at to tell whether the data fill a lattice.
_LATTICE_ROWS = 2000
# A row this many times heavier than the usual one is an atom; if isolated, it is spread out.
_ATOM_WEIGHT = 8
_MOST_ATOM_COPIES = 40
# Bits of the sort key that trace a Z-order curve; the rest break ties along one direction.
_CURVE_BITS, _TIE_BITS = 40, 23


class Sample(NamedTuple):
    """Points, of which several may stand for one row."""

    row: Ints  # the table row behind each point
    mass: Floats  # sums to the table's weight
    distinct: Ints  # one table row per distinct row
    is_counted: Bools  # whether each of those has any weight
    group: Ints  # the distinct row that each table row is


def standard_space(values: Floats, weights: Floats, columns: tuple[Column, ...]) -> Space:
    """Centre and scale the numeric columns that vary, in a way that remote values cannot upset."""
    numeric, centre, scale = [], [], []
    for position, column in enumerate(columns):
        if not column.is_unordered:
            least, low, middle, high, most = quantiles(
                values[:, position], weights, [1e-300, 0.02, 0.5, 0.98, 1]
            )
            if most > least:
                numeric.append(position)
                centre.append(middle)
                scale.append(high / 4 - low / 4 if high > low else most / 4 - least / 4)
    return Space.of_numbers(np.array(numeric, np.int64), np.array(centre), np.array(scale))


def draw_sample(
    values: Floats, weights: Floats, space: Space, smallest_share: float, n_jobs: int | None
) -> Sample:
    """Pick rows evenly along a space-filling curve, in proportion to their weight.

    `space` must tell apart any two rows that differ. A cluster with `smallest_share` of the weight
    gets enough points to be seen.
    """
    key, direction = np.empty(len(values), np.int64), _irrationals(space.n_axes)

    def work(start: int, stop: int) -> None:
        cells = np.empty(space.n_axes, np.int64)
        _curve_key(space.place(values[start:stop]), direction, cells, key[start:stop])

    run_chunks(work, len(values), 200 + 20 * values.shape[1], n_jobs, "Sorting rows")
    distinct, group = group_rows(values, key)
    mass = np.bincount(group, weights)
    is_counted = mass > 0
    row, mass = distinct[is_counted], mass[is_counted]
    # On a crowded lattice equal rows are separate observations; elsewhere they are weights.
    on_lattice = (mass.max() > mass.min() or len(row) * 2 <= mass.sum()) and _is_crowded(
        space.place(values[row[max(len(row) - _LATTICE_ROWS, 0) // 2 :][:_LATTICE_ROWS]])
    )
    size = float(len(row))
    if on_lattice:
        size = max(size, as_counts(mass).sum(), min(mass.sum(), _FEWEST_ON_LATTICE))
    enough = min(_POINTS_PER_CLUSTER / smallest_share, _MOST_POINTS)
    n_picks = round(min(size, max(ALL_KEPT * (size / ALL_KEPT) ** 0.25, enough)))
    if on_lattice or n_picks < len(row):
        reached = np.cumsum(mass)
        # An irrational start keeps the picks off the boundaries between equal weights.
        picks = np.searchsorted(reached, (np.arange(n_picks) + 0.5**0.5) * (reached[-1] / n_picks))
        copies = np.ones(n_picks)
        if not on_lattice:
            picks, copies = np.unique(picks, return_counts=True)
        row, mass = row[picks], copies * (reached[-1] / n_picks)
    return Sample(row, mass, distinct, is_counted, group)


def even_noise(n_points: int, n_axes: int) -> Floats:
    """Uniform values in (0, 1), of which any run of rows is evenly spread (a Kronecker sequence)."""
    return (np.arange(1, n_points + 1)[:, None] * _irrationals(n_axes)) % 1


def spread_ties(points: Floats, noise: Floats) -> Floats:
    """Spread tied values over the cell that they were rounded from, so that they make no modes."""
    spread = points.copy()
    for axis in np.flatnonzero((np.diff(np.sort(points, axis=0), axis=0) == 0).any(axis=0)):
        levels, level, count = np.unique(points[:, axis], return_inverse=True, return_counts=True)
        if len(levels) > 1:
            gaps = _rounding_gaps(levels)
            below, above = np.r_[gaps[0], gaps][level] / 2, np.r_[gaps, gaps[-1]][level] / 2
            spread[:, axis] += (count[level] > 1) * (noise[:, axis] * (below + above) - below)
    return spread


def spread_atoms(points: Floats, mass: Floats) -> tuple[Floats, Ints]:
    """Turn each heavy, isolated point into a tight group; return the points and their sources.

    One point cannot be a cluster, but a value that many rows share can be.
    """
    source, usual = np.arange(len(points)), np.sort(mass)[(len(mass) - 1) // 2]
    atoms = np.flatnonzero(mass >= _ATOM_WEIGHT * usual)
    if not len(atoms) or len(points) <= _ATOM_WEIGHT:
        return points, source
    found, squares = nearest(build_tree(points), points, _ATOM_WEIGHT + 1)
    atoms = atoms[squares[atoms, 1] > 4 * squares[found[atoms, 1], -1]]
    extra = atoms.repeat(np.minimum(mass[atoms] / usual, _MOST_ATOM_COPIES).astype(int))
    offsets = (even_noise(len(extra), points.shape[1]) - 0.5) * np.sqrt(np.median(squares[:, -1]))
    return np.vstack([points, points[extra] + offsets]), np.r_[source, extra]


def _rounding_gaps(levels: Floats) -> Floats:
    """The gaps between sorted levels, without the empty stretches that are not rounding."""
    gaps = np.diff(levels)
    if len(gaps) == 1:
        return gaps
    beside = np.maximum(np.r_[0, gaps[:-1]], np.r_[gaps[1:], 0])
    return np.where(gaps > 2.5 * beside, beside, gaps)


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
    return bool(np.mean(squares[:, 1] < 2.1) >= 0.5)


def _irrationals(count: int) -> Floats:
    """Fractional parts of the square roots of the first primes: no rational relation binds them."""
    is_prime = np.ones(20 * count + 10, bool)
    for factor in range(2, int(len(is_prime) ** 0.5) + 1):
        is_prime[2 * factor :: factor] = False
    return np.sqrt(np.flatnonzero(is_prime)[2 : count + 2]) % 1


@jit
def _curve_key(points: Floats, direction: Floats, cells: Ints, key: Ints) -> None:
    n_axes = min(points.shape[1], _CURVE_BITS)
    bits = _CURVE_BITS // n_axes
    for row in range(len(points)):
        along = 0.0
        for axis in range(points.shape[1]):
            # The odd offset keeps rounded values off the borders of the cells.
            x = points[row, axis] + 0.0123456789
            share = 0.5 + 0.499999 * x / (2 + abs(x))
            along += direction[axis] * share
            cells[axis] = int(share * (1 << bits))
        code = 0
        for bit in range(bits - 1, -1, -1):
            for axis in range(n_axes):
                code = (code << 1) | ((cells[axis] >> bit) & 1)
        key[row] = (code << _TIE_BITS) | int(along / points.shape[1] * (1 << _TIE_BITS))
