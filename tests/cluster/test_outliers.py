"""`outlier_score`: uniform on ordinary rows, and high on every kind of unusual one."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kstest

from pdfclust import PDFCluster


def customers(rng, n_rows):
    group = rng.integers(0, 3, n_rows)
    return pd.DataFrame(
        {
            "income": rng.lognormal(group, 0.3),
            "age": rng.normal(30 + 15 * group, 5).round(),
            "plan": np.array(list("abc"))[(group + (rng.random(n_rows) < 0.1)) % 3],
            "idle": rng.choice(list("uvwx"), n_rows),
            "fee": 5.0,
        }
    )


def groups(n_columns):
    return lambda rng, n: rng.normal(size=(n, n_columns)) + 8 * (rng.random((n, 1)) < 0.4)


TABLES = {
    "one column": (groups(1), 2000),
    "five columns": (groups(5), 2000),
    "wide": (groups(100), 2000),
    "sampled": (groups(2), 60_000),
    "heavy tails": (lambda rng, n: rng.standard_t(2, (n, 3)), 2000),
    "mixed": (customers, 2000),
    "gaps": (lambda rng, n: customers(rng, n).mask(rng.random((n, 5)) < 0.1), 2000),
}


@pytest.mark.parametrize("name", TABLES)
def test_scores_are_uniform_on_fresh_rows(name):
    make, n_rows = TABLES[name]
    rng = np.random.default_rng(0)
    model = PDFCluster().fit(make(rng, n_rows))
    scores = model.outlier_score(make(rng, 5000))
    assert kstest(scores, "uniform").statistic < 0.09
    assert 0.003 < np.mean(scores > 0.99) < 0.02
    assert kstest(model.outlier_scores_, "uniform").statistic < 0.02


@pytest.mark.parametrize(
    "change", [{"plan": "new"}, {"idle": "new"}, {"fee": 6.0}, {"age": 150}, {"income": 1e6}]
)
def test_one_unusual_value_is_enough(change):
    rng = np.random.default_rng(0)
    model = PDFCluster().fit(customers(rng, 2000))
    assert model.outlier_score(customers(rng, 200).assign(**change)).min() > 0.99


def test_a_rare_level_counts_and_an_identifier_does_not():
    frame = customers(np.random.default_rng(0), 2000).assign(name=np.arange(2000).astype(str))
    frame.loc[:2, "idle"] = "rare"
    model = PDFCluster().fit(frame)
    assert model.outlier_scores_[:3].min() > 0.98
    assert model.outlier_score(frame[3:].assign(name="new")).mean() < 0.6


@pytest.mark.parametrize("n_columns", [6, 120])
def test_a_direction_that_the_clusters_ignore_counts(n_columns):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(2200, 3)) + 9 * (np.arange(2200) % 2)[:, None]
    X = factors @ rng.normal(size=(3, n_columns)) + 0.01 * rng.normal(size=(2200, n_columns))
    model = PDFCluster().fit(X[:2000])
    assert (
        np.median(model.outlier_score(X[2000:] + 0.05 * rng.normal(size=(200, n_columns)))) > 0.99
    )


@pytest.mark.parametrize("recipe", [PDFCluster, PDFCluster.published])
def test_a_training_row_does_not_vouch_for_itself(recipe):
    X = np.random.default_rng(0).normal(size=(500, 3))
    X[0] = 9
    model = recipe().fit(X)
    assert model.outlier_scores_.argmax() == 0
    far = model.outlier_score([[-6, 6, 0], [-20, 20, 0], [-1e3, 1e3, 0], [-1e200, 0, 0]])
    assert 0.98 < far[0] < far[1] < far[2] <= far[3] <= 1


def test_a_score_depends_on_neither_the_batch_nor_the_cut_nor_the_arrangement():
    rng = np.random.default_rng(0)
    frame, fresh = customers(rng, 600), customers(rng, 20)
    model = PDFCluster().fit(frame)
    scores = model.outlier_score(fresh)
    assert_array_equal([model.outlier_score(fresh[i : i + 1])[0] for i in range(20)], scores)
    assert_array_equal(model.cut(1).outlier_score(fresh), scores)
    other = PDFCluster().fit(frame.iloc[::-1, ::-1].assign(income=frame["income"] * 100))
    assert_allclose(other.outlier_scores_[::-1], model.outlier_scores_, atol=0.01)


def test_weights_are_repeated_rows():
    rng = np.random.default_rng(0)
    frame, weights = customers(rng, 400), rng.integers(0, 3, 400)
    rows = np.arange(400).repeat(weights)
    weighed = PDFCluster().fit(frame, sample_weight=weights).outlier_scores_
    assert_allclose(weighed[rows], PDFCluster().fit(frame.iloc[rows]).outlier_scores_, atol=1e-9)
