"""What `PDFCluster` promises under every setting."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import trapezoid
from scipy.stats import lognorm
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pdfclust import PDFCluster

seeded = settings(derandomize=True, deadline=None, max_examples=25)
seeds = st.integers(0, 10**6)
recipes = st.sampled_from([PDFCluster, PDFCluster.published])


def mixture(seed, n=None, most_columns=4):
    """Overlapping groups, so that small differences would show; sometimes rounded."""
    rng = np.random.default_rng(seed)
    n, d = n or rng.integers(30, 400), rng.integers(1, most_columns + 1)
    X = rng.normal(size=(n, d)) + rng.normal(0, 4, (3, d))[rng.integers(0, 3, n)]
    return X.round(rng.choice([0, 1, 12]))


def blobs(n=600):
    truth = np.arange(n) % 3
    return np.random.default_rng(0).normal(size=(n, 2)) + 9 * np.eye(3, 2)[truth], truth


def checks_for_classifiers(estimator):
    names = "check_estimator_sparse_array", "check_estimator_sparse_matrix"
    reason = "it takes whatever has predict_proba for a classifier, and counts its classes"
    return {} if estimator.recipe == "published" else dict.fromkeys(names, reason)


@parametrize_with_checks(
    [PDFCluster(), PDFCluster.published()], expected_failed_checks=checks_for_classifiers
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@seeded
@given(seeds, st.sampled_from([None, None, None, 9000]))
def test_order_units_offsets_and_threads_do_not_matter(seed, n):
    X, rng = mixture(seed, n, most_columns=6), np.random.default_rng(seed)
    order = rng.permutation(len(X))
    moved = X[order] * 10 ** rng.uniform(-4, 4, X.shape[1]) + rng.normal(size=X.shape[1])
    first, second = PDFCluster(n_jobs=1).fit(X), PDFCluster(n_jobs=3).fit(moved)
    assert_array_equal(second.labels_, first.labels_[order])
    assert_array_equal(second.core_labels_, first.core_labels_[order])


@seeded
@given(seeds, st.sampled_from([None, None, None, 9000]), st.booleans())
def test_the_order_of_the_columns_does_not_matter(seed, n, with_categories):
    frame, rng = pd.DataFrame(mixture(seed, n, most_columns=6)), np.random.default_rng(seed)
    for j in range(3 * with_categories):
        frame[f"level{j}"] = pd.cut(rng.normal(frame[0], 2), j + 2, labels=False).astype(str)
    frame.columns = frame.columns.astype(str)
    shuffled = frame[rng.permutation(frame.columns)]
    first, second = PDFCluster().fit(frame), PDFCluster().fit(shuffled)
    assert_array_equal(second.labels_, first.labels_)
    assert_allclose(second.mode_strengths_, first.mode_strengths_)
    assert_allclose(second.log_density_, first.log_density_)


def test_wine_gives_one_answer_in_any_order_of_its_columns():
    X, rng = load_wine().data, np.random.default_rng(0)
    expected = PDFCluster().fit_predict(X)
    assert expected.max() == 2
    for _ in range(10):
        assert_array_equal(PDFCluster().fit_predict(rng.permutation(X, axis=1)), expected)


@seeded
@given(seeds)
def test_cuts_nest(seed):
    model = PDFCluster().fit(mixture(seed))
    coarser = model.cut(1).labels_
    for k in range(2, min(len(model.mode_strengths_), 8) + 1):
        finer = model.cut(k).labels_
        assert len(set(zip(finer, coarser, strict=True))) == k
        coarser = finer


@seeded
@given(seeds, recipes, st.sampled_from([None, 25]))
def test_suggested_cuts_can_be_made_and_start_with_the_automatic_one(seed, make, smallest):
    model = make(min_cluster_size=smallest).fit(mixture(seed))
    suggested = model.suggested_cuts_
    assert suggested[0] == model.n_clusters_
    assert len(set(suggested)) == len(suggested) <= 3
    for k in suggested:
        assert model.cut(k).n_clusters_ == k
        assert model.suggested_cuts_ == suggested


@seeded
@given(seeds, recipes)
def test_weights_are_frequencies(seed, make):
    X = mixture(seed)
    counts = np.random.default_rng(seed).integers(0, 4, len(X))
    weighted, repeated = make().fit(X, sample_weight=counts), make().fit(X.repeat(counts, axis=0))
    assert_array_equal(weighted.labels_.repeat(counts), repeated.labels_)
    assert_allclose(weighted.log_density_.repeat(counts), repeated.log_density_)
    assert_allclose(weighted.score_samples(X), repeated.score_samples(X))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


@seeded
@given(seeds, recipes, st.sampled_from([None, 1, 2, 5]))
def test_outputs_agree_with_each_other(seed, make, k):
    X = mixture(seed)
    X.flags.writeable = False
    model = make().fit(X)
    if k is not None and k <= len(model.mode_strengths_) / 2:
        assert len(set(model.cut(k).labels_)) == model.n_clusters_ == k
        assert_array_equal(clone(model).fit_predict(X), model.labels_)
    proba = model.predict_proba(X)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(proba.argmax(axis=1), model.labels_)
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(model.predict_proba(X[5:6]), proba[5:6])
    assert_allclose(model.score_samples(X), model.log_density_)
    assert ((model.core_labels_ == model.labels_) | (model.core_labels_ == -1)).all()
    assert_array_equal(model.predict(model.modes_), np.arange(model.n_clusters_))
    assert (np.diff(model.score_samples(model.modes_)) <= 1e-9).all()
    highest = pd.Series(model.log_density_).groupby(model.labels_).max()
    assert_allclose(model.score_samples(model.modes_), highest)


def test_large_inputs_keep_the_contracts():
    X, truth = blobs(40_000)
    model = PDFCluster().fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.999
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.labels_)
    assert np.median(abs(model.log_density_[:500] - model.score_samples(X[:500]))) < 0.05


def test_score_samples_is_a_density():
    X = blobs()[0] * [1, 50]
    x, y = np.linspace(-8, 17, 200), np.linspace(-400, 850, 200)
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    density = np.exp(PDFCluster().fit(X).score_samples(grid)).reshape(200, 200)
    assert trapezoid(trapezoid(density, x), y) == pytest.approx(1, abs=0.01)


def test_the_density_of_a_skewed_column_is_in_its_own_units():
    model = PDFCluster().fit(np.random.default_rng(0).lognormal(0, 1.5, (5000, 1)))
    x = np.geomspace(0.05, 20, 50)
    error = model.score_samples(x[:, None]) - lognorm(1.5).logpdf(x)
    assert abs(error.mean()) < 0.05
    assert abs(error).mean() < 0.2


def test_probabilities_follow_the_true_posterior():
    truth = np.arange(6000) % 2
    X = np.random.default_rng(0).normal(size=(6000, 2)) + np.outer(2 * truth - 1, [2.2, 0])
    model = PDFCluster(2).fit(X)
    right = model.predict_proba(X)[:, model.predict([[2.2, 0]])[0]]
    assert np.abs(right - 1 / (1 + np.exp(-4.4 * X[:, 0]))).mean() < 0.02
    assert np.maximum(right, 1 - right)[abs(X[:, 0]) < 0.15].mean() < 0.8


def test_tree_matches_the_labels():
    X, _ = blobs()
    model = PDFCluster().fit(X)
    for k in (3, 2, 5):
        tree = model.cut(k).tree_
        assert type(tree) is nx.DiGraph
        assert nx.is_arborescence(tree)
        assert tree.nodes[0]["mass"] == len(X)
        heads = [c for p, c in tree.edges if tree.nodes[p]["label"] < 0 <= tree.nodes[c]["label"]]
        assert {tree.nodes[node]["label"] for node in heads} == set(range(k))
        for parent, child in tree.edges:
            assert tree.nodes[parent]["level_high"] == tree.nodes[child]["level_low"]
            assert tree.nodes[parent]["mass"] > tree.nodes[child]["mass"]
        assert all(model.labels_[tree.nodes[n]["mode"]] == tree.nodes[n]["label"] for n in heads)


def test_too_many_clusters_is_an_error_that_changes_nothing():
    model = PDFCluster().fit(blobs()[0])
    with pytest.raises(ValueError, match=f"only {len(model.mode_strengths_)} modes"):
        model.cut(500)
    assert (model.n_clusters, model.n_clusters_) == (None, 3)


def test_min_cluster_size():
    X, _ = blobs()
    X = np.vstack([X, X[:90:3] + 30])
    assert sorted(np.bincount(PDFCluster().fit_predict(X))) == [30, 200, 200, 200]
    model = PDFCluster(min_cluster_size=31).fit(X)
    assert sorted(np.bincount(model.labels_)) == [200, 200, 230]
    assert np.bincount(model.cut(5).labels_).min() >= 31
    assert model.cut(min_cluster_size=0).n_clusters_ == 4


def test_background():
    X, _ = blobs(3000)
    scatter = np.random.default_rng(1).uniform(-15, 25, (300, 2))
    X = np.vstack([X, scatter])
    model = PDFCluster(background=True).fit(X)
    assert model.n_clusters_ == 3
    assert np.mean(model.labels_[:3000] < 0) < 0.005
    assert np.mean(model.labels_[3000:] < 0) > 0.8  # a tenth of the scatter lies within the blobs
    assert_array_equal(model.predict(X), model.labels_)
    assert model.predict([[1e4, 0]]) == -1


def test_pipeline_and_grid_search():
    X, truth = blobs()
    search = GridSearchCV(
        make_pipeline(StandardScaler(), PDFCluster()),
        {"pdfcluster__n_clusters": [2, 3, 4]},
        scoring="adjusted_rand_score",
        cv=KFold(2),
    )
    assert search.fit(X, truth).best_params_ == {"pdfcluster__n_clusters": 3}


def test_cell_weights_are_used_where_a_table_exists():
    X = np.random.default_rng(0).normal(size=(500, 60))
    orders = [PDFCluster().fit(X[:, :d]).interaction_order_ for d in (2, 3, 5, 20, 60)]
    assert orders == [None, 2, 2, 2, None]
    on, off = PDFCluster().fit(X[:, :4]), PDFCluster(interaction_order=None).fit(X[:, :4])
    assert on.weights_.mean() == pytest.approx(1)
    assert (off.weights_ == 1).all()
    assert not np.allclose(on.log_density_, off.log_density_)


@pytest.mark.parametrize(
    "setting",
    [
        {"n_clusters": 0},
        {"n_clusters": 2.5},
        {"min_cluster_size": -1},
        {"interaction_order": "two"},
        {"solver": "newton"},
        {"bandwidth_scale": 0},
        {"background": "yes"},
        {"n_jobs": 0},
        {"kernel": "t7"},
        {"discrete_features": ["age"]},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        PDFCluster(**setting).fit(blobs()[0])


def test_unfitted():
    with pytest.raises(NotFittedError):
        PDFCluster().cut(2)
    assert not hasattr(PDFCluster(), "tree_")
