"""How thinly the rows lie around each point, and so around any row near it."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints, Singles, quick_log
from .._base.kdtree import build_tree, nearest
from .routing import PointSearch, search_among

_N_NEIGHBOURS = 14


class Surroundings(NamedTuple):
    radius: Floats  # the root mean square distance to the neighbours
    ambient: Floats  # the geometric mean of the neighbours' own radii
    closest: Ints  # the point nearest to this one's row, had that been left out
    gap: Floats  # and its distance

    @classmethod
    def of_points(cls, points: Floats) -> Surroundings:
        """For distinct points that had no jitter."""
        own = np.arange(len(points))
        if len(points) == 1:
            return cls(np.ones(1), np.ones(1), own, np.zeros(1))
        found, squares = nearest(build_tree(points), points, min(_N_NEIGHBOURS + 1, len(points)))
        search = search_among(points, points[:0])
        return cls.of_neighbours(
            points, found[:, 1:], np.sqrt(squares[:, 1:]).clip(1e-15), own, search
        )

    @classmethod
    def of_neighbours(
        cls, points: Floats, others: Ints, distance: Floats, vertex: Ints, search: PointSearch
    ) -> Surroundings:
        """From the neighbours of jittered observations. Each has a `vertex` in `points`."""
        n_neighbours = others.shape[1]
        square = np.einsum("ij,ij->i", distance, distance) / n_neighbours
        log_ambient = np.log(square)[others].mean(axis=1) / 2
        n_observed = np.bincount(vertex)
        first = np.unique(vertex, return_index=True)[1]
        radius = np.exp(np.bincount(vertex, np.log(square)) / n_observed / 2)
        ambient = np.exp(np.bincount(vertex, log_ambient) / n_observed)

        own = np.arange(len(points))
        closest, gap = search.nearest(points, own)
        # Without its row, a point's nearest neighbour would have reached one further instead.
        is_counted = vertex[others[first[closest]]] == own[:, None]
        farther = distance[first[closest], -1:] ** 2 - distance[first[closest]] ** 2
        gap += (is_counted * farther).sum(axis=1) / n_neighbours
        is_single = n_observed == 1
        closest = np.where(is_single, closest, own)
        return cls(radius, ambient, closest, np.sqrt(gap) * is_single)

    def isolation(self, point: Ints, distance: Floats) -> Floats:
        """The radius around rows at this distance from these points, over the radii near by."""
        return np.sqrt(self.radius[point] ** 2 + distance**2) / self.ambient[point]

    def distance_at(self, isolation: float) -> Floats:
        """From each point, the distance at which a row has this `isolation` or more."""
        return np.sqrt(((isolation * self.ambient) ** 2 - self.radius**2).clip(0))

    def thinness(self, point: Ints, distance: Floats) -> Singles:
        """A log midway between that of the radius itself and that of the `isolation`."""
        square = (self.radius**2).take(point) + distance**2
        return quick_log(square / self.ambient.take(point)) / np.float32(2)
