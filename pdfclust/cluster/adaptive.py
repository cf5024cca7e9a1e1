"""The default recipe: local kernels and a neighbour graph, on a sample of the rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._base.arrays import Bools, Floats, Ints
from .._base.columns import Column
from .._base.kdtree import build_tree
from .._base.rows import DistinctRows
from . import categories
from .landscape import Density, Landscape
from .neighbours import find_neighbours, neighbour_forest
from .sample import (
    ALL_KEPT,
    draw_samples,
    even_noise,
    order_on_curve,
    spread_atoms,
    spread_ties,
    standard_space,
)
from .space import Space, local_scales
from .strength import find_modes
from .sweep import flood, spanning_forest
from .weighting import weigh_cells

# A kernel's width over the radius of its neighbourhood, up to 1000 points.
_WIDTH = 0.7
# The points under a kernel grow as this power of their number, so that the noise falls.
_SMOOTHING_GROWTH = 0.4
# Far below the noise of the estimate, and lets large sums skip distant kernels.
_RTOL = 1e-3
# In the tree a point counts at most this many times its neighbours' usual weight: one heavy row
# is not evidence of a mode.
_HEAVIEST = 4.0
# With fewer points than this per cluster found, others may have been missed: the sample grows.
_POINTS_PER_CLUSTER = 100
# A second look uses this many modes, rescales by this power of their variance (0.5 falls short),
# and is taken only if it changes the columns' proportions by this factor.
_SECOND_LOOKS, _TRIAL_MODES, _TRIAL_POWER, _TRIAL_CHANGE = 2, 3, 0.6, 1.35
# With fewer points, a second look finds more chance splits than real ones.
_TRIAL_POINTS = 250
# Scales chosen to suit the modes flatter their valleys, which are discounted to this share.
_TRIAL_TRUST = 0.7
# Columns that cannot separate clusters count this much less in distances.
_IDLE_SHRINKAGE = 6.0
# Below the first, idle columns do little harm; above the second, testing all pairs is too slow.
_SCREENED_COLUMNS = (4, 300)
_SCREENED_POINTS = 4000


def fit_adaptive(
    values: Floats, weights: Floats, columns: tuple[Column, ...], settings: Any
) -> tuple[Landscape, DistinctRows]:
    """Build the landscape of checked rows, under the settings of a `PDFCluster`."""
    standard = standard_space(values, weights, columns)
    standard = categories.with_level_ranks(standard, values, weights, columns)
    smallest_share = (settings.min_cluster_size or weights.sum()) / weights.sum()
    distinct = order_on_curve(values, weights, standard, settings.n_jobs)
    kinds = [columns[j].kind for j in (*standard.numeric, *standard.categorical)]
    has_levels = np.array([kind not in ("continuous", "integer") for kind in kinds] or [False])
    for row, mass in draw_samples(values, distinct, standard, smallest_share):
        survey = partial(_survey, values, row, mass, standard, has_levels, settings)
        landscape, is_resolved = survey(None)
        if is_resolved:
            break
    return _look_again(landscape, survey), distinct


def _look_again(landscape: Landscape, survey: Callable[[Any], tuple[Landscape, bool]]) -> Landscape:
    """Before settling on one cluster, rescale the columns by their spread within the best modes.

    Flat-topped groups show near neighbours nothing of their shape, so the first scales can leave
    them squeezed together.
    """
    scales, bar = np.ones(landscape.space.n_axes), _TRIAL_TRUST
    for _ in range(_SECOND_LOOKS):
        modes, points = landscape.modes, landscape.density.points
        if modes.n_clear > 1 or len(modes.seed) < _TRIAL_MODES or len(points) < _TRIAL_POINTS:
            break
        basin = flood(len(points), landscape.forest, modes.seed[:_TRIAL_MODES])[0]
        within = sum(
            points[basin == b].var(axis=0) * np.mean(basin == b) for b in range(_TRIAL_MODES)
        )
        shrinkage = (within / points.var(axis=0).clip(1e-300)).clip(0.01) ** _TRIAL_POWER
        if shrinkage.max() < _TRIAL_CHANGE * shrinkage.min():
            break
        scales = scales * shrinkage
        trial = survey(scales)[0]
        if (
            trial.modes.n_clear == 1
            and trial.modes.strength[1:].max(initial=0) < bar * modes.strength[1]
        ):
            break
        landscape, bar = trial, 1.0
    return landscape


def _survey(
    values: Floats,
    row: Ints,
    mass: Floats,
    standard: Space,
    has_levels: Bools,
    settings: Any,
    scales: Floats | None,
) -> tuple[Landscape, bool]:
    """Build the landscape of one sample, and say whether the sample is large enough for it."""
    ranked = standard.place(values[row])
    space, points = _learn_space(standard, values[row], ranked, mass)
    if scales is not None:
        space, points = space.stretched(scales), points / scales
    points, source = spread_atoms(points, mass)
    row, mass = row[source], (mass / np.bincount(source))[source]

    cell_weight, order = weigh_cells(ranked[source], mass, has_levels, settings, quick=True)
    kernel_weights = cell_weight * mass / (cell_weight @ mass)
    log_volume = float(np.log(space.scale).sum())
    n_points, n_axes = points.shape
    density = Density(points, kernel_weights, np.ones(n_points), "gaussian", _RTOL, log_volume)
    geometry, forest = None, spanning_forest(1, row[:0], row[:0], mass[:0])
    if n_points > 1:
        neighbours = find_neighbours(build_tree(points), settings.n_jobs)
        geometry = neighbours.geometry(n_axes)
        if scales is not None:
            geometry = geometry._replace(trust=geometry.trust * _TRIAL_TRUST)
        growth = max(n_points / 1000, 1) ** (_SMOOTHING_GROWTH / geometry.dimension)
        scale = _WIDTH * growth * (settings.bandwidth_scale or 1.0)
        density = density._replace(widths=neighbours.radius() * scale)
    height = tree_height = density.log_at(points, settings.n_jobs)
    if geometry is not None:
        if mass.max() > _HEAVIEST * mass.min():
            tame = np.minimum(_HEAVIEST * np.median(mass[neighbours.others], axis=1) / mass, 1)
            tamed = density._replace(weights=kernel_weights * tame)
            tree_height = tamed.log_at(points, settings.n_jobs)
        forest = neighbour_forest(points, neighbours, tree_height, geometry)
    merges, modes = find_modes(forest, tree_height, tree_height, mass, np.ones(n_points), geometry)
    depth_unit = 1.0 if geometry is None else geometry.depth_unit
    landscape = Landscape(
        space, density, row, mass, cell_weight, order, height, depth_unit, forest, merges, modes
    )
    is_crowded = modes.n_clear * _POINTS_PER_CLUSTER > n_points
    return landscape, n_points < ALL_KEPT or not (is_crowded or neighbours.are_clumped())


def _learn_space(space: Space, rows: Floats, ranked: Floats, mass: Floats) -> tuple[Space, Floats]:
    """Score the categories and scale the columns; return the space and the jittered points.

    `ranked` holds the rows in the given space, where categories are still ranks.
    """
    n_points, n_numeric = len(rows), len(space.numeric)
    rng = np.random.default_rng(0)  # picks by position in the sample, whose order is canonical
    jitter = spread_ties(ranked[:, :n_numeric])
    is_idle = np.zeros(n_numeric, bool)
    if len(space.categorical) or _SCREENED_COLUMNS[0] <= n_numeric <= _SCREENED_COLUMNS[1]:
        numbers, ranks = ranked[:, :n_numeric] + jitter, ranked[:, n_numeric:].astype(np.int64)
        some = rng.permutation(n_points)[:_SCREENED_POINTS]
        shares = mass[some] / mass[some].sum()
        counts = shares / (shares @ shares)  # they sum to Kish's effective size
        association = categories.measure_association(numbers[some], ranks[some], counts)
        has_valley = categories.has_valley(numbers)
        if has_valley.any() or association.residuals.any():  # else no column is better than another
            is_idle = association.is_independent[:n_numeric] & ~has_valley
        if len(space.categorical):
            space, blur = categories.score_levels(space, association, counts.sum())
            noise = even_noise(n_points, n_numeric + space.scores.shape[1])[:, n_numeric:]
            jitter = np.column_stack([jitter, blur * ndtri(noise)])
            is_idle = np.r_[is_idle, np.zeros(noise.shape[1], bool)]
    if not jitter.shape[1]:  # no column tells any rows apart
        return space, even_noise(n_points, 1) - 0.5
    scales = np.full(len(is_idle), _IDLE_SHRINKAGE)
    if not is_idle.all():
        scales[~is_idle] = local_scales((space.place(rows) + jitter)[:, ~is_idle], rng)
        scales[is_idle] *= max(1.0, scales[~is_idle].max())
    space = space.stretched(scales)
    return space, space.place(rows) + jitter / scales
