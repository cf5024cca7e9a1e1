"""How thinly the rows lie around each point, and so around any row near it."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.kdtree import build_tree, nearest

_N_NEIGHBOURS = 14


class Surroundings(NamedTuple):
    radius: Floats  # the root mean square distance to the neighbours
    ambient: Floats  # the geometric mean of the neighbours' own radii
    alone: Floats  # the `thinness` of the point's own row, had it been left out

    @classmethod
    def of_points(cls, points: Floats) -> Surroundings:
        """For distinct points that had no jitter."""
        own = np.arange(len(points))
        if len(points) == 1:
            return cls(np.ones(1), np.ones(1), np.zeros(1))
        found, squares = nearest(build_tree(points), points, min(_N_NEIGHBOURS + 1, len(points)))
        return cls.of_neighbours(points, found[:, 1:], np.sqrt(squares[:, 1:]).clip(1e-15), own)

    @classmethod
    def of_neighbours(
        cls, points: Floats, others: Ints, distance: Floats, vertex: Ints
    ) -> Surroundings:
        """From the neighbours of jittered observations. Each has a `vertex` in `points`."""
        n_neighbours = others.shape[1]
        square = np.einsum("ij,ij->i", distance, distance) / n_neighbours
        log_ambient = np.log(square)[others].mean(axis=1) / 2
        # Without an observation, its nearest neighbour would have reached one further instead.
        closest = others[:, 0]
        given_up = (distance[closest, -1] ** 2 - distance[:, 0] ** 2).clip(0) / n_neighbours
        n_observed = np.bincount(vertex)
        gap = ((points[vertex] - points[vertex[closest]]) ** 2).sum(axis=1)
        gap *= n_observed[vertex] == 1
        alone = (np.log(square[closest] + given_up + gap) - log_ambient[closest]) / 2

        def by_vertex(logs: Floats) -> Floats:
            return np.bincount(vertex, logs) / n_observed

        radius, ambient = np.exp(by_vertex(np.log(square) / 2)), np.exp(by_vertex(log_ambient))
        alone = np.where(n_observed == 1, by_vertex(alone), np.log(radius / np.sqrt(ambient)))
        return cls(radius, ambient, alone)

    def isolation(self, point: Ints, distance: Floats) -> Floats:
        """The radius around rows at this distance from these points, over the radii near by."""
        return np.sqrt(self.radius[point] ** 2 + distance**2) / self.ambient[point]

    def thinness(self, point: Ints, distance: Floats) -> Floats:
        """A log midway between that of the radius itself and that of the `isolation`."""
        return np.log(self.isolation(point, distance) * np.sqrt(self.ambient)[point])
