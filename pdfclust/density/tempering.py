"""Cell weights that go only as far as the data support: each is raised to a power from 0 to 1.

In full, the weights thin out heavy tails, whose rows are extreme in several columns at once.
"""

import numpy as np
from scipy.special import ndtri

from .._base.arrays import Floats
from .._base.rows import DistinctRows
from .cross_validation import spread_rows
from .kernels import visit_shares

_POWERS = np.linspace(0, 1, 21)
_MOST_CENTRES = 20_000
_MOST_HELD_OUT = 1500


def normal_scores(values: Floats, weights: Floats) -> Floats:
    """Each column made normal by its ranks, so that equal bins also resolve a long tail."""
    scores = np.empty(values.shape)
    for position, column in enumerate(values.T):
        level = np.unique(column, return_inverse=True)[1]
        shares = np.bincount(level, weights) / weights.sum()
        scores[:, position] = ndtri((np.cumsum(shares) - shares / 2).clip(1e-15, 1 - 1e-15))[level]
    return scores


def temper(
    cell_weights: Floats,
    points: Floats,
    weights: Floats,
    factors: Floats | None,
    n_jobs: int | None,
) -> tuple[Floats, float]:
    """The tempered weights, and the power of best leave-one-out likelihood.

    The kernel is a standard normal in the coordinates of the `points`, times its row's factor.
    """
    # A widened kernel stands in a tail already, so its weight moves less.
    log_weights = np.log(cell_weights) / (1 if factors is None else np.sqrt(factors.clip(1)))
    rows, mass = DistinctRows.find(points, weights).counted()
    some = spread_rows(len(rows), _MOST_CENTRES)
    rows = rows[some]
    mass = mass[some] / mass[some].sum()
    held_out = spread_rows(len(rows), _MOST_HELD_OUT)
    tried = np.exp(np.outer(log_weights[rows], _POWERS))
    gains = np.empty((len(held_out), len(_POWERS)))

    def visit(queries: slice, shares: Floats, _log_sums: Floats) -> None:
        gains[queries] = shares @ tried

    visit_shares(
        visit,
        points[rows[held_out]],
        points[rows],
        mass,
        np.ones(points.shape[1]),
        factors=None if factors is None else factors[rows],
        own=(held_out, np.zeros(len(held_out))),
        n_jobs=n_jobs,
    )
    others = (mass @ tried - mass[held_out, None] * tried[held_out]).clip(1e-300)
    power = float(_POWERS[np.argmax(mass[held_out] @ np.log(gains / others))])
    return np.exp(power * log_weights), power
