"""Chart a sample, setting aside any background while the clusters are found."""

import numpy as np

from ..._base.arrays import Bools
from ..settings import DefaultSettings
from .background import find_background
from .chart import Chart
from .cloud import Cloud, Clouds, distinct_places
from .constants import Tuning
from .survey import Survey, first_surveys, further_surveys


def chart_cloud(
    cloud: Cloud, surveys: list[Survey], settings: DefaultSettings, tuning: Tuning
) -> Chart:
    """The chart of a cloud, given its first surveys."""
    is_diffuse = _find_diffuse(cloud, surveys)
    if is_diffuse is not None:
        dense, own_surveys = first_surveys(Clouds(cloud.take(~is_diffuse)), settings, tuning)
        chart = _complete(dense, own_surveys, settings, tuning)
        # One tight group inside a wide one may be two clusters, unless the user says otherwise.
        if chart.hierarchy.n_clusters > 1 or settings.expects_background:
            diffuse = chart.placed(cloud.take(is_diffuse))
            diffuse = diffuse._replace(is_diffuse=~diffuse.is_diffuse)
            return chart.with_points(chart.points.joined([diffuse]), tuning)
    return _complete(cloud, surveys, settings, tuning)


def _complete(
    cloud: Cloud, surveys: list[Survey], settings: DefaultSettings, tuning: Tuning
) -> Chart:
    more = further_surveys(cloud, surveys, settings, tuning)
    return Chart.of_surveys(cloud, surveys + more, tuning)


def _find_diffuse(cloud: Cloud, surveys: list[Survey]) -> Bools | None:
    """The points of the background, unless it has clusters of its own."""
    first = surveys[0]
    is_diffuse = find_background(first.points, cloud.mass, first.neighbours)
    if is_diffuse is None:
        return None
    cluster = first.clusters()
    is_bare = np.bincount(cluster, ~is_diffuse) < first.neighbours.fewest_in_group
    if is_bare.sum() > 1 and is_bare[cluster[is_diffuse]].mean() > 0.5:
        return None
    _, vertex = distinct_places(cloud.points)
    is_diffuse = (2 * np.bincount(vertex, is_diffuse) > np.bincount(vertex))[vertex]
    return is_diffuse if 1 < is_diffuse.sum() < len(is_diffuse) - 1 else None
