"""Input checks that every estimator and function shares."""

from collections.abc import Callable
from functools import wraps
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .arrays import Floats, Rows, TableLike
from .columns import (
    Column,
    DiscreteFeatures,
    as_table,
    describe_columns,
    drop_unused_levels,
    encode,
)
from .threads import single_blas_thread
from .weights import check_weights


def whole_fit[Fit: Callable[..., Any]](fit: Fit) -> Fit:
    """Make a `fit` start afresh and, if it fails or is interrupted, leave nothing fitted."""

    @wraps(fit)
    def guarded(estimator: BaseEstimator, *args: Any, **kwargs: Any) -> Any:
        _forget_fit(estimator)
        try:
            with single_blas_thread:
                return fit(estimator, *args, **kwargs)
        except BaseException:
            _forget_fit(estimator)
            raise

    return cast(Fit, guarded)


def _forget_fit(estimator: BaseEstimator) -> None:
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)


def takes_gaps(estimator: BaseEstimator) -> bool:
    """Whether the estimator accepts missing values."""
    return bool(get_tags(estimator).input_tags.allow_nan)


def check_table(
    X: TableLike,
    discrete_features: DiscreteFeatures = None,
    sample_weight: ArrayLike | None = None,
    *,
    allow_missing: bool = False,
    allow_sparse: bool = False,
) -> tuple[Floats, tuple[Column, ...], Floats]:
    """Return the coded values (never to be written to), the columns and the weights."""
    table = as_table(X, allow_sparse)
    columns = describe_columns(table, discrete_features)
    values = encode(table, columns, allow_missing, allow_sparse)
    weights = check_weights(sample_weight, table.shape[0])
    if sample_weight is not None:
        values, columns = drop_unused_levels(values, columns, weights)
    return values, columns, weights


def check_training_rows(
    estimator: BaseEstimator,
    X: TableLike,
    discrete_features: DiscreteFeatures = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Floats, Floats]:
    """Return values and weights; set `columns_`, `n_features_in_` and `feature_names_in_`.

    The estimator's tags say whether values may be missing, and whether a matrix may be sparse.
    One that reads those a block at a time also gets single precision as it is.
    """
    takes = get_tags(estimator).input_tags
    table = as_table(X, takes.sparse)
    values, estimator.columns_, weights = check_table(
        table,
        discrete_features,
        sample_weight,
        allow_missing=takes.allow_nan,
        allow_sparse=takes.sparse,
    )
    validate_data(estimator, table, skip_check_array=True)
    return values, weights


def check_query_rows(estimator: BaseEstimator, X: TableLike) -> Floats:
    """Return new rows, coded as the fitted estimator's training rows were."""
    check_is_fitted(estimator)
    takes = get_tags(estimator).input_tags
    table = as_table(X, takes.sparse)
    _check_query_names(estimator, table)
    return encode(table, estimator.columns_, takes.allow_nan, takes.sparse)


def _check_query_names(estimator: BaseEstimator, table: Rows) -> None:
    if isinstance(table, pd.DataFrame):
        labels = table.columns.tolist()
        if labels == list(getattr(estimator, "feature_names_in_", ())):
            return  # scikit-learn's check takes longer than labelling a row
        given = [str(label) for label in labels]
        names = [column.name for column in estimator.columns_]
        if given != names and sorted(given) == sorted(names):
            # scikit-learn's message for this case names no column.
            raise ValueError(
                "The feature names should match those that were passed during fit.\n"
                "Feature names must be in the same order as they were in fit.\n"
                f"Expected {names}, but got {given}."
            )
    validate_data(estimator, table, skip_check_array=True, reset=False)


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    """Raise unless the setting `name` is one of `choices`."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {choices}, not {value!r}.")


def check_number(
    name: str, value: Any, low: float, high: float = np.inf, *, integer: bool = False
) -> None:
    """Raise unless the setting `name` is a finite number from `low` to `high`, ends included."""
    is_number = isinstance(value, Integral if integer else Real) and not isinstance(value, bool)
    if not (is_number and np.isfinite(value) and low <= value <= high):
        span = f"of at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
        raise ValueError(
            f"{name} must be {'an integer' if integer else 'a number'} {span}, not {value!r}."
        )
