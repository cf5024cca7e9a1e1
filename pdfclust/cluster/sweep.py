"""Union-find sweeps down the levels of a density on a graph."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.compiled import jit, plain


class Forest(NamedTuple):
    """The edges that join two components as the level falls."""

    first: Ints
    second: Ints
    level: Floats

    def highest_first(self) -> Forest:
        order = np.argsort(-self.level, kind="stable")
        return Forest(self.first[order], self.second[order], self.level[order])


class Merges(NamedTuple):
    """The meetings of two modes, highest first. The merged mode goes by the seed in column 1."""

    level: Floats  # (merges,)
    seed: Ints  # (merges, 2) a vertex in each side's core, by which the mode is known
    peak: Ints  # (merges, 2) each side's highest vertex
    mass: Floats  # (merges, 2) just above the level
    birth: Floats  # (vertices,) for a seed, the level at which its mode appears


class _Components(NamedTuple):
    """The state of a sweep. Each field but `parent` holds for a component, at its root."""

    parent: Ints
    seed: Ints
    peak: Ints
    peak_above: Ints  # as `above`
    last_level: Floats  # at which anything joined it
    totals: Floats  # its mass, its count, and its count times its height
    # Those without what joined at the current level, so that the order of edges that tie does not
    # matter. They are 0 for a component that is not yet a mode.
    above: Floats


class _Record(NamedTuple):
    """Room for the merges that a sweep finds; as `Merges`, with all the totals of each side."""

    level: Floats
    seed: Ints
    peak: Ints
    sides: Floats
    birth: Floats


def falling_order(height: Floats) -> Ints:
    """The points from the highest down; their own order breaks ties."""
    return np.argsort(-height.round(9), kind="stable")


def spanning_forest(n_vertices: int, first: Ints, second: Ints, level: Floats) -> Forest:
    """Keep the edges of a maximum spanning forest (Kruskal): they hold all the level sets."""
    first = plain(first, np.int64)
    second = plain(second, np.int64)
    order = np.argsort(-level)
    kept = order[: _keep_joining(np.arange(n_vertices), first, second, order)]
    return Forest(first[kept], second[kept], level[kept])


def components(n_vertices: int, forest: Forest) -> Ints:
    """Number the connected components from 0."""
    parent = np.arange(n_vertices)
    _keep_joining(parent, forest.first, forest.second, np.arange(len(forest.level)))
    while not np.array_equal(grandparent := parent[parent], parent):
        parent = grandparent
    return (np.cumsum(parent == np.arange(n_vertices)) - 1)[parent]


def extend(n_vertices: int, forest: Forest, links: Forest) -> Forest:
    """Add edges to a forest."""
    first = np.r_[forest.first, links.first]
    second = np.r_[forest.second, links.second]
    return spanning_forest(n_vertices, first, second, np.r_[forest.level, links.level])


def join_at(n_vertices: int, forest: Forest, level: float) -> Forest:
    """Make the forest one tree, by joining its components at a level below all its edges."""
    if len(forest.level) == n_vertices - 1:
        return forest
    _, members = np.unique(components(n_vertices, forest), return_index=True)
    links = Forest(members[:-1], members[1:], np.full(len(members) - 1, level))
    return extend(n_vertices, forest, links)


def find_merges(
    forest: Forest, entry: Floats, height: Floats, mass: Floats, count: Floats
) -> tuple[Merges, Floats]:
    """Sweep a spanning tree, highest edge first, and record where modes meet.

    A vertex enters at the level `entry` (its `height`, or the grid level below that) and stands
    for `count` observations. A component is a mode once it holds two observations above the
    current level. Also return, of shape (merges, 2, 2), each side's count of observations and
    their mean height.
    """
    n = len(height)
    totals = np.column_stack([mass, count, count * height])
    parent, seed, peak, peak_above = np.tile(np.arange(n), (4, 1))
    state = _Components(
        parent, seed, peak, peak_above, np.array(entry), totals, np.zeros_like(totals)
    )
    record = _Record(
        level=np.empty(n),
        seed=np.empty((n, 2), np.int64),
        peak=np.empty((n, 2), np.int64),
        sides=np.empty((n, 2, totals.shape[1])),
        birth=np.full(n, -np.inf),
    )
    n_merges = _sweep(forest, plain(height), state, record)
    sides = record.sides[:n_merges]
    sides[:, :, 2:] /= sides[:, :, 1:2]
    merges = Merges(
        level=record.level[:n_merges].copy(),
        seed=record.seed[:n_merges].copy(),
        peak=record.peak[:n_merges].copy(),
        mass=sides[:, :, 0].copy(),
        birth=record.birth,
    )
    return merges, sides[:, :, 1:]


def flood(n_vertices: int, forest: Forest, seeds: Ints) -> tuple[Ints, Ints]:
    """Grow a cluster from each seed, along the edges in their order, never joining two.

    Return each vertex's cluster, and the same for the cores alone: a cluster as it stands just
    above the level at which it first touches another. Other vertices have -1.
    """
    label = np.full(n_vertices, -1)
    joined = np.full(n_vertices, np.inf)
    label[seeds] = np.arange(len(seeds))
    saddle = np.full(len(seeds), -np.inf)
    _flood(forest, np.arange(n_vertices), label, joined, saddle)
    return label, np.where(joined > saddle[label], label, -1)


def grow_clusters(n_vertices: int, forest: Forest, seeds: Ints) -> tuple[Ints, Ints]:
    """`flood` for a forest in any order: that order gives the clusters, the levels their cores."""
    label, _ = flood(n_vertices, forest, seeds)
    _, core = flood(n_vertices, forest.highest_first(), seeds)
    return label, np.where(core == label, core, -1)


@jit
def _root(parent: Ints, vertex: int) -> int:
    while parent[vertex] != vertex:
        parent[vertex] = parent[parent[vertex]]
        vertex = parent[vertex]
    return vertex


@jit
def _keep_joining(parent: Ints, first: Ints, second: Ints, order: Ints) -> int:
    """Move the edges that join two components to the front of `order`, and count them."""
    kept = 0
    for edge in order:
        a = _root(parent, first[edge])
        b = _root(parent, second[edge])
        if a != b:
            parent[a] = b
            order[kept] = edge
            kept += 1
    return kept


@jit
def _sweep(forest: Forest, height: Floats, state: _Components, record: _Record) -> int:
    parent, seed, peak, peak_above, last_level, totals, above = state
    merge_level, merge_seed, merge_peak, merge_sides, birth = record
    found = 0
    for edge in range(len(forest.level)):
        level = forest.level[edge]
        a = _root(parent, forest.first[edge])
        b = _root(parent, forest.second[edge])
        for side in (a, b):
            if last_level[side] > level and totals[side, 1] >= 2:
                if above[side, 1] == 0:
                    birth[seed[side]] = last_level[side]
                peak_above[side] = peak[side]
                for field in range(totals.shape[1]):
                    above[side, field] = totals[side, field]
            last_level[side] = level
        if (above[b, 1], height[peak[b]]) > (above[a, 1], height[peak[a]]):
            a, b = b, a
        if above[b, 1]:
            merge_level[found] = level
            for column, side in enumerate((b, a)):
                merge_seed[found, column] = seed[side]
                merge_peak[found, column] = peak_above[side]
                for field in range(totals.shape[1]):
                    merge_sides[found, column, field] = above[side, field]
            found += 1
            if height[peak_above[b]] > height[peak_above[a]]:
                peak_above[a] = peak_above[b]
        parent[b] = a
        if height[peak[b]] > height[peak[a]]:
            peak[a] = peak[b]
        for field in range(totals.shape[1]):
            totals[a, field] += totals[b, field]
            above[a, field] += above[b, field]
    return found


@jit
def _flood(forest: Forest, following: Ints, label: Ints, joined: Floats, saddle: Floats) -> None:
    # The members of an unlabelled component form a ring, by `following`.
    for edge in range(len(forest.level)):
        level = forest.level[edge]
        a = forest.first[edge]
        b = forest.second[edge]
        if label[a] < 0:
            a, b = b, a
        if label[a] < 0:
            following[a], following[b] = following[b], following[a]
        elif label[b] >= 0:
            saddle[label[a]] = max(saddle[label[a]], level)
            saddle[label[b]] = max(saddle[label[b]], level)
        else:
            while label[b] < 0:
                label[b] = label[a]
                joined[b] = level
                b = following[b]
