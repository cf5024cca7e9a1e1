"""The neighbour graph: links weigh more the nearer two points are, and the more they share."""

import math
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.compiled import jit, jit_vectorised, plain
from ..._base.neighbours import find_nearest_others
from ..sweep import Forest, components
from .bridges import find_bridges
from .constants import Guard, Tuning

_PROBED_POINTS = 1000
# No link weighs nothing, so that the graph stays in one piece.
_FAINTEST = 1e-12


class Neighbours(NamedTuple):
    """Each point's nearest other points, nearest first."""

    others: Ints
    distance: Floats
    are_clumped: bool = False  # many points lie in groups smaller than a usual neighbourhood

    @property
    def fewest_in_group(self) -> int:
        """Points that fill less than half a neighbourhood are strays. Two have no spread at all."""
        return max(self.others.shape[1] // 2, 3)

    def radius(self) -> Floats:
        """The root mean square distance to the neighbours."""
        return np.sqrt(np.einsum("ij,ij->i", self.distance, self.distance) / self.others.shape[1])

    def dimension(self, n_axes: int) -> float:
        """The intrinsic dimension of the points (Levina and Bickel 2004)."""
        log = np.log(self.distance)
        inverse = (log[:, -1:] - log).sum(axis=1).mean() / max(log.shape[1] - 1, 1)
        return float(np.clip(1 / max(inverse, 1e-9), 1, n_axes))


class Links(NamedTuple):
    """A weighted graph. Vertex i's links are start[i]:start[i + 1]; each stands at both ends."""

    start: Ints
    source: Ints
    target: Ints
    weight: Floats

    @classmethod
    def collect(
        cls, n_vertices: int, source: Ints, target: Ints, weight: Floats, both_ways: bool = False
    ) -> Links:
        """Sort directed links by their source, and add up those that repeat."""
        size = len(source) * (1 + both_ways)
        start = np.zeros(n_vertices + 1, np.int64)
        room = cls(start, np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size))
        _sort_by_source(source, target, weight, both_ways, start, room.target, room.weight)
        n_links = _add_up_repeats(*room, np.full(n_vertices, -1))
        return cls(start, room.source[:n_links], room.target[:n_links], room.weight[:n_links])

    @property
    def n_vertices(self) -> int:
        return len(self.start) - 1

    def degree(self) -> Floats:
        return plain(np.bincount(self.source, self.weight, self.n_vertices))

    def between(self, group: Ints) -> Links:
        """The graph of groups of the vertices, without their inner links."""
        crosses = self.crossing(group)
        source = group[self.source[crosses]]
        target = group[self.target[crosses]]
        return Links.collect(int(group.max()) + 1, source, target, self.weight[crosses])

    def crossing(self, group: Ints) -> Ints:
        """The positions of the links that join two groups."""
        positions = np.empty(len(self.source), np.int64)
        return positions[: _find_crossings(group, self.source, self.target, positions)]

    def lengths(self, points: Floats) -> Floats:
        lengths = np.empty(len(self.target))
        _measure(plain(points), self.source, self.target, lengths)
        return lengths


def find_neighbours(points: Floats, tuning: Tuning) -> Neighbours:
    """Each point's neighbours; fewer in a small sample, where the usual number spans clusters."""
    n_points = len(points)
    k = min(tuning.n_neighbours, max(math.isqrt(n_points), 3), n_points - 1)
    others, squares = find_nearest_others(points, k)
    distance = np.sqrt(squares).clip(1e-15)
    neighbours = Neighbours(others, distance)
    if not _are_clumped(distance):
        return neighbours
    # The farther half would tie the clumps together.
    k = neighbours.fewest_in_group
    return Neighbours(others[:, :k].copy(), distance[:, :k].copy(), are_clumped=True)


def _are_clumped(distance: Floats) -> bool:
    if distance.shape[1] < 2:
        return False
    some = distance[:: len(distance) // _PROBED_POINTS + 1]
    # For points scattered at random these are exponential, all with the same mean.
    jumps = np.diff(np.log(some), axis=1) * np.arange(1, some.shape[1])
    return bool(np.mean(jumps.max(axis=1) > Guard.clump_jump * jumps.mean()) > Guard.clumped_share)


def link_neighbours(neighbours: Neighbours, tuning: Tuning) -> Links:
    """Link each point to its neighbours."""
    source, target, weight = _weigh_neighbours(neighbours, tuning)
    return Links.collect(len(neighbours.others), source, target, weight, both_ways=True)


def link_all(points: Floats, neighbours: Neighbours, tuning: Tuning) -> Links:
    """`link_neighbours`, and a faint link across each gap that would leave the graph in parts."""
    n_points, k = neighbours.others.shape
    source, target, weight = _weigh_neighbours(neighbours, tuning)
    part = components(n_points, Forest(source, target, weight))
    if part.any():
        first, second = find_bridges(points, part)
        squares = ((points[first] - points[second]) ** 2).sum(axis=1)
        farthest = neighbours.distance[:, -1]
        closeness = (farthest[first] * farthest[second] / squares.clip(1e-300)).clip(_FAINTEST, 1)
        source = np.r_[source, first]
        target = np.r_[target, second]
        weight = np.r_[weight, closeness / k]
    return Links.collect(n_points, source, target, weight, both_ways=True)


def _weigh_neighbours(neighbours: Neighbours, tuning: Tuning) -> tuple[Ints, Ints, Floats]:
    others, distance, _ = neighbours
    n_points, k = others.shape
    reach = np.minimum(distance[:, -1], tuning.link_reach * distance[:, k // 2])
    weight = np.empty((n_points, k))
    _weigh(others, distance, reach, np.full(n_points, -1), weight)
    return np.arange(n_points).repeat(k), others.ravel(), weight.ravel()


@jit
def _find_crossings(group: Ints, source: Ints, target: Ints, positions: Ints) -> int:
    n_found = 0
    for link in range(len(source)):
        positions[n_found] = link
        n_found += group[source[link]] != group[target[link]]
    return n_found


@jit
def _weigh(others: Ints, distance: Floats, reach: Floats, seen_by: Ints, weight: Floats) -> None:
    n_points, k = others.shape
    for point in range(n_points):
        nearest_square = distance[point, 0] ** 2
        square_span = distance[point, k - 1] ** 2 - nearest_square + 1e-300
        seen_by[point] = point
        for rank in range(k):
            seen_by[others[point, rank]] = point
        for rank in range(k):
            neighbour = others[point, rank]
            n_shared = 1  # the neighbour itself
            for other in range(k):
                n_shared += seen_by[others[neighbour, other]] == point
            # A link that is longer than the reach of its far end crosses thinner ground.
            closeness = min(reach[neighbour] / distance[point, rank], 1.0)
            # From 0 to 1 over the neighbours, whose distances differ little when the axes are many.
            excess = (distance[point, rank] ** 2 - nearest_square) / square_span
            likeness = math.sqrt(n_shared / (k + 1))
            weight[point, rank] = likeness * math.exp(-excess) * max(closeness**2, _FAINTEST)


@jit
def _sort_by_source(
    source: Ints,
    target: Ints,
    weight: Floats,
    both_ways: bool,
    start: Ints,
    sorted_target: Ints,
    sorted_weight: Floats,
) -> None:
    for link in range(len(source)):
        start[source[link]] += 1
        if both_ways:
            start[target[link]] += 1
    for vertex in range(1, len(start)):
        start[vertex] += start[vertex - 1]
    for link in range(len(source) - 1, -1, -1):
        near = source[link]
        far = target[link]
        for _ in range(1 + both_ways):
            start[near] -= 1
            sorted_target[start[near]] = far
            sorted_weight[start[near]] = weight[link]
            near, far = far, near


@jit
def _add_up_repeats(start: Ints, source: Ints, target: Ints, weight: Floats, slot: Ints) -> int:
    """Close up the links in place, and count them. `slot` holds the latest link to each vertex."""
    n_links = 0
    for vertex in range(len(start) - 1):
        first = start[vertex]
        start[vertex] = n_links
        for link in range(first, start[vertex + 1]):
            other = target[link]
            if slot[other] >= start[vertex]:
                weight[slot[other]] += weight[link]
            else:
                slot[other] = n_links
                source[n_links] = vertex
                target[n_links] = other
                weight[n_links] = weight[link]
                n_links += 1
    start[-1] = n_links
    return n_links


@jit_vectorised
def _measure(points: Floats, source: Ints, target: Ints, lengths: Floats) -> None:
    for link in range(len(source)):
        total = 0.0
        for axis in range(points.shape[1]):
            total += (points[source[link], axis] - points[target[link], axis]) ** 2
        lengths[link] = math.sqrt(total)
