"""The compiled loops behind `kernels.py`. They call each other, so they share one file.

Coordinates are in bandwidths. A term is held as its depth, minus its base-2 logarithm, and a
running sum as (depth, total), standing for total * 2^-depth. Depths are never negative.
"""

import math
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.compiled import jit_inner, jit_vectorised

T7 = 1
EPANECHNIKOV = 2

# Centres handled at a time: their coordinates and the scratch rows stay in the level-1 cache.
BLOCK = 512
# Terms this many halvings below the largest add nothing; the cap keeps 2^-depth a normal float.
_NEGLIGIBLE = 900.0
# Leaves are opened in bands of this depth; a finer order would cost more than it saves.
_BAND = 1.5
_HALF_LOG2_E = 0.5 / math.log(2)
# 2^-r on [-1/2, 1/2] to rounding error, highest power first.
_EXP2 = tuple(
    np.polynomial.Chebyshev.interpolate(lambda r: np.exp2(-r), 10, (-0.5, 0.5))
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
)
_FRACTION_BITS = (1 << 52) - 1
_BITS_OF_ONE = 1023 << 52
_BITS_OF_INFINITY = 2047 << 52
# Less a whole number n, this has the exponent of 2^-n in its low bits. A cast would be far slower.
_EXPONENT_IN_LOW_BITS = 2.0**52 + 1023


class Centres(NamedTuple):
    """Kernel centres, column by column so that a block is scanned with SIMD."""

    coordinates: Floats  # (columns, centres)
    depth: Floats  # of each kernel's peak, below the highest
    sharpness: Floats  # 1 / factor^2


class Leaves(NamedTuple):
    """Runs of at most `BLOCK` neighbouring centres, and what bounds their terms."""

    edges: Ints  # leaf i holds the centres edges[i]:edges[i + 1]
    lower: Floats  # (columns, leaves) bounding boxes
    upper: Floats
    depth: Floats  # of the sum of the leaf's peaks, divided by BLOCK so that it is not negative
    sharpness: Floats  # of the leaf's widest kernel


@jit_inner
def _half_to_the(depth: float) -> float:
    """2^-depth by arithmetic alone, because a call to `exp` would stop a loop from using SIMD."""
    depth = depth if depth < _NEGLIGIBLE else _NEGLIGIBLE
    whole = np.rint(depth)
    r = depth - whole
    c = _EXP2
    upper = ((((c[0] * r + c[1]) * r + c[2]) * r + c[3]) * r + c[4]) * r + c[5]
    fraction = ((((upper * r + c[6]) * r + c[7]) * r + c[8]) * r + c[9]) * r + c[10]
    exponent = np.float64(_EXPONENT_IN_LOW_BITS - whole).view(np.int64)
    return fraction * np.int64(exponent << 52).view(np.float64)


@jit_vectorised
def _gaussian_depths(query: Floats, centres: Centres, start: int, stop: int, out: Floats) -> None:
    """Three columns at a time, so that the sums are loaded and stored less often."""
    coordinates, depth, sharpness = centres
    # Unsigned positions spare the check for negative ones, which would prevent SIMD.
    first = np.uint64(start)
    size = np.uint64(stop - start)
    last = len(query) - 1
    a = last // 3 * 3
    for j in range(0, a, 3):
        x = query[j]
        y = query[j + 1]
        z = query[j + 2]
        for i in range(size):
            square = out[i] if j else 0.0
            square += (coordinates[j, first + i] - x) ** 2
            square += (coordinates[j + 1, first + i] - y) ** 2
            out[i] = square + (coordinates[j + 2, first + i] - z) ** 2

    # Where fewer than three columns are left, the last stands in, and counts for nothing.
    b = min(a + 1, last)
    c = min(a + 2, last)
    has_b = float(b - a)
    has_c = float(c - b)
    x = query[a]
    y = query[b]
    z = query[c]
    for i in range(size):
        square = out[i] if a else 0.0
        square += (coordinates[a, first + i] - x) ** 2
        square += has_b * (coordinates[b, first + i] - y) ** 2
        square += has_c * (coordinates[c, first + i] - z) ** 2
        out[i] = depth[first + i] + _HALF_LOG2_E * sharpness[first + i] * square


@jit_vectorised
def _polynomial_depths(
    kernel: int, query: Floats, centres: Centres, start: int, stop: int, out: Floats, rest: Floats
) -> None:
    """Both other kernels are (1 + slope z^2)^power. A term is rest * 2^-out."""
    slope, power = (1 / 7, -4.0) if kernel == T7 else (-1.0, 1.0)
    size = stop - start
    depth = centres.depth[start:stop]
    sharpness = centres.sharpness[start:stop]
    for i in range(size):
        out[i] = depth[i]
        rest[i] = 1.0
    for j in range(len(query)):
        x = query[j]
        column = centres.coordinates[j, start:stop]
        for i in range(size):
            product = rest[i] * (1 + slope * sharpness[i] * (column[i] - x) * (column[i] - x))
            # Moving the binary exponent out at each step keeps any number of columns in range.
            bits = np.float64(product).view(np.int64)
            out[i] = out[i] - power * np.int32((bits >> 52) - 1023) if product > 0 else np.inf
            rest[i] = np.int64(bits & _FRACTION_BITS | _BITS_OF_ONE).view(np.float64)
    if kernel == T7:
        for i in range(size):
            rest[i] = 1 / (rest[i] * rest[i] * rest[i] * rest[i])


@jit_inner
def _least(depths: Floats, size: int) -> float:
    # Non-negative floats sort as their bits do, and only an integer minimum is vectorised.
    least = np.int64(_BITS_OF_INFINITY)
    for i in range(size):
        bits = np.float64(depths[i]).view(np.int64)
        least = bits if bits < least else least
    return np.int64(least).view(np.float64)


@jit_inner
def _add_block(
    kernel: int | None,
    query: Floats,
    centres: Centres,
    start: int,
    stop: int,
    scratch: Floats,
    depth: float,
    total: float,
) -> tuple[float, float]:
    """Add the terms start:stop to a running sum. `None` is the Gaussian, compiled on its own."""
    depths = scratch[0]
    rest = scratch[1]
    size = stop - start
    if kernel is None:
        _gaussian_depths(query, centres, start, stop, depths)
    else:
        _polynomial_depths(kernel, query, centres, start, stop, depths, rest)
    least = _least(depths, size)
    if least < depth:
        depth, total = least, total * _half_to_the(depth - least)
    if least - depth < _NEGLIGIBLE:
        for i in range(size):
            term = _half_to_the(depths[i] - depth)
            total += term if kernel is None else term * rest[i]
    return depth, total


@jit_vectorised
def sum_all(
    kernel: int | None, queries: Floats, centres: Centres, scratch: Floats, sums: Floats
) -> None:
    """Add every term to each query's running sum, a row of `sums`."""
    n_centres = len(centres.depth)
    for start in range(0, n_centres, BLOCK):
        stop = start + BLOCK if start + BLOCK < n_centres else n_centres
        for row in range(len(queries)):
            sums[row, 0], sums[row, 1] = _add_block(
                kernel, queries[row], centres, start, stop, scratch, sums[row, 0], sums[row, 1]
            )


@jit_vectorised
def sum_near(
    kernel: int | None,
    queries: Floats,
    centres: Centres,
    leaves: Leaves,
    rtol: float,
    scratch: Floats,
    sums: Floats,
) -> None:
    """Add leaves, greatest bound first, until the bounds of the rest are `rtol` of the sum."""
    n_leaves = len(leaves.depth)
    # A leaf adds no more than one kernel of its whole weight at its box's nearest point would.
    gaps = Centres(np.empty(leaves.lower.shape), leaves.depth, leaves.sharpness)
    origin = np.zeros(queries.shape[1])
    bounds = np.empty(n_leaves)
    rest = np.empty(n_leaves)
    for row in range(len(queries)):
        query = queries[row]
        for j in range(len(query)):
            x = query[j]
            lower = leaves.lower[j]
            upper = leaves.upper[j]
            gap = gaps.coordinates[j]
            for leaf in range(n_leaves):
                below = lower[leaf] - x
                above = x - upper[leaf]
                gap[leaf] = below if below > 0 else above if above > 0 else 0.0
        if kernel is None:
            _gaussian_depths(origin, gaps, 0, n_leaves, bounds)
        else:
            _polynomial_depths(kernel, origin, gaps, 0, n_leaves, bounds, rest)
        depth = np.inf
        total = 0.0
        least = _least(bounds, n_leaves)
        while least < np.inf:
            left = 0.0
            for leaf in range(n_leaves):
                term = _half_to_the(bounds[leaf] - least)
                left += term if kernel is None else term * rest[leaf]
            if least >= depth and BLOCK * left * _half_to_the(least - depth) <= rtol * total:
                break
            for leaf in range(n_leaves):
                if bounds[leaf] - least <= _BAND:
                    start = leaves.edges[leaf]
                    stop = leaves.edges[leaf + 1]
                    bounds[leaf] = np.inf
                    depth, total = _add_block(
                        kernel, query, centres, start, stop, scratch, depth, total
                    )
            least = _least(bounds, n_leaves)
        sums[row, 0] = depth
        sums[row, 1] = total


@jit_vectorised
def gaussian_shares(
    queries: Floats, centres: Centres, own: Ints, own_depth: Floats, shares: Floats, sums: Floats
) -> None:
    """Write each term's share of its query's sum. Centre `own[row]`, if any, has `own_depth`."""
    n_centres = len(centres.depth)
    for row in range(len(queries)):
        terms = shares[row]
        for start in range(0, n_centres, BLOCK):
            stop = start + BLOCK if start + BLOCK < n_centres else n_centres
            _gaussian_depths(queries[row], centres, start, stop, terms[start:stop])
        if len(own):
            terms[own[row]] = own_depth[row]
        depth = _least(terms, n_centres)
        total = 0.0
        for i in range(n_centres):
            # Cutting to 0 keeps later products away from subnormal numbers, which are slow.
            terms[i] = _half_to_the(terms[i] - depth) if terms[i] - depth < _NEGLIGIBLE / 4 else 0.0
            total += terms[i]
        for i in range(n_centres):
            terms[i] *= 1 / total
        sums[row, 0] = depth
        sums[row, 1] = total
