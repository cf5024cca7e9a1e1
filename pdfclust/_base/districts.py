"""A near point for each row, in a time that hardly depends on the number of points.

The points are grouped into *districts* by k-means. A row meets the districts' centres first, and
then the points of the nearest few, in single precision. A row on a point always finds it.
"""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, Singles
from .compiled import jit_inner, jit_vectorised, plain

# Runs are padded to a multiple of this many points, and loops take this many axes at a time.
_LANES = 16
_AXES_AT_ONCE = 4
# In radii of the points. A row beyond this is moved in, or all points would seem equally far.
_FARTHEST = 1e2
# Where padding lies: beyond any row, with a square that is still finite.
_NOWHERE = 1e15


class _Runs(NamedTuple):
    """Runs of points, each measured from an origin of its own, as compiled code takes them."""

    origin: Floats  # (runs, axes)
    start: Ints  # (runs + 1,) of each one's slots
    packed: Singles  # (axes, slots)
    point: Ints  # in each slot
    mask: np.int32  # the bits that a place in the longest run takes

    @classmethod
    def of(cls, points: Floats, run: Ints, origin: Floats) -> _Runs:
        sizes = np.bincount(run, minlength=len(origin))
        lengths = np.maximum(-(-sizes // _LANES), 1) * _LANES
        start = np.r_[0, np.cumsum(lengths)]
        order = np.argsort(run, kind="stable")
        slot = np.arange(len(run)) + (start[1:] - lengths - np.cumsum(sizes) + sizes)[run[order]]
        n_axes = points.shape[1]
        packed = np.zeros((math.ceil(n_axes / _AXES_AT_ONCE) * _AXES_AT_ONCE, start[-1]), "f4")
        packed[0] = _NOWHERE
        packed[:n_axes, slot] = (points - origin[run])[order].T
        point = np.zeros(start[-1], np.int64)
        point[slot] = order
        mask = np.int32((1 << int(lengths.max() - 1).bit_length()) - 1)
        return cls(plain(origin), start, packed, point, mask)


class Districts:
    """The search, ready for any number of rows and threads."""

    def __init__(self, points: Floats, centres: Floats, n_visits: int) -> None:
        self.points = plain(points)
        self.middle = np.median(centres, axis=0)
        self.radius = float(np.abs(points - self.middle).max()) or 1.0
        self.n_visits = min(n_visits, len(centres))
        scaled = self._scaled(centres)
        self.centres = _Runs.of(scaled, np.zeros(len(centres), np.int64), 0 * scaled[:1])
        offsets = self._scaled(points)
        self.district = self._route(offsets, 1)[0][:, 0]
        self.members = _Runs.of(offsets, self.district, scaled) if n_visits else self.centres

    def nearest(self, rows: Floats, skipped: Ints | None = None) -> tuple[Ints, Floats]:
        """A near point of each row, other than the one `skipped`, and its squared distance."""
        offsets = self._scaled(rows)
        visits, floors = self._route(offsets, self.n_visits)
        # Rows of one district go together, so that its points stay in the cache.
        order = np.argsort(visits[:, 0].astype(np.int16), kind="stable")
        skipped = np.empty(0, np.int64) if skipped is None else skipped
        found = np.empty(len(rows), np.int64)
        squares = np.empty(len(rows))
        _visit(self.members, offsets, order, visits, floors, skipped, found)
        _measure(self.points, plain(rows), found, squares)
        return found, squares

    def _scaled(self, rows: Floats) -> Floats:
        return plain((rows - self.middle) / self.radius)

    def _route(self, offsets: Floats, n_visits: int) -> tuple[Ints, Floats]:
        visits = np.empty((len(offsets), n_visits), np.int64)
        floors = np.empty((len(offsets), n_visits))
        _route(self.centres, offsets, visits, floors)
        return visits, floors


def find_centres(points: Floats, n_districts: int, n_rounds: int) -> Floats:
    """k-means, from points evenly spaced in their own order."""
    centres = points[(2 * np.arange(n_districts) + 1) * len(points) // (2 * n_districts)]
    for _ in range(n_rounds if n_districts > 1 else 0):
        district = Districts(points, centres, 0).district
        sizes = np.bincount(district)
        order = np.argsort(district.astype(np.int16), kind="stable")
        held = sizes[sizes > 0]
        centres = np.add.reduceat(points[order], np.cumsum(held) - held) / held[:, None]
    return centres


@jit_vectorised
def _route(centres: _Runs, offsets: Floats, visits: Ints, floors: Floats) -> None:
    """Write each row's nearest districts, and a floor under the squares to each one's points."""
    _, _, packed, point, mask = centres
    query = np.zeros(len(packed), np.float32)
    scanned = np.empty(len(point), np.float32)
    first = np.uint64(0)
    stop = np.uint64(len(point))
    for row in range(len(offsets)):
        farthest = _FARTHEST
        for axis in range(offsets.shape[1]):
            farthest = max(farthest, abs(offsets[row, axis]))
        for axis in range(offsets.shape[1]):
            offsets[row, axis] *= _FARTHEST / farthest if farthest > _FARTHEST else 1.0
            query[axis] = offsets[row, axis]
        _scan(packed, query, first, stop, scanned)
        to_own = 0.0
        for visit in range(visits.shape[1]):
            # An overflow must not pick the padding, which is no district.
            district = visits[row, visit] = point[_least(scanned, first, stop, mask) & mask]
            to_centre = math.sqrt(scanned[district])
            to_own = to_own if visit else to_centre
            # Its points lie beyond the plane that is midway between the two centres.
            floors[row, visit] = (to_centre - to_own) ** 2 / 4
            scanned[district] = np.inf


@jit_vectorised
def _visit(
    members: _Runs,
    offsets: Floats,
    order: Ints,
    visits: Ints,
    floors: Floats,
    skipped: Ints,
    found: Ints,
) -> None:
    origin, start, packed, point, mask = members
    query = np.zeros(len(packed), np.float32)
    scanned = np.empty(len(point), np.float32)
    for row in order:
        best = np.inf
        found[row] = 0
        for visit in range(visits.shape[1]):
            if floors[row, visit] > best:
                break
            district = visits[row, visit]
            first = np.uint64(start[district])
            stop = np.uint64(start[district + 1])
            for axis in range(offsets.shape[1]):
                query[axis] = offsets[row, axis] - origin[district, axis]
            _scan(packed, query, first, stop, scanned)
            for _ in range(2):
                slot = start[district] + (_least(scanned, first, stop, mask) & mask)
                if not len(skipped) or point[slot] != skipped[row]:
                    break
                scanned[slot] = np.inf
            if scanned[slot] < best:
                best = scanned[slot]
                found[row] = point[slot]


@jit_inner
def _scan(
    packed: Singles, query: Singles, first: np.uint64, stop: np.uint64, scanned: Singles
) -> None:
    # Unsigned positions spare the check for negative ones, which would prevent SIMD.
    for axis in range(0, len(query), _AXES_AT_ONCE):
        x0 = query[axis]
        x1 = query[axis + 1]
        x2 = query[axis + 2]
        x3 = query[axis + 3]
        for slot in range(first, stop):
            d0 = packed[axis, slot] - x0
            d1 = packed[axis + 1, slot] - x1
            d2 = packed[axis + 2, slot] - x2
            d3 = packed[axis + 3, slot] - x3
            so_far = scanned[slot] if axis else np.float32(0)
            scanned[slot] = so_far + d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3


@jit_inner
def _least(squares: Singles, first: np.uint64, stop: np.uint64, mask: np.int32) -> np.int32:
    """The least square's bits, the last of which give way to its place in the run."""
    # Squares sort as their bits do, and only an integer minimum is vectorised.
    least = np.int32(2**31 - 1)
    kept = np.int32(~mask)
    for place in range(stop - first):
        bits = np.float32(squares[first + place]).view(np.int32)
        key = np.int32(bits & kept | np.int32(place))
        least = key if key < least else least
    return least


@jit_vectorised
def _measure(points: Floats, rows: Floats, found: Ints, squares: Floats) -> None:
    for row in range(len(rows)):
        total = 0.0
        for axis in range(rows.shape[1]):
            total += (rows[row, axis] - points[found[row], axis]) ** 2
        squares[row] = total
