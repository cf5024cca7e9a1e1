"""Redraw the borders between clusters, which the fragments follow only roughly.

With few axes a border runs along a chance gap, which may lie well off the valley: the walk shows
where the bottom is. With many it is ragged, and the line between the two clusters mends it.
A point that changes cluster joins a fragment that it links to, so the hierarchy stays as it is.
"""

import math

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.compiled import jit
from .constants import Guard, Tuning
from .graph import Links
from .lines import project
from .terrain import Terrain
from .valleys import find_valley
from .walks import Walker, walk_border

# Two clusters are neighbours if at least this many points of one are drawn most to the other.
_FEWEST_DISPUTED = 10
# A second round draws the line from better clusters; a third adds nothing.
_STRAIGHTENINGS = 2
# Added to the weights of a point's links, to keep their ratio finite.
_FAINT_LINK = 0.01


def redraw_borders(
    terrain: Terrain, links: Links, fragment: Ints, cluster_of: Ints, tuning: Tuning
) -> Ints:
    """Return the points' new fragments. `cluster_of` gives each fragment's cluster."""
    fragment = _shift_to_valleys(terrain, links, fragment, cluster_of, tuning)
    for _ in range(_STRAIGHTENINGS):
        fragment = _straighten(terrain, links, fragment, cluster_of, tuning)
    return fragment


class _Disputes:
    """The points that link to another cluster, each with the rival that draws it most."""

    def __init__(self, links: Links, cluster: Ints) -> None:
        crosses = links.crossing(cluster)
        self.source = links.source[crosses]
        self.target = links.target[crosses]
        self.weight = links.weight[crosses]
        pulls = Links.collect(len(cluster), self.source, cluster[self.target], self.weight)
        strongest = _heaviest(pulls.source, pulls.weight)
        self.point = pulls.source[strongest]
        self.rival = pulls.target[strongest]
        self.pull = pulls.weight[strongest]
        self.own = cluster[self.point]

    def neighbours(self) -> list[tuple[int, int, Ints]]:
        """Each pair of neighbouring clusters, and the positions of the disputes between them."""
        n_codes = 1 + max(self.own.max(initial=0), self.rival.max(initial=0))
        code = np.minimum(self.own, self.rival) * n_codes + np.maximum(self.own, self.rival)
        by_code = np.argsort(code, kind="stable")
        codes, starts, counts = np.unique(code[by_code], return_index=True, return_counts=True)
        pairs = []
        for pair in np.flatnonzero(counts >= _FEWEST_DISPUTED):
            first, second = divmod(int(codes[pair]), int(n_codes))
            pairs.append((first, second, by_code[starts[pair] :][: counts[pair]]))
        return pairs


def _shift_to_valleys(
    terrain: Terrain, links: Links, fragment: Ints, cluster_of: Ints, tuning: Tuning
) -> Ints:
    """Move each border to the bottom of the valley that the walk shows."""
    fragment = fragment.copy()
    cluster = cluster_of[fragment]
    members = _members(cluster)
    walker = Walker.on(terrain)
    unweighted = np.empty(0)
    for first, second in _linked_pairs(links, cluster):
        own, other = sorted((first, second), key=lambda number: len(members[number]))
        smaller = members[own][cluster[members[own]] == own]
        if not len(smaller):
            continue
        n_first, n_near = walk_border(terrain, walker, cluster, smaller, other, tuning.near_ratio)
        if min(n_first, n_near - n_first) < terrain.fewest_points:
            continue
        walked = walker.place[:n_near]
        depth, bottom, _ = find_valley(walked, unweighted, n_first, 0.0, tuning.line_width)
        if depth < tuning.clear_valley:
            continue
        if find_valley(walked, unweighted, n_first, 0.0, 0.0)[0] < Guard.gap_lead * depth:
            passed = walker.near[:n_near][(walked * bottom > 0) & (abs(walked) < abs(bottom))]
            goal = own if bottom > 0 else other
            _hand_over(links.start, links.target, passed, goal, cluster, fragment)
    return fragment


def _linked_pairs(links: Links, cluster: Ints) -> list[tuple[int, int]]:
    """The pairs of clusters that hold a tenth or more of either one's outer links."""
    between = links.between(cluster)
    outer = between.degree()
    is_main = 10 * between.weight >= np.minimum(outer[between.source], outer[between.target])
    is_main &= between.source < between.target
    pairs = np.c_[between.source, between.target][is_main]
    return [(first, second) for first, second in pairs.tolist()]


def _straighten(
    terrain: Terrain, links: Links, fragment: Ints, cluster_of: Ints, tuning: Tuning
) -> Ints:
    """Judge each disputed point by the odds of its links, and of its place on the line."""
    cluster = cluster_of[fragment]
    disputes = _Disputes(links, cluster)
    if not len(disputes.point):
        return fragment
    point = disputes.point
    hold = links.degree()[point] - np.bincount(disputes.source, disputes.weight)[point]
    for_rival = np.log((disputes.pull + _FAINT_LINK) / (hold.clip(0) + _FAINT_LINK))
    is_disputed = np.zeros(len(cluster), bool)
    is_disputed[point] = True
    members = _members(cluster)
    for_second = np.zeros(len(cluster))
    for first, second, between in disputes.neighbours():
        n_first = len(members[first])
        both = np.concatenate([members[first], members[second]])
        if min(n_first, len(both) - n_first) < terrain.fewest_points:
            continue
        odds = _line_odds(project(terrain.points, both, n_first, tuning.least_shrinkage), n_first)
        # A line that errs far from the border does not suit these clusters: they are curved.
        errors = both[(odds > 0) != (cluster[both] == second)]
        trust = ((is_disputed[errors].sum() + 1) / (len(errors) + 1)) ** 2
        for_second[both] = trust * odds
        towards = np.where(disputes.own[between] == first, 1, -1)
        for_rival[between] += towards * for_second[point[between]]

    goal = cluster.copy()
    goal[point[for_rival > 0]] = disputes.rival[for_rival > 0]
    leads = np.flatnonzero(cluster[disputes.target] == goal[disputes.source])
    leads = leads[_heaviest(disputes.source[leads], disputes.weight[leads])]
    redrawn = fragment.copy()
    redrawn[disputes.source[leads]] = fragment[disputes.target[leads]]
    return redrawn


def _line_odds(place: Floats, n_first: int) -> Floats:
    """The log odds of the second group at each place, if both are normal on the line."""

    def log_count(side: Floats) -> Floats:
        mean = side.sum() / len(side)
        offset = side - mean
        spread = math.sqrt(offset @ offset / len(side)) + 1e-12
        return math.log(len(side) / spread) - (place - mean) ** 2 / (2 * spread**2)

    return log_count(place[n_first:]) - log_count(place[:n_first])


def _members(cluster: Ints) -> list[Ints]:
    return np.split(np.argsort(cluster, kind="stable"), np.cumsum(np.bincount(cluster))[:-1])


def _heaviest(source: Ints, weight: Floats) -> Ints:
    """The position of each source's heaviest link. The sources are in order."""
    order = np.lexsort([-weight, source])
    return order[np.flatnonzero(np.diff(source, prepend=-1))]


@jit
def _hand_over(
    start: Ints, target: Ints, points: Ints, goal: int, cluster: Ints, fragment: Ints
) -> None:
    """Move the points, nearest the border first, each to a fragment of `goal` that it links to."""
    for point in points:
        for link in range(start[point], start[point + 1]):
            if cluster[target[link]] == goal:
                cluster[point] = goal
                fragment[point] = fragment[target[link]]
                break
