"""How far a row's numbers lie from the mean of its basin, in every column and direction.

There are two models, of the even and of the odd points, so that each can be judged by the other.
"""

import math
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints, Singles, quick_log
from .._base.compiled import jit_vectorised, plain
from .landscape import Landscape
from .mixture import leading_directions, one_hot

# This many directions have variances of their own, and all others share one.
_MOST_DIRECTIONS = 24
# Points from which each model learns its directions.
_LEARNING_POINTS = 1500
# A direction has at least this share of a column's variance.
_LEAST_VARIANCE = 1e-6
# A column's variance within the basins includes this share of its overall one.
_SHARE_OF_OVERALL = 0.02


class Misfit(NamedTuple):
    basin: Ints  # of each point
    mean: Floats  # (2, basins, numbers)
    spread: Floats  # (2, numbers) within the basins
    directions: Floats  # (2, directions, numbers) orthonormal, in units of the spread
    precision: Floats  # (2, directions + 1) along each, and last along all the others

    def signs(self, numbers: Floats, point: Ints, model: Ints) -> Singles:
        """The logs of Mahalanobis' mean square and of the worst column's, near these points."""
        squares = np.empty((2, len(point)))
        _measure(*self[1:], plain(numbers), model, self.basin[point], squares)
        return quick_log(squares + 1e-6)


def fit_misfit(landscape: Landscape, values: Floats) -> Misfit:
    """`values` has the lifted row of each point."""
    numbers = landscape.space.numbers(values)
    basin = landscape.basins()
    n_basins = len(landscape.modes.seed)
    halves = [slice(first % len(numbers), None, 2) for first in (0, 1)]
    n_directions = min(numbers.shape[1], _MOST_DIRECTIONS)
    models = [_fit_half(numbers[h], basin[h], n_basins, n_directions) for h in halves]
    return Misfit(basin, *map(plain, zip(*models, strict=True)))


def _fit_half(
    numbers: Floats, basin: Ints, n_basins: int, n_directions: int
) -> tuple[Floats, Floats, Floats, Floats]:
    is_seen = ~np.isnan(numbers)
    numbers = np.nan_to_num(numbers)
    n_seen = is_seen.sum(axis=0).clip(1)
    overall = numbers.sum(axis=0) / n_seen
    membership = one_hot(basin[:, None], n_basins).T
    mean = (membership @ numbers + 1e-6 * overall) / (membership @ is_seen.astype(float) + 1e-6)
    residuals = (numbers - mean[basin]) * is_seen
    # A column that is constant within each basin, or in this half, still needs a unit.
    variance = (residuals**2 + _SHARE_OF_OVERALL * is_seen * (numbers - overall) ** 2).sum(
        axis=0
    ) / n_seen
    spread = np.sqrt(variance + 1 / len(numbers) ** 2)

    some = residuals[:: len(residuals) // _LEARNING_POINTS + 1] / spread
    basis = leading_directions(some, n_directions)
    along = some @ basis
    variances, axes = np.linalg.eigh(along.T @ along / len(some))
    rest = ((some**2).sum() / len(some) - variances.sum()) / max(len(spread) - n_directions, 1)
    doubt = (n_directions / len(some)) ** 2 + _LEAST_VARIANCE
    return mean, spread, (basis @ axes).T, 1 / (np.append(variances, rest).clip(0) + doubt)


@jit_vectorised
def _measure(
    mean: Floats,
    spread: Floats,
    directions: Floats,
    precision: Floats,
    numbers: Floats,
    model: Ints,
    basin: Ints,
    squares: Floats,
) -> None:
    n_directions, n_numbers = directions.shape[1:]
    residual = np.empty(n_numbers)
    for row in range(len(numbers)):
        own = model[row]
        n_seen = 0
        total = 0.0
        worst = 0.0
        for j in range(n_numbers):
            residual[j] = 0.0
            if not math.isnan(numbers[row, j]):
                residual[j] = (numbers[row, j] - mean[own, basin[row], j]) / spread[own, j]
                n_seen += 1
            total += residual[j] ** 2
            worst = max(worst, residual[j] ** 2)
        weighed = 0.0
        rest = total
        for direction in range(n_directions):
            along = 0.0
            for j in range(n_numbers):
                along += directions[own, direction, j] * residual[j]
            weighed += along * along * precision[own, direction]
            rest -= along * along
        weighed += max(rest, 0.0) * precision[own, n_directions] * (n_numbers > n_directions)
        # A gap would seem to break its column's ties to the others.
        squares[0, row] = (weighed if n_seen == n_numbers else total) / max(n_seen, 1)
        squares[1, row] = worst
