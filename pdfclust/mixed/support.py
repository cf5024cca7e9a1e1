"""The values that discrete columns can take, and sums of a kernel over those values."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.columns import Column
from .._base.weights import as_frequencies
from ..density.kernels import Kernel

# A kernel wider than this many steps has a sum that equals its integral to about 1e-5.
_WIDE = 16.0
# Rows whose kernels are tabulated at a time.
_BATCH = 4096


class Support(NamedTuple):
    """A discrete column's values: the integers `low` to `high`, and for counts those beyond.

    An end that many rows sit on, with none past it, is a real bound, such as 0 for a count. So
    the estimate beyond an end is divided by the number of rows on it.
    """

    low: float
    high: float
    below: float
    above: float
    is_open: bool  # whether values beyond the ends share in the total probability

    def discount(self, z: Floats) -> Floats:
        """The factor on the estimate at each value."""
        return np.where(z < self.low, self.below, np.where(z > self.high, self.above, 1.0))

    def share(self, z: Floats) -> Floats:
        """The factor with which each value counts in the total."""
        return self.discount(z) * (self.is_open | ((z >= self.low) & (z <= self.high)))

    def kernel_totals(self, centres: Floats, widths: Floats | float, kernel: Kernel) -> Floats:
        """For each centre, the sum over all z of share(z) K((z - centre) / width) / width."""
        widths = np.broadcast_to(widths, centres.shape)
        under = kernel.cdf((self.low - 0.5 - centres) / widths)
        over = kernel.cdf((centres - self.high - 0.5) / widths)
        totals = 1 - under - over + self.is_open * (self.below * under + self.above * over)
        narrow = np.flatnonzero(widths < _WIDE)
        for start in range(0, len(narrow), _BATCH):
            rows = narrow[start : start + _BATCH]
            centre = centres[rows, None]
            width = widths[rows, None]
            reach = np.ceil(kernel.reach * width.max()) + 1
            z = np.rint(centre) + np.arange(-reach, reach + 1)
            totals[rows] = (self.share(z) * kernel.pdf((z - centre) / width) / width).sum(axis=1)
        return totals


def find_supports(
    values: Floats, columns: tuple[Column, ...], weights: Floats
) -> dict[int, Support]:
    """The support of each discrete column, by position."""
    counts = as_frequencies(weights)
    supports = {}
    rare = 1 / (counts.sum() + 1)
    for position, column in enumerate(columns):
        if column.kind == "integer":
            z = values[:, position]
            ends = z[counts > 0].min(), z[counts > 0].max()
            below, above = (1 / max(counts[z == end].sum(), 1) for end in ends)
            supports[position] = Support(*ends, below, above, True)
        elif column.is_discrete:
            n_levels = 2 if column.levels is None else len(column.levels)
            supports[position] = Support(0, n_levels - 1, rare, rare, False)
    return supports


def log_discount(values: Floats, supports: dict[int, Support]) -> Floats:
    """The log of each row's factor for values beyond the ends, and for unseen levels."""
    total = np.zeros(len(values))
    for position, support in supports.items():
        total += np.log(support.discount(values[:, position]))
    return total
