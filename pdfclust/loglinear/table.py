"""Frequency tables as labelled arrays."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from xarray import DataArray

from .._base.arrays import TableLike
from .._base.checks import check_table
from .._base.columns import Column, DiscreteFeatures, decode
from .grid import (
    CENTRED,
    MAX_CELLS,
    Axis,
    Bins,
    bins_by_position,
    count_cells,
    grid_positions,
    plan_axes,
)


def frequency_table(
    X: TableLike,
    bins: Bins = None,
    *,
    sample_weight: ArrayLike | None = None,
    discrete_features: DiscreteFeatures = "from_dtype",
    max_cells: int = MAX_CELLS,
) -> DataArray:
    """Count the rows in each cell of a grid.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_rows, n_columns)
        The rows to count.
    bins : int, list or dict, optional
        A number of bins for every continuous column; or, in a list with one entry per column or a
        dict by column name, a number of bins, the increasing cut points between them, or None.
        By default the width follows Scott's rule. The outer bins are always open.
    sample_weight : array-like of shape (n_rows,), optional
        How many times each row counts.
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        The columns whose levels enter the table as they are.
    max_cells : int, default=50000
        Automatic bins are widened to keep the table within this size.

    Returns
    -------
    xarray.DataArray with n_columns dimensions
        Dimensions are named after the columns, and labelled with levels or with intervals that
        include their left end.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"size": [1.0, 2.5, 3.0, 7.0], "kind": ["a", "b", "a", "a"]})
    >>> table = frequency_table(rows, bins={"size": [2.0]})
    >>> table.dims
    ('size', 'kind')
    >>> table.sel(kind="a").values
    array([1., 2.])
    """
    values, columns, weights = check_table(X, discrete_features, sample_weight)
    values = values[weights > 0]
    weights = weights[weights > 0]
    discrete = np.array([column.is_discrete for column in columns])
    axes = plan_axes(values, weights, discrete, bins_by_position(bins, columns), max_cells)
    shape = np.array([axis.size for axis in axes])
    counts = count_cells(grid_positions(values, axes), weights, shape, np.full(len(axes), CENTRED))
    labels = {c.name: _labels(axis, c) for axis, c in zip(axes, columns, strict=True)}
    return DataArray(counts.reshape(shape), labels, list(labels), "observed")


def _labels(axis: Axis, column: Column) -> Any:
    if axis.levels is None:
        return pd.IntervalIndex.from_breaks([-np.inf, *axis.centred_cuts(), np.inf], closed="left")
    return np.asarray(decode(axis.levels[:, None], (column,))[column.name])
