"""The default recipe, stage by stage."""

import numpy as np

from ..._base.arrays import Floats
from ..._base.columns import Column
from ..._base.compiled import plain
from ..._base.rounding import without_common_noise
from ..completion import fit_completion
from ..landscape import REACH_IN_WIDTHS, Landscape
from ..settings import DefaultSettings
from .association import check_levels
from .cloud import Cloud, make_clouds
from .consensus import find_consensus
from .constants import TUNING
from .estimate import depth_unit, estimate_density, weigh_points
from .growth import hides_clusters, is_crowded
from .imputation import draw_gaps
from .latent_classes import split_by_categories
from .levels import build_tree_of_modes
from .ordering import Standard, order_on_curve, standardise
from .sample import draw_samples
from .survey import Survey, first_surveys, further_surveys
from .ties import nudged


def fit_default(
    values: Floats, weights: Floats, columns: tuple[Column, ...], settings: DefaultSettings
) -> Landscape:
    """Build the landscape of checked rows."""
    check_levels(columns)
    values = without_common_noise(values)
    weights = _weights_of_usable_rows(values, weights, settings.geometry.is_cosine)
    standard = standardise(values, weights, columns, settings.geometry, settings.keeps_units)
    cloud, surveys = _survey_table(values, weights, standard, settings)
    first_point, vertex = cloud.distinct_places()
    leaf, hierarchy = find_consensus(surveys, vertex)
    leaf, hierarchy = split_by_categories(cloud, vertex, leaf, hierarchy, TUNING)

    # The first survey lends the model its space and its neighbours.
    survey = surveys[0]
    space = cloud.space._replace(axes=cloud.space.axes @ survey.whitening)
    cell_weight, order = weigh_points(columns, cloud, standard, settings.cells)
    density = estimate_density(survey, cell_weight * cloud.mass, space, settings.bandwidth_scale)
    rows = cloud.values[first_point]
    points = space.place(rows)
    height = density.log_at(points, settings.n_jobs) + space.log_stretch(rows)
    reach = REACH_IN_WIDTHS * density.widths[first_point]
    mass = plain(np.bincount(vertex, cloud.mass))
    neighbours = vertex[survey.neighbours.others[first_point]]
    forest, merges, modes = build_tree_of_modes(leaf, hierarchy, height, mass, neighbours)
    numbers = cloud.jitter.applied(space.numbers(cloud.values), np.random.default_rng(0))
    completion = fit_completion(
        space, cloud.values, numbers, cloud.mass, vertex, forest, modes.seed, modes.n_clear
    )
    return Landscape(
        space=space,
        density=density,
        points=nudged(points, reach),
        reach=reach,
        row=cloud.row[first_point],
        mass=mass,
        cell_weight=np.bincount(vertex, cell_weight * cloud.mass) / mass,
        order=order,
        height=height,
        depth_unit=depth_unit(survey),
        forest=forest,
        merges=merges,
        modes=modes,
        completion=completion,
    )


def _weights_of_usable_rows(values: Floats, weights: Floats, is_cosine: bool) -> Floats:
    if not np.isnan(values.min()):
        return weights
    is_missing = np.isnan(values)
    of_whole_rows = weights * ~is_missing.any(axis=1)
    # A gap hides a row's length, and a wrong length would set such rows apart.
    if is_cosine and 2 * of_whole_rows.sum() >= weights.sum():
        return of_whole_rows
    weights = weights * ~is_missing.all(axis=1)
    if not weights.any():
        raise ValueError("Every value of the rows is missing, so there is nothing to cluster.")
    return weights


def _survey_table(
    values: Floats, weights: Floats, standard: Standard, settings: DefaultSettings
) -> tuple[Cloud, list[Survey]]:
    """Survey the smallest sample of the rows that is large enough for their clusters."""
    distinct = order_on_curve(values, weights, standard, settings.n_jobs)
    samples = draw_samples(values, distinct, standard, settings.min_cluster_size)
    for sample in samples:
        filled = draw_gaps(sample.values, sample.mass, standard, TUNING)
        clouds = make_clouds(sample._replace(values=filled), standard, TUNING)
        cloud, surveys = first_surveys(clouds, settings, TUNING)
        if sample.is_last:
            break
        if any(map(is_crowded, surveys)):
            continue
        if not hides_clusters(values, distinct, clouds[-1], cloud.space, surveys[0], TUNING):
            break
    return cloud, surveys + further_surveys(cloud, surveys, settings, TUNING)
