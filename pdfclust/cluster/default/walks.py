"""Each point's distance, along the graph, from the border between two groups.

Unlike a straight line, this coordinate follows rings and bands.
"""

from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.compiled import jit
from .terrain import Terrain

#: Points of the smaller group that are looked at. It bounds the time, and also the significance
#: that a slight valley can gain from more rows.
MOST_WALKED = 1000
#: What lies this many times farther out than the median is a stray.
STRAY = 5.0


class Walker(NamedTuple):
    """Room for Dijkstra's algorithm, and for its result."""

    distance: Floats  # infinite between walks
    queue_point: Ints  # a binary heap, by `queue_distance`
    queue_distance: Floats
    near: Ints  # the points reached
    place: Floats  # and their signed distances

    @classmethod
    def on(cls, terrain: Terrain) -> Walker:
        n_points = len(terrain.points)
        n_links = len(terrain.target)
        return cls(
            distance=np.full(n_points, np.inf),
            queue_point=np.empty(n_links + 1, np.int64),
            queue_distance=np.empty(n_links + 1),
            near=np.empty(n_points, np.int64),
            place=np.empty(n_points),
        )


@jit
def walk_border(
    terrain: Terrain, walker: Walker, group: Ints, smaller: Ints, other: int, near_ratio: float
) -> tuple[int, int]:
    """Walk from the border into the group whose members are `smaller`, then into group `other`.

    Return how many points of the first, and of both, are in `walker.near`. Those of the first have
    negative places. A large group is met by its nearest part: the whole would drown a small one.
    """
    start = terrain.start
    target = terrain.target
    length = terrain.length
    distance, queue_point, queue_distance, near, place = walker
    n_first = n_reached = 0
    for is_other in range(2):
        n_first = n_reached
        side = other if is_other else group[smaller[0]]
        n_wanted = n_first + int(near_ratio * n_first) if is_other else MOST_WALKED
        n_queued = n_reached - n_first  # 0, which as a literal would compile `_push` twice
        for member in smaller:
            for link in range(start[member], start[member + 1]):
                if group[target[link]] == other:
                    end = target[link] if is_other else member
                    if length[link] / 2 < distance[end]:
                        distance[end] = length[link] / 2
                        _push(queue_point, queue_distance, n_queued, end, distance[end])
                        n_queued += 1
        while n_queued and n_reached < n_wanted:
            point = queue_point[0]
            so_far = queue_distance[0]
            n_queued -= 1
            _drop_first(queue_point, queue_distance, n_queued)
            if so_far > distance[point]:
                continue
            near[n_reached] = point
            place[n_reached] = so_far if is_other else -so_far
            n_reached += 1
            for link in range(start[point], start[point + 1]):
                end = target[link]
                if (group[end] == side) & (so_far + length[link] < distance[end]):
                    distance[end] = so_far + length[link]
                    _push(queue_point, queue_distance, n_queued, end, distance[end])
                    n_queued += 1
        for position in range(n_first, n_reached):
            distance[near[position]] = np.inf
        for position in range(n_queued):
            distance[queue_point[position]] = np.inf
        median = (n_first + n_reached) // 2
        while n_reached > n_first and abs(place[n_reached - 1]) > STRAY * abs(place[median]):
            n_reached -= 1
    return n_first, n_reached


@jit
def _push(points: Ints, keys: Floats, size: int, point: int, key: float) -> None:
    slot = size
    while slot and keys[(slot - 1) // 2] > key:
        parent = (slot - 1) // 2
        points[slot] = points[parent]
        keys[slot] = keys[parent]
        slot = parent
    points[slot] = point
    keys[slot] = key


@jit
def _drop_first(points: Ints, keys: Floats, size: int) -> None:
    """Sink the entry at `size`, the old last one, from the top."""
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        child += child + 1 < size and keys[child + 1] < keys[child]
        if keys[child] >= keys[size]:
            break
        points[slot] = points[child]
        keys[slot] = keys[child]
        slot = child
    points[slot] = points[size]
    keys[slot] = keys[size]
