"""Tied values, and the noise that undoes the false modes which they make (Nagler's jittering)."""

from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from ..._base.arrays import Floats, Ints
from ..._base.kdtree import build_tree, nearest
from ..landscape import ON_POINT

# A row this many times heavier than the usual one is an atom; if isolated, it is spread out.
_ATOM_WEIGHT = 8
_MOST_ATOM_COPIES = 40
# In more columns than this, a few thousand points are no more even than random ones.
_EVEN_COLUMNS = 8


class Cells(NamedTuple):
    """For the columns with ties, the interval around each value that it was rounded from."""

    column: Ints
    start: Floats  # (points, columns) from the value; not positive
    width: Floats

    def draw(self, rng: np.random.Generator) -> Floats:
        """Offsets that spread the values evenly over their cells."""
        shares = rng.random(self.width.shape)
        n_points, n_even = shares[:, :_EVEN_COLUMNS].shape
        if n_even:
            # Equal rows are adjacent, so each run gets a net of points, with no chance gaps.
            net = qmc.Sobol(n_even, rng=rng).random_base2((n_points - 1).bit_length())
            shares[:, :n_even] = net[:n_points]
        return self.start + self.width * shares


def find_cells(numbers: Floats) -> Cells:
    """A rounded value's cell reaches halfway to the next value on either side."""
    steps = np.diff(np.sort(numbers.T, axis=1), axis=1)
    tied = np.flatnonzero((steps == 0).any(axis=1) & steps.any(axis=1))
    columns, starts, widths = [], [], []
    for column in tied:
        levels, level, count = np.unique(
            numbers[:, column], return_inverse=True, return_counts=True
        )
        # A lone tied value, such as the zeros of a continuous column, is not rounding.
        is_tied = np.r_[False, count > 1, False]
        is_rounded = is_tied[1:-1] & (is_tied[:-2] | is_tied[2:])
        if is_rounded.any():
            gaps = _rounding_gaps(levels)
            below = is_rounded * np.r_[gaps[0], gaps] / 2
            above = is_rounded * np.r_[gaps, gaps[-1]] / 2
            columns.append(column)
            starts.append(-below[level])
            widths.append((below + above)[level])
    shape = len(columns), len(numbers)
    return Cells(
        np.array(columns, np.int64), np.reshape(starts, shape).T, np.reshape(widths, shape).T
    )


def find_atoms(points: Floats, mass: Floats) -> tuple[Ints, float]:
    """The heavy, isolated points, once for each copy that they need, and the copies' spread.

    One point cannot be a cluster, but a value that many rows share can be.
    """
    usual = np.sort(mass)[(len(mass) - 1) // 2]
    atoms = np.flatnonzero(mass >= _ATOM_WEIGHT * usual)
    if not len(atoms) or len(points) <= _ATOM_WEIGHT:
        return atoms[:0], 0.0
    found, squares = nearest(build_tree(points), points, _ATOM_WEIGHT + 1)
    atoms = atoms[squares[atoms, 1] > 4 * squares[found[atoms, 1], -1]]
    n_copies = np.minimum(mass[atoms] / usual, _MOST_ATOM_COPIES).astype(int)
    return atoms.repeat(n_copies), float(np.sqrt(np.median(squares[:, -1])))


def nudged(points: Floats, reach: Floats) -> Floats:
    """Move the points a hair, or rounding errors would place a row midway between two of them."""
    offsets = np.random.default_rng(0).uniform(-1, 1, points.shape)
    return points + offsets * reach[:, None] * (ON_POINT / 10 / np.sqrt(points.shape[1]))


def _rounding_gaps(levels: Floats) -> Floats:
    """The gaps between sorted levels, without the empty stretches that are not rounding."""
    gaps = np.diff(levels)
    if len(gaps) == 1:
        return gaps
    beside = np.maximum(np.r_[0, gaps[:-1]], np.r_[gaps[1:], 0])
    return np.where(gaps > 2.47 * beside, beside, gaps)
