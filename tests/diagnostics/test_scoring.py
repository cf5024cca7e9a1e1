from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import rand_score
from sklearn.model_selection import GridSearchCV

from pdfclust import PDFCluster
from pdfclust.diagnostics import valley_score


def blobs(sizes, distance, n_columns=2):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(20).normal(size=(len(labels), n_columns))
    X[:, 0] += distance * labels
    return X, labels


SHAPES = {
    "touching": blobs([300, 300, 300], 4.5),
    "unequal": blobs([500, 150, 60], 7),
    "line": blobs([400, 400], 6, 1),
    "noise columns": blobs([300, 300], 8, 5),
    "one group": blobs([600], 0),
    "thinned": blobs([4000, 3000], 6),
    "rounded": (blobs([300, 300], 7)[0].round(), np.repeat([0, 1], 300)),
    "wide": make_blobs(600, 20, centers=4, random_state=20),
    "moons": make_moons(800, noise=0.07, random_state=20),
    "rings": make_circles(800, noise=0.05, factor=0.4, random_state=20),
}


def score(X, labels):
    return valley_score(SimpleNamespace(predict=lambda _: labels), X)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_truth_beats_splits_merges_and_background(shape):
    X, labels = SHAPES[shape]
    last = labels == labels.max()
    split = labels + (last & (X[:, 0] > np.median(X[last, 0])))
    rivals = [split, np.where(last, -1, labels)]
    if labels.any():
        rivals += [labels - last, 0 * labels]
    assert score(X, labels) > max(score(X, rival) for rival in rivals)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.floats(1e-6, 1e6), st.integers(0, 99))
def test_it_is_near_the_rand_index_in_any_units_and_order(scale, seed):
    X, truth = blobs([150, 150], 20)
    random = np.random.default_rng(seed)
    labels, order = np.where(random.random(300) < 0.2, 2, truth), random.permutation(300)
    assert score(X, labels) == pytest.approx(rand_score(truth, labels), abs=0.06)
    assert score(X[order] * [scale, 1], labels[order]) == pytest.approx(score(X, labels))


@pytest.mark.parametrize("model", [PDFCluster(), KMeans(n_init=3, random_state=0)])
def test_a_grid_search_finds_the_number_of_clusters(model):
    X = np.random.default_rng(0).permutation(blobs([300, 300, 300], 7)[0])
    search = GridSearchCV(model, {"n_clusters": [1, 2, 3, 4, 5]}, scoring=valley_score, cv=2)
    assert search.fit(X).best_params_ == {"n_clusters": 3}


def test_categories_that_agree_part_rows():
    frame = pd.DataFrame(dict.fromkeys(["kind", "make", "shop"], np.repeat(list("abc"), 100)))
    labels = np.repeat([0, 1, 2], 100)
    assert score(frame, labels) > score(frame, labels // 2)


@pytest.mark.parametrize("X", [np.ones((50, 2)), np.ones((1, 2)), np.eye(3)])
def test_rows_without_a_valley_are_one_cluster(X):
    assert score(X, np.zeros(len(X), int)) == pytest.approx(1)


def test_predict_is_needed():
    with pytest.raises(TypeError, match="predict"):
        valley_score(DBSCAN(), np.eye(3))


def test_an_irrelevant_category_rewards_no_split():
    X, labels = blobs([300, 300], 7)
    frame = pd.DataFrame(X, columns=["x", "y"]).assign(kind=list("abcdef") * 100)
    assert score(frame, labels) > score(frame, 2 * labels + (X[:, 1] > 0))
