"""The default graph: near neighbours, with each edge lowered by the gap that it crosses."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.compiled import jit, jit_vectorised, plain
from .._base.kdtree import KDTree, nearest
from .strength import Geometry
from .sweep import Forest, components, extend, spanning_forest

# Neighbours compared to tell whether two points see the same surroundings.
_SHARED = 24
# Neighbours whose distances set a kernel's width and the local dimension.
_SMOOTHING = 16
# Edges per point: enough to keep a thin band in one piece.
_EDGES = 8
# The neighbour whose distance is the usual length of an edge.
_USUAL_EDGE = 5
# An edge's level falls by these multiples of its log excess length and log shared fraction.
_LENGTH_PENALTY = 1.0
_SHARING_PENALTY = 1.4
# The local estimate of the dimension is noisy, so it shows a line only below this.
_LINE_BELOW = 1.4
# The likeness to a line from which it may break, and the alignment of neighbours at a break.
_ON_LINE, _ONE_SIDED = 0.15, 0.98
# A jump in distance of this many times the mean comes to 2% of random points; to this share of
# them it means clumps.
_CLUMP_JUMP, _CLUMPED_SHARE = 7.0, 0.15
# Points tried when looking for the closest approach of unconnected parts.
_PROBES = 192


class Neighbours(NamedTuple):
    """Each point's nearest other points, nearest first."""

    others: Ints
    distance: Floats

    @property
    def n_smoothing(self) -> int:
        return max(1, self.others.shape[1] * _SMOOTHING // _SHARED)

    def radius(self) -> Floats:
        """The root mean square distance to the smoothing neighbours."""
        near = self.distance[:, : self.n_smoothing]
        return np.sqrt(np.einsum("ij,ij->i", near, near) / self.n_smoothing)

    def geometry(self, n_axes: int) -> Geometry:
        """Estimate the intrinsic dimension (Levina and Bickel 2004), overall and at each point."""
        log = np.log(self.distance[:, : max(self.n_smoothing, 2)])
        inverse = (log[:, -1:] - log) @ np.full(log.shape[1], 1 / max(log.shape[1] - 1, 1))
        dimension = float(np.clip(1 / max(inverse.mean(), 1e-9), 1, n_axes))
        local = 1 / self.smooth(inverse, self.others.shape[1]).clip(1e-9)
        line_likeness = np.maximum(_LINE_BELOW - local, 2 - dimension).clip(0, 1)
        # Kernels in n_axes coordinates exaggerate the slopes of data of lower dimension, and the
        # log density of any cluster ranges as the root of its dimension.
        depth_unit = n_axes / dimension * np.sqrt(max(dimension / 2, 1))
        return Geometry(
            self.others, self.others.shape[1] / _SHARED, dimension, line_likeness, depth_unit
        )

    def are_clumped(self) -> bool:
        """Whether many points lie in separate groups that are smaller than a neighbourhood."""
        some = self.distance[:: len(self.distance) // 1000 + 1]
        # For points scattered at random these are exponential, all with the same mean.
        jumps = np.diff(np.log(some), axis=1) * np.arange(1, some.shape[1])
        return bool(np.mean(jumps.max(axis=1) > _CLUMP_JUMP * jumps.mean()) > _CLUMPED_SHARE)

    def smooth(self, values: Floats, k: int) -> Floats:
        """Average each point's value with those of its `k` nearest."""
        near = self.others[:, :k]
        return (values + values[near] @ np.ones(near.shape[1])) / (1 + near.shape[1])


def find_neighbours(tree: KDTree, n_jobs: int | None) -> Neighbours:
    """Each point's neighbours; fewer in a small sample, where 24 would span clusters."""
    n_points = len(tree.order)
    k = min(_SHARED, max(n_points // 5, 3), n_points - 1)
    found, squares = nearest(tree, tree.coordinates.T, k + 1, n_jobs)  # in cache-friendly order
    index, distance = np.empty((n_points, k), np.int64), np.empty((n_points, k))
    index[tree.order], distance[tree.order] = found[:, 1:], np.sqrt(squares[:, 1:])
    return Neighbours(index, np.maximum(distance, 1e-15, out=distance))


def neighbour_forest(
    points: Floats, neighbours: Neighbours, height: Floats, geometry: Geometry
) -> Forest:
    """The spanning tree of the level sets."""
    n_points, k = neighbours.others.shape
    n_edges = min(k, max(k * _EDGES // _SHARED, 3))
    usual_rank = max(n_edges * _USUAL_EDGE // _EDGES, 1)
    log_usual = neighbours.smooth(np.log(neighbours.distance[:, usual_rank - 1]), usual_rank + 1)

    def levels(first: Ints, second: Ints, length: Floats) -> Floats:
        shared = np.empty(len(first))
        _count_shared(neighbours.others, first, second, np.full(n_points, -1), shared)
        excess = np.log(length) - (log_usual[first] + log_usual[second]) / 2
        drop = _LENGTH_PENALTY * np.maximum(excess, 0) - _SHARING_PENALTY * np.log(shared / (k + 2))
        # The last term lets the shorter of two otherwise equal edges come first.
        drop += 1e-6 * np.maximum(excess + 40, 1)
        return np.minimum(height[first], height[second]) - geometry.depth_unit * drop

    # Beside a chance gap in a line, a point's nearest few all lie on one side. Join such ends.
    on_line = np.flatnonzero(geometry.line_likeness > _ON_LINE)
    offsets = points[neighbours.others[on_line, :n_edges]] - points[on_line, None]
    pull = np.linalg.norm(offsets.sum(axis=1), axis=1)
    ends = on_line[pull > _ONE_SIDED * neighbours.distance[on_line, :n_edges].sum(axis=1)]
    is_edge = np.zeros((n_points, k), bool)
    is_edge[ends] = np.isin(neighbours.others[ends], ends, kind="table")
    is_edge[:, :n_edges] = True
    first, second = np.flatnonzero(is_edge) // k, neighbours.others[is_edge]
    level = levels(first, second, neighbours.distance[is_edge])
    forest = spanning_forest(n_points, first, second, level)
    if len(forest.level) == n_points - 1:
        return forest
    first, second = _bridges(points, components(n_points, forest))
    length = np.linalg.norm(points[first] - points[second], axis=1).clip(1e-15)
    return extend(n_points, forest, Forest(first, second, levels(first, second, length)))


@jit
def _count_shared(index: Ints, first: Ints, second: Ints, seen_by: Ints, shared: Floats) -> None:
    """Count the points in both ends' neighbourhoods, ends included, plus one to avoid zero."""
    for edge in range(len(first)):
        a, b = first[edge], second[edge]
        if edge == 0 or a != first[edge - 1]:
            seen_by[a] = a
            for rank in range(index.shape[1]):
                seen_by[index[a, rank]] = a
        count = 1 + (seen_by[b] == a)
        for rank in range(index.shape[1]):
            count += seen_by[index[b, rank]] == a
        shared[edge] = count


def _bridges(points: Floats, part: Ints) -> tuple[Ints, Ints]:
    """Short edges that connect the parts: a spanning tree of some probes, then tightened."""
    members = np.argsort(part, kind="stable")
    bounds = np.r_[0, np.cumsum(np.bincount(part))]
    probes = np.union1d(bounds[:-1], np.arange(0, len(part), len(part) // _PROBES + 1))
    ends = np.empty((len(bounds) - 2, 2), np.int64)
    state = np.full(len(probes), np.inf), np.zeros(len(probes), np.int64)
    _connect(plain(points[members]), part[members], bounds, probes, state, ends)
    return plain(members[ends[:, 0]], np.int64), plain(members[ends[:, 1]], np.int64)


@jit_vectorised
def _square_distance(points: Floats, a: int, b: int) -> float:
    total = 0.0
    for j in range(points.shape[1]):
        total += (points[a, j] - points[b, j]) ** 2
    return total


@jit_vectorised
def _connect(
    points: Floats, part: Ints, bounds: Ints, probes: Ints, state: tuple[Floats, Ints], ends: Ints
) -> None:
    # Prim's algorithm over whole parts; the points are sorted by part. A reached probe has gap -1.
    gap, source = state
    newest = 0
    for bridge in range(len(ends)):
        for p in range(len(probes)):
            if part[probes[p]] == newest:
                gap[p] = -1.0
                for q in range(len(probes)):
                    square = _square_distance(points, probes[p], probes[q])
                    if square < gap[q]:
                        gap[q], source[q] = square, probes[p]
        best = -1
        for q in range(len(probes)):
            if gap[q] >= 0 and (best < 0 or gap[q] < gap[best]):
                best = q
        a, b, shortest = source[best], probes[best], gap[best]
        newest = part[b]
        for _ in range(4):  # each end in turn moves to its part's closest point to the other
            for other in range(bounds[part[a]], bounds[part[a] + 1]):
                square = _square_distance(points, other, b)
                if square < shortest:
                    a, shortest = other, square
            a, b = b, a
        ends[bridge, 0], ends[bridge, 1] = a, b
