"""Single values that many rows share, as the zeros of an amount or a round term of a loan.

Such a value is a peak of its column, and would cut every cluster into bands. But it is more like
a category than like a group, and one category alone makes no cluster. So its cell is widened until
it reaches the body of the column. Several that agree still part their rows from the rest.
"""

from typing import NamedTuple

import numpy as np

from ..._base.arrays import Bools, Floats, Ints
from ..._base.moments import quantiles
from .constants import Guard
from .ties import WIDE_COLUMNS, Cells, rounding_gaps

_FEWEST_IN_SPIKE = 5
# The body lies between this quantile and its mirror.
_EDGE = 0.1


class _Profile(NamedTuple):
    """The distinct values of one column."""

    levels: Floats
    share: Floats
    is_joined: Bools  # (levels - 1,) no empty stretch lies between the two
    is_lone: Bools


def widen_lone_values(
    cells: Cells, features: Floats, columns: Ints, mass: Floats, rng: np.random.Generator
) -> Cells:
    """The cells, widened for the lone values in these columns of the features."""
    if features.shape[1] > WIDE_COLUMNS:
        return cells
    explained = None
    for column in columns[_has_spikes(features[:, columns])]:
        profile = _profile(features[:, column], mass)
        if not profile.is_lone.any():
            continue
        explained = _explained_shares(features) if explained is None else explained
        chance, reach = _widening(profile, min(explained[column] / Guard.explained, 1))
        if chance.any():
            level = np.searchsorted(profile.levels, features[:, column])
            is_widened = rng.random(len(level)) < chance[level]
            cells = cells.widened(column, reach[level] * is_widened)
    return cells


def _has_spikes(numbers: Floats) -> Bools:
    ordered = np.sort(numbers.T, axis=1)
    run = _FEWEST_IN_SPIKE - 1
    has_run = (ordered[:, run:] == ordered[:, :-run]).any(axis=1)
    return has_run & (ordered[:, 0] < ordered[:, -1])


def _profile(numbers: Floats, mass: Floats) -> _Profile:
    levels, level, count = np.unique(numbers, return_inverse=True, return_counts=True)
    share = np.bincount(level, mass) / mass.sum()
    gaps = np.diff(levels)
    is_joined = rounding_gaps(levels) == gaps
    if len(levels) <= Guard.few_levels and is_joined.all():
        return _Profile(levels, share, is_joined, np.ones(len(levels), bool))
    below = np.r_[0, share[:-1] * is_joined]
    above = np.r_[share[1:] * is_joined, 0]
    is_spike = share > Guard.spike_ratio * np.maximum(below, above)
    is_spike[0] |= share[0] > share[1] < share[2]  # extra zeros, with the dip right beside them
    if np.median(count) == 1:  # stray ties among fine values: spread, they would fill real gaps
        is_spike[1:-1] &= share[1:-1] >= Guard.inner_spike_share
    is_lone = is_spike & (share >= Guard.spike_share) & (count >= _FEWEST_IN_SPIKE)
    return _Profile(levels, share, is_joined, is_lone)


def _widening(profile: _Profile, support: float) -> tuple[Floats, Floats]:
    """For each value, the share of its rows that must spread to fill its valley, and how far.

    `support` runs from 0 to 1 as the other columns vouch for this one.
    """
    levels, share, is_joined, is_lone = profile
    density = share / np.gradient(levels)  # a bend makes the cells unequal
    body_share = share * ~is_lone
    has_body = body_share.sum() >= Guard.body_share
    if has_body:
        anchor = int(np.searchsorted(levels, quantiles(levels, body_share, [0.5])[0]))
    else:
        anchor = int((density / density.max()).round(9).argmax())
    chance = np.zeros(len(levels))
    reach = np.abs(levels - levels[anchor])
    for lone in np.flatnonzero(is_lone & (reach > 0) & (share >= Guard.spike_share)):
        low, high = sorted((int(lone), anchor))
        if has_body and not is_joined[lone if lone < anchor else lone - 1]:
            # No support bridges an empty stretch, beyond which a few rows would be an island.
            depths = np.array([_EDGE, 0.5 - support * (0.5 - _EDGE), 1 - _EDGE])
            ends = quantiles(levels, body_share, depths if lone < anchor else 1 - depths)
            near, reach[lone], far = np.abs(ends - levels[lone])
            chance[lone] = near < Guard.widest_gap * (far - near)
        else:
            floor = density[low : high + 1].min() * is_joined[low:high].all()
            dip = 1 - floor / min(density[lone], density[anchor])
            above_floor = 1 - floor / density[lone]
            chance[lone] = (1 - support) * min(dip / Guard.clear_dip, 1) * above_floor
    return chance, reach


def _explained_shares(features: Floats) -> Floats:
    """The adjusted share of each column's variance that a regression on the others explains."""
    n_points, n_features = features.shape
    centred = features - features.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0).clip(1e-300)
    precision = np.linalg.inv(centred.T @ centred + 1e-6 * np.eye(n_features))
    optimism = (n_points - 1) / max(n_points - n_features, 1e-9)
    return (1 - optimism / precision.diagonal()).clip(0, 1)
