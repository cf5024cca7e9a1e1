"""What lies between two groups: a valley, and a neck.

A valley is looked for among the points near the border, on two coordinates, each of which has a
blind spot that the other covers.

- The *line* that best parts the groups shows a valley in any dimension. But a bent band, seen from
  the side, has false ones. So it counts only as far as the walk confirms it.
- The *walk*, the distance along the graph from the border, follows any shape. But with many axes
  every link is long, and the first step looks like a gap. So alone it counts only at kernels that
  are wider than a link.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.compiled import jit, jit_calling
from .circles import unroll
from .constants import Tuning
from .lines import project
from .terrain import Terrain
from .valleys import valley_significance
from .walks import Walker, walk_border

# Scattered outliers have no links either, so a neck counts only up to this many times the valley.
# On one axis a neck is the same gap over again, and counts less.
_NECK_PER_VALLEY = 2


class Verdict(NamedTuple):
    """The evidence at a border. The walker holds the points that were judged, and their walks."""

    valley: float  # in standard errors
    log_length: float  # of the groups, in links
    n_first: int  # of those points, the ones in the smaller group; they come first
    line: Floats  # each one's place on the line


@jit_calling(walk_border, unroll, project, valley_significance)
def judge_border(
    terrain: Terrain,
    walker: Walker,
    group: Ints,
    smaller: Ints,
    other: int,
    tuning: Tuning,
) -> Verdict:
    """Judge the border between the members of the `smaller` group and group `other`."""
    n_first, n_near = walk_border(terrain, walker, group, smaller, other, tuning.near_ratio)
    if min(n_first, n_near - n_first) < terrain.fewest_points:
        return Verdict(0.0, 0.0, 0, np.empty(0))
    near = walker.near[:n_near]
    walked = walker.place[:n_near]
    weight = np.empty(n_near if len(terrain.weight) else 0)
    for i in range(len(weight)):
        weight[i] = terrain.weight[near[i]]
    log_step = max(
        _mean_at(terrain.log_step, near[:n_first]), _mean_at(terrain.log_step, near[n_first:])
    )
    step = math.exp(log_step)

    walk_width = tuning.walk_width * terrain.bandwidth_scale * step
    line_width = tuning.line_width * terrain.bandwidth_scale
    coarse_walk = valley_significance(walked, weight, n_first, walk_width, 0.0)
    points = terrain.points
    members = near
    if len(terrain.circles.axes):
        points = np.empty((n_near, points.shape[1]))
        members = np.empty(n_near, np.int64)
        unroll(terrain.circles, terrain.points, near, points)
        for i in range(n_near):
            members[i] = i
    place = project(points, members, n_first, tuning.least_shrinkage)
    line = valley_significance(place, weight, n_first, 0.0, line_width)
    if line > coarse_walk:
        line = min(line, valley_significance(walked, weight, n_first, 0.0, 0.0))

    median_walk = min(-walked[n_first // 2], walked[(n_first + n_near) // 2])
    return Verdict(max(coarse_walk, line), math.log(max(median_walk / step, 1.0)), n_first, place)


@jit
def border_margin(
    valley: float, log_length: float, looseness: float, n_axes: int, tuning: Tuning
) -> float:
    """The margin by a border's valley, and by its neck: the log of links expected over found.

    `looseness` is that log for links laid by chance, without regard to the groups' shapes.
    """
    # Long groups have few links between them, valley or not.
    neck = min(looseness, tuning.neck_limit) - tuning.length_power * log_length
    neck = min(max(neck, 0.0), min(_NECK_PER_VALLEY, n_axes) * valley)
    return math.log((1 + valley) / (1 + tuning.clear_valley)) + tuning.neck_weight * neck


@jit
def _mean_at(values: Floats, positions: Ints) -> float:
    total = 0.0
    for position in positions:
        total += values[position]
    return total / len(positions)
