import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

from pdfclust import KDE
from pdfclust.density.bandwidth import normal_reference


def test_normal_reference_is_silvermans_rule():
    X = np.random.default_rng(0).normal(size=(90, 3)) * [1, 5, 0.1]
    expected = np.sqrt(np.diag(stats.gaussian_kde(X.T, "silverman").covariance))
    assert_allclose(normal_reference(X, np.ones(90)), expected)
    assert_allclose(normal_reference(X, np.full(90, 1 / 90)), expected, rtol=0.01)


def test_cv_finds_the_best_leave_one_out_likelihood():
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[:150, 0] += 8

    X[:, 1] += 0.7 * (X[:, 0] - 8 * (np.arange(300) < 150))

    def loss(entries):
        root = np.array([[entries[0], 0], entries[1:]])
        terms = stats.multivariate_normal(cov=root @ root.T).pdf(X[:, None] - X)
        np.fill_diagonal(terms, 0)
        return -np.log(terms.sum(axis=1)).sum()

    best = optimize.minimize(loss, [0.5, 0, 0.5], method="Nelder-Mead")
    kde = KDE("cv", adaptivity=0).fit(X)
    found = (kde.bandwidth_[:, None] * kde.shape_)[np.tril_indices(2)]
    assert loss(found) < best.fun + 1.5  # the prior may cost a little
    assert_allclose(found, best.x, atol=0.07)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10_000), st.integers(1, 3))
def test_cv_on_40_rows_is_bounded_and_stable(seed, n_columns):
    X = np.random.default_rng(seed).normal(size=(40, n_columns))
    before = KDE("cv").fit(X).bandwidth_
    X[0, 0] += 0.01
    assert ((before > 0.05) & (before < 2)).all()
    assert_allclose(KDE("cv").fit(X).bandwidth_, before, rtol=0.05)


def test_cv_on_a_thinned_sample_is_near_the_optimum():
    X = np.random.default_rng(0).normal(size=(60_000, 1))
    assert KDE("cv").fit(X).bandwidth_[0] == pytest.approx(1.06 * 60_000**-0.2, rel=0.35)


def test_cv_is_not_fooled_by_a_resample():
    X = np.random.default_rng(0).normal(size=(300, 2))
    assert_allclose(
        KDE("cv").fit(X.repeat(3, axis=0)).bandwidth_, KDE("cv").fit(X).bandwidth_, 0.01
    )


def test_very_unequal_weights_count_as_few_rows():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(2000, 2)), rng.lognormal(0, 2, 2000)
    assert (KDE().fit(X, sample_weight=weights).bandwidth_ > KDE().fit(X).bandwidth_).all()


def test_automatic_rules_smooth_equally_under_every_kernel():
    X = np.random.default_rng(0).normal(size=(500, 1))
    x = np.linspace(-2, 2, 30)[:, None]
    gaussian = KDE().fit(X).score_samples(x)
    for kernel in ("t7", "epanechnikov"):
        assert_allclose(KDE(kernel=kernel).fit(X).score_samples(x), gaussian, atol=0.08)
