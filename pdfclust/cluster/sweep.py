"""Union-find sweeps down the levels of a density on a graph."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.compiled import jit, plain


class Forest(NamedTuple):
    """The edges that join two components as the level falls, highest first."""

    first: Ints
    second: Ints
    level: Floats


class Merges(NamedTuple):
    """The meetings of two modes, highest first. Column 0 is the weaker side, which ends there."""

    level: Floats  # (merges,)
    seed: Ints  # (merges, 2) a vertex in each side's core, by which the mode is known
    peak: Ints  # (merges, 2) each side's highest vertex
    mass: Floats  # (merges, 2) just above the level
    significance: Floats  # (merges,) the valley's depth over what noise makes; see `Scoring`
    prominence: Floats  # (merges,) the significance, weighed by size
    birth: Floats  # (vertices,) for a seed, the level at which its mode appears


class Scoring(NamedTuple):
    """How the depth of a valley becomes a significance. `selection` explains the fields."""

    depth_unit: float
    small_size: float
    size_power: float
    usual_roughness: float
    roughness_share: float
    most_significance: float
    rank_power: float


def spanning_forest(n_vertices: int, first: Ints, second: Ints, level: Floats) -> Forest:
    """Keep the edges of a maximum spanning forest (Kruskal): they hold all the level sets."""
    first, second = plain(first, np.int64), plain(second, np.int64)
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
    return spanning_forest(n_vertices, *map(np.concatenate, zip(forest, links, strict=True)))


def join_at(n_vertices: int, forest: Forest, level: float) -> Forest:
    """Make the forest one tree, by joining its components at a level below all its edges."""
    if len(forest.level) == n_vertices - 1:
        return forest
    _, members = np.unique(components(n_vertices, forest), return_index=True)
    links = Forest(members[:-1], members[1:], np.full(len(members) - 1, level))
    return extend(n_vertices, forest, links)


def find_merges(
    forest: Forest,
    entry: Floats,
    height: Floats,
    mass: Floats,
    count: Floats,
    noise: Floats,
    scoring: Scoring,
) -> Merges:
    """Sweep a spanning tree downwards and record where modes meet.

    A vertex enters at the level `entry` (its `height`, or the grid level below that) and stands
    for `count` observations. A component is a mode once it holds two observations above the
    current level. `noise` is the depth of valley that chance makes around each vertex.
    """
    n = len(height)
    merges = Merges(
        np.empty(n),
        np.empty((n, 2), np.int64),
        np.empty((n, 2), np.int64),
        np.empty((n, 2)),
        np.empty(n),
        np.empty(n),
        np.full(n, np.nan),
    )
    totals = np.column_stack([count, count * height, count * noise, mass])
    state = np.arange(n), np.arange(n), np.arange(n), np.zeros(n), np.zeros((n, 4))
    found = _sweep(forest, plain(height), np.array(entry), totals, state, scoring, merges)
    return Merges(*(field[:found].copy() for field in merges[:-1]), merges.birth)  # type: ignore[call-arg,arg-type]


def flood(n_vertices: int, forest: Forest, seeds: Ints) -> tuple[Ints, Ints]:
    """Grow a cluster from each seed, never joining two.

    Return each vertex's cluster, and the same for the cores alone: a cluster as it stands just
    above the level at which it first touches another. Other vertices have -1.
    """
    label, joined = np.full(n_vertices, -1), np.full(n_vertices, np.inf)
    label[seeds] = np.arange(len(seeds))
    saddle = np.full(len(seeds), -np.inf)
    _flood(forest, np.arange(n_vertices), label, joined, saddle)
    return label, np.where(joined > saddle[label], label, -1)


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
        a, b = _root(parent, first[edge]), _root(parent, second[edge])
        if a != b:
            parent[a] = b
            order[kept] = edge
            kept += 1
    return kept


_COUNT, _HEIGHT, _NOISE, _MASS = range(4)


@jit
def _sweep(
    forest: Forest,
    height: Floats,
    last_level: Floats,
    totals: Floats,
    state: tuple[Ints, Ints, Ints, Floats, Floats],
    scoring: Scoring,
    merges: Merges,
) -> int:
    # `above` holds a mode's totals without what joined at the current level, so that the order of
    # edges that tie does not matter. It is 0 for a component that is not yet a mode.
    parent, seed, peak, roughness, above = state
    found = 0
    for edge in range(len(forest.level)):
        level = forest.level[edge]
        a, b = _root(parent, forest.first[edge]), _root(parent, forest.second[edge])
        for side in (a, b):
            if last_level[side] > level and totals[side, _COUNT] >= 2:
                if above[side, _COUNT] == 0:
                    merges.birth[seed[side]] = last_level[side]
                for field in range(4):
                    above[side, field] = totals[side, field]
            last_level[side] = level
        size_a, size_b = above[a, _COUNT], above[b, _COUNT]
        if size_a and size_b:
            depth_a, depth_b = _depth(above[a], level, scoring), _depth(above[b], level, scoring)
            rank_a, rank_b = size_a**scoring.rank_power, size_b**scoring.rank_power
            if (depth_a * rank_a, size_a) < (depth_b * rank_b, size_b):
                a, b, rank_b = b, a, rank_a
            depth = min(depth_a, depth_b)
            roughness[a] = max(roughness[a], roughness[b])
            excess = max(roughness[a] - scoring.usual_roughness, 0.0)
            noise = (above[a, _NOISE] + above[b, _NOISE]) / (size_a + size_b)
            significance = depth / (noise + scoring.roughness_share * excess)
            if significance < 1:
                roughness[a] = max(roughness[a], depth)
            merges.level[found], merges.significance[found] = level, significance
            merges.prominence[found] = rank_b / (1 / significance + 1 / scoring.most_significance)
            for column, side in enumerate((b, a)):
                merges.seed[found, column], merges.peak[found, column] = seed[side], peak[side]
                merges.mass[found, column] = above[side, _MASS]
            found += 1
        elif size_b or (not size_a and height[peak[b]] > height[peak[a]]):
            a, b = b, a
        parent[b] = a
        if height[peak[b]] > height[peak[a]]:
            peak[a] = peak[b]
        for field in range(4):
            totals[a, field] += totals[b, field]
            above[a, field] += above[b, field]
    return found


@jit
def _depth(totals: Floats, level: float, scoring: Scoring) -> float:
    size = totals[_COUNT]
    depth = max(totals[_HEIGHT] / size - level, 1e-12) / scoring.depth_unit
    return depth * size**scoring.size_power * size / (size + scoring.small_size)


@jit
def _flood(forest: Forest, following: Ints, label: Ints, joined: Floats, saddle: Floats) -> None:
    # The members of an unlabelled component form a ring, by `following`.
    for edge in range(len(forest.level)):
        level, a, b = forest.level[edge], forest.first[edge], forest.second[edge]
        if label[a] < 0:
            a, b = b, a
        if label[a] < 0:
            following[a], following[b] = following[b], following[a]
        elif label[b] >= 0:
            saddle[label[a]] = max(saddle[label[a]], level)
            saddle[label[b]] = max(saddle[label[b]], level)
        else:
            while label[b] < 0:
                label[b], joined[b] = label[a], level
                b = following[b]
