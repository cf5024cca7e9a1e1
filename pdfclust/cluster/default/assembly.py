"""From a chart to the fitted landscape: borders, density, tree, and what fills a row's gaps."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Bools, Floats, Ints
from ..._base.columns import Column
from ..._base.compiled import plain
from ..._base.threads import side_by_side
from ..bells import Bells
from ..completion import Completion, fit_completion
from ..landscape import REACH_IN_WIDTHS, Landscape, Modes
from ..observations import Observations
from ..routing import district_centres, search_among
from ..settings import DefaultSettings
from ..surroundings import Surroundings
from ..sweep import Forest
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

# The background must not shape the basins that it joins, so its points weigh this much there.
_DIFFUSE_WEIGHT = 1e-6


class _Vertices(NamedTuple):
    """The chart's points that lie at one place before jittering are one vertex of the tree."""

    of_point: Ints
    first: Ints  # point of each
    values: Floats
    places: Floats
    mass: Floats
    neighbours: Ints
    is_diffuse: Bools

    @classmethod
    def of(cls, chart: Chart) -> _Vertices:
        observed = chart.points
        places = chart.space.place(observed.values)
        first, vertex = distinct_places(places)
        return cls(
            of_point=vertex,
            first=first,
            values=observed.values[first],
            places=places[first],
            mass=plain(np.bincount(vertex, observed.mass)),
            neighbours=vertex[chart.neighbours.others[first]],
            is_diffuse=observed.is_diffuse[first],
        )


def assemble(
    chart: Chart, columns: tuple[Column, ...], standard: Standard, settings: DefaultSettings
) -> Landscape:
    """Weigh the cells, estimate the density, and build the tree of its modes."""
    space = chart.space
    observed = chart.points
    vertices = _Vertices.of(chart)
    vertex, first, values, places, mass, neighbours, is_diffuse = vertices

    cell_weight, order = weigh_points(columns, observed, standard, settings.cells)
    widths = kernel_widths(chart.neighbours, space.n_axes, settings.bandwidth_scale)
    density, kept = estimate_density(chart, cell_weight * observed.mass, widths)
    kernels = observed.take(kept)
    units = fit_units(space, density, columns, settings.geometry, kernels.values, kernels.leaf)
    height, settled = side_by_side(
        partial(units.log_density, space, density, values, places, settings.n_jobs),
        partial(_settle_leaves, chart, vertices),
        settings.n_jobs,
    )
    leaf, bells = settled
    forest, merges, modes = build_tree_of_modes(leaf, chart.hierarchy, height, mass, neighbours)

    centres = district_centres(places)
    surroundings = _find_surroundings(chart, vertices, centres)
    if is_diffuse.any():
        reach = Guard.reach_in_background * surroundings.radius
    else:
        reach = REACH_IN_WIDTHS * widths[first]
        is_diffuse = find_strays(surroundings.radius, mass, bells.of_point)
    return Landscape(
        space=space,
        density=density,
        units=units,
        points=nudged(places, reach),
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
        completion=_model_basins(chart, vertex, forest, modes),
        observations=_keep_observations(chart, vertices),
    )


def _settle_leaves(chart: Chart, vertices: _Vertices) -> tuple[Ints, Bells]:
    _, first, _, places, mass, neighbours, is_diffuse = vertices
    leaf = chart.points.leaf[first]
    return settle_overlaps(places, mass, is_diffuse, leaf, chart.hierarchy.cut(), neighbours)


def _find_surroundings(chart: Chart, vertices: _Vertices, centres: Floats) -> Surroundings:
    others, distance, _ = chart.neighbours
    search = search_among(vertices.places, centres)
    return Surroundings.of_neighbours(vertices.places, others, distance, vertices.of_point, search)


def _model_basins(chart: Chart, vertex: Ints, forest: Forest, modes: Modes) -> Completion:
    values = chart.points.values
    numbers = chart.points.numbers
    mass = chart.points.mass * np.where(chart.points.is_diffuse, _DIFFUSE_WEIGHT, 1)
    return fit_completion(
        chart.space, values, numbers, mass, vertex, forest, modes.seed, modes.n_clear
    )


def _keep_observations(chart: Chart, vertices: _Vertices) -> Observations:
    observed = chart.points
    kept = Observations.of(observed.places, observed.mass, vertices.of_point, vertices.places)
    return kept._replace(circle_axes=chart.circles.axes, circle_centre=chart.circles.centre)
