import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from pdfclust import KDE, VineKDE

pytestmark = pytest.mark.filterwarnings("ignore:The columns", "error::RuntimeWarning")

Z = np.random.default_rng(0).normal(size=(2500, 6))
B = Z[:200, :2] + np.outer(np.arange(200) >= 100, [8, 0])


def held_out(estimator, X):
    return estimator.fit(X[:500]).score_samples(X[500:]).mean()


@parametrize_with_checks([VineKDE()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_is_nearer_the_truth_than_a_kde_in_six_columns():
    X, truth = Z.cumsum(axis=1), stats.norm.logpdf(Z[500:]).sum(axis=1).mean()
    assert 0 < truth - held_out(VineKDE(), X) < (truth - held_out(KDE("cv"), X)) * 0.6


def test_sees_dependence_that_has_no_rank_correlation():
    x = np.abs(Z[:, 0]) * np.resize([1, -1], len(Z))
    X = np.c_[x, x**2 + 0.3 * Z[:, 1]]
    assert held_out(VineKDE(), X) > held_out(VineKDE(threshold=1.0), X) + 0.4


def test_resolves_a_column_that_nearly_repeats_another():
    X = np.c_[Z[:, 0], 3 * Z[:, 0] + 0.01 * Z[:, 1]]
    truth = stats.norm.logpdf(Z[500:, :2]).sum(axis=1).mean() - np.log(0.01)
    assert held_out(VineKDE(), X) == pytest.approx(truth, abs=0.1)


def test_regularisation_leaves_pairs_out():
    def modelled(vine):
        return sum(family.name == "tll" for tree in vine.copula_.families for family in tree)

    assert modelled(VineKDE().fit(Z[:300])) <= 3
    assert modelled(VineKDE(threshold=0.0).fit(Z[:300])) == 15
    assert modelled(VineKDE(threshold=0.0, max_trees=1).fit(Z[:300])) == 5


def test_a_wide_table_of_noise_is_not_overfitted():
    rows, new = np.random.default_rng(0).normal(size=(2, 120, 60))
    assert VineKDE().fit(rows).score(new) > 1.05 * stats.norm.logpdf(new).sum()


@pytest.mark.parametrize("noise", [1.0, 0.2], ids=["plain", "sheared"])
def test_integrates_to_one_and_samples_itself(noise):
    vine = VineKDE().fit(np.c_[Z[:300, 0], Z[:300, 0] + noise * Z[:300, 1]])
    axis = np.linspace(-8, 8, 321)
    points = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
    masses = np.exp(vine.score_samples(points)) * (axis[1] - axis[0]) ** 2
    assert masses.sum() == pytest.approx(1, abs=0.01)
    assert_allclose(np.cov(vine.sample(10_000).T), np.cov(points.T, aweights=masses), rtol=0.06)


def test_margin_functions_agree_far_into_the_tails():
    margin = VineKDE().fit(np.exp(Z[:300, :1])).margins_[0]
    u = np.array([1e-9, 1e-4, 0.1, 0.5, 0.9, 1 - 1e-4, 1 - 1e-8])
    x = margin.ppf(u)
    assert_allclose(stats.norm.ppf(margin.cdf(x)), stats.norm.ppf(u), atol=1e-3)
    step = 1e-4 * np.maximum(np.abs(x), 1)
    slope = (margin.cdf(x + step) - margin.cdf(x - step)) / (2 * step)
    assert_allclose(np.exp(margin.log_pdf(x)), slope, rtol=0.05)


@pytest.mark.parametrize(
    "rows",
    [
        B,
        B[:2],
        Z[:4],
        np.round(B),
        np.vstack([B, B[:3].repeat(30, axis=0)]),
        np.vstack([B, [9999, 9999]]),
        np.c_[B, B.sum(axis=1), B[:, 0], np.full(200, 1e9 + 0.1)],
        np.c_[B, np.maximum(Z[:200, 2] - 0.8, 0)],
    ],
    ids=["plain", "2 rows", "4 by 6", "rounded", "repeats", "remote", "degenerate", "zeros"],
)
def test_log_density_is_finite_everywhere(rows):
    vine = VineKDE().fit(rows)
    far = np.outer([1e4, -1e4, 1e100], np.resize([1, -1], rows.shape[1]))
    scores = vine.score_samples(np.vstack([rows, far]))
    assert np.isfinite(scores).all()
    assert scores[-3:].max() < np.median(scores[:-3]) - 5
    assert_allclose(scores[:-3], vine.score_samples(rows))


def test_two_groups_survive_a_remote_row():
    vine = VineKDE().fit(np.vstack([B, [9999, 9999]]))
    left, middle, right = vine.score_samples([[0, 0], [4, 0], [8, 0]])
    assert min(left, right) > middle + 1.5


def test_weights_order_threads_and_units_do_not_matter():
    X, weights = Z[:200, :3].cumsum(axis=1), np.random.default_rng(0).integers(0, 4, 200)
    expected = VineKDE(n_jobs=1).fit(X, sample_weight=weights).score_samples(X)
    rows = np.random.default_rng(0).permutation(X.repeat(weights, axis=0))
    assert_array_equal(VineKDE(n_jobs=2).fit(rows).score_samples(X), expected)
    scale, offset = np.array([1e-6, 1e4, 1]), np.array([0, 0, 1.7e9])
    found = VineKDE().fit(rows * scale + offset).score_samples(X * scale + offset)
    assert_allclose(found + np.log(scale).sum(), expected, atol=0.01)


def test_errors_name_their_cause(monkeypatch):
    for setting in ({"threshold": "tau"}, {"max_trees": 0}, {"bandwidth_scale": -1}):
        with pytest.raises(ValueError, match=next(iter(setting))):
            VineKDE(**setting).fit(B)
    with pytest.raises(ValueError, match="no spread"):
        VineKDE().fit(np.ones((30, 2)))
    with pytest.raises(ValueError, match="up to 500 columns"):
        VineKDE().fit(np.eye(501))
    monkeypatch.setitem(sys.modules, "pyvinecopulib", None)
    with pytest.raises(ImportError, match="pip install pyvinecopulib"):
        VineKDE().fit(B)
