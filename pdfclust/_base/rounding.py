"""Values that differ only by floating-point error, as 0.3 and 0.1 + 0.2 do."""

import numpy as np

from .arrays import Bools, Floats

# The error of a few operations in double precision, as a share of the value.
_DOUBLE_ERROR = 1e-14
# The same in single precision, through which many tables have passed.
_SINGLE_ERROR = 2.5e-7
# A difference keeps the error of its larger operands, here as a share of the column's range.
_CANCELLED_ERROR = 1e-10
# A gap that is more than this share of the mean gap is real, so dense values never run together.
_REAL_GAP = 1e-4


def without_float_noise(values: Floats) -> Floats:
    """The table with such values made equal; the same array if it has none."""
    cleaned = values
    for position, column in enumerate(values.T):
        levels = np.unique(column)
        is_noise = _are_noise(levels)
        if is_noise.any():
            kept = levels[np.r_[True, ~is_noise]]
            cleaned = values.copy() if cleaned is values else cleaned
            cleaned[:, position] = kept[np.searchsorted(kept, column, side="right") - 1]
    return cleaned


def _are_noise(levels: Floats) -> Bools:
    """Whether each gap between these rising values is a rounding error."""
    gaps, size = np.diff(levels), np.abs(levels[1:])
    if levels[-1] - levels[0] <= _DOUBLE_ERROR * abs(levels[0]):
        return np.ones(len(gaps), bool)
    n_remote = -(-len(levels) // 100) if len(levels) >= 10 else 0  # such as a code for no value
    extent = levels[-1 - n_remote] - levels[n_remote]
    # Only values that single precision can hold have its error: seconds since 1970 do not.
    with np.errstate(over="ignore"):
        is_single = levels.astype(np.float32) == levels
    error = np.where(is_single[1:] | is_single[:-1], _SINGLE_ERROR, _DOUBLE_ERROR)
    is_small = gaps <= _CANCELLED_ERROR * extent + error * size
    return is_small & (gaps <= _REAL_GAP * extent / len(levels))
