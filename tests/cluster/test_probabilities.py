"""`predict_proba` against true posteriors, and `score_samples` against sums and integrals."""

import runpy

import numpy as np
import pandas as pd
import pytest
from folders import ROOT
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score, log_loss

from pdfclust import PDFCluster
from pdfclust.cluster.bell_fitting import fit_bells


def test_two_normal_groups_at_0_and_4():
    X = np.random.default_rng(0).normal(4 * (np.arange(4000) % 2))[:, None]
    model = PDFCluster().fit(X)
    at = np.array([1, 1.5, 2.5, 3])
    upper = model.predict_proba(at[:, None])[:, model.predict([[4]])[0]]
    assert_allclose(upper, expit(4 * (at - 2)), atol=0.035)
    assert model.predict_proba([[-2], [7]]).min() > 0


def draw(kind, n_rows, n_columns, rng):
    """Rows of two groups, the group of each, and the true chance of the second."""
    is_second = rng.random(n_rows) < 0.4
    shift = 4.2 * np.eye(n_columns)[0]
    turn = stats.ortho_group.rvs(n_columns, random_state=0) if n_columns > 1 else np.eye(1)
    if kind == "heavy-tailed":
        law = stats.multivariate_t(np.zeros(n_columns), 0.7, df=4)
        X = law.rvs(n_rows, rng).reshape(n_rows, n_columns) + shift * is_second[:, None]
        log_odds = law.logpdf(X - shift) - law.logpdf(X)
    else:
        law = stats.norm() if kind == "normal" else stats.skewnorm(4, scale=1.5)
        X = rng.normal(size=(n_rows, n_columns))
        X[:, 0] = law.rvs(n_rows, rng) + shift[0] * is_second
        log_odds = law.logpdf(X[:, 0] - shift[0]) - law.logpdf(X[:, 0])
    return X @ turn, is_second, expit(log_odds + np.log(0.4 / 0.6))


@pytest.mark.parametrize("n_columns", [1, 5, 50])
@pytest.mark.parametrize("kind", ["normal", "skewed", "heavy-tailed"])
def test_probabilities_are_calibrated(kind, n_columns):
    rng = np.random.default_rng(0)
    X, _, _ = draw(kind, 4000, n_columns, rng)
    fresh, is_second, posterior = draw(kind, 8000, n_columns, rng)
    model = PDFCluster().fit(X)
    shares = model.predict_proba(fresh)
    assert_array_equal(shares.argmax(axis=1), model.predict(fresh))
    second = shares[:, shares[is_second].mean(axis=0).argmax()]
    assert log_loss(is_second, second) < 1.25 * log_loss(is_second, posterior)
    error = np.abs(np.bincount((second * 9.99).astype(int), second - is_second)).sum() / 8000
    assert error < 0.02
    assert np.mean(np.abs(model.predict_proba(X) - 0.5) < 0.01) < 0.005


def test_long_odds_are_not_trusted_where_each_column_has_its_own_tail():
    rng = np.random.default_rng(0)
    is_second = rng.random(23_000) < 0.4
    X = 0.7 * rng.standard_t(3, (23_000, 10))
    X[:, 0] += 4.2 * is_second
    shares = PDFCluster(n_clusters=2).fit(X[:3000]).predict_proba(X[3000:])
    first, is_second = X[3000:, 0], is_second[3000:]
    law = stats.t(3, scale=0.7)
    posterior = expit(law.logpdf(first - 4.2) - law.logpdf(first) + np.log(0.4 / 0.6))
    second = shares[:, shares[is_second].mean(axis=0).argmax()]
    assert log_loss(is_second, second) < 1.3 * log_loss(is_second, posterior)


def test_bells_do_not_draw_the_border_of_other_shapes():
    X, ring = make_circles(2000, noise=0.04, factor=0.6, random_state=0)
    model = PDFCluster().fit(X)
    assert adjusted_rand_score(ring, model.labels_) == 1
    assert np.mean(model.predict_proba(X).max(axis=1) > 0.9) > 0.98

    wide = np.random.default_rng(0).uniform(0, [6, 3], (3000, 2))
    narrow = np.random.default_rng(1).uniform([6.2, 0], [10.2, 3], (2000, 2))
    labels = PDFCluster().fit_predict(np.r_[wide, narrow])
    assert adjusted_rand_score(np.arange(5000) < 3000, labels) > 0.99


@pytest.mark.parametrize("are_bells", [True, False])
def test_only_true_bells_may_move_many_points(are_bells):
    rng = np.random.default_rng(0)
    cluster = np.arange(2000) % 2
    points = rng.normal(size=(2000, 4))
    if not are_bells:
        points[:, 1:] = np.sin(points[:, :1] * [3, 5, 7])
    points[:, 0] += 6 * cluster
    cluster[:60] = 1 - cluster[:60]
    assert fit_bells(points, np.ones(2000), cluster, np.zeros(2000, bool)).have_rivals == are_bells


def test_a_bell_is_the_density_of_students_t():
    rng = np.random.default_rng(0)
    shape = np.array([[2, 0.8], [0.8, 1]])
    laws = [stats.multivariate_t(centre, shape, df=4) for centre in ([0, 0], [7, 0])]
    points = np.concatenate([law.rvs(1000, rng) for law in laws])
    bells = fit_bells(
        points, np.ones(2000), (points[:, 0] > 3.5).astype(np.int64), np.zeros(2000, bool)
    )
    assert 3 <= bells.freedom <= 6
    _, log_density = bells.contest(points, np.zeros(2000, np.int64))
    excess = log_density[:1000, 0] - laws[0].logpdf(points[:1000])
    assert excess.std() < 0.15


@pytest.mark.parametrize("n_clusters", [2, 3, 6])
def test_the_label_is_the_likeliest_under_any_cut(n_clusters):
    rng = np.random.default_rng(0)
    X, fresh = rng.normal([[0, 0], [4.5, 0], [2, 4]] * 700, size=(2, 2100, 2))
    model = PDFCluster().fit(X).cut(n_clusters)
    for rows in (X, fresh):
        shares = model.predict_proba(rows)
        assert_allclose(shares.sum(axis=1), 1)
        assert shares.min() > 0
        assert_array_equal(shares.argmax(axis=1), model.predict(rows))


def test_the_density_of_a_mixed_table_sums_to_one():
    rng = np.random.default_rng(0)
    group = rng.random(2000) < 0.3
    levels = {"site": list("abc"), "flag": [False, True], "idle": list("uv"), "size": list("SML")}
    frame = pd.DataFrame(
        {
            "x": rng.normal(50 * group, 10),
            "site": np.where(rng.random(2000) < 0.8, np.where(group, "a", "b"), "c"),
            "flag": group ^ (rng.random(2000) < 0.1),
            "idle": rng.choice(levels["idle"], 2000),
            "size": pd.Categorical.from_codes(group + rng.integers(0, 2, 2000), list("SML"), True),
        }
    )
    model = PDFCluster().fit(frame)
    grid = pd.MultiIndex.from_product(
        [np.arange(-100.0, 150), *levels.values()], names=frame.columns
    )
    grid = grid.to_frame(index=False)
    chance = pd.Series(np.exp(model.score_samples(grid)))
    assert chance.sum() == pytest.approx(1, abs=0.02)
    shares = frame["site"].value_counts(normalize=True).sort_index()
    assert_allclose(chance.groupby(grid["site"]).sum(), shares, atol=0.02)
    assert_allclose(model.log_density_, model.score_samples(frame), atol=1e-5)


def test_the_density_of_categories_alone_is_their_probability():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame((rng.random((900, 1)) < 0.4) ^ (rng.random((900, 4)) < 0.1))
    model = PDFCluster().fit(frame)
    shares = frame.value_counts(normalize=True)
    chance = np.exp(model.score_samples(shares.index.to_frame()))
    assert chance.sum() == pytest.approx(1, abs=0.01)
    assert_allclose(chance, shares, atol=0.05)
    assert_allclose(model.log_density_, model.score_samples(frame), atol=1e-5)


def test_the_density_of_a_cycle_integrates_to_one():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(23, 3, 1500) % 24, rng.normal(0, 5, 1500)]
    model = PDFCluster(periodic={0: 24}).fit(X)
    grid = np.mgrid[0:24:0.25, -40:40:0.5].reshape(2, -1).T
    assert np.exp(model.score_samples(grid)).sum() * 0.125 == pytest.approx(1, abs=0.02)


def test_the_density_of_a_place_is_per_square_kilometre():
    X = np.random.default_rng(0).normal([40, 10], 4, (1500, 2))
    model = PDFCluster(geographic=(0, 1)).fit(X)
    grid = np.mgrid[10:70:0.5, -30:50:0.5].reshape(2, -1).T
    area = (0.5 * 111.195) ** 2 * np.cos(np.radians(grid[:, 0]))
    assert np.exp(model.score_samples(grid)) @ area == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("seed", [3, 5])
def test_a_large_groups_heavy_tail_does_not_swallow_a_small_neighbour(seed):
    simulated = runpy.run_path(ROOT / "examples/benchmarks/simulated.py")
    X, truth = simulated["skewed"](np.random.default_rng(seed), 100_000, 5)
    shares = pd.crosstab(truth, PDFCluster().fit_predict(X), normalize="index")
    assert shares.idxmax(axis=1).is_unique
    assert shares.max(axis=1).min() > 0.9
