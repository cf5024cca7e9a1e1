"""Each column on its own: how far it is bent, its usual range, and the unit that it gets."""

import numpy as np

from ..._base.arrays import Bools, Floats, Ints
from ..._base.compiled import plain
from ..._base.views import columns_as_rows
from ..space import Space
from .constants import Guard, Tuning
from .ordering import members_of_shapes

# A gap is compared with the span of this many values on either side.
_GAP_SIDE = 10
# With more values than this, at least one at either end is in the tail.
_FEWEST_WITH_TAILS = 8


def sort_columns(points: Floats) -> Floats:
    """The sorted columns, one to a row."""
    ordered = columns_as_rows(points, slice(None))
    ordered.sort(axis=1)
    return ordered


def count_tails(ordered: Floats, tuning: Tuning) -> Ints:
    """How many values at either end of each sorted column lie outside its usual range.

    Values equal to the median do not count, or a sparse column would be scaled by the least of its
    other values, and the rest would stand out as a cluster.
    """
    n_points = ordered.shape[1]
    median = ordered[:, [(n_points - 1) // 2, n_points // 2]].mean(axis=1, keepdims=True)
    n_varied = (ordered != median).sum(axis=1)
    n_in_tail = (tuning.tail_share * (n_varied + 1)).astype(np.int64)
    return n_in_tail.clip(int(n_points > _FEWEST_WITH_TAILS))


def bend_columns(space: Space, numbers: Floats, is_free: Bools, tuning: Tuning) -> Space:
    """Compress the long side of each skewed column, and draw in every column's remote values.

    A skewed column becomes logarithmic from its typical distance from its dense end. Neither its
    origin nor its sign matters. `numbers` are rows in `space`, which is still straight. Only
    the columns that are free change: the others have units in common.
    """
    ordered = sort_columns(numbers)
    ordered = _winsorised(ordered, count_tails(ordered, tuning))
    centred = ordered - ordered.mean(axis=1, keepdims=True)
    centred /= np.abs(centred).max(axis=1, keepdims=True).clip(1e-300)
    squares = centred * centred
    skew = (squares * centred).mean(axis=1) / squares.mean(axis=1).clip(1e-200) ** 1.5
    extent = (np.abs(skew) / tuning.skew_onset - 1).clip(0, 1) * is_free

    origin = np.zeros(len(ordered))
    bend = np.zeros(len(ordered))
    for column in np.flatnonzero(extent):
        origin[column] = ordered[column, 0 if skew[column] > 0 else -1]
        distances = np.abs(ordered[column] - origin[column])
        bend[column] = extent[column] / np.median(distances[distances > 0])
    usual = ordered[:, [0, -1]] - origin[:, None]
    is_bent = bend > 0
    usual[is_bent] = np.arcsinh(bend[is_bent, None] * usual[is_bent]) / bend[is_bent, None]
    # Where nearly all values are equal, the column's scale is all that there is to go by.
    is_flat = usual[:, 0] == usual[:, 1]
    usual[is_flat] += [-2, 2]
    usual[~is_free] = [-np.inf, np.inf]
    return space._replace(centre=space.centre + origin * space.scale, bend=bend, usual=plain(usual))


def largest_compression(space: Space) -> float:
    """The most that bending shortens a step, within the columns' usual ranges."""
    is_bent = space.bend > 0
    return float(np.cosh(space.bend[is_bent, None] * space.usual[is_bent]).max(initial=1))


def measure_ranges(features: Floats, n_in_tail: Ints, shape: Ints) -> tuple[Floats, Floats]:
    """The length of each column's usual range, and the share of it that is not plainly empty.

    Beside the deviation, a range favours columns that hold groups over those with long tails. The
    numbers of one `shape`, unless that is -1, share the range of the one with the most in it.
    """
    ordered = _winsorised(sort_columns(features), n_in_tail)
    n_points = ordered.shape[1]
    length = ordered[:, -1] - ordered[:, 0]
    occupied = np.ones(len(length))
    side = min(_GAP_SIDE, n_points // 2 - 1)
    if side >= 4:
        spans = ordered[:, side:] - ordered[:, :-side]
        beside = np.maximum(spans[:, : -side - 1], spans[:, side + 1 :])
        gaps = np.diff(ordered[:, side:-side], axis=1)
        is_empty = (gaps > Guard.empty_stretch * beside) & (beside > 0)
        empty_share = (gaps * is_empty).sum(axis=1) / length.clip(1e-300)
        # A column that is mostly gaps is a row of groups, and the length of one is its unit.
        n_stretches = 1 + is_empty.sum(axis=1)
        occupied = (1 - empty_share).clip(1e-6) / n_stretches ** (4 * empty_share - 2).clip(0, 1)
    length = np.where(length > 0, length, np.ptp(features, axis=0))
    for own in members_of_shapes(shape):
        widest = own[np.argmax(length[own] * occupied[own])]
        length[own] = length[widest]
        occupied[own] = occupied[widest]
    return np.where(length > 0, length, 1.0), occupied


def _winsorised(ordered: Floats, n_in_tail: Ints) -> Floats:
    """The sorted columns, with their tails moved in."""
    column = np.arange(len(ordered))
    low = ordered[column, n_in_tail, None]
    high = ordered[column, -1 - n_in_tail, None]
    return ordered.clip(low, high)
