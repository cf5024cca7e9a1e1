"""The weighted points on which the default tree is built.

They are the distinct rows, thinned evenly if there are many, and with tied values spread out.
Everything here goes by value, so the order of the rows does not matter.
"""

from collections.abc import Iterator

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.columns import Column
from .._base.compiled import jit
from .._base.kdtree import build_tree, nearest
from .._base.moments import quantiles
from .._base.rows import DistinctRows
from .._base.threads import run_chunks
from ..density.bandwidth import as_counts
from .space import Space

#: Up to this many distinct rows all are kept; beyond it the sample grows as the fifth root.
ALL_KEPT = 5000
# It stops growing here, near a million rows, so that labelling a row gets no dearer after that.
_USUAL_MOST = 15_000
#: The sample grows to give a cluster of `min_cluster_size` this many points, up to the most.
_POINTS_IN_SMALLEST = 20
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


def order_on_curve(
    values: Floats, weights: Floats, space: Space, n_jobs: int | None
) -> DistinctRows:
    """Sort the distinct rows along a space-filling curve."""
    key, direction = np.empty(len(values), np.int64), _irrationals(space.n_axes)

    def work(start: int, stop: int) -> None:
        cells = np.empty(space.n_axes, np.int64)
        _curve_key(space.place(values[start:stop]), direction, cells, key[start:stop])

    run_chunks(work, len(values), 200 + 20 * values.shape[1], n_jobs, "Sorting rows")
    return DistinctRows.find(values, weights, key)


def draw_samples(
    values: Floats, distinct: DistinctRows, space: Space, smallest_share: float
) -> Iterator[tuple[Ints, Floats]]:
    """Yield ever larger samples: the row behind each point, and the weight that it stands for.

    Rows are picked evenly along the curve, in proportion to their weight. A cluster with
    `smallest_share` of the weight gets enough points to be seen.
    """
    row, mass = distinct.counted()
    # On a crowded lattice equal rows are separate observations; elsewhere they are weights.
    on_lattice = (mass.max() > mass.min() or len(row) * 2 <= mass.sum()) and _is_crowded(
        space.place(values[row[max(len(row) - _LATTICE_ROWS, 0) // 2 :][:_LATTICE_ROWS]])
    )
    size = float(len(row))
    if on_lattice:
        size = max(size, as_counts(mass).sum(), min(mass.sum(), _FEWEST_ON_LATTICE))
    enough = min(_POINTS_IN_SMALLEST / smallest_share, _MOST_POINTS)
    usual = min(ALL_KEPT * (size / ALL_KEPT) ** 0.2, _USUAL_MOST)
    wanted, reached = max(usual, enough), np.cumsum(mass)
    while on_lattice or wanted < size:
        n_picks = round(min(size, wanted))
        step = reached[-1] / n_picks
        # An irrational start keeps the picks off the boundaries between equal weights.
        picks = np.searchsorted(reached, (np.arange(n_picks) + 0.5**0.5) * step)
        copies = np.ones(n_picks)
        if not on_lattice:
            picks, copies = np.unique(picks, return_counts=True)
        yield row[picks], copies * step
        if wanted >= min(size, _MOST_POINTS):
            return
        wanted = min(4 * wanted, _MOST_POINTS)
    yield row, mass


def even_noise(n_points: int, n_axes: int) -> Floats:
    """Uniform values in (0, 1), evenly spread in any run of rows (a Kronecker sequence)."""
    return (np.arange(1, n_points + 1)[:, None] * _irrationals(n_axes)) % 1


def spread_ties(points: Floats) -> Floats:
    """Noise that spreads tied values over the cell they were rounded from, to undo false modes."""
    spread = np.zeros(points.shape)
    steps = np.diff(np.sort(points.T, axis=1), axis=1)
    is_regular = abs(np.diff(steps, axis=1)) <= 1e-6 * steps[:, 1:]
    tied = np.flatnonzero((steps == 0).any(axis=1) | (100 * is_regular.sum(axis=1) > len(points)))
    noise = even_noise(*points.shape) if len(tied) else spread
    for axis in tied:
        levels, level, count = np.unique(points[:, axis], return_inverse=True, return_counts=True)
        if len(levels) == 1:
            continue
        # A lone tied value, such as the zeros of a continuous column, is not rounding.
        is_tied = np.r_[False, count > 1, False]
        is_rounded = is_tied[1:-1] & (is_tied[:-2] | is_tied[2:])
        gaps = _rounding_gaps(levels)
        below, above = np.r_[gaps[0], gaps][level] / 2, np.r_[gaps, gaps[-1]][level] / 2
        # A trace of irregular noise everywhere, or rounding errors would decide equal distances.
        trace = 1e-4 * np.sin(1e4 * noise[:, axis]) * (below + above)
        spread[:, axis] = is_rounded[level] * (noise[:, axis] * (below + above) - below) + trace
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
    return np.where(gaps > 2.47 * beside, beside, gaps)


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
