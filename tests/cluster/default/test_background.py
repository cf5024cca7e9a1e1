"""Groups in a diffuse background, and groups too rare for the sample."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from pdfclust import PDFCluster, load, save
from pdfclust.io import fit_dask

CORNERS = np.array([[10, 10], [10, 35], [35, 10], [35, 35], [22, 22]])


def in_background(n_diffuse, n_columns, is_sloping=False, n_grouped=2000):
    rng = np.random.default_rng(0)
    centres = np.c_[CORNERS, rng.uniform(5, 40, (5, n_columns - 2))]
    group = np.arange(n_grouped) % 5
    diffuse = rng.random((n_diffuse, n_columns))
    diffuse[:, 0] **= 0.6 if is_sloping else 1
    X = np.r_[rng.normal(centres[group]), 45 * diffuse]
    return X, np.r_[group, np.full(n_diffuse, -1)]


@pytest.mark.parametrize("is_sloping", [False, True])
@pytest.mark.parametrize("n_columns", [2, 5, 10])
def test_the_default_finds_groups_in_nine_times_as_much_background(n_columns, is_sloping):
    X, group = in_background(18_000, n_columns, is_sloping)
    model = PDFCluster().fit(X)
    assert model.n_clusters_ == 5
    assert model.labels_.min() == 0
    assert adjusted_rand_score(group[:2000], model.labels_[:2000]) > 0.99


@pytest.mark.parametrize("n_diffuse", [2000, 4700])
@pytest.mark.parametrize("n_columns", [2, 5, 10])
def test_the_background_is_flagged_and_is_no_cluster(n_columns, n_diffuse):
    X, group = in_background(n_diffuse, n_columns)
    model = PDFCluster(background=True).fit(X)
    assert model.n_clusters_ == 5
    assert np.mean(model.labels_[group < 0] < 0) > 0.9
    assert np.mean(model.labels_[group >= 0] < 0) < 0.05
    assert_array_equal(model.predict(X), model.labels_)
    fresh = np.random.default_rng(1).uniform(0, 45, (2000, n_columns))
    assert np.mean(model.predict(fresh) < 0) > 0.89


def test_one_group_in_background():
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(20, 1, (500, 4)), rng.uniform(0, 45, (3000, 4))]
    model = PDFCluster(background=True).fit(X)
    assert model.n_clusters_ == 1
    assert np.mean((model.labels_ < 0) == (np.arange(3500) >= 500)) > 0.99


def test_curved_groups_in_background():
    X, moon = make_moons(2000, noise=0.05, random_state=0)
    diffuse = np.random.default_rng(0).uniform([-2, -1.5], [3, 2], (4000, 2))
    labels = PDFCluster().fit_predict(np.r_[X, diffuse])
    assert adjusted_rand_score(moon, labels[:2000]) > 0.98


def ring_round_a_group(rng):
    angle = rng.uniform(0, 2 * np.pi, 1000)
    ring = np.c_[np.cos(angle), np.sin(angle)] * rng.uniform(15, 20, (1000, 1))
    return np.r_[ring, rng.normal([[-4, 0], [4, 0]] * 500, 0.5)]


def wide_beside_tight(rng):
    X = rng.normal(size=(2000, 30))
    X[:1000] *= 4
    X[:1000, 0] += 20
    return X


WITHOUT = {
    "normal": lambda rng: rng.normal(size=(3000, 2)),
    "heavy tails": lambda rng: rng.standard_t(3, (3000, 5)),
    "Cauchy tails": lambda rng: rng.standard_t(1, (3000, 2)),
    "a wide group beside a tight one": wide_beside_tight,
    "log-normal": lambda rng: rng.lognormal(size=(3000, 3)),
    "uniform": lambda rng: rng.random((3000, 2)),
    "five groups": lambda rng: in_background(0, 10)[0],
    "a wide group beside tight ones": lambda rng: rng.normal(
        [[0, 0], [30, 0], [30, 10]] * 600, [[4], [1], [1]] * 600
    ),
    "a ring": ring_round_a_group,
}


@pytest.mark.parametrize("name", WITHOUT)
def test_without_background_few_rows_are_flagged(name):
    X = WITHOUT[name](np.random.default_rng(0))
    assert np.mean(PDFCluster(background=True).fit_predict(X) < 0) < 0.02


@pytest.mark.parametrize("recipe", [PDFCluster, PDFCluster.published])
@pytest.mark.parametrize("share", [0.05, 0.3])
def test_a_share_leaves_out_the_sparsest_rows(recipe, share, tmp_path):
    X, fresh = np.random.default_rng(0).normal(size=(2, 2000, 2))
    save(recipe(background=share).fit(X), tmp_path / "m")
    model = load(tmp_path / "m")
    is_out = model.labels_ < 0
    assert is_out.mean() == pytest.approx(share, abs=0.002)
    assert np.mean(model.predict(fresh) < 0) == pytest.approx(share, abs=0.03)
    square = (X**2).sum(axis=1)
    assert np.mean(is_out == (square > np.quantile(square, 1 - share))) > 0.92
    assert_array_equal(model.cut(1).labels_ < 0, is_out)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("background", [1, 1.5, -0.1, np.nan, "0.2", None])
def test_other_values_of_background_are_refused(background):
    with pytest.raises(ValueError, match="background must be True, False or a share"):
        PDFCluster(background=background).fit([[0.0], [1.0]])


def test_the_arrangement_of_a_table_with_background_changes_nothing():
    X, _ = in_background(6000, 3)
    rows = np.random.default_rng(0).permutation(len(X))
    labels = PDFCluster(background=True).fit_predict(X)
    other = PDFCluster(background=True).fit_predict(X[rows, ::-1] * [1, 100, 0.01] + 7)
    assert_array_equal(other, labels[rows])


def with_rare_group(n_rows, n_columns, gap, size=50):
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    X[:size] += gap / np.sqrt(n_columns)
    return X


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "gap"),
    [(10**5, 1, 15), (10**5, 2, 100), (10**5, 5, 12), (30_000, 20, 15), (10**6, 2, 100)],
)
def test_a_rare_group_is_a_cluster(n_rows, n_columns, gap):
    X = with_rare_group(n_rows, n_columns, gap)
    model = PDFCluster().fit(X)
    assert_array_equal(model.labels_ == model.labels_[0], np.arange(n_rows) < 50)
    assert model.n_clusters_ == 2
    assert_array_equal(model.predict(X[:2000]), model.labels_[:2000])
    assert model.cut(min_cluster_size=51).n_clusters_ == 1


def test_rare_groups_leave_the_other_clusters_as_they_are():
    rng = np.random.default_rng(0)
    group = np.r_[np.arange(2, 6).repeat(40), np.arange(100_000) % 2]
    centres = np.array([[0, 0], [5, 0], [0, 30], [40, 40], [-25, 0], [0, -60]])
    frame = pd.DataFrame(rng.normal(centres[group]), columns=["x", "y"]).assign(
        idle=rng.choice(list("abc"), 100_160)
    )
    model = PDFCluster().fit(frame)
    assert model.n_clusters_ == 6
    assert adjusted_rand_score(group[:160], model.labels_[:160]) == 1
    assert adjusted_rand_score(group, model.labels_) > 0.96
    assert_array_equal(PDFCluster().fit_predict(frame[::-1])[::-1], model.labels_)


@pytest.mark.parametrize("kind", ["a few rows", "scattered", "sentinels", "rows of sentinels"])
def test_strays_and_sentinels_are_no_cluster(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 3))
    if kind == "a few rows":
        X[:10] += 100
    elif kind == "scattered":
        X[:50] = rng.uniform(-200, 200, (50, 3))
    else:
        X[:50, : 1 if kind == "sentinels" else 3] = 9999
    assert PDFCluster().fit(X).n_clusters_ == 1


@pytest.mark.parametrize(("size", "n_clusters"), [(0, 1), (50, 2)])
def test_a_rare_group_through_dask(size, n_clusters):
    X = with_rare_group(500_000, 2, 40, size)
    with dask.config.set(scheduler="threads"):
        model = fit_dask(PDFCluster(), da.from_array(X, chunks=100_000), sample_size=10_000)
    assert model.n_clusters_ == n_clusters
    assert np.bincount(model.predict(X), minlength=2).min() == size
    assert model.tree_.nodes[0]["mass"] == pytest.approx(500_000, rel=0.05)


def test_fresh_rows_of_a_group_are_not_taken_for_background():
    X, group = in_background(3000, 10)
    model = PDFCluster(background=True).fit(X[::2])
    is_flagged = model.predict(X[1::2]) < 0
    assert is_flagged[group[1::2] >= 0].mean() < 0.03
    assert is_flagged[group[1::2] < 0].mean() > 0.97
