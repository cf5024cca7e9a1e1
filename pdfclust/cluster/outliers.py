"""How unusual a row is: the share of the training rows that are less so.

The clusters' space leaves out whatever does not help to part them, so a row is judged by several
*signs*. Each becomes a surprise, the negative log of its tail among the training rows, and the
length of that vector is ranked in turn. No training row is judged by anything fitted to itself.
"""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.columns import Column
from .._base.moments import quantiles
from .._base.threads import run_chunks
from .allocation import Located
from .landscape import Landscape
from .misfit import Misfit, fit_misfit
from .rarity import Rarity, fit_rarity

# A sign's distribution is kept at these surprises.
_SURPRISES = np.r_[np.linspace(0, 3, 61)[:-1], np.linspace(3, 12, 37)]
_SHARES = np.maximum(-np.expm1(-_SURPRISES), 1e-300)
N_SIGNS, N_KNOTS = 5, len(_SURPRISES)
_COST_PER_ROW = 300


class Outliers(NamedTuple):
    misfit: Misfit
    rarity: Rarity
    knots: Floats  # (signs + 1, knots) the quantiles of each sign, and last of their sum

    def score(
        self, landscape: Landscape, values: Floats, located: Located, n_jobs: int | None
    ) -> Floats:
        """From 0 to 1, for lifted rows that are taken as new."""
        signs = _signs(self.misfit, self.rarity, landscape, values, located, None, n_jobs)
        return _rank(_combine(signs, self.knots, n_jobs), self.knots[-1])


def fit_outliers(
    landscape: Landscape,
    values: Floats,
    weights: Floats,
    columns: tuple[Column, ...],
    located: Located,
    n_jobs: int | None,
) -> tuple[Outliers, Floats]:
    """The yardstick, and the scores of the training rows."""
    misfit = fit_misfit(landscape, values[landscape.row])
    rarity = fit_rarity(landscape.space, values, weights, columns)
    signs = _signs(misfit, rarity, landscape, values, located, weights, n_jobs)
    knots = np.array([quantiles(sign, weights, _SHARES) for sign in signs], np.float64)
    combined = _combine(signs, knots, n_jobs)
    knots = np.r_[knots, [quantiles(combined, weights, _SHARES)]]
    return Outliers(misfit, rarity, knots), _rank(combined, knots[-1])


def _signs(
    misfit: Misfit,
    rarity: Rarity,
    landscape: Landscape,
    values: Floats,
    located: Located,
    weights: Floats | None,
    n_jobs: int | None,
) -> Floats:
    """Of shape (signs, rows). Rows that have `weights` are the training rows."""
    signs = np.zeros((N_SIGNS, len(values)))
    surroundings = landscape.surroundings

    def work(start: int, stop: int) -> None:
        rows = slice(start, stop)
        block, point = values[rows], located.point[rows]
        own_weight = np.zeros(len(point)) if weights is None else weights[rows]
        is_fitted = located.is_on_point[rows] & (own_weight > 0)
        thinness = surroundings.thinness(point, located.distance[rows])
        signs[0, rows] = np.where(is_fitted, surroundings.alone[point], thinness)
        signs[1:3, rows] = misfit.signs(landscape.space.numbers(block), point, is_fitted)
        signs[3:, rows] = rarity.signs(block, own_weight)

    cost = _COST_PER_ROW + values.shape[1] * (20 + misfit.directions.shape[1])
    run_chunks(work, len(values), cost, n_jobs, "Scoring rows")
    return signs


def _combine(signs: Floats, knots: Floats, n_jobs: int | None) -> Floats:
    squares = np.zeros(signs.shape[1])

    def work(start: int, stop: int) -> None:
        for sign, own_knots in zip(signs[:, start:stop], knots, strict=False):
            if sign.max() > own_knots[0]:
                squares[start:stop] += _surprise(sign, own_knots) ** POW

    run_chunks(work, len(squares), _COST_PER_ROW, n_jobs)
    return squares ** (1 / POW)


POW = 2


def _rank(combined: Floats, knots: Floats) -> Floats:
    surprise = _surprise(combined, knots)
    # Past the training rows' reach, a slower rise keeps the order of the rows in floating point.
    beyond = np.maximum(surprise - _SURPRISES[-1], 0)
    return -np.expm1(beyond - np.log1p(beyond) - surprise)


def _surprise(sign: Floats, knots: Floats) -> Floats:
    """The negative log of the share of training rows at or above each value."""
    distinct, first = np.unique(knots, return_index=True)
    surprise = np.interp(sign, distinct, _SURPRISES[first])
    beyond = np.flatnonzero(sign > distinct[-1])
    # Beyond all the rows it goes on rising, as it did over their upper tenth.
    tenth = np.searchsorted(_SHARES, 0.9)
    scale = (distinct[-1] - knots[tenth]) / max(_SURPRISES[first[-1]] - _SURPRISES[tenth], 1)
    excess = (sign[beyond] - distinct[-1]) / max(scale, 1e-2)
    surprise[beyond] += np.minimum(excess, 1e6)
    return surprise
