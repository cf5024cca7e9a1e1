"""Columns whose type the file states, as numbers and as text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def is_text(kind: pa.DataType) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind))


def is_plain_number(kind: pa.DataType) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def measure_of(kind: pa.DataType) -> str | None:
    """What a temporal type measures. Each is read in seconds, whatever its unit."""
    if types.is_duration(kind):
        return "durations"
    if types.is_time(kind):
        return "times of day"
    if types.is_timestamp(kind) and kind.tz:
        return "dates with a time zone"
    return "dates" if types.is_timestamp(kind) or types.is_date(kind) else None


def is_quantity(kind: pa.DataType) -> bool:
    return is_plain_number(kind) or types.is_boolean(kind) or measure_of(kind) is not None


def as_floats(column: pa.Array) -> pa.Array:
    """A quantity as doubles, with NaN as null."""
    if types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    elif types.is_time(column.type):
        column = column.cast(pa.time64("ns"))
    if measure_of(column.type):
        # Whole seconds apart from the rest, so that every unit rounds alike.
        per_second = _PER_SECOND[column.type.unit]
        whole, rest = np.divmod(column.cast(pa.int64()).fill_null(0).to_numpy(), per_second)
        is_null = column.is_null().to_numpy(zero_copy_only=False)
        return pa.array(whole + rest / per_second, mask=is_null)
    if types.is_decimal(column.type):
        column = column.cast(pa.string())  # the direct cast does not give the nearest double
    floats = column.cast(pa.float64(), safe=False)
    is_nan = pc.is_nan(floats)
    return pc.if_else(is_nan, None, floats) if pc.any(is_nan).as_py() else floats


def as_text(column: pa.Array) -> pa.Array:
    """Text that does not depend on a unit of time. Nulls stay null."""
    if is_text(column.type):
        return column
    if types.is_duration(column.type) or isinstance(column.type, pa.ExtensionType):
        return pa.array(column.to_pandas().map(str, na_action="ignore"), pa.string())
    try:
        text = column.cast(pa.string())
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:  # lists, structs and raw bytes
        values = column.to_pylist()
        return pa.array([None if value is None else str(value) for value in values], pa.string())
    if measure_of(column.type):
        return pc.replace_substring_regex(text, r"(?:(\.\d*[1-9])|\.)0+(\D|$)", r"\1\2")
    return text
