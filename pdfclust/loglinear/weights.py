"""Row weights that make a kernel density follow a log-linear model (Azzalini 2016)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Bools, Floats, TableLike
from .._base.checks import check_choice, check_number, check_table
from .._base.columns import DiscreteFeatures
from .._base.seeds import Seed, as_generator
from .._base.threads import run_chunks
from .grid import (
    CENTRED,
    MAX_CELLS,
    Bins,
    bins_by_position,
    count_cells,
    find_cells,
    grid_positions,
    plan_axes,
)
from .ipf import fit_ipf
from .margins import check_order, index_margins
from .model import SOLVERS, fit_exactly

# The noise that the cuts leave in the weights falls little beyond this many grids.
_N_SHIFTS = 16
# Relative error of the margins. It leaves the weights far closer than two sets of shifts are.
_TOLERANCE = 1e-3
# Where the fit has zeros outside the empty margins, the error after t sweeps is below about 1 / t.
_SWEEPS_TIMES_TOLERANCE = 2
# A typical count, used only to decide whether threads are worth starting.
_USUAL_SWEEPS = 10
# With two bins a column shows the model next to nothing of its shape.
_FEWEST_USEFUL_BINS = 3


def cell_weights(
    X: TableLike,
    order: int = 2,
    *,
    bins: Bins = None,
    n_shifts: int = _N_SHIFTS,
    solver: str = "ipf",
    sample_weight: ArrayLike | None = None,
    discrete_features: DiscreteFeatures = "from_dtype",
    max_cells: int = MAX_CELLS,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Floats:
    """Weight each row by its cell's fitted frequency over the observed one.

    A kernel density with these weights keeps the interactions of up to `order` columns, and
    loses much of the sampling noise in the higher ones.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_rows, n_columns)
        The rows to weight.
    order : int, default=2
        The highest order of interaction in the log-linear model, below n_columns.
    bins : int, list or dict, optional
        As in `frequency_table`. Given cut points are never shifted.
    n_shifts : int, default=16
        The number of shifted grids to average over. 1 uses the grid of `frequency_table`.
    solver : {"ipf", "glm"}, default="ipf"
        Iterative proportional fitting, or statsmodels' much slower GLM.
    sample_weight : array-like of shape (n_rows,), optional
        How many times each row counts. Multiply the result by it to weight a density.
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        The columns whose levels enter the table as they are.
    max_cells : int, default=50000
        Automatic bins are widened to keep the table within this size.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the shifts.
    n_jobs : int, optional
        Threads; all cores by default.

    Returns
    -------
    ndarray of shape (n_rows,)
        Positive weights, whose mean under `sample_weight` is 1. A row that does not count gets 1.

    Examples
    --------
    Under independence, rows on the crowded diagonal count for less:

    >>> rows = [[0, 0], [0, 0], [0, 1], [1, 0], [1, 1], [1, 1]]
    >>> cell_weights(rows, order=1, bins=[[0.5], [0.5]])
    array([0.75, 0.75, 1.5 , 1.5 , 0.75, 0.75])
    """
    values, columns, weights = check_table(X, discrete_features, sample_weight)
    return shifted_grid_weights(
        values,
        weights,
        order,
        discrete=np.array([column.is_discrete for column in columns]),
        bins=bins_by_position(bins, columns),
        n_shifts=n_shifts,
        max_cells=max_cells,
        solver=solver,
        random_state=random_state,
        n_jobs=n_jobs,
    )


def shifted_grid_weights(
    values: Floats,
    weights: Floats,
    order: int,
    *,
    discrete: Bools | None = None,
    bins: Bins = None,
    n_shifts: int = _N_SHIFTS,
    max_cells: int = MAX_CELLS,
    tolerance: float = _TOLERANCE,
    solver: str = "ipf",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Floats:
    """`cell_weights` for checked arrays; `discrete` marks the columns whose values are levels."""
    check_order(order, values.shape[1])
    check_number("n_shifts", n_shifts, 1, integer=True)
    check_number("tolerance", tolerance, 1e-12, 1)
    check_choice("solver", solver, SOLVERS)
    # A weight lost in rounding beside the largest counts as 0, or its cell's fit could underflow.
    result = np.ones(len(values))
    counted = weights > np.finfo(float).eps * weights.max()
    if not counted.all():
        values = values[counted]
        weights = weights[counted]
    axes = plan_axes(values, weights, discrete, bins, max_cells)
    varying = [j for j, axis in enumerate(axes) if axis.size > 1]
    if len(varying) <= order:  # constant columns aside, the model is saturated
        return result
    axes = [axes[j] for j in varying]
    shape = np.array([axis.size for axis in axes])
    index = index_margins(shape.tolist(), order)
    positions = grid_positions(values[:, varying], axes)
    shifts = _draw_shifts(np.array([axis.can_shift for axis in axes]), n_shifts, random_state)
    shares = weights / weights.sum()
    max_sweeps = math.ceil(_SWEEPS_TIMES_TOLERANCE / tolerance)
    log_ratios = np.zeros((len(shifts), index.shape[1]))
    total = np.zeros(len(values))

    def fit_grids(start: int, stop: int) -> None:
        for grid in range(start, stop):
            counts = count_cells(positions, shares, shape, shifts[grid])
            if solver == "ipf":
                fitted, _ = fit_ipf(counts, index, tolerance, max_sweeps)
            else:
                fitted, _ = fit_exactly(counts, index, solver)
            occupied = np.flatnonzero(counts)
            log_ratios[grid, occupied] = np.log(fitted[occupied] / counts[occupied])

    def add_log_ratios(start: int, stop: int) -> None:
        # Finding the cells again keeps memory from growing with the number of grids.
        for shift, log_ratio in zip(shifts, log_ratios, strict=True):
            cells = np.zeros(stop - start, np.int64)
            find_cells(positions, shape, shift, start, cells)
            total[start:stop] += log_ratio[cells]

    grid_cost = positions.size + _USUAL_SWEEPS * index.size
    # The GLM threads its own linear algebra, and warning filters are not thread-safe.
    run_chunks(fit_grids, len(shifts), grid_cost, n_jobs if solver == "ipf" else 1, "Cell weights")
    run_chunks(add_log_ratios, len(values), shifts.size, n_jobs)
    # A geometric mean, so that the one grid that leaves a row alone in its cell does not dominate.
    ratios = np.exp(total / len(shifts))
    # The fitted mass of the empty cells has no row to carry it, so the others share it.
    result[counted] = ratios / (shares * ratios).sum()
    return result


def has_useful_table(
    values: Floats,
    weights: Floats,
    order: int,
    *,
    discrete: Bools | None = None,
    max_cells: int = MAX_CELLS,
) -> bool:
    """Whether more than `order` columns vary, and a table within `max_cells` can resolve them."""
    rows = values if weights.all() else values[weights > 0]
    n_varying = 0
    n_cells = 1
    for j, column in enumerate(rows.T):
        if (column != column[0]).any():
            n_varying += 1
            is_discrete = discrete is not None and discrete[j]
            n_cells *= len(np.unique(column)) if is_discrete else _FEWEST_USEFUL_BINS
            if n_cells > max_cells:
                return False
    return n_varying > order


def _draw_shifts(can_shift: Bools, n_shifts: int, random_state: Seed) -> Floats:
    """A Latin hypercube: each column's shifts are evenly spaced, and paired at random."""
    n_shifted = int(can_shift.sum())
    shifts = np.full((n_shifts if n_shifted else 1, len(can_shift)), CENTRED)
    if len(shifts) > 1:
        rng = as_generator(random_state)
        ranks = rng.random((n_shifts, n_shifted)).argsort(axis=0)
        shifts[:, can_shift] = (ranks + rng.random(n_shifted)) / n_shifts
    return shifts
