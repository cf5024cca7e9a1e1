"""Whether a sample is too thin for the clusters that the table holds."""

import numpy as np

from ..._base.arrays import Floats
from ..._base.kdtree import build_tree, nearest
from ..._base.rows import DistinctRows
from ..space import Space
from .cloud import Cloud, patch_of
from .constants import Guard, Tuning
from .survey import Survey, take_survey

# Neighbouring rows that are surveyed unthinned. The patch's own edges can make a few clusters, so
# only this many or more count.
_PATCH_ROWS = 600
_PATCH_CLUSTERS = 10


def is_crowded(survey: Survey, was_clumped: bool) -> bool:
    """Whether the sample itself shows many small clusters, or the clumps that they leave.

    Clumps that a smaller sample had too, and that have not grown into clusters, are mere texture.
    """
    has_many = survey.hierarchy.n_clusters * Guard.points_per_cluster > len(survey.points)
    return has_many or (survey.neighbours.are_clumped and not was_clumped)


def confirms(survey: Survey, earlier: Survey) -> bool:
    """Whether a larger sample found about as many clusters again. A patch then shows texture."""
    fewer, more = sorted((survey.hierarchy.n_clusters, earlier.hierarchy.n_clusters))
    return fewer > 1 and 2 * more <= 3 * fewer


def hides_clusters(
    values: Floats,
    distinct: DistinctRows,
    plainest: Cloud,
    surveyed: Space,
    survey: Survey,
    tuning: Tuning,
) -> bool:
    """Whether a patch of the table, unthinned, has over twice the clusters that the survey sees."""
    row, _ = distinct.counted()
    if len(row) <= len(plainest.row):  # a lattice, whose few distinct rows are all in the sample
        return False
    row = row[(len(row) - _PATCH_ROWS) // 2 :][:_PATCH_ROWS]
    row = row[~np.isnan(plainest.space.numbers(values[row])).any(axis=1)]
    if 2 * len(row) < _PATCH_ROWS:
        return False
    patch = patch_of(values, row, plainest)
    n_clusters = take_survey(patch, 0, 1.0, tuning).hierarchy.n_clusters
    if n_clusters < _PATCH_CLUSTERS:
        return False
    places = surveyed.place(patch.values) @ survey.whitening
    found, _ = nearest(build_tree(survey.points), places, 1)
    n_seen = len(np.unique(survey.clusters()[found]))
    return n_clusters > 2 * n_seen
