"""The published recipe (Azzalini and Torelli 2007; Menardi and Azzalini 2014), as R runs it."""

from functools import partial

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.columns import Column
from ..._base.moments import deviation
from ..._base.rows import DistinctRows
from ..._base.weights import as_frequencies
from ...density.bandwidth import adaptive_factors, normal_reference
from ..bells import Bells
from ..completion import Completion
from ..density import Density
from ..landscape import REACH_IN_WIDTHS, Landscape
from ..observations import Observations
from ..persistence import find_modes, grid_levels
from ..settings import PublishedSettings
from ..space import Space
from ..surroundings import Surroundings
from ..sweep import join_at, spanning_forest
from ..units import Units
from ..weighting import weigh_cells
from . import graphs

#: The exact density and the allocation each cost the square of the rows.
MAX_ROWS = 200_000
# The papers shrink the normal-reference bandwidth by this much, up to this many columns.
_SHRINKAGE = 0.75
_MOST_SHRUNK_COLUMNS = 6


def fit_published(
    values: Floats, weights: Floats, columns: tuple[Column, ...], settings: PublishedSettings
) -> Landscape:
    """Build the landscape of checked rows."""
    row, mass = DistinctRows.find(values, weights).counted()
    _check_table(columns, len(row))
    rows = values[row]
    count = as_frequencies(mass)
    varying = np.flatnonzero(deviation(rows, count))
    graph = graphs.choose_graph(settings.graph, len(row), max(len(varying), 1))

    is_discrete = np.zeros(len(columns), bool)
    cell_weight, order = weigh_cells(rows, mass, is_discrete, settings.cells, quick=False)
    space = _space_of_bandwidths(rows, count, varying, settings.bandwidth_scale)
    density, height = _estimate_density(space, rows, mass, cell_weight, settings)
    points = density.points
    first, second = _find_edges(graph, density, height, settings.n_jobs)

    entry = _entry_levels(height, count, settings.n_levels)
    forest = spanning_forest(len(row), first, second, np.minimum(entry[first], entry[second]))
    forest = join_at(len(row), forest, entry.min())
    merges, modes = find_modes(forest, entry, height, mass, count)
    # Every mode is a cluster here, so the cut, at strength 1, is at the weakest.
    modes = modes._replace(n_clear=len(modes.seed), strength=modes.strength / modes.strength[-1])
    return Landscape(
        space=space,
        density=density,
        units=Units.none(density),
        points=points,
        centres=points[:0],
        reach=REACH_IN_WIDTHS * density.widths,
        is_diffuse=np.zeros(len(row), bool),
        surroundings=Surroundings.of_points(points),
        row=row,
        mass=mass,
        cell_weight=cell_weight,
        order=order,
        height=height,
        depth_unit=1.0,
        forest=forest,
        merges=merges,
        modes=modes,
        bells=Bells.none(*points.shape),
        completion=Completion.none(),
        observations=Observations.none(points.shape[1]),
    )


def _check_table(columns: tuple[Column, ...], n_distinct: int) -> None:
    if unordered := [column.name for column in columns if column.kind == "nominal"]:
        raise ValueError(
            f"The published recipe takes numeric columns only, but {unordered} are nominal. "
            "Use PDFCluster(), or leave them out."
        )
    if n_distinct > MAX_ROWS:
        raise ValueError(
            f"The published recipe takes time in proportion to the square of the rows, and "
            f"{n_distinct:,} are past its limit of {MAX_ROWS:,}. Use PDFCluster(), or fit a sample."
        )


def _space_of_bandwidths(rows: Floats, count: Floats, varying: Ints, scale: float | None) -> Space:
    shrinkage = _SHRINKAGE if len(varying) <= _MOST_SHRUNK_COLUMNS else 1.0
    bandwidth = normal_reference(rows[:, varying], count) * (scale or shrinkage)
    return Space.of_numbers(varying, rows[len(rows) // 2, varying], bandwidth)


def _estimate_density(
    space: Space, rows: Floats, mass: Floats, cell_weight: Floats, settings: PublishedSettings
) -> tuple[Density, Floats]:
    """A kernel on every row, and the log density at each."""
    points = space.place(rows)
    shares = cell_weight * mass / (cell_weight @ mass)
    density = Density(points, shares, np.ones(len(rows)), settings.kernel, 0.0, space.log_volume())
    height = density.log_at(points, settings.n_jobs)
    if settings.adaptivity:
        density = density._replace(widths=adaptive_factors(height, mass, settings.adaptivity))
        height = density.log_at(points, settings.n_jobs)
    return density, height


def _find_edges(
    graph: str, density: Density, height: Floats, n_jobs: int | None
) -> tuple[Ints, Ints]:
    if graph == "line":
        return graphs.line_edges(density.points[:, 0])
    if graph == "delaunay":
        return graphs.delaunay_edges(density.points)
    return graphs.valley_edges(density.points, height, partial(density.log_at, n_jobs=n_jobs))


def _entry_levels(height: Floats, count: Floats, n_levels: int | str | None) -> Floats:
    """The level at which each row enters the level sets. "auto" is R's number of levels."""
    if n_levels is None:
        return height
    if n_levels == "auto":
        n_levels = min(round(4 * (5 + np.sqrt(count.sum()))), round(count.sum()))
    return grid_levels(height, count, int(n_levels))
