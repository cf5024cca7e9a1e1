"""How unusual a row is: the share of the training rows that are less so.

The clusters' space leaves out whatever does not help to part them, so a row is judged by several
*signs*. Each becomes a surprise, the negative log of its tail among the training rows, and the
length of that vector is ranked in turn. No training row is judged by anything fitted to itself.
"""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints, Singles
from .._base.columns import Column
from .._base.compiled import plain
from .._base.moments import quantiles
from .._base.threads import run_chunks
from .allocation import Located
from .landscape import Landscape
from .misfit import Misfit, fit_misfit
from .rarity import Rarity, fit_rarity

# A sign's distribution is kept at these surprises.
_SURPRISES = np.r_[np.linspace(0, 3, 61)[:-1], np.linspace(3, 12, 37)]
_SHARES = np.maximum(-np.expm1(-_SURPRISES), 1e-300)
N_SIGNS = 5
N_KNOTS = len(_SURPRISES)
_GRID_STEPS = 4096
_COST_PER_ROW = 300
# Quantiles are taken from this many rows or more.
_CALIBRATION_ROWS = 20_000
# They must stand for the weight of all to within this share.
_UNFAIR_SHARE = 0.05


class Outliers(NamedTuple):
    misfit: Misfit
    rarity: Rarity
    knots: Floats  # (signs + 1, knots) the quantiles of each sign, and last of their sum

    def score(
        self, landscape: Landscape, values: Floats, located: Located, n_jobs: int | None
    ) -> Floats:
        """From 0 to 1, for lifted rows that are taken as new."""
        signs = _signs(self.misfit, self.rarity, landscape, values, located, None, n_jobs)
        return _scores(signs, self.knots, n_jobs)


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
    some = _calibration_rows(signs, weights)

    def knots_of(sign: Singles) -> Floats:
        return quantiles(plain(sign), weights[some], _SHARES)

    knots = np.array([knots_of(sign) for sign in signs[:, some]])
    knots = np.vstack([knots, knots_of(_combine(signs[:, some], knots))])
    return Outliers(misfit, rarity, knots), _scores(signs, knots, n_jobs)


def _calibration_rows(signs: Singles, weights: Floats) -> Ints | slice:
    """Some of the rows of a long table, picked by the late digits of a sign, not by position."""
    step = np.count_nonzero(weights) // _CALIBRATION_ROWS
    if step < 2:
        return slice(None)
    digits = signs[1] * 1e3
    some = np.flatnonzero(digits - np.floor(digits) < 1 / step)
    # Rows that repeat, or a few heavy ones, would be picked together or not at all.
    is_fair = abs(weights[some].sum() * step / weights.sum() - 1) < _UNFAIR_SHARE
    return some if is_fair else slice(None)


def _signs(
    misfit: Misfit,
    rarity: Rarity,
    landscape: Landscape,
    values: Floats,
    located: Located,
    weights: Floats | None,
    n_jobs: int | None,
) -> Singles:
    """Of shape (signs, rows). Rows that have `weights` are the training rows."""
    signs = np.zeros((N_SIGNS, len(values)), np.float32)
    surroundings = landscape.surroundings

    def work(start: int, stop: int) -> None:
        rows = slice(start, stop)
        block = values[rows]
        point = located.point[rows].copy()
        own_weight = np.zeros(len(point)) if weights is None else weights[rows]
        fitted = np.flatnonzero(located.is_on_point[rows] & (own_weight > 0))
        half = np.zeros(len(point), np.int64)
        distance = located.distance[rows].copy()
        half[fitted] = 1 - point[fitted] % 2
        distance[fitted] = surroundings.gap[point[fitted]]
        point[fitted] = surroundings.closest[point[fitted]]
        signs[0, rows] = surroundings.thinness(point, distance)
        signs[1:3, rows] = misfit.signs(landscape.space.numbers(block), point, half)
        if len(rarity.column):
            signs[3:, rows] = rarity.signs(block, own_weight)

    cost = _COST_PER_ROW + values.shape[1] * (50 + misfit.directions.shape[1])
    run_chunks(work, len(values), cost, n_jobs, "Scoring rows")
    return signs


def _scores(signs: Singles, knots: Floats, n_jobs: int | None) -> Floats:
    scores = np.empty(signs.shape[1])

    def work(start: int, stop: int) -> None:
        surprise = plain(_surprise(_combine(signs[:, start:stop], knots), knots[-1]))
        # Past the training rows' reach, a slower rise keeps the rows' order in floating point.
        beyond = np.maximum(surprise - _SURPRISES[-1], 0)
        scores[start:stop] = 1 - np.exp(beyond - surprise) / (1 + beyond)

    run_chunks(work, len(scores), _COST_PER_ROW, n_jobs)
    return scores


def _combine(signs: Singles, knots: Floats) -> Singles:
    squares = np.zeros(signs.shape[1], np.float32)
    for sign, own_knots in zip(signs, knots, strict=False):
        if sign.max() > own_knots[0]:
            squares += _surprise(sign, own_knots) ** 2
    return np.sqrt(squares)


def _surprise(sign: Singles, knots: Floats) -> Singles:
    """The negative log of the share of training rows at or above each value."""
    distinct, first = np.unique(knots, return_index=True)
    # Beyond all the rows it goes on rising, as it did over their upper tenth.
    tenth = np.searchsorted(_SHARES, 0.9)
    scale = (distinct[-1] - knots[tenth]) / max(_SURPRISES[first[-1]] - _SURPRISES[tenth], 1)
    low = float(distinct[0])
    high = float(distinct[-1])
    beyond = np.maximum(sign - high, 0) / float(max(scale, 1e-2))
    # Looking up an even grid is several times faster than a search among the knots.
    table = np.interp(np.linspace(low, high, _GRID_STEPS + 1), distinct, _SURPRISES[first])
    table = table.astype(np.float32)
    place = (sign.clip(low, high) - low) * (_GRID_STEPS / max(high - low, 1e-20))
    whole = np.floor(place)
    step = whole.astype(np.intp)
    rise = np.diff(table, append=table[-1:])
    return table.take(step, mode="clip") + rise.take(step, mode="clip") * (place - whole) + beyond
