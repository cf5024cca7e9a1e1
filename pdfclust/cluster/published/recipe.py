"""The published recipe (Azzalini and Torelli 2007; Menardi and Azzalini 2014), as R runs it."""

import numpy as np

from ..._base.arrays import Floats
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
_SHRINKAGE, _MOST_SHRUNK_COLUMNS = 0.75, 6


def fit_published(
    values: Floats, weights: Floats, columns: tuple[Column, ...], settings: PublishedSettings
) -> Landscape:
    """Build the landscape of checked rows."""
    if unordered := [column.name for column in columns if column.kind == "nominal"]:
        raise ValueError(
            f"The published recipe takes numeric columns only, but {unordered} are nominal. "
            "Use PDFCluster(), or leave them out."
        )
    row, mass = DistinctRows.find(values, weights).counted()
    if len(row) > MAX_ROWS:
        raise ValueError(
            f"The published recipe takes time in proportion to the square of the rows, and "
            f"{len(row):,} are past its limit of {MAX_ROWS:,}. Use PDFCluster(), or fit a sample."
        )
    rows, count = values[row], as_frequencies(mass)
    spread = deviation(rows, count)
    varying = np.flatnonzero(spread)
    n_points, n_columns = len(row), max(len(varying), 1)
    graph = graphs.choose_graph(settings.graph, n_points, n_columns)
    cell_weight, order = weigh_cells(
        rows, mass, np.zeros(len(columns), bool), settings.cells, quick=False
    )

    shrinkage = _SHRINKAGE if n_columns <= _MOST_SHRUNK_COLUMNS else 1.0
    bandwidth = normal_reference(rows[:, varying], count) * (settings.bandwidth_scale or shrinkage)
    space = Space.of_numbers(varying, rows[n_points // 2, varying], bandwidth)
    points, shares = space.place(rows), cell_weight * mass / (cell_weight @ mass)
    log_volume = space.log_volume()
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
    entry = height if n_levels is None else grid_levels(height, count, int(n_levels))
    forest = spanning_forest(n_points, first, second, np.minimum(entry[first], entry[second]))
    forest = join_at(n_points, forest, entry.min())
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
        is_diffuse=np.zeros(n_points, bool),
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
