"""A binary tree over groups of points, with the strength of each of its splits."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage

from ..._base.arrays import Floats, Ints
from ..._base.compiled import jit

# Keeps a split strictly stronger than those below it.
_STEP = 1e-6
#: The margin between two points of one leaf: lower than any split's.
NO_SPLIT = -2.0
_QUANTUM = 2.0**-20


class Hierarchy(NamedTuple):
    """Leaves are numbered from 0, and merge i makes node n_leaves + i."""

    children: Ints  # (merges, 2)
    margin: Floats  # (merges,) the log strength of undoing each; never above its parent's

    @classmethod
    def nested(cls, children: Ints, margin: Floats) -> Hierarchy:
        """A split can be made only after those above it, so raise any of them that is weaker."""
        by_node = [-np.inf] * (len(children) + 1)
        for (left, right), own in zip(children.tolist(), margin.tolist(), strict=True):
            by_node.append(max(own, by_node[left] + _STEP, by_node[right] + _STEP))
        return cls(children, np.array(by_node[len(children) + 1 :]))

    @classmethod
    def of_distances(cls, distance: Floats) -> Hierarchy:
        """Average linkage on the distances between leaves."""
        if len(distance) == 1:
            return cls(np.empty((0, 2), np.int64), np.empty(0))
        merges = linkage(quantised(distance[np.triu_indices(len(distance), 1)]), "average")
        margin = np.sinh(merges[:, 2] + np.arcsinh(NO_SPLIT))
        return cls.nested(merges[:, :2].astype(np.int64), margin)

    @property
    def n_leaves(self) -> int:
        return len(self.children) + 1

    @property
    def n_clusters(self) -> int:
        return 1 + int((self.margin >= 0).sum())

    def cut(self) -> Ints:
        """Each leaf's cluster, when every split of strength 1 is made."""
        n_leaves = self.n_leaves
        pairs = self.children.tolist()
        top = list(range(2 * n_leaves - 1))
        for merge in np.flatnonzero(self.margin < 0)[::-1].tolist():
            left, right = pairs[merge]
            top[left] = top[right] = top[n_leaves + merge]
        return np.unique(top[:n_leaves], return_inverse=True)[1]

    def distances(self) -> Floats:
        """For each pair of leaves, the margin between them as a distance."""
        return as_distance(np.append(self.margin, NO_SPLIT))[self.meetings()]

    def meetings(self) -> Ints:
        """For each pair of leaves, the merge that joins them; -1 for a leaf with itself."""
        n_leaves = self.n_leaves
        first, size = self._spans()
        meeting = np.full((n_leaves, n_leaves), -1)
        for merge, (left, right) in enumerate(self.children.tolist()):
            rows = slice(first[left], first[left] + size[left])
            columns = slice(first[right], first[right] + size[right])
            meeting[rows, columns] = meeting[columns, rows] = merge
        return meeting[np.ix_(first[:n_leaves], first[:n_leaves])]

    def _spans(self) -> tuple[list[int], list[int]]:
        """With the leaves in the tree's order: where each node's leaves start, and how many."""
        n_leaves = self.n_leaves
        pairs = self.children.tolist()
        size = [1] * n_leaves
        for left, right in pairs:
            size.append(size[left] + size[right])
        first = [0] * len(size)
        for merge in reversed(range(len(pairs))):
            left, right = pairs[merge]
            first[left] = first[n_leaves + merge]
            first[right] = first[left] + size[left]
        return first, size


def as_distance(margin: Floats) -> Floats:
    """Margins from 0 up, and compressed, so that in a mean no survey outvotes the rest."""
    return np.arcsinh(margin.clip(NO_SPLIT)) - np.arcsinh(NO_SPLIT)


def quantised(distance: Floats) -> Floats:
    """Whole multiples of a small unit, so that sums are exact and rounding breaks no tie."""
    return np.rint(distance / _QUANTUM) * _QUANTUM


def first_crossings(children: Ints, first: Ints, second: Ints) -> Ints:
    """For each merge, the earliest of these pairs of leaves that it unites, or -1 if none."""
    n_leaves = len(children) + 1
    parent = np.zeros(2 * n_leaves - 1, np.int64)
    parent[children] = n_leaves + np.arange(n_leaves - 1)[:, None]
    crossing = np.full(len(parent), -1)
    _find_crossings(parent, first, second, crossing)
    return crossing[n_leaves:]


@jit
def _find_crossings(parent: Ints, first: Ints, second: Ints, crossing: Ints) -> None:
    for pair in range(len(first)):
        a = first[pair]
        b = second[pair]
        while a != b:  # parents come later, so the earlier node is the one to climb
            a, b = parent[min(a, b)], max(a, b)
        if crossing[a] < 0:
            crossing[a] = pair
