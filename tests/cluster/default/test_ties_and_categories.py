"""Repeated values, counts and categories: what makes a cluster, and what does not."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2_contingency
from sklearn.metrics import adjusted_rand_score

from pdfclust import PDFCluster
from pdfclust.cluster.default.association import measure_association


def credit(r, n=4000):
    return np.c_[
        r.normal(40, 11, n).clip(18, 80).round(),
        r.lognormal(5, 0.5, n),
        r.lognormal(7, 1, n) * (r.random(n) > 0.82),
        r.lognormal(8.5, 0.9, n) * (r.random(n) > 0.36),
        r.choice([12, 18, 24, 36, 48, 60], n, p=[0.05, 0.02, 0.1, 0.2, 0.2, 0.43]),
    ]


def age_and_its_band(r):
    frame = pd.DataFrame({"age": r.normal(45, 12, 2000), "income": r.lognormal(size=2000)})
    return frame.assign(band=pd.cut(frame["age"], [-99, 35, 55, 199]).astype(str))


def three_baskets(r):
    is_usual = np.arange(6) // 2 == r.integers(0, 3, (1500, 1))
    return r.lognormal(3, 0.4, (1500, 6)) * (r.random((1500, 6)) < np.where(is_usual, 0.95, 0.05))


def two_groups_and_zeros(r):
    is_second = r.random(3000) < 0.5
    amount = r.lognormal(5, 0.5, 3000) * (r.random(3000) < 0.3 + 0.3 * is_second)
    return np.c_[r.normal(size=(3000, 2)) + 5 * is_second[:, None], amount]


def groups_with_stray_ties(r):
    X = r.random((200, 2)) + 1.5 * np.indices((2, 2)).reshape(2, -1).T.repeat(50, axis=0)
    for column in X.T:
        for value in r.choice(column, 10):
            column[np.argsort(abs(column - value))[:12]] = value
    return X


def column(values):
    return np.reshape(values, (-1, 1))


SMALL = "3 4 4 5 6 5 40 41 43 42 41 90 92 91 93 91 92 150 151 153 152 151"
CASES = {
    "two patterns": (2, lambda r: np.repeat([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]], 80, axis=0)),
    "five rows": (5, lambda r: r.normal(size=(5, 3)).repeat(100, axis=0)),
    "three values": (3, lambda r: column([0, 14, 30] * 700)),
    "three even values": (1, lambda r: column([1, 2, 3] * 700)),
    "logs of counts": (1, lambda r: column(np.log1p(r.poisson(3, 2000)))),
    "a few integers": (4, lambda r: column(SMALL.split()).astype(int)),
    "sparse counts": (1, lambda r: r.poisson(0.05, (3000, 10))),
    "a count in two units": (1, lambda r: column(r.poisson(4, 2000)) * [1, -12]),
    "polarised ratings": (1, lambda r: r.choice(5, (2000, 4), p=[0.3, 0.08, 0.1, 0.12, 0.4])),
    "credit": (1, credit),
    "two amounts": (1, lambda r: r.lognormal(3, 0.5, (4000, 2)) * (r.random((4000, 2)) > 0.7)),
    "counts with zeros": (1, lambda r: r.poisson(8, (2000, 5)) * (r.random((2000, 5)) > 0.7)),
    "two groups and zeros": (2, two_groups_and_zeros),
    "groups with stray ties": (4, groups_with_stray_ties),
    "three baskets": (3, three_baskets),
    "age and its band": (1, age_and_its_band),
    "one category thrice": (3, lambda r: pd.DataFrame(column(list("abc") * 100).repeat(3, 1))),
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("name", CASES)
def test_the_number_of_clusters(name, seed):
    expected, make = CASES[name]
    assert PDFCluster().fit(make(np.random.default_rng(seed))).n_clusters_ == expected


def test_a_difference_of_rounded_numbers_is_as_if_rounded_again():
    first, second = np.random.default_rng(0).normal(20, 0.4, (2, 2000, 1)).round(1)
    noisy, clean = (PDFCluster().fit(X) for X in (first - second, (first - second).round(1)))
    assert noisy.n_clusters_ == 1
    assert_allclose(noisy.mode_strengths_, clean.mode_strengths_)


def test_hundreds_of_independent_categories():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 40, (1000, 500))).astype("category")
    assert PDFCluster().fit(frame).n_clusters_ == 1


@pytest.mark.parametrize(("n_columns", "n_levels"), [(5001, 2), (2500, 41)])
def test_too_many_levels_are_refused(n_columns, n_levels):
    codes = np.arange(41 * n_columns).reshape(n_columns, 41).T % n_levels
    with pytest.raises(ValueError, match="past the limit"):
        PDFCluster(discrete_features=dict.fromkeys(range(n_columns), "nominal")).fit(codes)


@pytest.mark.parametrize("dtype", ["category", bool, int])
def test_two_parties_with_no_valley_between_them(dtype):
    rng = np.random.default_rng(0)
    party = rng.random(300) < 0.4
    votes = pd.DataFrame(party[:, None] ^ (rng.random((300, 8)) < 0.25)).astype(dtype)
    model = PDFCluster().fit(votes)
    assert model.n_clusters_ == 2
    assert adjusted_rand_score(party, model.labels_) > 0.65
    assert_array_equal(model.predict(votes), model.labels_)
    shuffled = votes.sample(frac=1, random_state=0).iloc[:, ::-1]
    assert_array_equal(PDFCluster().fit_predict(shuffled), model.labels_[shuffled.index])


def test_residuals_are_those_of_pearsons_test():
    rng = np.random.default_rng(0)
    first, idle = rng.integers(0, 3, (2, 600))
    second = (first + (rng.random(600) < 0.4)) % 4
    found = measure_association(np.empty((600, 0)), np.c_[first, idle, second], np.ones(600))
    assert set(found.column) == {0, 2}
    squares = found.residuals[np.ix_(found.column == 0, found.column == 2)] ** 2
    assert 600 * squares.sum() == pytest.approx(chi2_contingency(pd.crosstab(first, second))[0])


@pytest.mark.parametrize("library", ["polars", "arrow", "pandas on arrow"])
def test_other_libraries_tables_keep_their_types(library):
    rng = np.random.default_rng(0)
    group = np.arange(300) % 3
    frame = pd.DataFrame(
        {
            "x": rng.normal(5 * group),
            "visits": pd.array(rng.poisson(2 + 5 * group), "Int64"),
            "flag": pd.array(group == 1, "boolean"),
            "name": np.array(["a", "b", "NA"])[group],
            "plan": pd.Categorical.from_codes(group, ["x", "y", "z"]),
            "size": pd.Categorical.from_codes(group, ["S", "M", "L"], ordered=True),
        }
    ).mask(rng.random((300, 6)) < 0.05)
    table = pa.Table.from_pandas(frame).replace_schema_metadata()
    if library == "polars":
        table = pl.from_arrow(table).with_columns(pl.col("size").cast(pl.Enum(["S", "M", "L"])))
    elif library == "pandas on arrow":
        table = table.to_pandas(types_mapper=pd.ArrowDtype)
    model, expected = PDFCluster().fit(table), PDFCluster().fit(frame)
    assert model.columns_ == expected.columns_
    assert_array_equal(model.predict_proba(table), expected.predict_proba(frame))
