"""The kernel density estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state

from .._base.arrays import Floats
from .._base.checks import (
    check_choice,
    check_query_rows,
    check_training_rows,
)
from .bandwidth import adaptive_factors, normal_reference, robust_reference
from .kernels import KERNELS, log_kernel_sum


class KDE(DensityMixin, BaseEstimator):
    """Kernel density estimate with a product kernel."""

    def __init__(
        self,
        bandwidth: str | ArrayLike = "auto",
        bandwidth_scale: float = 1.0,
        kernel: str = "gaussian",
        adaptivity: float = 0.0,
        interaction_order: int | str | None = None,
        rtol: float = 0.0,
        *,
        solver: str = "ipf",
        bins: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.bandwidth_scale = bandwidth_scale
        self.kernel = kernel
        self.adaptivity = adaptivity
        self.interaction_order = interaction_order
        self.rtol = rtol
        self.solver = solver
        self.bins = bins
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        check_choice("kernel", self.kernel, tuple(KERNELS))
        values, weights = check_training_rows(self, X, None, sample_weight)
        values, weights = values[weights > 0], weights[weights > 0]
        if isinstance(self.bandwidth, str):
            rule = robust_reference if self.bandwidth == "auto" else normal_reference
            bandwidth = rule(values, weights)
        else:
            bandwidth = np.broadcast_to(np.asarray(self.bandwidth, float), values.shape[1])
        self.bandwidth_ = bandwidth * self.bandwidth_scale
        if self.interaction_order is not None:
            from ..loglinear.weights import shifted_grid_weights

            weights = weights * shifted_grid_weights(
                values,
                weights,
                self.interaction_order,
                bins=self.bins,
                solver=self.solver,
                random_state=self.random_state,
                n_jobs=self.n_jobs,
            )
        self.centres_, self.weights_ = values, weights / weights.sum()
        self.factors_ = np.ones(len(values))
        if self.adaptivity:
            self.factors_ = adaptive_factors(self._log_density(values), weights, self.adaptivity)
        return self

    def score_samples(self, X: Any) -> Floats:
        return self._log_density(check_query_rows(self, X))

    def score(self, X: Any, y: None = None) -> float:
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        random = check_random_state(self.random_state if random_state is None else random_state)
        rows = random.choice(len(self.centres_), n_samples, p=self.weights_)
        noise = KERNELS[self.kernel].draw(random, (n_samples, self.n_features_in_))
        return self.centres_[rows] + noise * self.bandwidth_ * self.factors_[rows, None]

    def _log_density(self, values: Floats) -> Floats:
        return log_kernel_sum(
            values,
            self.centres_,
            self.weights_,
            self.bandwidth_,
            kernel=self.kernel,
            factors=self.factors_,
            rtol=self.rtol,
            n_jobs=self.n_jobs,
        )
