"""The default finds what is there, and nothing else."""

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from pdfclust import PDFCluster
from pdfclust.datasets import load_olive_oil, olive_oil_components


def ari(X, truth, **settings):
    return adjusted_rand_score(truth, PDFCluster(**settings).fit_predict(X))


@pytest.mark.parametrize("family", ["normal", "standard_t", "gamma", "uniform"])
def test_unimodal_samples_are_one_cluster(family):
    draw = getattr(np.random.default_rng(11), family)
    shape = {"standard_t": [3], "gamma": [2]}.get(family, [])
    sizes = [(n, d) for n in (200, 700, 2500) for d in range(1, 9)] + [(20_000, 2)]
    counts = [PDFCluster().fit(draw(*shape, size=size)).n_clusters_ for size in sizes]
    assert np.mean(np.equal(counts, 1)) >= 0.9


def test_olive_oils_give_their_regions_and_suggest_their_areas():
    X, oils = np.asarray(olive_oil_components()), load_olive_oil().frame
    model = PDFCluster().fit(X)
    assert adjusted_rand_score(oils["region"], model.labels_) >= 0.8
    assert 3 in model.suggested_cuts_
    assert adjusted_rand_score(oils["macro_area"], model.cut(3).labels_) >= 0.98
    parts = [np.random.default_rng(seed).permutation(572)[:515] for seed in range(11)]
    assert np.median([ari(X[part], oils["region"][part]) for part in parts]) >= 0.8


def test_suggestions_follow_groups_within_groups():
    truth = np.arange(1200) % 6
    places = np.c_[40 * (truth // 3), 5 * (truth % 3)]
    model = PDFCluster().fit(np.random.default_rng(0).normal(places))
    assert {2, 6} <= set(model.suggested_cuts_)


def test_one_clear_reading_gets_one_suggestion():
    assert PDFCluster().fit(np.random.default_rng(0).normal(size=(2000, 5))).suggested_cuts_ == [1]
    blobs, _ = make_blobs(900, 10, centers=5, random_state=0)
    assert PDFCluster().fit(blobs).suggested_cuts_ == [5]


def test_more_clusters_than_the_usual_tree_has_modes():
    X = load_iris().data
    assert len(PDFCluster().fit(X).mode_strengths_) < 12
    assert len(set(PDFCluster(12).fit_predict(X))) == 12


def test_real_tables_when_told_k():
    assert ari(*load_wine(return_X_y=True), n_clusters=3) >= 0.8
    assert ari(*load_iris(return_X_y=True), n_clusters=3) >= 0.75


def test_curved_shapes():
    assert ari(*make_moons(600, noise=0.07, random_state=3)) > 0.98
    assert ari(*make_circles(900, noise=0.05, factor=0.5, random_state=3)) > 0.98


@pytest.mark.parametrize("k", [9, 10, 17, 40])
def test_clear_blobs_are_counted_exactly(k):
    assert PDFCluster().fit(make_blobs(150 * k, 10, centers=k, random_state=k)[0]).n_clusters_ == k


@pytest.mark.parametrize("d", [2, 5, 10])
def test_a_rare_group_is_found(d):
    truth = np.repeat([0, 1, 2], [30_000, 19_750, 250])
    X = np.random.default_rng(d).normal(size=(50_000, d)) + 10 * np.eye(3, d)[truth]
    assert sorted(np.bincount(PDFCluster().fit_predict(X))) == pytest.approx(
        [250, 19_750, 30_000], abs=3
    )


def test_the_sample_grows_for_many_clusters():
    X, truth = make_blobs(40_000, 4, centers=500, center_box=(-100, 100), random_state=0)
    assert ari(X, truth) > 0.98


def test_idle_columns_do_not_hide_clusters():
    truth = np.arange(600) % 2
    X = np.random.default_rng(0).normal(size=(600, 16))
    X[:, :2] += 4.5 * truth[:, None]
    assert ari(X, truth) > 0.97


def test_flat_discs_that_nearly_touch():
    rng, truth = np.random.default_rng(0), np.arange(1200) % 3
    discs = np.sqrt(rng.random((10, 1200))) * np.exp(2j * np.pi * rng.random((10, 1200)))
    assert np.mean([ari(np.c_[z.real + 2.1 * truth, z.imag], truth) for z in discs]) > 0.8


def test_correlated_columns_are_one_cluster():
    rng = np.random.default_rng(1)
    rods = [rng.normal(size=(1000, 1)) + rng.normal(0, 0.15, (1000, d)) for d in [2, 3, 5, 8] * 5]
    assert np.mean([PDFCluster().fit(X).n_clusters_ == 1 for X in rods]) >= 0.9


def test_a_grid_of_blobs():
    truth = np.arange(10_000) % 300
    X = np.random.default_rng(0).normal(size=(10_000, 2)) + 9 * np.c_[truth % 18, truth // 18]
    assert ari(X, truth) > 0.99
