"""Every point's nearest others: by a k-d tree with few axes, and by matrix products with many.

The products are in single precision, and only shortlist. In a large sample, each district meets
just those nearest to its points, which misses a few neighbours and keeps the time linear.
"""

import math
from collections.abc import Iterator

import numpy as np

from .arrays import Floats, Ints, Singles
from .compiled import jit_inner, jit_vectorised, plain
from .districts import Districts, find_centres
from .kdtree import build_tree, nearest

# From this many axes, a tree's boxes exclude too little to pay.
_MANY_AXES = 11
# Each point is compared with about this many others.
_CANDIDATES = 2400
# Rows of one product, which then stays in the cache.
_PRODUCT_ROWS = 128
# Points in a district, and the rounds of k-means that keep small clusters whole.
_DISTRICT_SIZE = 60
_ROUNDS = 5
# The least of each lane bounds the search.
_LANES = 64


def find_nearest_others(points: Floats, k: int) -> tuple[Ints, Floats]:
    """Each point's `k` nearest others and their squared distances, nearest first. One thread."""
    points = plain(points)
    others = np.empty((len(points), k), np.int64)
    squares = np.empty((len(points), k))
    if points.shape[1] < _MANY_AXES or len(points) < 4 * _LANES or 2 * k > _LANES:
        tree = build_tree(points)
        found, near = nearest(tree, tree.coordinates.T, k + 1, n_jobs=1)  # in cache-friendly order
        others[tree.order] = found[:, 1:]
        squares[tree.order] = near[:, 1:]
        return others, squares
    singles = _as_singles(points)
    for members, candidates in _meetings(points, singles):
        # Measured from among the members, or the lengths' rounding would drown their distances.
        theirs = singles.take(candidates, axis=0) - singles[members[len(members) // 2]]
        lengths = np.einsum("ij,ij->i", theirs, theirs)
        for start in range(0, len(members), _PRODUCT_ROWS):
            own = slice(start, min(start + _PRODUCT_ROWS, len(members)))
            products = (-2 * theirs[own]) @ theirs.T
            _select(points, members[own], candidates, products, lengths, others, squares)
    return others, squares


def _as_singles(points: Floats) -> Singles:
    offsets = points - np.median(points[:: len(points) // 50], axis=0)
    return (offsets / (np.abs(offsets).max() or 1.0) * 1e6).astype(np.float32)


def _meetings(points: Floats, singles: Singles) -> Iterator[tuple[Ints, Ints]]:
    """The points of each district, and those that they are compared with, themselves first."""
    if len(points) <= 1.25 * _CANDIDATES:
        yield np.arange(len(points)), np.arange(len(points))
        return
    n_districts = min(len(points) // _DISTRICT_SIZE, 3 * math.isqrt(len(points)))
    district = Districts(points, find_centres(points, n_districts, _ROUNDS), 0).district
    sizes = np.bincount(district)
    sizes = sizes[sizes > 0]
    order = np.argsort(district, kind="stable")
    members = np.split(order, np.cumsum(sizes)[:-1])
    sums = np.add.reduceat(singles[order], np.cumsum(sizes) - sizes)
    centres = sums / sizes[:, None].astype(np.float32)
    for number, own in enumerate(members):
        others = centres - centres[number]
        leaning = (singles[own] - centres[number]) @ others.T
        # How much farther than its own centre each other one is, for the member that is nearest.
        detour = (others**2).sum(axis=1) - 2 * leaning.max(axis=0)
        detour[number] = -np.inf
        rising = np.argsort(detour, kind="stable")
        n_met = max(np.searchsorted(np.cumsum(sizes[rising]), _CANDIDATES) + 1, 3)
        yield own, np.concatenate([members[other] for other in rising[:n_met]])


@jit_vectorised
def _select(
    points: Floats,
    members: Ints,
    candidates: Ints,
    products: Singles,
    lengths: Singles,
    others: Ints,
    squares: Floats,
) -> None:
    """Shortlist by the products, which with the lengths rank as squares do; then measure."""
    k = others.shape[1]
    n_candidates = len(candidates)
    least = np.empty(_LANES, np.float32)
    n_within = np.empty(_LANES, np.int32)
    shortlist = np.empty(n_candidates, np.int64)
    exact = np.empty(n_candidates)
    for row in range(len(members)):
        member = members[row]
        for lane in range(_LANES):
            least[lane] = np.inf
            n_within[lane] = 0
        # Unsigned positions spare the check for negative ones, which would prevent SIMD.
        for first in range(np.uint64(0), np.uint64(n_candidates), np.uint64(_LANES)):
            for lane in range(np.uint64(min(_LANES, n_candidates - int(first)))):
                rough = products[row, first + lane] + lengths[first + lane]
                least[lane] = rough if rough < least[lane] else least[lane]
        # At least k + 1 lanes have a candidate within the bound; one is the member itself.
        for other in range(_LANES):
            theirs = least[other]
            for lane in range(_LANES):
                n_within[lane] += theirs <= least[lane]
        bound = np.float32(np.inf)
        for lane in range(_LANES):
            bound = least[lane] if (n_within[lane] > k) & (least[lane] < bound) else bound

        n_listed = np.uint64(0)
        for lane in range(np.uint64(_LANES)):
            stop = np.uint64(n_candidates if least[lane] <= bound else 0)
            for place in range(lane, stop, np.uint64(_LANES)):
                shortlist[n_listed] = candidates[place]
                is_near = products[row, place] + lengths[place] <= bound
                n_listed += np.uint64(is_near & (candidates[place] != member))
        for place in range(n_listed):
            square = 0.0
            for axis in range(points.shape[1]):
                square += (points[shortlist[place], axis] - points[member, axis]) ** 2
            exact[place] = square
        _keep_nearest(shortlist[:n_listed], exact, others[member], squares[member])


@jit_inner
def _keep_nearest(listed: Ints, exact: Floats, others: Ints, squares: Floats) -> None:
    n_held = 0
    for place in range(len(listed)):
        if n_held < len(others) or exact[place] < squares[n_held - 1]:
            slot = min(n_held, len(others) - 1)
            n_held = slot + 1
            while slot and squares[slot - 1] > exact[place]:
                squares[slot] = squares[slot - 1]
                others[slot] = others[slot - 1]
                slot -= 1
            squares[slot] = exact[place]
            others[slot] = listed[place]
