"""From a chart to the fitted landscape: borders, density, tree, and what fills a row's gaps."""

from functools import partial

import numpy as np

from ..._base.columns import Column
from ..._base.compiled import plain
from ..._base.threads import side_by_side
from ..completion import fit_completion
from ..landscape import REACH_IN_WIDTHS, Landscape
from ..observations import Observations
from ..routing import district_centres, search_among
from ..settings import DefaultSettings
from ..surroundings import Surroundings
from ..units import fit_units
from .background import find_strays
from .chart import Chart
from .cloud import distinct_places
from .constants import Guard
from .estimate import estimate_density, kernel_widths, weigh_points
from .levels import build_tree_of_modes
from .ordering import Standard
from .overlaps import settle_overlaps
from .ties import nudged


def assemble(
    chart: Chart, columns: tuple[Column, ...], standard: Standard, settings: DefaultSettings
) -> Landscape:
    """The chart's points that lie at one place before jittering become one vertex of the tree."""
    space, observed, graph = chart.space, chart.points, chart.neighbours
    first, vertex = distinct_places(space.place(observed.values))
    rows = observed.values[first]
    points = space.place(rows)
    mass = plain(np.bincount(vertex, observed.mass))
    neighbours = vertex[graph.others[first]]
    is_diffuse = observed.is_diffuse[first]

    cell_weight, order = weigh_points(columns, observed, standard, settings.cells)
    widths = kernel_widths(graph, space.n_axes, settings.bandwidth_scale)
    density, kept = estimate_density(chart, cell_weight * observed.mass, widths)
    units = fit_units(
        space, density, columns, settings.geometry, observed.values[kept], observed.leaf[kept]
    )
    leaf, cluster_of = observed.leaf[first], chart.hierarchy.cut()
    height, settled = side_by_side(
        partial(units.log_density, space, density, rows, points, settings.n_jobs),
        partial(settle_overlaps, points, mass, is_diffuse, leaf, cluster_of, neighbours),
        settings.n_jobs,
    )
    leaf, bells = settled
    forest, merges, modes = build_tree_of_modes(leaf, chart.hierarchy, height, mass, neighbours)

    centres = district_centres(points)
    search = search_among(points, centres)
    surroundings = Surroundings.of_neighbours(points, graph.others, graph.distance, vertex, search)
    reach = REACH_IN_WIDTHS * widths[first]
    if is_diffuse.any():
        reach = Guard.reach_in_background * surroundings.radius
    else:
        is_diffuse = find_strays(surroundings.radius, mass, bells.of_point)
    # The background must not shape the basins that it joins.
    grouped_mass = observed.mass * np.where(observed.is_diffuse, 1e-6, 1)
    completion = fit_completion(
        space,
        observed.values,
        observed.numbers,
        grouped_mass,
        vertex,
        forest,
        modes.seed,
        modes.n_clear,
    )
    observations = Observations.of(observed.places, observed.mass, vertex, points)._replace(
        circle_axes=chart.circles.axes, circle_centre=chart.circles.centre
    )
    return Landscape(
        space=space,
        density=density,
        units=units,
        points=nudged(points, reach),
        centres=centres,
        reach=reach,
        is_diffuse=is_diffuse,
        surroundings=surroundings,
        row=observed.row[first],
        mass=mass,
        cell_weight=np.bincount(vertex, cell_weight * observed.mass) / mass,
        order=order,
        height=height,
        depth_unit=0.0,
        forest=forest,
        merges=merges,
        modes=modes,
        bells=bells,
        completion=completion,
        observations=observations,
    )
