"""The log-linear model as a Poisson GLM, fitted by statsmodels."""

import warnings
from contextlib import suppress

import numpy as np
lazy from statsmodels.genmod.families import Poisson
lazy from statsmodels.genmod.generalized_linear_model import GLM

from .._base.arrays import Floats
from .ipf import fit_ipf
from .margins import MarginIndex, design_matrix, independent_columns

# 160 MB for the dense design matrix, of which statsmodels holds several copies.
_MAX_DESIGN_SIZE = 20_000_000
# statsmodels takes full Newton steps, which from its own start overflow on very uneven tables.
# A rough proportional fit, to this tolerance or this many sweeps, is a safe start.
_START_TOLERANCE = 0.1
_START_SWEEPS = 1000
# The true fit has the observed margins. statsmodels can report convergence short of that.
_MARGIN_TOLERANCE = 1e-5


def fit_glm(counts: Floats, index: MarginIndex) -> Floats:
    """Return the fitted frequencies. The cells must be those of `find_support`."""
    design = design_matrix(index)
    if design.shape[0] * design.shape[1] > _MAX_DESIGN_SIZE:
        raise ValueError(
            f"A GLM of {design.shape[0]:,} cells and {design.shape[1]:,} terms is too large. Use "
            'solver="ipf", which reaches the same fit, or fewer bins.'
        )
    basis = design[:, independent_columns(design)].toarray()
    if basis.shape[1] == len(counts):
        return counts.copy()
    scale = counts.mean()  # statsmodels' stopping rule suits counts near 1
    rough, _ = fit_ipf(counts / scale, index, _START_TOLERANCE, _START_SWEEPS)
    start = np.linalg.solve(basis.T @ basis, basis.T @ np.log(rough))
    # statsmodels warns of an exact fit, which is no fault here, and of overflow, reported below.
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        result = GLM(counts / scale, basis, Poisson(), hasconst=True).fit(start)
        fitted = scale * np.asarray(result.mu)
        if np.allclose(fitted @ design, counts @ design, rtol=_MARGIN_TOLERANCE, atol=0):
            return fitted
    raise ValueError(
        "The GLM did not converge, as happens when fitted frequencies span more than about 12 "
        'orders of magnitude. Use solver="ipf".'
    )
