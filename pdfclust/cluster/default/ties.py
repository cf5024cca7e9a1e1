"""Tied values, and the noise that undoes the false modes which they make (Nagler's jittering)."""

from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from ..._base.arrays import Bools, Floats, Ints
from ..._base.kdtree import build_tree, nearest
from ..landscape import ON_POINT
from .constants import Guard

_MOST_ATOM_COPIES = 40
# In more columns than this, a few thousand points are no more even than random ones.
_EVEN_COLUMNS = 8
#: Beyond this many columns, one of them cannot sway the leading components.
WIDE_COLUMNS = 200
# There, jitter on a column of more steps than this, such as a pixel, would only cost time.
_FINE_STEPS = 30


class Cells(NamedTuple):
    """For the columns with ties, the interval around each value that it was rounded from."""

    column: Ints
    start: Floats  # (points, columns) from the value; not positive
    width: Floats
    twin: Ints  # (columns,) the first that holds the same count in other units, often itself
    is_reversed: Bools  # (columns,) it falls as its twin rises

    def draw(self, rng: np.random.Generator) -> Floats:
        """Offsets that spread the values evenly over their cells."""
        shares = rng.random(self.width.shape)
        n_points, n_even = shares[:, :_EVEN_COLUMNS].shape
        if n_even:
            # Equal rows are adjacent, so each run gets a net of points, with no chance gaps.
            net = qmc.Sobol(n_even, rng=rng).random_base2((n_points - 1).bit_length())
            shares[:, :n_even] = net[:n_points]
        shares = shares[:, self.twin]
        shares[:, self.is_reversed] = 1 - shares[:, self.is_reversed]
        return self.start + self.width * shares

    def of_points(self, points: Ints | Bools) -> Cells:
        return self._replace(start=self.start[points], width=self.width[points])

    def widened(self, column: int, reach: Floats) -> Cells:
        """With one column's cells reaching at least this far on both sides of each value."""
        cells = self
        if column not in self.column:
            empty = np.zeros(len(reach))
            cells = Cells(
                column=np.append(self.column, column),
                start=np.c_[self.start, empty],
                width=np.c_[self.width, empty],
                twin=np.append(self.twin, len(self.twin)),
                is_reversed=np.append(self.is_reversed, False),
            )
        least = reach[:, None] * (cells.column == column)
        start = np.minimum(cells.start, -least)
        stop = np.maximum(cells.start + cells.width, least)
        return cells._replace(start=start, width=stop - start)


def find_cells(numbers: Floats, is_alone: bool = False) -> Cells:
    """A rounded value's cell reaches halfway to the next value on either side.

    `is_alone` says that the table has this one column and no other.
    """
    steps = np.diff(np.sort(numbers.T, axis=1), axis=1)
    n_steps = np.count_nonzero(steps, axis=1)
    is_fine = (n_steps > _FINE_STEPS) & (len(steps) > WIDE_COLUMNS)
    tied = np.flatnonzero((n_steps > 0) & (n_steps < steps.shape[1]) & ~is_fine)
    columns: list[int] = []
    starts = []
    widths = []
    twins = []
    is_reversed = []
    earlier: dict[bytes, tuple[int, bool]] = {}
    for column in tied:
        levels, level, count = np.unique(
            numbers[:, column], return_inverse=True, return_counts=True
        )
        below, above = _reach_of_cells(levels, count, is_alone)
        if not (below + above).any():
            continue
        # Jittered apart, age and year of birth would be a string of beads.
        twin = len(columns)
        is_falling = False
        if len(levels) >= Guard.twin_levels:
            earlier.setdefault((len(levels) - 1 - level).tobytes(), (twin, True))
            twin, is_falling = earlier.setdefault(level.tobytes(), (twin, False))
        twins.append(twin)
        is_reversed.append(is_falling)
        columns.append(int(column))
        starts.append(-below[level])
        widths.append((below + above)[level])
    shape = len(columns), len(numbers)
    return Cells(
        column=np.array(columns, np.int64),
        start=np.reshape(starts, shape).T,
        width=np.reshape(widths, shape).T,
        twin=np.array(twins, np.int64),
        is_reversed=np.array(is_reversed, bool),
    )


def _reach_of_cells(levels: Floats, count: Ints, is_alone: bool) -> tuple[Floats, Floats]:
    """How far each value's cell reaches below it and above it; 0 if it was not rounded."""
    # A lone tied value, such as the zeros of a continuous column, is not rounding.
    is_tied = np.r_[False, count > 1, False]
    is_rounded = is_tied[1:-1] & (is_tied[:-2] | is_tied[2:])
    gaps = rounding_gaps(levels)
    if is_alone and is_rounded.all():
        gaps = gaps * _evenness(levels)
    return is_rounded * np.r_[gaps[0], gaps] / 2, is_rounded * np.r_[gaps, gaps[-1]] / 2


def find_atoms(points: Floats, mass: Floats) -> tuple[Ints, float]:
    """The heavy, isolated points, once for each copy that they need, and the copies' spread.

    One point cannot be a cluster, but a value that many rows share can be.
    """
    usual = np.sort(mass)[(len(mass) - 1) // 2]
    atoms = np.flatnonzero(mass >= Guard.atom_weight * usual)
    if not len(atoms) or len(points) <= Guard.atom_weight:
        return atoms[:0], 0.0
    found, squares = nearest(build_tree(points), points, Guard.atom_weight + 1)
    atoms = atoms[squares[atoms, 1] > Guard.atom_distance**2 * squares[found[atoms, 1], -1]]
    n_copies = np.minimum(mass[atoms] / usual, _MOST_ATOM_COPIES).astype(int)
    return atoms.repeat(n_copies), float(np.sqrt(np.median(squares[:, -1])))


def nudged(points: Floats, reach: Floats) -> Floats:
    """Move the points a hair, or rounding errors would place a row midway between two of them."""
    offsets = np.random.default_rng(0).uniform(-1, 1, points.shape)
    return points + offsets * reach[:, None] * (ON_POINT / 10 / np.sqrt(points.shape[1]))


def rounding_gaps(levels: Floats) -> Floats:
    """The gaps between sorted levels, without the empty stretches that are not rounding."""
    gaps = np.diff(levels)
    if len(gaps) == 1:
        return gaps
    beside = np.maximum(np.r_[0, gaps[:-1]], np.r_[gaps[1:], 0])
    return np.where(gaps > Guard.widest_step * beside, beside, gaps)


def fewness(n_distinct: int) -> float:
    """1 for a few distinct rows, fading to 0 at twice as many."""
    return float(np.clip(2 - n_distinct / Guard.few_rows, 0, 1))


def _evenness(levels: Floats) -> float:
    """The share of their cells that the values of a table's only column fill.

    With no other column to go by, a few values at uneven steps are atoms. The steps of a rounding
    are equal, or change smoothly if the column has been transformed.
    """
    changes = np.diff(np.log(np.diff(levels)))
    if not len(changes):
        return 1.0
    roughness = np.median(np.abs(changes))
    if len(changes) > 1:
        roughness = min(roughness, np.median(np.abs(np.diff(changes))) / 3)
    return float(
        np.clip(2 - fewness(len(levels)) * roughness / Guard.uneven_step, Guard.least_filled, 1)
    )
