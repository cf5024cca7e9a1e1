"""Classification from the joint density of the features and the class."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from .._base.arrays import Floats, TableLike
from .._base.checks import check_query_rows, check_training_rows, whole_fit
from .._base.columns import Column, DiscreteFeatures
from .._base.seeds import Seed
from .conditional import ConditionalEstimator, check_response
from .lattice import neighbour_weight


class DensityClassifier(ClassifierMixin, ConditionalEstimator):
    """Class probabilities from a joint density, in which the class is one more discrete column.

    Parameters
    ----------
    estimator : estimator with `fit` and `score_samples`, optional
        A continuous density, such as `VineKDE`, to fit to jittered rows. The default is a Gaussian
        kernel estimate with the noise integrated out, whose bandwidths maximise the leave-one-out
        likelihood of the classes and so smooth irrelevant columns away.
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        As in `JitteredDensity`.
    random_state : int, Generator, RandomState or None, default=0
    theta, nu, n_jitters
        As in `JitteredDensity`. The jitters' class probabilities are averaged.
    n_jobs : int, optional
        Threads of the default estimate; all cores by default.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    class_prior_ : ndarray of shape (n_classes,)
    bandwidth_ : ndarray of shape (n_columns,)
        Of the default estimate.
    estimators_ : list
        The fits of a given `estimator`, one per jitter.

    Examples
    --------
    >>> import pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"dose": rng.normal(size=300), "site": rng.choice(["a", "b"], 300)})
    >>> y = np.where((X.dose > 0) == (X.site == "a"), "well", "ill")
    >>> DensityClassifier().fit(X, y).predict(pd.DataFrame({"dose": 1.0, "site": ["a", "b"]}))
    array(['well', 'ill'], dtype='<U4')
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        discrete_features: DiscreteFeatures = "from_dtype",
        random_state: Seed = 0,
        *,
        theta: float = 0.0,
        nu: float = 5,
        n_jitters: int = 5,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.discrete_features = discrete_features
        self.random_state = random_state
        self.theta = theta
        self.nu = nu
        self.n_jitters = n_jitters
        self.n_jobs = n_jobs

    @whole_fit
    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the joint density.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
            Two or more classes.
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        self
        """
        values, weights = check_training_rows(self, X, self.discrete_features, sample_weight)
        labels = check_response(self, y, len(values), dtype=None)
        check_classification_targets(labels)
        values = values[weights > 0]
        labels = labels[weights > 0]
        weights = weights[weights > 0]
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y holds only one class, {self.classes_[0]}: two or more are needed.")
        self.class_prior_ = np.bincount(codes, weights) / weights.sum()
        response = Column("y", "nominal", tuple(self.classes_.tolist()))
        self._fit_joint(values, codes.astype(np.float64), response, weights)
        return self

    def predict_proba(self, X: TableLike) -> Floats:
        """The probability of each class.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_queries, n_columns)

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
        """
        values = check_query_rows(self, X)
        codes = np.arange(len(self.classes_), dtype=np.float64)
        if self.estimator is not None:
            return self._masses(values, codes, np.ones(len(codes)), self.class_prior_)
        is_own = self.kernel_.values[:, -1:] == codes
        table = np.where(is_own, 1, neighbour_weight(self.kernel_.bandwidth[-1]))
        masses = self.kernel_.average(values, table, self.n_jobs)
        return masses / masses.sum(axis=1, keepdims=True)

    def predict(self, X: TableLike) -> np.ndarray:
        """The most probable class.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_queries, n_columns)

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
