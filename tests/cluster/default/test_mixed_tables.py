"""Clustering a DataFrame of mixed columns, with no preparation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from pdfclust import PDFCluster

seeded = settings(derandomize=True, deadline=None, max_examples=15)


def table(seed=0, n=900, gap=3.5, n_informative=3):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 3, n)
    frame = pd.DataFrame(rng.normal(size=(n, 2)) + gap * np.eye(3, 2)[truth], columns=["x", "y"])
    for j in range(n_informative):
        codes = np.where(rng.random(n) < 0.9, truth, rng.integers(0, 4, n))
        frame[f"kind{j}"] = np.array(list("abcd"))[codes]
    frame["region"] = pd.Categorical(rng.choice(["north", "south", "east", "west"], n))
    frame["flag"] = rng.random(n) < 0.4
    frame["visits"] = rng.poisson(2, n)
    frame["grade"] = pd.Categorical.from_codes(rng.binomial(2, 0.5, n), ["C", "B", "A"], True)
    return frame, truth


@pytest.mark.parametrize(("gap", "n_informative"), [(7, 0), (0, 6), (3.5, 3)])
def test_signal_in_numbers_categories_or_both(gap, n_informative):
    frame, truth = table(gap=gap, n_informative=n_informative)
    assert adjusted_rand_score(truth, PDFCluster().fit_predict(frame)) > 0.9


@pytest.mark.parametrize("columns", [slice(None), ["region", "flag"], ["region"], ["x", "flag"]])
def test_irrelevant_categories_make_no_clusters(columns):
    frame = table(gap=0, n_informative=0)[0].loc[:, columns]
    model = PDFCluster().fit(frame)
    assert model.n_clusters_ == 1
    assert np.isfinite(model.score_samples(frame)).all()


def test_categories_alone():
    frame, truth = table(n_informative=6)
    assert adjusted_rand_score(truth, PDFCluster().fit_predict(frame.filter(like="kind"))) > 0.9


def test_a_column_of_identifiers_does_no_harm():
    frame, truth = table()
    frame["id"] = [f"row {i}" for i in range(len(frame))]
    assert adjusted_rand_score(truth, PDFCluster().fit_predict(frame)) > 0.9


@seeded
@given(st.integers(0, 10**6))
def test_coding_order_and_units_do_not_matter(seed):
    frame, rng = table(seed, n=300, gap=2.5)[0], np.random.default_rng(seed)
    order = rng.permutation(300)
    other = frame.iloc[order].assign(flag=lambda f: ~f["flag"], x=lambda f: 1e3 * f["x"] - 7)
    for name in ("kind0", "kind1", "kind2", "region"):
        levels = list(frame[name].unique())
        recoded = dict(zip(levels, rng.permutation(len(levels)), strict=True))
        other[name] = other[name].astype(object).map(recoded).astype("category")
    assert_array_equal(PDFCluster(3).fit_predict(other), PDFCluster(3).fit_predict(frame)[order])


@seeded
@given(st.integers(0, 10**6), st.booleans())
def test_contracts(seed, only_categories):
    frame = table(seed, n=300, n_informative=4)[0]
    frame = frame.filter(like="kind") if only_categories else frame
    counts = np.random.default_rng(seed).integers(0, 3, 300)
    model = PDFCluster().fit(frame, sample_weight=counts)
    repeated = PDFCluster().fit(frame.loc[frame.index.repeat(counts)])
    assert_array_equal(model.labels_.repeat(counts), repeated.labels_)
    assert_allclose(model.score_samples(frame), repeated.score_samples(frame))
    assert_array_equal(model.predict(frame), model.labels_)
    assert_array_equal(model.predict_proba(frame).argmax(axis=1), model.labels_)


def test_declared_types_equal_dtypes():
    frame = table()[0].drop(columns="grade")
    kinds = {2: "nominal", 3: "nominal", 4: "nominal", 5: "nominal", 6: "boolean"}
    declared = PDFCluster(discrete_features=kinds).fit_predict(frame.to_numpy())
    assert_array_equal(declared, PDFCluster().fit_predict(frame))


def test_modes_are_rows_in_the_users_own_levels():
    frame = table()[0]
    model = PDFCluster().fit(frame)
    modes = pd.DataFrame(model.modes_, columns=frame.columns)
    assert sorted(modes["kind0"]) == ["a", "b", "c"]
    assert model.predict(modes).tolist() == [0, 1, 2]


def test_unseen_levels():
    frame = table()[0]
    model = PDFCluster().fit(frame)
    assert_array_equal(model.predict(frame.assign(region="abroad")), model.labels_)
    assert np.mean(model.predict(frame.assign(kind0="new")) == model.labels_) > 0.95
    with pytest.raises(ValueError, match="'grade' holds 'F'"):
        model.predict(frame.assign(grade="F"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"when": pd.Timestamp("2020-01-01")}, "'when' holds datetime"),
        ({"x": lambda f: f["x"].astype(object).where(f.index != 4, "n/a")}, "'x' holds mixed"),
    ],
)
def test_bad_columns_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        PDFCluster().fit(table()[0].assign(**change))
