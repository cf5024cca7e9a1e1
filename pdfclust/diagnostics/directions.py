"""Which of the table's columns make up the direction that parts two groups.

A column's part is its coefficient in that direction times the groups' difference in it. The parts
add up to the distance between the groups, and an idle column has none.
"""

import numpy as np

from .._base.arrays import Floats
from ..cluster.estimator import PDFCluster
from ..cluster.landscape import Landscape


def column_shares(model: PDFCluster, direction: Floats, gap: Floats, basin_gap: Floats) -> Floats:
    """Each column's share of a direction in the space.

    The groups' means differ by `gap` there, and their shares in each mode's basin by `basin_gap`.
    """
    landscape = model._landscape
    geometry = model._geometry
    space = landscape.space
    mixture = landscape.completion.mixture
    coefficient = space.axes @ direction if len(space.axes) else direction
    # Axes may be fewer than the columns, but the basins keep their means in all of them.
    numeric_gap = mixture.mean @ basin_gap if len(space.axes) else gap[: len(space.numeric)]
    n_columns = len(model.columns_)
    n_lifted = geometry.projection.n_components or n_columns + len(geometry.origin)
    weight, difference = np.zeros((2, n_lifted))
    weight[space.numeric] = coefficient[: len(space.numeric)]
    difference[space.numeric] = numeric_gap

    parts = np.zeros(n_columns)
    if geometry.projection.n_components:
        scale = np.ones(n_lifted)
        scale[space.numeric] = space.scale
        source, _, basis = geometry.projection
        parts[source] = (basis @ (weight / scale)) * (basis @ (difference * scale))
    else:
        owner = np.r_[np.arange(n_columns), geometry.angles.cyclic]
        parts += np.bincount(owner, weight * difference)
    if space.scores.shape[1]:
        of_scores = coefficient[len(space.numeric) :]
        parts[space.categorical] = _category_parts(landscape, of_scores, basin_gap)
    return np.abs(parts) / (np.abs(parts).sum() or 1)


def _category_parts(landscape: Landscape, coefficient: Floats, basin_gap: Floats) -> Floats:
    space = landscape.space
    completion = landscape.completion
    # Levels that share a score share a cell, which must count once.
    cell, level = np.unique(completion.level_cell, return_index=True)
    by_level = np.zeros(len(space.scores))
    share_gap = completion.mixture.chance[cell] @ basin_gap
    by_level[level] = share_gap * (space.scores[level] @ coefficient)
    column = np.searchsorted(space.level_start, np.arange(len(by_level)), side="right")
    return np.bincount(column, by_level, len(space.categorical) + 1)[1:]
