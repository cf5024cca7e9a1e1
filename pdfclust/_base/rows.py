"""Equal rows, found in an order that depends on the values alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Ints


def group_rows(values: Floats, key: NDArray[Any] | None = None) -> tuple[Ints, Ints]:
    """Return one row number per distinct row, and the distinct row that each row is.

    Distinct rows are sorted by `key`, a function of the row (the first column by default), and
    then by value. A key with few ties spares most of that second, slow sort.
    """
    key = values[:, 0] if key is None else key
    order = np.argsort(key)
    ordered_key = key[order]
    is_first = np.r_[True, ordered_key[1:] != ordered_key[:-1]]
    if not is_first.all():
        tied = np.flatnonzero(~is_first)
        differs = _differ(values, order[tied], order[tied - 1])
        if differs.any():
            run = np.cumsum(is_first)
            mixed = np.flatnonzero(np.isin(run, run[tied[differs]], kind="table"))
            rows = order[mixed]
            order[mixed] = rows[np.lexsort([*values[rows].T[::-1], run[mixed]])]
            is_first[tied] = _differ(values, order[tied], order[tied - 1])
    group = np.empty(len(order), np.int64)
    group[order] = np.cumsum(is_first) - 1
    return order[is_first], group


def _differ(values: Floats, some: Ints, others: Ints) -> NDArray[np.bool_]:
    differs = np.zeros(len(some), bool)
    for column in values.T:
        differs |= column[some] != column[others]
    return differs
