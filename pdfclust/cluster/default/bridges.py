"""Edges that connect the separate parts of a graph where they come closest."""

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.compiled import jit_vectorised, plain

# Points tried when looking for the closest approach of unconnected parts.
_PROBES = 192


def find_bridges(points: Floats, part: Ints) -> tuple[Ints, Ints]:
    """Short edges that connect the parts: a spanning tree of some probes, then tightened."""
    members = np.argsort(part, kind="stable")
    bounds = np.r_[0, np.cumsum(np.bincount(part))]
    probes = np.union1d(bounds[:-1], np.arange(0, len(part), len(part) // _PROBES + 1))
    ends = np.empty((len(bounds) - 2, 2), np.int64)
    gap = np.full(len(probes), np.inf)
    source = np.zeros(len(probes), np.int64)
    _connect(plain(points[members]), part[members], bounds, probes, gap, source, ends)
    return plain(members[ends[:, 0]], np.int64), plain(members[ends[:, 1]], np.int64)


@jit_vectorised
def _square_distance(points: Floats, a: int, b: int) -> float:
    total = 0.0
    for j in range(points.shape[1]):
        total += (points[a, j] - points[b, j]) ** 2
    return total


@jit_vectorised
def _connect(
    points: Floats, part: Ints, bounds: Ints, probes: Ints, gap: Floats, source: Ints, ends: Ints
) -> None:
    # Prim's algorithm over whole parts; the points are sorted by part. A reached probe has gap -1.
    newest = 0
    for bridge in range(len(ends)):
        for p in range(len(probes)):
            if part[probes[p]] == newest:
                gap[p] = -1.0
                for q in range(len(probes)):
                    square = _square_distance(points, probes[p], probes[q])
                    if square < gap[q]:
                        gap[q] = square
                        source[q] = probes[p]
        best = -1
        for q in range(len(probes)):
            if gap[q] >= 0 and (best < 0 or gap[q] < gap[best]):
                best = q
        a = source[best]
        b = probes[best]
        shortest = gap[best]
        newest = part[b]
        for _ in range(4):  # each end in turn moves to its part's closest point to the other
            for other in range(bounds[part[a]], bounds[part[a] + 1]):
                square = _square_distance(points, other, b)
                if square < shortest:
                    a = other
                    shortest = square
            a, b = b, a
        ends[bridge, 0] = a
        ends[bridge, 1] = b
