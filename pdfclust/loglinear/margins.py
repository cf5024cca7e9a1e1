"""The margins that a hierarchical log-linear model keeps, and the cells that it can fill."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
lazy from scipy.optimize import linprog

from .._base.arrays import Bools, Floats, Ints
from .._base.checks import check_number

#: Shape (margins, cells): the total, among those of all margins, to which each cell adds.
MarginIndex = NDArray[np.uint32]

# 200 MB of index. One sweep over it takes about 0.1 s.
_MAX_INDEX_SIZE = 50_000_000
# 500 MB for the Gram matrix of the terms, and some seconds to factorise it.
_MAX_TERMS = 8000
# In linear algebra on a 0/1 design, rounding error lies far below this and true values far above.
_NEGLIGIBLE = 1e-6


def check_order(order: int, n_columns: int) -> None:
    """Raise unless a model of this order leaves some interaction out."""
    check_number("The interaction order", order, 1, integer=True)
    if order >= n_columns:
        raise ValueError(
            f"An interaction order of {order} needs at least {order + 1} columns, but there are "
            f"{n_columns} (n_features = {n_columns}): the model would only copy the table. Lower "
            "the order, or do without cell weights (interaction_order=None)."
        )


def index_margins(shape: Sequence[int], order: int) -> MarginIndex:
    """Index every margin over `order` axes of a table of this shape."""
    n_margins = math.comb(len(shape), order)
    n_cells = math.prod(shape)
    if n_margins * n_cells > _MAX_INDEX_SIZE:
        raise ValueError(
            f"A model of order {order} on {len(shape)} columns has {n_margins:,} margins of "
            f"{n_cells:,} cells, too many to fit. Lower the order, or use fewer columns or bins."
        )
    index = np.empty((n_margins, *shape), np.uint32)
    first = 0
    for margin, kept in enumerate(combinations(range(len(shape)), order)):
        sizes = [size if j in kept else 1 for j, size in enumerate(shape)]
        last = first + math.prod(sizes)
        index[margin] = np.arange(first, last, dtype=np.uint32).reshape(sizes)
        first = last
    return index.reshape(n_margins, n_cells)


def design_matrix(index: MarginIndex) -> sparse.csr_array:
    """One row per cell, and one 0/1 column for each total that some cell adds to."""
    n_margins, n_cells = index.shape
    totals = np.unique(index.T.ravel(), return_inverse=True)[1]
    return sparse.csr_array((np.ones(index.size), totals, np.arange(n_cells + 1) * n_margins))


def independent_columns(design: sparse.csr_array) -> Ints:
    """A largest set of linearly independent columns: one for each parameter of the model."""
    return _factorise(design)[1]


def find_support(counts: Floats, index: MarginIndex) -> Bools:
    """Mark the cells whose maximum-likelihood fit is positive.

    The others are those in an empty margin, and the empty cells that some direction of the
    parameters drives to 0 while it changes no occupied cell and raises no empty one. Solvers
    only creep towards such a fit, but a linear programme finds the cells at once.
    """
    occupied = counts > 0
    is_filled = np.zeros(index[-1, -1] + 1, bool)
    is_filled[index[:, occupied]] = True
    support = np.asarray(is_filled[index].all(axis=0))
    design = design_matrix(index[:, support])
    fixed = design[occupied[support]]
    # Only cells that move while the occupied ones stay are in doubt. Random directions, less the
    # part that the occupied cells feel, move all of those.
    factor, kept = _factorise(fixed)
    directions = np.random.default_rng(0).normal(size=(design.shape[1], 2))
    directions[kept] -= linalg.cho_solve((factor, False), (fixed.T @ (fixed @ directions))[kept])
    in_doubt = ~occupied[support] & (np.abs(design @ directions).max(axis=1) > _NEGLIGIBLE)
    if in_doubt.any():
        support[np.flatnonzero(support)[in_doubt]] = ~_can_vanish(design[in_doubt], fixed)
    return support


def _factorise(design: sparse.csr_array) -> tuple[Floats, Ints]:
    """Pivoted Cholesky: the upper factor of the independent columns' Gram matrix, and those."""
    if design.shape[1] > _MAX_TERMS:
        raise ValueError(
            f"This model has {design.shape[1]:,} terms, but an exact fit allows {_MAX_TERMS:,}. "
            "Lower the order, or use fewer bins or category levels."
        )
    gram = (design.T @ design).toarray(order="F")
    factor, pivots, rank, _ = linalg.lapack.dpstrf(gram, tol=_NEGLIGIBLE, overwrite_a=True)
    return factor[:rank, :rank], pivots[:rank].astype(np.int64) - 1


def _can_vanish(empty: sparse.csr_array, fixed: sparse.csr_array) -> Bools:
    # Maximise the sum of the drops, each from 0 to 1 and at most its cell's fall in log mean.
    n_empty, n_parameters = empty.shape
    solution = linprog(
        np.r_[np.zeros(n_parameters), -np.ones(n_empty)],
        A_ub=sparse.hstack([empty, sparse.eye_array(n_empty)]),
        b_ub=np.zeros(n_empty),
        A_eq=sparse.hstack([fixed, sparse.csr_array((fixed.shape[0], n_empty))]),
        b_eq=np.zeros(fixed.shape[0]),
        bounds=[(None, None)] * n_parameters + [(0, 1)] * n_empty,
    )
    if not solution.success:
        raise RuntimeError(f"The cells with a fit of 0 could not be found: {solution.message}")
    return solution.x[n_parameters:] > 0.5
