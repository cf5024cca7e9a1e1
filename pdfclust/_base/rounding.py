"""Values that differ only by floating-point error, as 0.3 and 0.1 + 0.2 do."""

import numpy as np

from .arrays import Bools, Floats, Ints

# The error of a few operations in double precision, as a share of the value.
_DOUBLE_ERROR = 1e-14
# The same in single precision, through which many tables have passed.
_SINGLE_ERROR = 2.5e-7
# A difference keeps the error of its larger operands, here as a share of the column's range.
_CANCELLED_ERROR = 1e-10
# A gap that is more than this share of the mean gap is real, so dense values never run together.
_REAL_GAP = 1e-4
# Near ties are common if this share of up to this many rows have one.
_COMMON_SHARE = 0.01
_PROBED_ROWS = 2000


def without_common_noise(values: Floats) -> Floats:
    """`without_float_noise` where near ties are common, which spares most columns a sort."""
    some = np.sort(values[:: len(values) // _PROBED_ROWS + 1].T, axis=1)
    gaps = np.diff(some, axis=1)
    widest = np.fmax.reduce(gaps, axis=1, initial=0, keepdims=True)
    is_near = gaps <= _SINGLE_ERROR * np.abs(some[:, 1:]) + _CANCELLED_ERROR * widest
    is_common = is_near.sum(axis=1) > _COMMON_SHARE * some.shape[1]
    if len(values) < _PROBED_ROWS:
        is_common &= (is_near & (gaps > 0)).any(axis=1)
    return without_float_noise(values, np.flatnonzero(is_common))


def without_float_noise(values: Floats, positions: Ints | None = None) -> Floats:
    """The table with such values made equal, in these columns or all; the same array if none."""
    cleaned = values
    for position in range(values.shape[1]) if positions is None else positions:
        column = values[:, position]
        levels = np.unique(column)
        levels = levels[~np.isnan(levels)]
        is_noise = _are_noise(levels)
        if is_noise.any():
            kept = levels[np.r_[True, ~is_noise]]
            cleaned = values.copy() if cleaned is values else cleaned
            nearest = kept[np.searchsorted(kept, column, side="right") - 1]
            cleaned[:, position] = np.where(np.isnan(column), column, nearest)
    return cleaned


def _are_noise(levels: Floats) -> Bools:
    """Whether each gap between these rising values is a rounding error."""
    gaps = np.diff(levels)
    size = np.abs(levels[1:])
    if not len(gaps) or levels[-1] - levels[0] <= _DOUBLE_ERROR * abs(levels[0]):
        return np.ones(len(gaps), bool)
    n_remote = -(-len(levels) // 100) if len(levels) >= 10 else 0  # such as a code for no value
    extent = levels[-1 - n_remote] - levels[n_remote]
    # Only values that single precision can hold have its error: seconds since 1970 do not.
    with np.errstate(over="ignore"):
        is_single = levels.astype(np.float32) == levels
    error = np.where(is_single[1:] | is_single[:-1], _SINGLE_ERROR, _DOUBLE_ERROR)
    is_small = gaps <= _CANCELLED_ERROR * extent + error * size
    return is_small & (gaps <= _REAL_GAP * extent / len(levels))
