"""What the classifier and the regressor share: a joint density of the features and the response."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import column_or_1d

from .._base.arrays import Floats
from .._base.columns import Column
from .density import fit_clone
from .dummies import dummy_code
from .lattice import fit_lattice_kernel
from .noise import check_jitter_settings, jittered_samples


class ConditionalEstimator(BaseEstimator):
    """Base of the estimators with `estimator`, `n_jobs` and the settings of jittering."""

    estimator: BaseEstimator
    n_jobs: int | None
    columns_: tuple[Column, ...]

    def _fit_joint(self, values: Floats, y: Floats, response: Column, weights: Floats) -> None:
        check_jitter_settings(self)
        joint = np.column_stack([values, y])
        columns = (*self.columns_, response)
        if self.estimator is None:
            self.kernel_ = fit_lattice_kernel(
                joint, columns, weights, conditional=True, n_jobs=self.n_jobs
            )
            self.bandwidth_ = self.kernel_.shear.marginal(self.kernel_.bandwidth)[:-1]
            return
        # A constant feature says nothing of the response, and has no density.
        self.varies_ = np.ptp(values[weights > 0], axis=0) > 0
        used = np.flatnonzero([*self.varies_, True])
        self.joint_columns_ = tuple(columns[j] for j in used)
        samples = jittered_samples(joint[:, used], self.joint_columns_, weights, self)
        self.estimators_ = [
            fit_clone(self.estimator, points, counts, self.joint_columns_)
            for points, counts in samples
        ]

    def _masses(self, values: Floats, responses: Floats, widths: Floats, prior: Floats) -> Floats:
        """Each row's probabilities of the `responses`, shape (n_rows, n_responses), by the fits.

        A response stands for a cell of the given width. Where a fit has no density at any of
        them, as beyond a bounded kernel's reach, the `prior` probabilities take its place.
        """
        rows = values[:, self.varies_].repeat(len(responses), axis=0)
        joint = np.column_stack([rows, np.tile(responses, len(values))])
        points = dummy_code(joint, self.joint_columns_)
        masses = np.zeros((len(values), len(prior)))
        for fitted in self.estimators_:
            log_masses = fitted.score_samples(points).reshape(masses.shape) + np.log(widths)
            known = np.isfinite(log_masses.max(axis=1))
            masses[known] += softmax(log_masses[known], axis=1)
            masses[~known] += prior
        return masses / len(self.estimators_)


def check_response(
    estimator: BaseEstimator, y: ArrayLike, n_rows: int, dtype: DTypeLike | None = np.float64
) -> np.ndarray:
    """Return `y` as one finite value per row; `dtype=None` keeps class labels as they are."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    column = column_or_1d(y, warn=True)
    y = np.asarray(check_array(column, ensure_2d=False, dtype=dtype, input_name="y"))
    if len(y) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of rows: {n_rows} and {len(y)}.")
    return y
