"""Hierarchical Poisson log-linear models of a frequency table."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, kl_div, xlogy
from sklearn.exceptions import ConvergenceWarning
lazy from xarray import DataArray

from .._base.arrays import Bools, Floats
from .._base.checks import check_choice
from .glm import fit_glm
from .ipf import fit_ipf
from .margins import (
    MarginIndex,
    check_order,
    design_matrix,
    find_support,
    independent_columns,
    index_margins,
)

SOLVERS = ("ipf", "glm")

# Tight enough that the two solvers agree to about 7 digits.
_EXACT_TOLERANCE = 1e-10
# On the support the error falls geometrically, so this bound is only a safeguard.
_EXACT_SWEEPS = 100_000

# A dataclass reads its fields' types, and an alias keeps that from loading xarray.
type _Labelled = DataArray


@dataclass(frozen=True, eq=False)
class LogLinearFit:
    """A fitted log-linear model.

    Attributes
    ----------
    observed, fitted : xarray.DataArray
        The table and its maximum-likelihood fit, with the same labels.
    order : int
        The highest order of interaction in the model.
    deviance : float
        Twice the log-likelihood ratio of the saturated model to this one.
    df_resid : int
        The cells with a positive fit, less the parameters that they determine.
    aic : float
        Twice the number of those parameters, less twice the Poisson log-likelihood.
    """

    observed: _Labelled = field(repr=False)
    fitted: _Labelled = field(repr=False)
    order: int
    deviance: float
    df_resid: int
    aic: float


def fit_loglinear(table: ArrayLike, order: int = 2, solver: str = "glm") -> LogLinearFit:
    """Fit the Poisson log-linear model with every interaction of up to `order` columns.

    Parameters
    ----------
    table : xarray.DataArray or array-like with d dimensions
        Frequencies, as from `frequency_table`. They need not be whole numbers.
    order : int, default=2
        From 1 (independence) to d - 1.
    solver : {"glm", "ipf"}, default="glm"
        statsmodels' GLM, or iterative proportional fitting, which reaches the same fit in less
        time and memory.

    Returns
    -------
    LogLinearFit
        With `observed`, `fitted`, `deviance`, `df_resid` and `aic`.

    Notes
    -----
    In a sparse table the likelihood can be highest with some empty cells fitted as exactly 0.
    Those cells are found first, and count towards neither the fit nor the degrees of freedom.

    Examples
    --------
    >>> fit = fit_loglinear([[10, 20], [30, 40]], order=1)
    >>> fit.fitted.values.round(6)
    array([[12., 18.],
           [28., 42.]])
    >>> round(fit.deviance, 3), fit.df_resid
    (0.804, 1)
    """
    check_choice("solver", solver, SOLVERS)
    observed = DataArray(table).astype(np.float64)
    check_order(order, observed.ndim)
    counts = observed.to_numpy().flatten()
    if not (np.isfinite(counts).all() and (counts >= 0).all() and counts.any()):
        raise ValueError("The table's frequencies must be finite, not negative and not all zero.")
    index = index_margins(observed.shape, order)
    fitted, support = fit_exactly(counts, index, solver)
    n_parameters = len(independent_columns(design_matrix(index[:, support])))
    log_likelihood = np.sum(xlogy(counts, fitted) - fitted - gammaln(counts + 1))
    return LogLinearFit(
        observed=observed,
        fitted=observed.copy(data=fitted.reshape(observed.shape)).rename("fitted"),
        order=order,
        deviance=max(0.0, float(2 * kl_div(counts, fitted).sum())),
        df_resid=int(support.sum()) - n_parameters,
        aic=float(2 * (n_parameters - log_likelihood)),
    )


def fit_exactly(counts: Floats, index: MarginIndex, solver: str) -> tuple[Floats, Bools]:
    """Return the maximum-likelihood fit of a flat table, and the cells where it is positive."""
    support = find_support(counts, index)
    cells = counts[support], index[:, support]
    fitted = np.zeros(len(counts))
    if solver == "glm":
        fitted[support] = fit_glm(*cells)
        return fitted, support
    fitted[support], converged = fit_ipf(*cells, _EXACT_TOLERANCE, _EXACT_SWEEPS)
    if not converged:
        warnings.warn(
            'Proportional fitting did not converge. Try solver="glm", or fewer bins.',
            ConvergenceWarning,
            stacklevel=3,
        )
    return fitted, support
