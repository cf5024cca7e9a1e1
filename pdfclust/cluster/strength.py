"""How strong each mode is: the depth of its valley against chance, weighed by its size.

The constants were fitted together, on simulated clusters, on unimodal samples and on public
benchmark sets, and checked on fresh simulations (see docs/methods.md).
"""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.compiled import jit, plain
from .selection import Modes, count_splits, promote_certain
from .sweep import Forest, Merges, find_merges, flood

# The depth, in log density, that chance rarely reaches in two or more dimensions.
_NOISE = 1.06
# On a line there is no way round a chance gap, which adds this much.
_LINE_NOISE = 1.25
# Evenly spaced points have no such gaps: it counts in full once valleys inside are this deep.
_RANDOM_LINE = 1.0
# The depth of chance valleys inside a round cluster. Inside bands and trails they are deeper, and
# this share of the excess is added to the noise.
_USUAL_ROUGHNESS, _ROUGHNESS_SHARE = 0.3, 0.47
# A mode of this many observations has its depth halved: a few close rows prove little.
_SMALL_SIZE = 1.5
# Cutting a round group of m points in dimension q severs about this times m^(1 - 1/q) points'
# worth of neighbours. A border narrower than that deepens the valley, by this power of the ratio.
_USUAL_BORDER, _NECK_POWER = 0.65, 0.23
# A rod is narrow all along, so a border is usual, too, at this share of the widest inside a side.
_INNER_BORDER = 0.85
# Beyond about this, a deeper valley is no better a reason for a cluster.
_MOST_SIGNIFICANCE = 8.0
# Prominence grows as this power of a mode's size.
_RANK_POWER = 0.5


class Geometry(NamedTuple):
    """What a neighbour graph adds to the judging of valleys."""

    neighbours: Ints
    trust: float  # scales the valleys; below 1 where, say, a small sample has few neighbours
    dimension: float
    line_likeness: Floats  # per point: 1 on a line, 0 in two or more dimensions
    depth_unit: float  # the fall in height that counts as 1 in log density


def find_modes(
    forest: Forest,
    entry: Floats,
    height: Floats,
    mass: Floats,
    count: Floats,
    geometry: Geometry | None = None,
) -> tuple[Merges, Modes]:
    """Sweep the tree (see `find_merges`), and rank its modes."""
    n_points = len(height)
    line_likeness = np.zeros(n_points) if geometry is None else geometry.line_likeness
    merges, sides = find_merges(forest, entry, height, mass, count, line_likeness)
    n_merges = len(merges.level)
    if not n_merges:
        return merges, Modes(np.array([np.argmax(height)]), np.ones(1), 1)
    # Modes are numbered by the merge that ends them; the one that lasts comes after those.
    seeds, number = np.r_[merges.seed[:, 0], merges.seed[-1, 1]], np.empty(n_points, np.int64)
    number[seeds] = np.arange(n_merges + 1)
    into = number[merges.seed[:, 1]]
    basin = flood(n_points, forest, seeds)[0]
    basin_sizes = np.empty((n_merges, 2))
    _add_up_basins(into, plain(np.bincount(basin, count)), basin_sizes)

    size, mean_height, line_likeness = sides.transpose(2, 0, 1)
    depth = (mean_height - merges.level[:, None]).clip(1e-12)
    depth *= size / (size + _SMALL_SIZE)
    if geometry is not None:
        border = np.zeros(n_merges + 1)
        _measure_borders(into, basin, geometry.neighbours, border)
        usual = _USUAL_BORDER * basin_sizes.min(axis=1) ** (1 - 1 / geometry.dimension)
        widest = np.zeros((n_merges, 2))
        _widest_inside(into, border, np.zeros(n_merges + 1), widest)
        usual = np.minimum(usual, _INNER_BORDER * widest.min(axis=1) + 1)
        # Half a point keeps the ratio finite where nothing is severed.
        neck = (usual / (border[:-1] + 0.5)).clip(1 / 3, 10)
        depth *= neck[:, None] ** _NECK_POWER * geometry.trust / geometry.depth_unit
    line_noise = _LINE_NOISE * (size * line_likeness).sum(axis=1) / size.sum(axis=1)
    # In many dimensions a core is a small part of its basin, so both count.
    weight = (size * basin_sizes) ** (_RANK_POWER / 2)

    significance, loser = np.empty(n_merges), np.empty(n_merges, np.int64)
    leader, weaker = np.arange(n_merges + 1), (depth * weight).argmin(axis=1)
    state = leader, np.zeros(n_merges + 1), _NOISE, _USUAL_ROUGHNESS, _ROUGHNESS_SHARE, _RANDOM_LINE
    _judge(into, plain(depth.min(axis=1)), plain(line_noise), weaker, state, significance, loser)
    prominence = weight[np.arange(n_merges), weaker] / (1 / significance + 1 / _MOST_SIGNIFICANCE)
    prominence = promote_certain(prominence, significance)
    order = np.argsort(-prominence, kind="stable")
    prominence, significance = prominence[order], significance[order]
    n_splits = count_splits(prominence, significance)

    # Strength is prominence in units of the cut, which lies midway across its gap.
    cut = prominence[0] / min(significance[0], 0.99)
    if n_splits:
        below = prominence[n_splits] if n_splits < n_merges else prominence[-1] / 4
        cut = np.sqrt(prominence[n_splits - 1] * below)
    # The mode that outlasts the rest has no valley of its own: it shares the best one.
    strength = np.r_[max(prominence[0], cut), prominence] / cut
    return merges, Modes(seeds[np.r_[leader[-1], loser[order]]], strength, n_splits + 1)


@jit
def _add_up_basins(into: Ints, totals: Floats, sizes: Floats) -> None:
    for merge in range(len(into)):
        sizes[merge, 0], sizes[merge, 1] = totals[merge], totals[into[merge]]
        totals[into[merge]] += totals[merge]


@jit
def _widest_inside(into: Ints, border: Floats, widest: Floats, sides: Floats) -> None:
    for merge in range(len(into)):
        sides[merge, 0], sides[merge, 1] = widest[merge], widest[into[merge]]
        widest[into[merge]] = max(widest[into[merge]], widest[merge], border[merge])


@jit
def _measure_borders(into: Ints, basin: Ints, neighbours: Ints, border: Floats) -> None:
    """Add each pair of neighbours in different basins to the merge that unites those basins."""
    for point in range(len(basin)):
        for rank in range(neighbours.shape[1]):
            a, b, merge = basin[point], basin[neighbours[point, rank]], len(into)
            while a != b:  # the smaller side ends at each merge, so the climb is short
                merge = min(a, b)
                a, b = into[merge], max(a, b)
            border[merge] += 1 / neighbours.shape[1]


@jit
def _judge(
    into: Ints,
    depth: Floats,
    line_noise: Floats,
    weaker: Ints,
    state: tuple[Ints, Floats, float, float, float, float],
    significance: Floats,
    loser: Ints,
) -> None:
    """Compare each valley with the deepest chance valley inside its sides, from the top down."""
    leader, roughness, least, usual, share, random_line = state
    for merge in range(len(into)):
        other = into[merge]
        inside = max(roughness[merge], roughness[other])
        noise = least + line_noise[merge] * min(inside / random_line, 1.0)
        significance[merge] = depth[merge] / (noise + share * max(inside - usual, 0.0))
        roughness[other] = max(inside, depth[merge]) if significance[merge] < 1 else inside
        loser[merge] = leader[other] if weaker[merge] else leader[merge]
        if weaker[merge]:
            leader[other] = leader[merge]
