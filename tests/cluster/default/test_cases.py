"""Clusters that are easy to miss or to invent."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import adjusted_rand_score

from pdfclust import PDFCluster


def ari(X, truth, **settings):
    return adjusted_rand_score(truth, PDFCluster(**settings).fit_predict(X))


def count(X):
    return PDFCluster().fit(X).n_clusters_


def generators(n):
    return [np.random.default_rng(seed) for seed in range(n)]


@pytest.mark.parametrize("n", [500, 5000, 100_000])
def test_a_small_group_beside_a_large_one_in_one_column(n):
    rng = np.random.default_rng(0)
    truth = rng.random(n) < 0.2
    assert ari(rng.normal(6 * truth)[:, None], truth) > 0.97


@pytest.mark.parametrize("d", [1, 5, 20, 50])
def test_a_gap_spread_over_many_columns(d):
    truth = np.arange(2000) % 2
    samples = [rng.normal(3.5 / d**0.5 * truth[:, None], size=(2000, d)) for rng in generators(4)]
    models = [PDFCluster().fit(X) for X in samples]
    assert [model.n_clusters_ for model in models] == [2] * 4
    assert np.mean([adjusted_rand_score(truth, model.labels_) for model in models]) > 0.8


@pytest.mark.parametrize("profile", ["uniform", "normal"])
def test_long_parallel_groups_at_a_slant(profile):
    truth = np.arange(600) % 2
    for rng in generators(10):
        along = rng.uniform(0, 25, 600) if profile == "uniform" else rng.normal(0, 25, 600)
        assert ari(np.c_[along, rng.normal(8 * truth)] @ [[1, 1], [-1, 1]], truth) > 0.98


@pytest.mark.parametrize("d", [10, 20])
def test_thin_rings_in_many_columns(d):
    truth = np.arange(3000) % 3
    for rng in generators(3):
        rings = (1.5 + truth) * np.exp(2j * np.pi * rng.random(3000))
        plane = np.linalg.qr(rng.normal(size=(d, 2)))[0].T
        assert ari(rng.normal(np.c_[rings.real, rings.imag] @ plane, 0.06), truth) > 0.98


def test_groups_beside_correlated_noise():
    truth = np.arange(900) % 3
    for rng in generators(3):
        noise = rng.normal(size=(900, 40)) + 0.4 * rng.normal(size=(900, 1))
        groups = rng.normal(np.array([[0, 0], [8, 0], [4, 7]])[truth])
        assert ari(np.c_[groups, noise], truth) > 0.98


@pytest.mark.parametrize("d", [2, 5, 10])
@pytest.mark.parametrize("n", [10, 14, 20])
def test_two_groups_in_a_handful_of_rows(n, d):
    truth = np.arange(n) % 2
    samples = [rng.normal(10 / d**0.5 * truth[:, None], size=(n, d)) for rng in generators(20)]
    assert sum(ari(X, truth) == 1 for X in samples) >= 19


@pytest.mark.parametrize("d", [1, 2, 3])
def test_chance_gaps_do_not_split_small_clear_groups(d):
    shifts = np.outer(np.arange(100) % 2, 8 * np.eye(d)[0])
    assert sum(count(rng.normal(shifts)) == 2 for rng in generators(40)) >= 37


@pytest.mark.parametrize("n", [50, 100, 300])
def test_one_strongly_correlated_group(n):
    covariance = [[1, 0.95], [0.95, 1]]
    samples = [rng.multivariate_normal([0, 0], covariance, n) for rng in generators(40)]
    assert sum(count(X) == 1 for X in samples) >= 38


def test_one_very_skewed_group():
    assert {count(rng.lognormal(0, 2, (20_000, 5))) for rng in generators(4)} == {1}


def test_groups_that_show_only_on_a_log_scale():
    truth = np.arange(900) % 3
    for rng in generators(3):
        assert ari(np.exp(0.6 * rng.normal(5.0 * truth[:, None], size=(900, 3))), truth) > 0.98


def test_fifty_columns_of_noise_and_heavy_tails_are_one_group():
    for rng in generators(3):
        assert count(rng.normal(size=(1000, 50))) == 1
        assert count(rng.standard_t(2, (2000, 4))) == 1


@pytest.mark.parametrize("spacing", [8, 20])
def test_two_thousand_groups_on_a_grid(spacing):
    rng = np.random.default_rng(0)
    places = spacing * np.indices((40, 50)).reshape(2, -1).T + rng.uniform(-0.5, 0.5, (2000, 2))
    truth = np.arange(2000).repeat(20)
    model = PDFCluster().fit(rng.normal(places[truth]))
    assert model.n_clusters_ == pytest.approx(2000, abs=20)
    assert adjusted_rand_score(truth, model.labels_) > 0.98


def test_large_groups_in_many_columns_do_not_enlarge_the_sample():
    rng = np.random.default_rng(0)
    truth = np.arange(30_000) % 20
    model = PDFCluster().fit(rng.normal(0.8 * rng.normal(size=(20, 100))[truth]))
    assert adjusted_rand_score(truth, model.labels_) > 0.999
    assert len(set(model.log_density_)) <= 5000  # rows take the density of their sampled point


def test_small_groups_of_long_unit_vectors():
    rng = np.random.default_rng(0)
    truth = np.arange(15).repeat(8)
    X = rng.normal(rng.normal(size=(15, 384))[truth], 0.7)
    assert ari(X / np.linalg.norm(X, axis=1, keepdims=True), truth) == 1


def test_a_remote_group_does_not_squeeze_the_others_together():
    truth = np.arange(600) % 3
    places = np.array([[0, 0, 0], [8, 0, 0], [30_000, 0, 0]])
    assert ari(np.random.default_rng(0).normal(places[truth]), truth) > 0.99


@pytest.mark.parametrize(("sentinels", "n_idle"), [([9999] * 8, 2), ([9999, -9999] * 4, 9)])
def test_a_few_sentinel_values_do_not_squeeze_the_groups_together(sentinels, n_idle):
    truth = np.arange(2000) % 2
    X = np.random.default_rng(0).normal(np.outer(truth, [8] + [0] * n_idle))
    X[:8, 0] = sentinels
    assert adjusted_rand_score(truth[8:], PDFCluster().fit_predict(X)[8:]) > 0.99


def test_groups_smaller_than_a_neighbourhood():
    truth = np.arange(64).repeat(8)
    places = 12 * np.indices((4, 4, 4)).reshape(3, -1).T
    assert np.mean([ari(rng.normal(places[truth]), truth) for rng in generators(5)]) > 0.98


@pytest.mark.parametrize(("side", "size"), [(8, 12), (22, 20), (30, 10)])
def test_a_grid_of_small_groups_is_not_read_as_stripes(side, size):
    truth = np.arange(side**2).repeat(size)
    places = 12 * np.indices((side, side)).reshape(2, -1).T
    for rng in generators(4):
        assert ari(rng.normal(places[truth]), truth) > 0.98


def test_a_few_tiny_groups_beside_a_large_one():
    truth = np.repeat(range(5), [400, 9, 9, 9, 9])
    places = 15 * np.array([[0, 0], [1, 0], [1, 1], [0, 1], [-1, 1]])
    assert np.mean([count(rng.normal(places[truth])) for rng in generators(12)]) > 4.4


def test_the_sample_grows_for_small_groups_that_lie_outside_its_patch():
    truth = np.r_[np.zeros(14_000, int), np.arange(1, 400).repeat(15)]
    places = 20 * np.indices((20, 20)).reshape(2, -1).T
    assert count(np.random.default_rng(0).normal(places[truth])) == pytest.approx(400, abs=4)


@pytest.mark.parametrize(("side", "n_in_large"), [(10, 3000), (15, 8000)])
def test_a_large_group_stays_whole_beside_many_small_ones(side, n_in_large):
    truth = np.r_[np.zeros(n_in_large, int), np.arange(1, side**2).repeat(15)]
    places = 20 * np.indices((side, side)).reshape(2, -1).T
    for rng in generators(3):
        labels = PDFCluster().fit_predict(rng.normal(places[truth]))
        assert np.bincount(labels[truth == 0]).max() > 0.99 * n_in_large
        assert adjusted_rand_score(truth[truth > 0], labels[truth > 0]) > 0.98


def test_a_sparse_column_makes_no_cluster_of_its_few_values():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(3000, 5)), np.zeros(3000)]
    X[:17, -1] = np.r_[0.01, 0.02, rng.uniform(0.1, 1, 15)]
    assert count(X) == 1


def test_real_tables_with_many_correlated_columns():
    assert ari(*load_breast_cancer(return_X_y=True)) > 0.7
    assert ari(*load_digits(return_X_y=True)) > 0.8
