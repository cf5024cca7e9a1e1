"""A draw for each missing value of the sample, as jittering is a draw within a cell.

Any fixed filling would make a ridge, and a ridge looks like a cluster. Draws from a good model
leave the density as it would have been. The model is a mixture, grown by stochastic EM for as long
as it gains. Each half of the rows is judged, and filled, by the mixture of the other half, so no
row's draw can confirm itself.
"""

from typing import NamedTuple

import numpy as np

from ..._base.arrays import Bools, Floats, Ints
from ..._base.kdtree import build_tree, nearest
from ..._base.progress import progress
from ..mixture import Mixture, fit_mixture, one_hot
from .association import pool_levels
from .constants import Tuning
from .jitter import Jitter
from .ordering import Standard
from .scales import bend_columns

# The mixture is learnt from this many rows, or as many as hold this many values.
_LEARNING_ROWS = 4000
_LEARNING_VALUES = 400_000
# The components double at most this often, with this many steps of EM each time.
_MOST_DOUBLINGS = 6
_STEPS = 8
# A component needs this many rows in each half, and three times as many to be split.
_FEWEST_ROWS = 4
# Rows filled at a time.
_BLOCK_ROWS = 2000
# The rows that a mixture explains worst must not decide its score.
_STRAY_SHARE = 0.01
_POWER_STEPS = 10
# A component is halved along its leading direction, unless a column explains this much more.
_HEAD_START = 0.1


class _Rows(NamedTuple):
    """Rows as the mixture takes them."""

    numbers: Floats  # NaN where missing
    cells: Ints  # 0 where missing
    mass: Floats

    def take(self, rows: Ints | Bools | slice) -> _Rows:
        return _Rows(self.numbers[rows], self.cells[rows], self.mass[rows])


class _Draw(NamedTuple):
    rows: _Rows  # complete
    component: Ints
    log_density: Floats  # of what was observed


def draw_gaps(values: Floats, mass: Floats, standard: Standard, tuning: Tuning) -> Floats:
    """The rows, with each gap in a column that varies filled by a value that the column holds."""
    used = np.r_[standard.space.numeric, standard.space.categorical]
    is_missing = np.isnan(values[:, used])
    if not is_missing.any():
        return values
    rng = np.random.default_rng(0)  # goes by position in the sample, whose order is set by value
    units = _units(standard)
    values = _filled_at_random(values, used, units, standard, rng)
    whole, starts = _as_rows(values, mass, standard, tuning, rng)
    drawn = _draw_all(whole, is_missing, starts, rng)

    given = np.c_[whole.numbers, whole.cells]
    for own in units:  # each draw becomes the nearest value that some row has
        gaps = np.flatnonzero(is_missing[:, own[0]])
        donors = np.flatnonzero(~is_missing[:, own[0]])
        if len(gaps) and len(donors):
            tree = build_tree(given[donors[:, None], own])
            found, _ = nearest(tree, drawn[gaps[:, None], own], 1, n_jobs=1)
            values[gaps[:, None], used[own]] = values[donors[found], used[own]]
    return values


def _as_rows(
    values: Floats, mass: Floats, standard: Standard, tuning: Tuning, rng: np.random.Generator
) -> tuple[_Rows, Ints]:
    """Bend and jitter whole rows. Also return each category's first cell, and the end."""
    space = bend_columns(standard.space, standard.space.numbers(values), standard.shape < 0, tuning)
    numbers = space.numbers(values)
    numbers = Jitter.of_rows(values, numbers, standard).applied(numbers, rng)
    pooled, widths = pool_levels(standard.ranks(values), mass / mass.mean())
    starts = 1 + np.r_[0, np.cumsum(widths)]
    return _Rows(numbers, starts[:-1] + pooled, mass), starts


def _draw_all(whole: _Rows, is_missing: Bools, starts: Ints, rng: np.random.Generator) -> Floats:
    """Learn the mixtures from some of the rows, and draw the numbers and cells of all."""
    n_rows, n_columns = is_missing.shape
    n_numeric = whole.numbers.shape[1]
    observed = whole._replace(
        numbers=np.where(is_missing[:, :n_numeric], np.nan, whole.numbers),
        cells=np.where(is_missing[:, n_numeric:], 0, whole.cells),
    )
    n_learning = min(_LEARNING_ROWS, max(_LEARNING_VALUES // n_columns, _LEARNING_ROWS // 4))
    shuffled = rng.permutation(n_rows)
    learning = shuffled[:n_learning]
    mixtures = _learn(observed.take(learning), whole.take(learning), starts, rng)
    drawn = np.empty(is_missing.shape)
    for start in range(0, n_rows, _BLOCK_ROWS):
        block = shuffled[start : start + _BLOCK_ROWS]
        filled = _draw_halves(mixtures, observed.take(block), starts, rng).rows
        drawn[block] = np.c_[filled.numbers, filled.cells]
    return drawn


def _units(standard: Standard) -> list[Ints]:
    """The columns that are drawn together: those of one sphere or circle, or else one alone."""
    unit = np.arange(len(standard.shape) + len(standard.space.categorical))
    coordinate = standard.angular()
    lifted = np.flatnonzero(coordinate >= 0)
    unit[lifted] = -1 - standard.geometry.shapes()[coordinate[lifted]]
    return [np.flatnonzero(unit == each) for each in np.unique(unit)]


def _filled_at_random(
    values: Floats, used: Ints, units: list[Ints], standard: Standard, rng: np.random.Generator
) -> Floats:
    """A start: each gap takes the value of some row that has one."""
    values = values.copy()
    centre = np.r_[standard.space.centre, np.zeros(len(standard.space.categorical))]
    for own in units:
        is_gap = np.isnan(values[:, used[own[0]]])
        seen = values[np.ix_(~is_gap, used[own])]
        start = rng.choice(seen, is_gap.sum()) if len(seen) else centre[own]
        values[np.ix_(is_gap, used[own])] = start
    return values


def _learn(observed: _Rows, start: _Rows, starts: Ints, rng: np.random.Generator) -> list[Mixture]:
    """The mixtures of the even and of the odd rows, of the size that explains the others best."""
    rows = start
    component = np.zeros(len(start.mass), np.int64)
    best = []
    best_score = -np.inf
    n_misses = 0
    for doubling in progress(range(_MOST_DOUBLINGS + 1), "Modelling missing values"):
        component = _split(rows, component, rng) if doubling else component
        for _ in range(_STEPS if doubling else _STEPS // 2):
            mixtures = _fit_halves(rows, component, starts[-1])
            rows, component, log_density = _draw_halves(mixtures, observed, starts, rng)
        score = log_density.clip(np.quantile(log_density, _STRAY_SHARE)) @ rows.mass
        n_misses = 0 if score > best_score else n_misses + 1
        if not n_misses:
            best = mixtures
            best_score = score
        if n_misses == 2:
            break
    return best or mixtures


def _fit_halves(rows: _Rows, component: Ints, n_cells: int) -> list[Mixture]:
    """Two mixtures of the same components: those that both halves have enough rows of."""
    halves = [np.arange(first, len(component), 2) for first in (0, 1)]
    sizes = [np.bincount(component[half], minlength=component.max() + 1) for half in halves]
    is_kept = np.minimum(*sizes) >= _FEWEST_ROWS
    if not is_kept.any():
        return [fit_mixture(*rows[:2], n_cells, np.zeros_like(component), rows.mass)] * 2
    number = np.cumsum(is_kept) - 1
    mixtures = []
    for half in halves:
        half = half[is_kept[component[half]]]
        numbers, cells, mass = rows.take(half)
        mixtures.append(fit_mixture(numbers, cells, n_cells, number[component[half]], mass))
    return mixtures


def _draw_halves(
    mixtures: list[Mixture], observed: _Rows, starts: Ints, rng: np.random.Generator
) -> _Draw:
    """Draw a component and the gaps of each row, from the mixture of the other half."""
    n_rows = len(observed.mass)
    rows = _Rows(observed.numbers.copy(), observed.cells.copy(), observed.mass)
    draw = _Draw(rows, np.empty(n_rows, np.int64), np.empty(n_rows))
    for first, mixture in enumerate(reversed(mixtures)):
        half = slice(first, None, 2)
        numbers, cells, _ = rows.take(half)
        shocks = rng.normal(size=(len(numbers), mixture.loadings.shape[1]))
        log_joint, factors = mixture.explain(numbers, cells, shocks)
        highest = log_joint.max(axis=1)
        odds = np.exp(log_joint - highest[:, None])
        draw.log_density[half] = highest + np.log(odds.sum(axis=1))
        draw.component[half] = component = _pick(odds, rng)

        row, column = np.nonzero(np.isnan(numbers))
        noise = rng.normal(0, np.sqrt(mixture.noise[column, component[row]]))
        numbers[row, column] = mixture.expect(factors, component)[row, column] + noise
        for j in np.flatnonzero((cells == 0).any(axis=0)):
            gaps = np.flatnonzero(cells[:, j] == 0)
            chance = mixture.chance[starts[j] : starts[j + 1]].T[component[gaps]]
            cells[gaps, j] = starts[j] + _pick(chance, rng)
    return draw


def _pick(odds: Floats, rng: np.random.Generator) -> Ints:
    reached = np.cumsum(odds, axis=1)
    return (reached < rng.random((len(odds), 1)) * reached[:, -1:]).sum(axis=1)


def _split(rows: _Rows, component: Ints, rng: np.random.Generator) -> Ints:
    """Halve each large component, across the direction that looks most like two groups."""
    is_level = one_hot(rows.cells, int(rows.cells.max(initial=0)) + 1).astype(np.float32).toarray()
    split = 2 * component
    for own in (np.flatnonzero(component == each) for each in np.unique(component)):
        if len(own) >= 6 * _FEWEST_ROWS:
            numbers = rows.numbers[own] - rows.numbers[own[0]]  # a constant becomes exactly 0
            numbers -= numbers.mean(axis=0)
            numbers /= numbers.std(axis=0).clip(1e-100)
            features = np.c_[numbers, 2 * (is_level[own] - is_level[own].mean(axis=0))]
            leading = rng.normal(size=len(own))
            for _ in range(_POWER_STEPS):
                leading = features @ (leading @ features)
                leading /= max(leading.std(), 1e-100)
            split[own] += _best_halves(np.c_[leading, numbers])
    return split


def _best_halves(candidates: Floats) -> Bools:
    """The two sides of the threshold, in any of these standard columns, that explains most."""
    ordered = np.sort(candidates, axis=0)
    n_below = np.arange(1, len(ordered))[:, None]
    explained = np.cumsum(ordered, axis=0)[:-1] ** 2 / (n_below * (len(ordered) - n_below))
    explained[:, 0] += _HEAD_START
    place, column = np.unravel_index(explained.round(9).argmax(), explained.shape)
    return candidates[:, column] > ordered[place, column]
