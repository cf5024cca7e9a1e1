"""The default recipe, stage by stage."""

import numpy as np

from ..._base.arrays import Floats
from ..._base.columns import Column
from ..._base.compiled import plain
from ..landscape import REACH_IN_WIDTHS, Landscape
from ..settings import DefaultSettings
from ..space import Space
from .cloud import Cloud, make_clouds
from .consensus import find_consensus
from .constants import TUNING
from .estimate import depth_unit, estimate_density, weigh_points
from .growth import hides_clusters, is_crowded
from .levels import build_tree_of_modes
from .ordering import order_on_curve, standard_space
from .sample import draw_samples
from .survey import Survey, first_surveys, further_surveys
from .ties import nudged


def fit_default(
    values: Floats, weights: Floats, columns: tuple[Column, ...], settings: DefaultSettings
) -> Landscape:
    """Build the landscape of checked rows."""
    standard = standard_space(values, weights, columns)
    cloud, surveys = _survey_table(values, weights, standard, settings)
    first_point, vertex = cloud.distinct_places()
    leaf, hierarchy = find_consensus(surveys, vertex)

    # The first survey lends the model its space and its neighbours.
    survey = surveys[0]
    space = cloud.space._replace(axes=cloud.space.axes @ survey.whitening)
    cell_weight, order = weigh_points(values, columns, cloud, standard, settings.cells)
    density = estimate_density(survey, cell_weight * cloud.mass, space, settings.bandwidth_scale)
    row = cloud.row[first_point]
    points = space.place(values[row])
    height = density.log_at(points, settings.n_jobs) + space.log_stretch(values[row])
    reach = REACH_IN_WIDTHS * density.widths[first_point]
    mass = plain(np.bincount(vertex, cloud.mass))
    neighbours = vertex[survey.neighbours.others[first_point]]
    forest, merges, modes = build_tree_of_modes(leaf, hierarchy, height, mass, neighbours)
    return Landscape(
        space=space,
        density=density,
        points=nudged(points, reach),
        reach=reach,
        row=row,
        mass=mass,
        cell_weight=np.bincount(vertex, cell_weight * cloud.mass) / mass,
        order=order,
        height=height,
        depth_unit=depth_unit(survey),
        forest=forest,
        merges=merges,
        modes=modes,
    )


def _survey_table(
    values: Floats, weights: Floats, standard: Space, settings: DefaultSettings
) -> tuple[Cloud, list[Survey]]:
    """Survey the smallest sample of the rows that is large enough for their clusters."""
    distinct = order_on_curve(values, weights, standard, settings.n_jobs)
    samples = draw_samples(values, distinct, standard, settings.min_cluster_size)
    for sample in samples:
        clouds = make_clouds(values, sample, standard, TUNING)
        cloud, surveys = first_surveys(clouds, settings, TUNING)
        if sample.is_last:
            break
        if any(map(is_crowded, surveys)):
            continue
        if not hides_clusters(values, distinct, clouds[-1], cloud.space, surveys[0], TUNING):
            break
    return cloud, surveys + further_surveys(cloud, surveys, settings, TUNING)
