"""Every public estimator answers the same after pickling."""

import pickle

import numpy as np
import pytest

import pdfclust


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("PDFCluster", "predict_proba"),
        ("KDE", "score_samples"),
        ("VineKDE", "score_samples"),
        ("JitteredDensity", "score_samples"),
        ("DensityClassifier", "predict_proba"),
        ("DensityRegressor", "predict"),
        ("LocalLinearRegressor", "predict"),
    ],
)
def test_pickled_estimator_answers_the_same(name, method):
    X = np.random.default_rng(0).normal(size=(80, 2))
    X[40:, 0] += 8
    model = getattr(pdfclust, name)().fit(X, np.repeat([0, 1], 40))
    copy = pickle.loads(pickle.dumps(model))
    queries = X[::8] + 0.1
    np.testing.assert_array_equal(getattr(copy, method)(queries), getattr(model, method)(queries))
