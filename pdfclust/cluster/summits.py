"""The rows that `modes_` may have to show: the only values of the table that a model keeps."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .._base.arrays import Floats, Ints, Matrix
from .._base.compiled import plain
from .landscape import Landscape
from .sweep import falling_order


class Summits(NamedTuple):
    """The points that can be a cluster's peak, and the values other than 0 of their rows."""

    point: Ints  # rising
    summit: Ints  # for each value, its place in `point`
    column: Ints
    value: Floats

    @classmethod
    def of_rows(cls, point: Ints, rows: Any) -> Summits:
        entries = sparse.coo_array(rows)
        summit, column = np.array(entries.coords, np.int64)
        return cls(point, summit, column, plain(entries.data))

    def rows(self, points: Ints, n_columns: int) -> Floats:
        """The coded rows at some of the points."""
        shape = len(self.point), n_columns
        entries = sparse.csr_array((self.value, (self.summit, self.column)), shape)
        return entries[np.searchsorted(self.point, points)].toarray()


def rows_at_home(landscape: Landscape, point_of_row: Ints) -> Ints:
    """A training row for each point that is labelled with that point's basin, if there is one.

    A row with gaps may have been drawn into one basin, and yet be likelier in another.
    """
    basin = landscape.basins()
    is_home = basin[point_of_row[landscape.row]] == basin
    rising = falling_order(landscape.height)[::-1]
    rising = rising[is_home[rising]]
    highest = np.full(len(landscape.modes.seed), -1)
    highest[basin[rising]] = landscape.row[rising]
    return np.where(is_home | (highest[basin] < 0), landscape.row, highest[basin])


def find_summits(landscape: Landscape, row_height: Floats, values: Matrix) -> Summits:
    """The highest point of each mode's basin: under any cut, the peaks are among them.

    `values` has a row for each point. A gap takes the value of the next highest row of the basin.
    """
    basin = landscape.basins()
    falling = falling_order(row_height)
    highest = falling[np.unique(basin[falling], return_index=True)[1]]
    rows = values[highest]
    if not sparse.issparse(rows) and np.isnan(rows).any():
        by_height = pd.DataFrame(values[falling])
        highest_seen = by_height.groupby(basin[falling]).first()
        rows = highest_seen.fillna(by_height.bfill().iloc[0]).to_numpy()
    order = np.argsort(highest)
    return Summits.of_rows(highest[order], rows[order])
