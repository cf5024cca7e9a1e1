"""Fragments: small, well-linked groups of points, finer than the clusters.

They come from Louvain's method (Blondel et al. 2008), at a resolution that does not change with
the number of points.
"""

import numpy as np

from ..._base.arrays import Bools, Floats, Ints
from ..._base.compiled import jit, plain
from .graph import Links

# Nearly all moves come in the first few passes.
_MOST_PASSES = 8
# More would let large fragments eat small ones.
_TIDYING_PASSES = 2


def find_fragments(links: Links, scale: float, rng: np.random.Generator) -> Ints:
    """Number each point's fragment. Modularity among `scale` points gives groups of this size."""
    degree = links.degree()
    cost = 1 / (scale * degree.mean())
    fragment = np.arange(links.n_vertices)
    coarse = links
    coarse_degree = degree
    while True:
        each_alone = np.arange(coarse.n_vertices)
        group = _settle(coarse, coarse_degree, each_alone, cost, _MOST_PASSES, rng)
        if group.max() + 1 == coarse.n_vertices:
            break
        fragment = group[fragment]
        coarse = coarse.between(group)
        coarse_degree = plain(np.bincount(group, coarse_degree))
    # With no cost for size, a point just follows most of its links.
    return _settle(links, degree, fragment, 0.0, _TIDYING_PASSES, rng)


def renumber(group: Ints) -> Ints:
    """Close the holes in a numbering."""
    return (np.cumsum(np.bincount(group) > 0) - 1)[group]


def _settle(
    links: Links, degree: Floats, group: Ints, cost: float, n_passes: int, rng: np.random.Generator
) -> Ints:
    n_vertices = links.n_vertices
    volume = plain(np.bincount(group, degree, n_vertices))
    order = rng.permutation(n_vertices)
    is_due = np.ones(n_vertices, bool)
    pull = np.zeros(n_vertices)
    for _ in range(n_passes):
        if not _move_vertices(links, degree, cost, order, group, volume, is_due, pull):
            break
    return renumber(group)


@jit
def _move_vertices(
    links: Links,
    degree: Floats,
    cost: float,
    order: Ints,
    group: Ints,
    volume: Floats,
    is_due: Bools,
    pull: Floats,
) -> int:
    """Move each vertex that is due to the group that gains most by it, and count the moves."""
    start, _, target, weight = links
    n_moves = 0
    for vertex in order:
        if not is_due[vertex]:
            continue
        is_due[vertex] = False
        for link in range(start[vertex], start[vertex + 1]):
            pull[group[target[link]]] += weight[link]
        own = group[vertex]
        volume[own] -= degree[vertex]
        price = cost * degree[vertex]
        best = own
        best_gain = pull[own] - price * volume[own] + 1e-9 * degree[vertex]
        for link in range(start[vertex], start[vertex + 1]):
            other = group[target[link]]
            gain = pull[other] - price * volume[other]
            pull[other] = 0.0
            if gain > best_gain:
                best = other
                best_gain = gain
        volume[best] += degree[vertex]
        if best != own:
            group[vertex] = best
            n_moves += 1
            for link in range(start[vertex], start[vertex + 1]):
                is_due[target[link]] |= group[target[link]] != best
    return n_moves
