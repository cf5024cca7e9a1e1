"""A balanced k-d tree with large leaves, and exact nearest-neighbour search in it."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints
from .compiled import jit, jit_vectorised, plain
from .threads import run_chunks


class KDTree(NamedTuple):
    """Node i has children 2i + 1 and 2i + 2; the last half of the nodes are leaves."""

    coordinates: Floats  # (columns, points) in tree order, so that a leaf is scanned with SIMD
    order: Ints  # the original position of each point
    start: Ints  # node i holds the points start[i]:stop[i]
    stop: Ints
    lower: Floats  # (nodes, columns) bounding boxes
    upper: Floats


def build_tree(points: Floats, leaf_size: int | None = None) -> KDTree:
    """Halve the points along their widest column until at most `leaf_size` are left."""
    n_points, n_columns = points.shape
    # The more columns, the less a box excludes, and the more a long scan pays.
    leaf_size = leaf_size or min(12 * n_columns, 256)
    n_nodes = 2 ** (int(np.ceil(np.log2(max(n_points / leaf_size, 1)))) + 1) - 1
    order = np.arange(n_points)
    start = np.zeros(n_nodes, np.int64)
    stop = np.full(n_nodes, n_points)
    lower = np.full((n_nodes, n_columns), np.inf)
    upper = np.full((n_nodes, n_columns), -np.inf)
    _split_nodes(plain(points), order, start, stop, lower, upper)
    return KDTree(plain(points[order].T), order, start, stop, lower, upper)


@jit
def _split_nodes(
    points: Floats, order: Ints, start: Ints, stop: Ints, lower: Floats, upper: Floats
) -> None:
    for node in range(len(start)):
        for position in range(start[node], stop[node]):
            for j in range(points.shape[1]):
                lower[node, j] = min(lower[node, j], points[order[position], j])
                upper[node, j] = max(upper[node, j], points[order[position], j])
        if node >= len(start) // 2:
            continue
        axis = 0
        for j in range(points.shape[1]):
            if upper[node, j] - lower[node, j] > upper[node, axis] - lower[node, axis]:
                axis = j
        middle = (start[node] + stop[node]) // 2
        low = start[node]
        high = stop[node] - 1
        while low < high:  # quickselect
            pivot = points[order[middle], axis]
            left = low
            right = high
            while left <= right:
                while points[order[left], axis] < pivot:
                    left += 1
                while points[order[right], axis] > pivot:
                    right -= 1
                if left <= right:
                    order[left], order[right] = order[right], order[left]
                    left += 1
                    right -= 1
            if right < middle:
                low = left
            if middle < left:
                high = right
        start[2 * node + 1] = start[node]
        stop[2 * node + 1] = middle
        start[2 * node + 2] = middle
        stop[2 * node + 2] = stop[node]


def nearest(
    tree: KDTree, queries: Floats, k: int, n_jobs: int | None = None
) -> tuple[Ints, Floats]:
    """Return the `k` nearest points of each query and their squared distances, nearest first."""
    queries = plain(queries)
    found = np.empty((len(queries), k), np.int64)
    squares = np.empty((len(queries), k))

    def work(start: int, stop: int) -> None:
        _search(tree, queries[start:stop], found[start:stop], squares[start:stop])

    cost = 200 * (k + queries.shape[1] ** 2)
    run_chunks(work, len(queries), cost, n_jobs, "Finding neighbours")
    return found, squares


@jit_vectorised
def _search(tree: KDTree, queries: Floats, found: Ints, squares: Floats) -> None:
    """Depth first, the nearer child first. It is one function, as each helper adds compile time."""
    coordinates, order, start, stop, lower, upper = tree
    k = found.shape[1]
    one = np.uint64(1)
    first_leaf = len(start) // 2
    scanned = np.empty(len(order) // (first_leaf + 1) + 1)
    pending = np.empty(64, np.int64)
    pending_gap = np.empty(64)
    for row in range(len(queries)):
        held = 0
        bound = np.inf
        pending[0] = 0
        pending_gap[0] = 0.0
        depth = 1
        while depth:
            depth -= 1
            node = pending[depth]
            if pending_gap[depth] > bound:
                continue
            if node < first_leaf:
                left = 2 * node + 1
                left_gap = 0.0
                right_gap = 0.0
                for j in range(queries.shape[1]):
                    x = queries[row, j]
                    left_gap += max(lower[left, j] - x, x - upper[left, j], 0.0) ** 2
                    right_gap += max(lower[left + 1, j] - x, x - upper[left + 1, j], 0.0) ** 2
                right_first = right_gap < left_gap
                pending[depth] = left + 1 - right_first
                pending[depth + 1] = left + right_first
                pending_gap[depth] = max(left_gap, right_gap)
                pending_gap[depth + 1] = min(left_gap, right_gap)
                depth += 2
                continue
            # Unsigned positions spare the check for negative ones, which would prevent SIMD.
            first = np.uint64(start[node])
            size = np.uint64(stop[node] - start[node])
            for i in range(size):
                scanned[i] = 0.0
            # Four columns at a time, so that the sums are loaded and stored less often.
            n_grouped = queries.shape[1] // 4 * 4
            for j in range(0, n_grouped, 4):
                x0 = queries[row, j]
                x1 = queries[row, j + 1]
                x2 = queries[row, j + 2]
                x3 = queries[row, j + 3]
                for i in range(size):
                    scanned[i] += (
                        (coordinates[j, first + i] - x0) ** 2
                        + (coordinates[j + 1, first + i] - x1) ** 2
                        + (coordinates[j + 2, first + i] - x2) ** 2
                        + (coordinates[j + 3, first + i] - x3) ** 2
                    )
            for j in range(n_grouped, queries.shape[1]):
                x = queries[row, j]
                for i in range(size):
                    scanned[i] += (coordinates[j, first + i] - x) ** 2
            # Most leaves hold nothing closer, which a vectorised count shows soonest.
            n_closer = 0
            for i in range(size):
                n_closer += scanned[i] <= bound
            if not n_closer:
                continue
            for i in range(size):
                square = scanned[i]
                if square < bound or held < k:
                    slot = np.uint64(min(held, k - 1))
                    held = min(held + 1, k)
                    while slot and squares[row, slot - one] > square:
                        squares[row, slot] = squares[row, slot - one]
                        found[row, slot] = found[row, slot - one]
                        slot -= one
                    squares[row, slot] = square
                    found[row, slot] = order[first + i]
                    if held == k:
                        bound = squares[row, k - 1]
