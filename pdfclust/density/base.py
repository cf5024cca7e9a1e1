"""What every density estimator in the package shares."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin

from .._base.arrays import Bools, Floats, TableLike
from .._base.checks import check_query_rows
from .._base.columns import Column
from .._base.weights import check_weights


class DensityEstimator(DensityMixin, BaseEstimator):
    """A scikit-learn density estimator; a subclass gives `fit` and `_log_density`."""

    def score_samples(self, X: TableLike) -> Floats:
        """The log density at each row.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_queries, n_columns)

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        return self._log_density(check_query_rows(self, X))

    def score(self, X: TableLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The total log likelihood of the rows.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_queries, n_columns)
        y : ignored
        sample_weight : array-like of shape (n_queries,), optional

        Returns
        -------
        float
        """
        scores = self.score_samples(X)
        weights = check_weights(sample_weight, len(scores))
        return float(weights[weights > 0] @ scores[weights > 0])

    def _log_density(self, values: Floats) -> Floats:
        raise NotImplementedError


def varying_columns(values: Floats, columns: tuple[Column, ...], advice: str = "") -> Bools:
    """Mark the columns that are discrete or not constant. Warn of others; raise if all are such."""
    varies = (values != values[0]).any(axis=0) | [column.is_discrete for column in columns]
    if not varies.any():
        raise ValueError(
            "The rows have no spread to set a bandwidth from: they are all equal "
            f"(n_samples={len(values)}).{advice}"
        )
    if not varies.all():
        names = [columns[j].name for j in np.flatnonzero(~varies)]
        message = f"The columns {names} have no spread, so their bandwidth is set to 1."
        warnings.warn(message, stacklevel=3)
    return np.asarray(varies)
