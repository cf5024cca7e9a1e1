"""From the hierarchy and the density to a tree of modes, and the levels at which they meet.

A leaf's mode is its densest vertex. Two groups meet at the highest pass on the links between them,
or below every vertex if they have none.
"""

import numpy as np

from ..._base.arrays import Floats, Ints
from ..landscape import Modes
from ..sweep import Forest, Merges, falling_order, find_merges
from .hierarchy import Hierarchy, first_crossings

# In log density: keeps a meeting strictly below what it joins.
_STEP = 1e-6


def build_tree_of_modes(
    leaf: Ints, hierarchy: Hierarchy, height: Floats, mass: Floats, neighbours: Ints
) -> tuple[Forest, Merges, Modes]:
    """The spanning tree of the vertices, the meetings of its modes, and their strengths.

    Each vertex hangs from its leaf's mode, and each merge adds an edge between two modes. Those
    come weakest first, so flooding from the k strongest modes undoes the k - 1 strongest merges.
    """
    n_vertices = len(height)
    falling = falling_order(height)
    rank = np.argsort(falling)
    top_rank = np.full(hierarchy.n_leaves, n_vertices)  # stays so for a leaf with no vertex
    np.minimum.at(top_rank, leaf, rank)
    mode = falling[top_rank[leaf]]

    side_ranks = _top_ranks_of_sides(hierarchy, top_rank)
    merge = np.flatnonzero(side_ranks[:, 1] < n_vertices)
    merge = merge[np.argsort(hierarchy.margin[merge], kind="stable")]
    side_peaks = falling[side_ranks[merge]]
    pass_ends = _highest_passes(leaf, hierarchy, rank, neighbours)[merge]
    is_linked = pass_ends[:, 0] >= 0
    joined = np.where(is_linked[:, None], mode[pass_ends], side_peaks)
    # The stronger a split, the lower: so unlinked groups nest in the tree as they do in cuts.
    below_all = height.min() - _STEP * (1 + np.arange(len(merge)))
    level = np.where(is_linked, height[pass_ends].min(axis=1), below_all)
    level = np.minimum(level, height[joined].min(axis=1) - _STEP)

    others = falling[mode[falling] != falling]
    # The sweep must find the same modes, also where other vertices tie with them.
    height = height.copy()
    height[others] = np.minimum(height[others], np.nextafter(height[mode[others]], -np.inf))
    forest = Forest(
        first=np.r_[others, joined[:, 0]],
        second=np.r_[mode[others], joined[:, 1]],
        level=np.r_[height[others], level],
    )
    # A count of 2 lets a leaf of one vertex be a mode: that vertex may stand for many rows.
    merges, _ = find_merges(forest.highest_first(), height, height, mass, np.full(n_vertices, 2.0))
    strength = np.exp(hierarchy.margin[merge])
    return forest, merges, Modes.ranked(falling[0], side_peaks[::-1, 1], strength[::-1])


def _top_ranks_of_sides(hierarchy: Hierarchy, leaf_rank: Ints) -> Ints:
    """For each merge, the ranks of its two sides' highest vertices, the higher first."""
    node_rank = leaf_rank.tolist()
    for left, right in hierarchy.children.tolist():
        node_rank.append(min(node_rank[left], node_rank[right]))
    return np.sort(np.array(node_rank)[hierarchy.children], axis=1)


def _highest_passes(leaf: Ints, hierarchy: Hierarchy, rank: Ints, neighbours: Ints) -> Ints:
    """For each merge, the ends of the link across it whose lower end is highest, or -1."""
    vertex, nth = np.nonzero(leaf[neighbours] != leaf[:, None])
    other = neighbours[vertex, nth]
    lower_rank = np.maximum(rank[vertex], rank[other])
    highest_first = np.argsort(lower_rank * len(nth) + np.arange(len(nth)))
    vertex = vertex[highest_first]
    other = other[highest_first]
    crossing = first_crossings(hierarchy.children, leaf[vertex], leaf[other])
    return np.c_[np.append(vertex, -1), np.append(other, -1)][crossing]
