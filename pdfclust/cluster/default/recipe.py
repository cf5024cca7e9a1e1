"""The default recipe, stage by stage."""

import numpy as np

from ..._base.arrays import Floats
from ..._base.columns import Column
from ..._base.rounding import without_common_noise
from ..._base.rows import DistinctRows
from ..allocation import Located, locate
from ..landscape import Landscape
from ..settings import DefaultSettings
from .assembly import assemble
from .association import check_levels
from .cloud import Cloud, make_clouds
from .constants import TUNING
from .foreground import chart_cloud
from .growth import confirms, hides_clusters, is_crowded
from .imputation import draw_gaps
from .ordering import Standard, order_on_curve, standardise
from .rare import find_rare_groups, with_rare_groups
from .sample import draw_samples
from .survey import Survey, first_surveys


def fit_default(
    values: Floats, weights: Floats, columns: tuple[Column, ...], settings: DefaultSettings
) -> tuple[Landscape, Located]:
    """Build the landscape of checked rows, and find where each of them lies in it."""
    check_levels(columns)
    cleaned = without_common_noise(values)
    weights = _weights_of_usable_rows(cleaned, weights, settings.geometry.is_cosine)
    standard = standardise(
        cleaned, weights, columns, settings.geometry, settings.keeps_units, settings.n_jobs
    )
    distinct = order_on_curve(cleaned, weights, standard, settings.n_jobs)
    cloud, surveys = _survey_table(cleaned, distinct, standard, settings)
    chart = chart_cloud(cloud, surveys, settings, TUNING)
    landscape = assemble(chart, columns, standard, settings)
    located = locate(landscape, values, settings.n_jobs)
    if rare_groups := find_rare_groups(cleaned, distinct, landscape, located, TUNING):
        chart = with_rare_groups(chart, rare_groups, cleaned, cloud, TUNING)
        landscape = assemble(chart, columns, standard, settings)
        located = locate(landscape, values, settings.n_jobs)
    return landscape, located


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
    values: Floats, distinct: DistinctRows, standard: Standard, settings: DefaultSettings
) -> tuple[Cloud, list[Survey]]:
    """Survey the smallest sample of the rows that is large enough for their clusters."""
    surveys: list[Survey] = []
    for sample in draw_samples(values, distinct, standard, settings.min_cluster_size):
        earlier = surveys
        filled = draw_gaps(sample.values, sample.mass, standard, TUNING)
        clouds = make_clouds(sample._replace(values=filled), standard, TUNING)
        cloud, surveys = first_surveys(clouds, settings, TUNING)
        if sample.is_last:
            break
        was_clumped = any(survey.neighbours.are_clumped for survey in earlier)
        if any(is_crowded(survey, was_clumped) for survey in surveys):
            continue
        if earlier and confirms(surveys[0], earlier[0]):
            break
        if not hides_clusters(values, distinct, clouds.plainest(), cloud.space, surveys[0], TUNING):
            break
    return cloud, surveys
