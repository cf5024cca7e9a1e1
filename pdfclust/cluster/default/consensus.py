"""One hierarchy from those of several surveys.

Each survey says of any two points how strong the split between them is. The mean over the surveys
is a distance, and average linkage on it gives the hierarchy. The leaves start as the first
survey's fragments; each point then moves to the leaf that all the surveys put nearest to it.
"""

import numpy as np
from scipy import sparse

from ..._base.arrays import Floats, Ints, Sparse
from ..._base.compiled import plain
from .fragments import renumber
from .hierarchy import NO_SPLIT, Hierarchy, quantised
from .survey import Survey


def find_consensus(surveys: list[Survey], vertex: Ints) -> tuple[Ints, Hierarchy]:
    """Return each vertex's leaf, and the hierarchy of the leaves.

    Points that lie at one place before jittering share a `vertex`, and so a leaf.
    """
    leaf = _commonest(vertex, surveys[0].fragment)
    if len(surveys) == 1:
        return leaf, surveys[0].hierarchy
    views = [(survey.fragment, survey.hierarchy.distances()) for survey in surveys]
    fewest_points = surveys[0].neighbours.fewest_in_group
    leaf = renumber(_nearest_leaves(views, vertex, renumber(leaf), fewest_points))
    n_leaves = leaf.max() + 1
    distance = np.zeros((n_leaves, n_leaves))
    for fragment, apart in views:
        makeup = _makeup(leaf[vertex], fragment, len(apart))
        distance += makeup @ (makeup @ apart).T / len(views)
    children, margin = Hierarchy.of_distances(distance)
    # Points that change sides between surveys are far from both, yet are a cluster in no survey.
    margin = np.minimum(margin, _median_by_rank(surveys, len(margin)))
    return leaf, Hierarchy.nested(children, margin)


def _median_by_rank(surveys: list[Survey], n_merges: int) -> Floats:
    """The surveys' median of their strongest margin, of their next, and so on; rising."""
    ranked = np.full((len(surveys), n_merges), NO_SPLIT)
    for number, survey in enumerate(surveys):
        falling = np.sort(survey.hierarchy.margin)[::-1][:n_merges]
        ranked[number, : len(falling)] = falling
    return np.median(ranked, axis=0)[::-1]


def _nearest_leaves(
    views: list[tuple[Ints, Floats]], vertex: Ints, leaf: Ints, fewest_points: int
) -> Ints:
    """For each vertex, the leaf at the least mean distance from its points."""
    # Points that share a fragment in every survey are of one kind, and are measured once.
    kind = np.zeros(len(vertex), np.int64)
    for fragment, apart in views:
        _, example, kind = np.unique(kind * len(apart) + fragment, True, True)
    to_leaf = np.zeros((len(example), leaf.max() + 1))
    for fragment, apart in views:
        makeup = _makeup(leaf[vertex], fragment, len(apart))
        to_leaf += quantised(plain((makeup @ apart).T))[fragment[example]]
    own = np.empty(len(leaf), np.int64)  # each vertex's row of `to_leaf`
    own[vertex] = kind
    if len(leaf) < len(vertex):
        to_leaf = sparse.csr_array((np.ones(len(kind)), (vertex, kind))) @ to_leaf
        own = np.arange(len(leaf))
    # Points on which the surveys differ would be left as tiny leaves, far from all the others.
    n_points = np.bincount(to_leaf.argmin(axis=1)[own[vertex]], minlength=to_leaf.shape[1])
    to_leaf[:, n_points < min(fewest_points, int(n_points.max()))] = np.inf
    return to_leaf.argmin(axis=1)[own]


def _makeup(leaf: Ints, fragment: Ints, n_fragments: int) -> Sparse:
    """The share of each leaf's points that lies in each fragment, as a sparse matrix."""
    sizes = np.bincount(leaf)
    counts = sparse.csr_array((np.ones(len(leaf)), (leaf, fragment)), (len(sizes), n_fragments))
    counts.data /= sizes.repeat(np.diff(counts.indptr))
    return counts


def _commonest(vertex: Ints, fragment: Ints) -> Ints:
    """For each vertex, the fragment that holds most of its points."""
    n_fragments = fragment.max() + 1
    pairs, counts = np.unique(vertex * n_fragments + fragment, return_counts=True)
    rising = pairs[np.argsort(counts, kind="stable")]
    commonest = np.empty(vertex.max() + 1, np.int64)
    commonest[rising // n_fragments] = rising % n_fragments
    return commonest
