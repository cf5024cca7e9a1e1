"""Ordinary inputs that break tools of this kind."""

import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.metrics import adjusted_rand_score

from pdfclust import PDFCluster

B = np.random.default_rng(0).normal(size=(200, 2))
B[100:, 0] += 8
TRUTH = np.repeat([0, 1], 100)
both_recipes = pytest.mark.parametrize("make", [PDFCluster, PDFCluster.published])


def labels(X, **fit_params):
    return PDFCluster().fit_predict(X, **fit_params)


def finds_the_groups(found):
    return adjusted_rand_score(TRUTH, found[:200]) == 1


@pytest.mark.parametrize("copies", [30, 3000])
@pytest.mark.parametrize("rows", [[0, 1, 2], [5, 60, 150], [17, 123, 199]])
def test_repeated_rows_make_no_clusters(rows, copies):
    X = np.vstack([B, B[rows].repeat(copies, axis=0)])
    model = PDFCluster().fit(X)
    assert model.n_clusters_ == 2
    assert finds_the_groups(model.labels_)
    assert_array_equal(model.labels_[200:], model.labels_[rows].repeat(copies))
    for output in (model.log_density_, model.weights_, model.modes_, model.predict_proba(X)):
        assert np.isfinite(output).all()


def test_rounded_rows_in_any_order():
    order = np.random.default_rng(1).permutation(200)
    assert finds_the_groups(labels(B.round()))
    assert_array_equal(labels(B.round()[order]), labels(B.round())[order])


@both_recipes
@pytest.mark.parametrize(
    "X", [np.full((50, 3), 0.1), B[:1], B[:2], B[[0, 1, 150]], B[:18].reshape(4, 9)]
)
def test_next_to_no_data_is_one_cluster(make, X):
    model = make().fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0] * len(X)
    assert np.isfinite(model.score_samples(X)).all()
    assert len(model.tree_) >= 1


@both_recipes
@pytest.mark.parametrize("constant", [0, 1e9 + 0.1])
def test_constant_column(make, constant):
    assert_array_equal(make().fit_predict(np.c_[B, np.full(200, constant)]), make().fit_predict(B))


@both_recipes
def test_collinear_column(make):
    assert finds_the_groups(make().fit_predict(np.c_[B, B.sum(axis=1)]))


@pytest.mark.parametrize("n_other", [0, 1, 3])
@pytest.mark.parametrize("n", [300, 3000])
def test_mostly_zeros(n, n_other):
    rng = np.random.default_rng(2)
    is_zero = rng.random(n) < 0.8
    X = np.c_[np.where(is_zero, 0, rng.normal(10, 1, n)), rng.normal(size=(n, n_other))]
    assert adjusted_rand_score(is_zero, labels(X)) == 1
    X[:, 0] = np.where(is_zero, 0, rng.exponential(size=n))
    assert len(set(labels(X)[is_zero])) == 1


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize("shape", [(2000, 1), (2000, 2), (300, 3), (50_000, 2), (2000, 5)])
def test_unimodal_counts(shape, dtype):
    X = np.random.default_rng(0).binomial(6, 0.4, shape).astype(dtype)
    assert not labels(X).any()
    assert not labels(pd.DataFrame(X)).any()


@pytest.mark.parametrize("d", [1, 2, 3])
def test_unimodal_counts_on_a_log_scale(d):
    assert not labels(np.log1p(np.random.default_rng(0).binomial(6, 0.4, (2000, d)))).any()


def test_bimodal_counts():
    truth = np.arange(2000) % 2
    X = np.random.default_rng(0).poisson(3 + 22 * truth)[:, None]
    assert adjusted_rand_score(truth, labels(X)) > 0.97


@pytest.mark.parametrize("X", [B + 1.7e9, B * [1e-6, 1e4], B * 1e200, B * 1e-200])
def test_offsets_and_units(X):
    assert_array_equal(labels(X), labels(B))
    assert_array_equal(
        PDFCluster.published().fit(X).core_labels_, PDFCluster.published().fit(B).core_labels_
    )


@pytest.mark.parametrize("stray", [[9999, 9999], [9999, 0], [-1e300, 1e300]])
def test_one_stray_row(stray):
    assert finds_the_groups(labels(np.vstack([B, stray])))
    model = PDFCluster().fit(np.vstack([B[:100], stray]))
    assert model.n_clusters_ == 1
    assert model.predict_proba(B).tolist() == [[1]] * 200


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@both_recipes
@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int16),
        lambda X: X.astype(">f8"),
        np.asfortranarray,
        read_only,
        np.ndarray.tolist,
        pd.DataFrame,
        lambda X: pd.DataFrame(X.astype(int), dtype="Int64"),
    ],
)
def test_containers(make, convert):
    X = (B * 100).round()
    plain, other = make().fit(X), make().fit(convert(X))
    for method in ("predict", "predict_proba", "score_samples"):
        assert_array_equal(getattr(other, method)(convert(X)), getattr(plain, method)(X))


@pytest.mark.parametrize(
    ("recipe", "value", "word"),
    [(PDFCluster.published, np.nan, "NaN"), (PDFCluster, -np.inf, "infinity")],
)
def test_values_that_cannot_be_used_are_located(recipe, value, word):
    frame = pd.DataFrame(B.copy(), columns=["length", "width"])
    model = recipe().fit(frame)
    frame.loc[[7, 20], "width"] = value
    for method in (model.predict, recipe().fit):
        with pytest.raises(ValueError, match=f"'width'.*{word}.*row 7"):
            method(frame)


def test_more_columns_than_rows():
    truth = np.arange(120) % 2
    X = np.random.default_rng(0).normal(size=(120, 400)) + 2 * truth[:, None]
    model = PDFCluster().fit(X)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert np.isfinite(model.score_samples(X + 1)).all()
    h = X.std(axis=0, ddof=1) * (4 / (402 * 120)) ** (1 / 404)
    terms = -0.5 * (((X[:, None] - X) / h) ** 2 + np.log(2 * np.pi * h**2)).sum(axis=2)
    assert_allclose(PDFCluster.published().fit(X).log_density_, logsumexp(terms, 1) - np.log(120))


@both_recipes
@pytest.mark.parametrize("far", [1e4, 1e300])
def test_far_query(make, far):
    model, batch = make().fit(B), np.vstack([B, [far, far]])
    assert np.isfinite(model.score_samples(batch)).all()
    assert_allclose(model.predict_proba(batch).sum(axis=1), 1)
    assert_array_equal(model.score_samples(batch)[:200], model.score_samples(B))
    assert_array_equal(model.predict_proba(batch)[:200], model.predict_proba(B))


@pytest.mark.parametrize(("weights", "message"), [(-np.ones(200), "negative"), (0, "zero")])
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        labels(B, sample_weight=weights)


@pytest.mark.parametrize("X", [B, B.round(1), B.round(), B[:, :1]])
@pytest.mark.parametrize("seed", range(4))
def test_survey_weights(X, seed):
    weights = read_only(np.random.default_rng(seed).lognormal(9, 0.8, 200))
    assert finds_the_groups(labels(X, sample_weight=weights))
    assert finds_the_groups(labels(X, sample_weight=weights / weights.sum()))


def test_columns_reordered_or_renamed():
    frame = pd.DataFrame(B, columns=["length", "width"])
    model = PDFCluster().fit(frame)
    with pytest.raises(ValueError, match=r"\['width', 'length'\]"):
        model.predict(frame[["width", "length"]])
    with pytest.raises(ValueError, match="breadth"):
        model.predict(frame.rename(columns={"width": "breadth"}))


def test_two_thousand_groups_in_a_row():
    group = np.arange(2000).repeat(20)
    X = np.random.default_rng(0).normal(size=(len(group), 2))
    X[:, 0] += np.cumsum(np.linspace(15, 30, 2000))[group]
    model = pickle.loads(pickle.dumps(PDFCluster(min_cluster_size=10).fit(X)))
    assert adjusted_rand_score(group, model.labels_) > 0.95
    assert len(pickle.loads(pickle.dumps(model.tree_))) > 3000
    assert model.cut(7).n_clusters_ == 7


def test_refit_forgets_the_first_fit():
    model = PDFCluster().fit(pd.DataFrame(B[:50], columns=["a", "b"]))
    assert len(model.tree_) >= 1
    assert_array_equal(model.fit_predict(B), labels(B))
    assert dict(model.tree_.nodes) == dict(PDFCluster().fit(B).tree_.nodes)
    assert not hasattr(model, "feature_names_in_")


def test_pickle_into_a_new_process():
    script = "import pickle, sys; m, X = pickle.load(sys.stdin.buffer); print(*m.predict(X))"
    sent = pickle.dumps((PDFCluster().fit(B), B))
    out = subprocess.run(
        [sys.executable, "-c", script], input=sent, capture_output=True, check=True
    )
    assert_array_equal(np.array(out.stdout.split(), dtype=int), labels(B))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forks():
    X = np.random.default_rng(0).normal(size=(8000, 2)) + np.tile(B, (40, 1))
    expected = labels(X)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(labels, [X] * 3))
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            found.append(pool.apply(labels, [X]))
    assert_array_equal(found, [expected] * len(found))
