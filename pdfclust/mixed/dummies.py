"""Dummy coding, which gives nominal columns the order that noise and kernels need."""

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.columns import UNSEEN, Column

#: Each level is a dimension of its own, so more would be slow, and is usually an identifier.
MAX_LEVELS = 256


def dummy_code(values: Floats, columns: tuple[Column, ...]) -> Floats:
    """Replace each nominal column by its dummies. An unseen level is equally far from all."""
    parts = []
    for codes, column in zip(values.T, columns, strict=True):
        if column.kind != "nominal":
            parts.append(codes[:, None])
        elif count_dummies(column) == 1:
            parts.append(np.where(codes == UNSEEN, 0.5, codes)[:, None])
        else:
            parts.append(codes[:, None] == np.arange(count_dummies(column)))
    return np.hstack(parts, dtype=np.float64)


def count_dummies(column: Column) -> int:
    """One per level, so that no level is special; a single one tells two levels apart."""
    n_levels = len(column.levels or ()) if column.kind == "nominal" else 1
    if n_levels > MAX_LEVELS:
        raise ValueError(
            f"Column {column.name!r} has {n_levels} levels, past the limit of {MAX_LEVELS}. Drop "
            "it if it is an identifier, or merge its rare levels."
        )
    return n_levels if n_levels > 2 else 1


def owners(columns: tuple[Column, ...]) -> Ints:
    """For each dummy-coded column, the position of the column that it comes from."""
    return np.repeat(np.arange(len(columns)), [count_dummies(column) for column in columns])


def coded_bandwidth(bandwidth: Floats, columns: tuple[Column, ...]) -> Floats:
    """Spread one bandwidth per column over the dummies, such that two levels are a step apart."""
    owner = owners(columns)
    return bandwidth[owner] * np.where(np.bincount(owner)[owner] > 1, np.sqrt(2), 1)
