"""The cells into which a numeric response is cut, so that a conditional law is a row of masses."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from .._base.arrays import Floats, Ints
from .._base.columns import Column
from .._base.moments import quantiles
from ..density.kernels import KERNELS
from .lattice import LatticeKernel
from .support import find_supports

# Edges at this many quantiles resolve the bulk, and as many evenly spaced ones the tails and gaps.
_N_EDGES = 128
# An integer response with up to this many values gets a cell for each.
_MAX_INTEGERS = 512
# Bandwidths beyond the data that the cells reach; 3e-5 of the outermost kernel lies farther.
_MARGIN = 4.0
# In bandwidths, the edges that show the shape of a kernel.
_AROUND_A_PILE = np.linspace(-_MARGIN, _MARGIN, 17)[1:-1]


class Cells(NamedTuple):
    """Intervals that cover the response. Those of an integer response end at half-integers."""

    edges: Floats
    middles: Floats  # where the density is read; integers for an integer response
    discount: Floats  # below 1 beyond the observed ends of an integer response
    prior: Floats  # each cell's share of the training rows

    @property
    def sizes(self) -> Floats:
        """What turns the density at the middle of a cell into its probability."""
        return np.diff(self.edges) * self.discount

    def find(self, y: Floats) -> Ints:
        """The cell of each value."""
        return np.searchsorted(self.edges, y) - 1


def cells_for(y: Floats, weights: Floats, bandwidth: float, is_discrete: bool) -> Cells:
    """Cut up the range of `y`, widened by the reach of kernels of this bandwidth."""
    low = y.min() - _MARGIN * bandwidth
    high = y.max() + _MARGIN * bandwidth
    marks = quantiles(y, weights, np.linspace(0, 1, _N_EDGES))
    # Piles of equal values, and the ends, need edges around them for their kernels' shape.
    piles = np.unique(np.r_[marks[0], marks[1:][np.diff(marks) == 0], marks[-1]])
    around = np.add.outer(piles, _AROUND_A_PILE * bandwidth)
    edges = np.unique(np.r_[np.linspace(low, high, _N_EDGES), marks, around.ravel()])
    middles = (edges[1:] + edges[:-1]) / 2
    discount = np.ones(len(middles))
    if is_discrete:
        edges = _between_integers(edges, piles, low, high, is_count=bool(y.min() >= 0))
        middles = np.rint((edges[1:] + edges[:-1]) / 2)
        support = find_supports(y[:, None], (Column("y", "integer"),), weights)[0]
        discount = support.discount(middles)
    prior = np.bincount(np.searchsorted(edges, y) - 1, weights, len(middles)) / weights.sum()
    return Cells(edges, middles, discount, prior)


def _between_integers(
    edges: Floats, piles: Floats, low: float, high: float, is_count: bool
) -> Floats:
    """Edges at half-integers: around every integer if they are few, and always around a pile."""
    low = max(np.floor(low), 0) if is_count else np.floor(low)
    high = np.ceil(high)
    each = np.arange(low, high + 1) if high - low < _MAX_INTEGERS else np.rint(edges)
    integers = np.r_[each.clip(low, high), low, high]
    return np.union1d(integers - 0.5, np.r_[piles, high] + 0.5)


def kernel_masses(kernel: LatticeKernel, cells: Cells) -> tuple[sparse.csr_array, Floats]:
    """Which cell each training row is in, and how its response kernel spreads over all cells."""
    y = kernel.values[:, -1]
    cell = cells.find(kernel.values[:, -1])
    used, member_of = np.unique(cell, return_inverse=True)
    members = sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), member_of)))
    centres = np.bincount(cell, kernel.weights * y)[used] / np.bincount(cell, kernel.weights)[used]
    spread = np.diff(special.ndtr((cells.edges - centres[:, None]) / kernel.bandwidth[-1]))
    if kernel.columns[-1].is_discrete:
        z = (cells.middles - centres[:, None]) / kernel.bandwidth[-1]
        single = np.diff(cells.edges) == 1  # the cell holds one integer
        spread[:, single] = KERNELS["gaussian"].pdf(z[:, single]) / kernel.bandwidth[-1]
    spread *= cells.discount
    return members, spread / spread.sum(axis=1, keepdims=True)
