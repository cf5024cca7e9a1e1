"""The graphs of the published recipe: the sorted line, Delaunay's, and pairs with no valley."""

from collections.abc import Callable

import numpy as np
lazy from scipy.spatial import Delaunay

from ..._base.arrays import Floats, Ints
from ..._base.progress import progress
from ..._base.threads import interruptible

#: The most rows, by number of columns, whose triangulation takes about a minute and a gigabyte.
MAX_DELAUNAY_ROWS = {2: 2_000_000, 3: 500_000, 4: 100_000, 5: 20_000, 6: 4000, 7: 800, 8: 250}
#: The valley graph costs the cube of the rows in the worst case.
MAX_VALLEY_ROWS = 4000
# Points of a segment at which the density is taken, ends included.
_PROFILE_POINTS = 10
# The largest pool that is not a real valley, as a share of the filled profile.
_VALLEY_TOLERANCE = 0.1
# Pairs tested at a time, between which those already connected are dropped.
_PAIRS_AT_ONCE = 256


def choose_graph(graph: str, n_rows: int, n_columns: int) -> str:
    """Resolve "auto" as R does, and refuse a graph that could not be built."""
    if graph == "auto" or n_columns == 1:
        graph = "line" if n_columns == 1 else "delaunay" if n_columns <= 6 else "valley"
    limits = {"delaunay": MAX_DELAUNAY_ROWS.get(n_columns, 0), "valley": MAX_VALLEY_ROWS}
    if n_rows > limits.get(graph, n_rows):
        raise ValueError(
            f"The {graph} graph of {n_rows:,} distinct rows in {n_columns} columns is too large "
            f"to build: its limit is {limits[graph]:,} rows. Use PDFCluster(), whose neighbour "
            "graph has no such limit, or fit a sample of the rows."
        )
    return graph


def line_edges(column: Floats) -> tuple[Ints, Ints]:
    """Neighbours in sorted order."""
    order = np.argsort(column)
    return order[:-1], order[1:]


def delaunay_edges(points: Floats) -> tuple[Ints, Ints]:
    """The edges of the Delaunay triangulation, taken within the flat that the points span."""
    centred = points - points.mean(axis=0)
    _, spreads, axes = np.linalg.svd(centred, full_matrices=False)
    centred = centred @ axes[spreads > 1e-9 * spreads[0]].T
    n_points, n_axes = centred.shape
    if n_axes == 1:
        return line_edges(centred[:, 0])
    if n_points <= n_axes + 1:
        return np.triu_indices(n_points, 1)
    # Joggled input (QJ) makes every point a vertex, also on a lattice.
    starts, second = interruptible(
        lambda: Delaunay(centred, qhull_options="QJ").vertex_neighbor_vertices
    )
    first = np.arange(n_points).repeat(np.diff(starts))
    return first[first < second], second[first < second].astype(np.int64)


def valley_edges(
    points: Floats, height: Floats, log_density: Callable[[Floats], Floats]
) -> tuple[Ints, Ints]:
    """Enough of the pairs with no valley between them to give the level sets of all such pairs.

    Points enter from the highest down, and each needs one edge to a component that is already
    there. The nearest members are tried first, so most pairs are never tested.
    """
    order = np.argsort(-height, kind="stable")
    points = points[order]
    height = height[order]
    part = np.arange(len(points))
    inner = np.linspace(0, 1, _PROFILE_POINTS)[1:-1, None]
    edges = []
    for new in progress(range(1, len(points)), "Looking for valleys"):
        untried = np.argsort(((points[:new] - points[new]) ** 2).sum(axis=1))
        batch = 4
        while len(untried):
            tried = untried[:batch]
            untried = untried[batch:]
            along = points[new] + inner * (points[tried] - points[new])[:, None]
            between = log_density(along.reshape(-1, points.shape[1])).reshape(len(tried), -1)
            profile = np.column_stack([np.full(len(tried), height[new]), between, height[tried]])
            for other in tried[valley_size(profile) <= _VALLEY_TOLERANCE]:
                if part[other] != part[new]:
                    edges.append((new, other))
                    part[part == part[new]] = part[other]
            untried = untried[part[untried] != part[new]]
            batch = _PAIRS_AT_ONCE
    first, second = order[np.array(edges, np.int64).reshape(-1, 2).T]
    return first, second


def valley_size(log_profiles: Floats) -> Floats:
    """Fill each row's dips as water would; return the largest pool over the filled row's sum."""
    profiles = np.exp(log_profiles - log_profiles.max(axis=1, keepdims=True))
    from_right = np.maximum.accumulate(profiles[:, ::-1], axis=1)[:, ::-1]
    filled = np.minimum(np.maximum.accumulate(profiles, axis=1), from_right)
    water = np.cumsum(filled - profiles, axis=1)
    before_pool = np.maximum.accumulate(np.where(filled == profiles, water, 0), axis=1)
    return (water - before_pool).max(axis=1) / filled.sum(axis=1)
