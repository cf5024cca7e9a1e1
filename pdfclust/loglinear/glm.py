"""The log-linear model as a Poisson GLM, fitted by statsmodels."""

import warnings

import numpy as np

from .._base.arrays import Floats
from .margins import MarginIndex, design_matrix, independent_columns

# 160 MB for the dense design matrix, of which statsmodels holds several copies.
_MAX_DESIGN_SIZE = 20_000_000


def fit_glm(counts: Floats, index: MarginIndex) -> tuple[Floats, bool]:
    """Return the fit and whether it converged. The cells must be those of `find_support`."""
    from statsmodels.genmod.families import Poisson
    from statsmodels.genmod.generalized_linear_model import GLM

    design = design_matrix(index)
    if design.shape[0] * design.shape[1] > _MAX_DESIGN_SIZE:
        raise ValueError(
            f"A GLM of {design.shape[0]:,} cells and {design.shape[1]:,} terms is too large. Use "
            'solver="ipf", which reaches the same fit, or fewer bins.'
        )
    basis = design[:, independent_columns(design)].toarray()
    if basis.shape[1] == len(counts):
        return counts.copy(), True
    scale = counts.mean()  # statsmodels' start and stopping rule suit counts near 1
    with warnings.catch_warnings():
        # A table that the model fits exactly is no fault here.
        warnings.filterwarnings("ignore", "Perfect separation")
        result = GLM(counts / scale, basis, Poisson(), hasconst=True).fit()
    return scale * np.asarray(result.mu), bool(result.converged)
