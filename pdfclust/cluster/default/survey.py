"""A survey: one look at the cloud, with its own noise, its own space and its own fragments.

Any one look is swayed by chance, so several are taken and `consensus.py` combines them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.threads import map_in_threads
from ..settings import DefaultSettings
from .borders import redraw_borders
from .cloud import Cloud, Clouds
from .constants import Tuning
from .fragments import find_fragments
from .graph import Neighbours, find_neighbours, link_all
from .hierarchy import Hierarchy
from .merging import merge_fragments
from .sample import USUAL_MOST
from .strength import is_blurred, weigh_splits
from .terrain import Terrain
from .whitening import learn_whitening

# Two surveys whose clusters agree to this adjusted Rand index are enough.
_AGREEMENT = 0.98
# Points surveyed in all, per axis: with few axes there is little for more surveys to learn.
_POINTS_PER_AXIS = 4000
_MOST_SURVEYED_TWICE = 1.5 * USUAL_MOST
# A rough count of arithmetic steps.
_COST_PER_POINT = 10_000

# What gives the cloud, and the number of its survey.
type _Task = tuple[Callable[[], Cloud], int]


class Survey(NamedTuple):
    whitening: Floats
    points: Floats  # jittered and whitened
    neighbours: Neighbours
    fragment: Ints
    hierarchy: Hierarchy

    def clusters(self) -> Ints:
        """Each point's cluster, by this survey alone."""
        return self.hierarchy.cut()[self.fragment]


def take_survey(cloud: Cloud, number: int, bandwidth_scale: float, tuning: Tuning) -> Survey:
    """The survey of this number; the same number gives the same result."""
    rng = np.random.default_rng([1, number])
    points = cloud.jittered(rng)
    whitening = learn_whitening(points, cloud.axis_shapes(), tuning, rng, cloud.is_crowded)
    points = points @ whitening
    neighbours = find_neighbours(points, tuning)
    links = link_all(points, neighbours, tuning)
    scale = min(tuning.fragment_scale, len(points) / 2) * bandwidth_scale**2
    fragment = find_fragments(links, scale, rng)
    circles = cloud.circles(whitening)
    terrain = Terrain.of(points, cloud.mass, neighbours, links, bandwidth_scale, circles)
    splits = merge_fragments(terrain, links, fragment, tuning)
    margin = weigh_splits(splits, len(points), points.shape[1], tuning)
    hierarchy = Hierarchy.nested(splits.children, margin)
    if hierarchy.n_clusters > 1:
        fragment = redraw_borders(terrain, links, fragment, hierarchy.cut(), tuning)
    return Survey(whitening, points, neighbours, fragment, hierarchy)


def first_surveys(
    clouds: Clouds, settings: DefaultSettings, tuning: Tuning
) -> tuple[Cloud, list[Survey]]:
    """The shaped cloud, unless it blurs what a plain one shows, and two surveys of it.

    A sample that has grown past the usual, to hold many clusters, gets only one.
    """
    shaped, plain = clouds
    n_points = len(shaped.row)
    n_surveys = 1 if n_points > _MOST_SURVEYED_TWICE else min(2, tuning.most_surveys)
    plan: list[_Task] = [(lambda: shaped, number) for number in range(n_surveys)]
    if plain is None:
        return shaped, _take_surveys(plan, n_points, settings, tuning)
    rival, *surveys = _take_surveys([(plain, 0), *plan], n_points, settings, tuning)
    if not all(is_blurred(each.hierarchy.margin, rival.hierarchy.margin) for each in surveys):
        return shaped, surveys
    plan = [(plain, number) for number in range(1, n_surveys)]
    return plain(), [rival, *_take_surveys(plan, n_points, settings, tuning)]


def further_surveys(
    cloud: Cloud, taken: list[Survey], settings: DefaultSettings, tuning: Tuning
) -> list[Survey]:
    """More surveys, unless the first agree."""
    if len(taken) == 1 or _agreement(taken[0].clusters(), taken[1].clusters()) >= _AGREEMENT:
        return []
    n_points, n_axes = cloud.points.shape
    n_pairs = min(round(_POINTS_PER_AXIS * n_axes / n_points / 2), n_axes + 1)
    n_surveys = min(2 * n_pairs, tuning.most_surveys)
    plan: list[_Task] = [(lambda: cloud, number) for number in range(2, n_surveys)]
    return _take_surveys(plan, n_points, settings, tuning)


def _take_surveys(
    plan: list[_Task], n_points: int, settings: DefaultSettings, tuning: Tuning
) -> list[Survey]:
    def take(task: _Task) -> Survey:
        get_cloud, number = task
        return take_survey(get_cloud(), number, settings.bandwidth_scale, tuning)

    return map_in_threads(take, plan, _COST_PER_POINT * n_points, settings.n_jobs, "Surveying")


def _agreement(one: Ints, other: Ints) -> float:
    """The adjusted Rand index. scikit-learn's checks take longer than a small fit."""

    def share_of_pairs(sizes: Ints) -> float:
        return float(((sizes / len(one)) ** 2).sum())

    in_one = share_of_pairs(np.bincount(one))
    in_other = share_of_pairs(np.bincount(other))
    in_both = share_of_pairs(np.unique(one * (other.max() + 1) + other, return_counts=True)[1])
    chance = in_one * in_other
    return 1.0 if chance == 1 else (in_both - chance) / ((in_one + in_other) / 2 - chance)
