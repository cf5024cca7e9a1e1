"""The published recipe (Azzalini and Torelli 2007; Menardi and Azzalini 2014), as R runs it."""

from typing import Any

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.columns import Column
from .._base.moments import deviation, interpolated_quantiles
from .._base.rows import DistinctRows
from ..density.bandwidth import adaptive_factors, normal_reference
from ..density.kernels import log_kernel_sum
from . import graphs
from .landscape import Density, Landscape
from .space import Space
from .strength import find_modes
from .sweep import join_at, spanning_forest
from .weighting import weigh_cells

#: The exact density and the allocation each cost the square of the rows.
MAX_ROWS = 200_000
# The papers shrink the normal-reference bandwidth by this much, up to this many columns.
_SHRINKAGE, _MOST_SHRUNK_COLUMNS = 0.75, 6
# R's floor under a cluster's own bandwidth.
_NARROWEST = 1e-4


def fit_published(
    values: Floats, weights: Floats, columns: tuple[Column, ...], settings: Any
) -> tuple[Landscape, DistinctRows]:
    """Build the landscape of checked rows, under the settings of a `PDFCluster`."""
    if unordered := [column.name for column in columns if column.kind == "nominal"]:
        raise ValueError(
            f"The published recipe takes numeric columns only, but {unordered} are nominal. "
            "Use PDFCluster(), or leave them out."
        )
    distinct = DistinctRows.find(values, weights)
    row, mass = distinct.counted()
    if len(row) > MAX_ROWS:
        raise ValueError(
            f"The published recipe takes time in proportion to the square of the rows, and "
            f"{len(row):,} are past its limit of {MAX_ROWS:,}. Use PDFCluster(), or fit a sample."
        )
    rows, count = values[row], _as_frequencies(mass)
    spread = deviation(rows, count)
    varying = np.flatnonzero(spread)
    n_points, n_columns = len(row), max(len(varying), 1)
    graph = graphs.choose_graph(settings.graph, n_points, n_columns)
    cell_weight, order = weigh_cells(
        rows, mass, np.zeros(len(columns), bool), settings, quick=False
    )

    shrinkage = _SHRINKAGE if n_columns <= _MOST_SHRUNK_COLUMNS else 1.0
    bandwidth = normal_reference(rows[:, varying], count) * (settings.bandwidth_scale or shrinkage)
    space = Space.of_numbers(varying, rows[n_points // 2, varying], bandwidth)
    points, shares = space.place(rows), cell_weight * mass / (cell_weight @ mass)
    log_volume = float(np.log(bandwidth).sum())
    density = Density(points, shares, np.ones(n_points), settings.kernel, 0.0, log_volume)
    height = density.log_at(points, settings.n_jobs)
    if settings.adaptivity:
        density = density._replace(widths=adaptive_factors(height, mass, settings.adaptivity))
        height = density.log_at(points, settings.n_jobs)

    if graph == "line":
        first, second = graphs.line_edges(points[:, 0])
    elif graph == "delaunay":
        first, second = graphs.delaunay_edges(points)
    else:
        first, second = graphs.valley_edges(
            points, height, lambda x: density.log_at(x, settings.n_jobs)
        )
    n_levels = settings.n_levels
    if n_levels == "auto":
        n_levels = min(round(4 * (5 + np.sqrt(count.sum()))), round(count.sum()))
    entry = height if n_levels is None else grid_levels(height, count, n_levels)
    forest = spanning_forest(n_points, first, second, np.minimum(entry[first], entry[second]))
    forest = join_at(n_points, forest, entry.min())
    merges, modes = find_modes(forest, entry, height, mass, count)
    # Every mode is a cluster here, so the cut, at strength 1, is at the weakest.
    modes = modes._replace(n_clear=len(modes.seed), strength=modes.strength / modes.strength[-1])
    landscape = Landscape(
        space, density, row, mass, cell_weight, order, height, 1.0, forest, merges, modes
    )
    return landscape, distinct


def grid_levels(height: Floats, count: Floats, n_levels: int) -> Floats:
    """Lower each log density to the next of `n_levels` evenly spaced quantiles."""
    fractions = np.linspace(0, 1, max(min(n_levels, 10**7), 2))
    levels = np.maximum.accumulate(interpolated_quantiles(height, count, fractions))
    return levels[np.searchsorted(levels, height, side="right") - 1]


def allocate_in_stages(landscape: Landscape, cores: Ints, settings: Any) -> Ints:
    """Label the points outside the cores, the clearest first, re-estimating at each stage."""
    points, count = landscape.density.points, _as_frequencies(landscape.mass)
    labels, n_clusters, n_stages = cores.copy(), cores.max() + 1, settings.n_stages
    for stage in range(1, n_stages + 1):
        waiting = np.flatnonzero(labels < 0)
        if not len(waiting):
            break
        # Only the best two clusters of each point are kept, so memory stays linear.
        best = np.zeros(len(waiting), np.int64)
        log_f, log_n = np.full((2, 2, len(waiting)), -np.inf)
        for cluster in range(n_clusters):
            members = labels == cluster
            size = count[members].sum()
            if settings.core_bandwidth:
                bandwidth = np.full(points.shape[1], 1 + stage / n_stages)
            else:
                share, unit = size / count[labels >= 0].sum(), landscape.space.scale
                own = (normal_reference(points[members], count[members]) * unit).max()
                bandwidth = (max(own, _NARROWEST) / unit) ** share
            log_kernels = log_kernel_sum(
                points[waiting],
                points[members],
                count[members],
                bandwidth,
                kernel=settings.kernel,
                factors=landscape.density.widths[members],
                n_jobs=settings.n_jobs,
            )
            new_f, new_n = log_kernels - np.log(size), log_kernels + np.log(bandwidth).sum()
            is_first, is_second = new_f > log_f[0], new_f > log_f[1]
            best[is_first] = cluster
            for pair, new in ((log_f, new_f), (log_n, new_n)):
                pair[1] = np.where(is_first, pair[0], np.where(is_second, new, pair[1]))
                pair[0] = np.where(is_first, new, pair[0])
        score = log_f[0] - log_f[1]
        if settings.standard_error:
            score *= np.exp(-np.logaddexp(-log_n[0], -log_n[1]) / 2)
        ready = score >= interpolated_quantiles(score, count[waiting], 1 - stage / n_stages)
        labels[waiting[ready]] = best[ready]
    return labels


def _as_frequencies(mass: Floats) -> Floats:
    """Weights that average below 1 are shares: scale them up to one per distinct row."""
    return mass / min(mass.mean(), 1.0)
