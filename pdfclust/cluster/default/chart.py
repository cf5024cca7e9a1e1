"""The chart: what the surveys of a cloud agree on, and any points that are added to it later."""

from typing import NamedTuple

import numpy as np

from ..._base.arrays import Bools, Floats, Ints
from ..._base.kdtree import build_tree, nearest
from ..space import Space
from .circles import Circles
from .cloud import Cloud, distinct_places
from .consensus import find_consensus
from .constants import Tuning
from .graph import Neighbours, find_neighbours
from .hierarchy import Hierarchy
from .latent_classes import split_by_categories
from .survey import Survey


class Points(NamedTuple):
    """Observations in the final space."""

    row: Ints
    values: Floats  # of that row, with a draw in each gap
    mass: Floats
    numbers: Floats  # jittered
    places: Floats  # jittered
    leaf: Ints
    is_diffuse: Bools  # it belongs to the background

    @classmethod
    def of_cloud(cls, cloud: Cloud, places: Floats, leaf: Ints) -> Points:
        numbers = cloud.jitter.applied(cloud.space.numbers(cloud.values), np.random.default_rng(0))
        is_diffuse = np.zeros(len(leaf), bool)
        return cls(cloud.row, cloud.values, cloud.mass, numbers, places, leaf, is_diffuse)

    def take(self, points: Ints | Bools) -> Points:
        return Points._make(field[points] for field in self)

    def joined(self, others: list[Points]) -> Points:
        return Points._make(map(np.concatenate, zip(self, *others, strict=True)))


class Chart(NamedTuple):
    space: Space
    whitening: Floats  # from the cloud's coordinates to those of `space`
    points: Points
    neighbours: Neighbours
    hierarchy: Hierarchy
    circles: Circles

    @classmethod
    def of_surveys(cls, cloud: Cloud, surveys: list[Survey], tuning: Tuning) -> Chart:
        """The first survey lends the chart its space and its neighbours."""
        _, vertex = distinct_places(cloud.points)
        leaf, hierarchy = find_consensus(surveys, vertex)
        leaf, hierarchy = split_by_categories(cloud, vertex, leaf, hierarchy, tuning)
        first = surveys[0]
        space = cloud.space._replace(axes=cloud.space.axes @ first.whitening)
        points = Points.of_cloud(cloud, first.points, leaf[vertex])
        circles = cloud.circles(first.whitening)
        return cls(space, first.whitening, points, first.neighbours, hierarchy, circles)

    def placed(self, cloud: Cloud) -> Points:
        """Another cloud in the same columns, each point in the leaf of the nearest one here."""
        places = cloud.jittered(np.random.default_rng(0)) @ self.whitening
        found, _ = nearest(build_tree(self.points.places), self.space.place(cloud.values), 1)
        return Points.of_cloud(cloud, places, self.points.leaf[found[:, 0]])

    def with_points(self, points: Points, tuning: Tuning) -> Chart:
        return self._replace(points=points, neighbours=find_neighbours(points.places, tuning))
