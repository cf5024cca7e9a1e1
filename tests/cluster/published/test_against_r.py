"""The published recipe against R's recorded output and the slides' tables."""

import gzip
import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from folders import FIXTURES
from sklearn.metrics import adjusted_rand_score

from pdfclust import PDFCluster, cluster_tree
from pdfclust.cluster.published import graphs
from pdfclust.cluster.tree import mode_function
from pdfclust.datasets import load_olive_oil, olive_oil_components

RECORDED = json.loads(gzip.decompress((FIXTURES / "pdfcluster.json.gz").read_bytes()))


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["name"])
def test_matches_r(case):
    model = PDFCluster.published(**dict(case["settings"])).fit(case["x"])
    np.testing.assert_allclose(np.exp(model.log_density_), case["density"], rtol=1e-5)
    np.testing.assert_array_equal(model.core_labels_, case["cores"])
    if case["name"] == "adaptive":  # R re-derives each cluster's local bandwidths; we keep them
        assert np.mean(model.labels_ == case["labels"]) > 0.95
    else:
        np.testing.assert_array_equal(model.labels_, case["labels"])

    n = len(case["x"])
    rows_in_set = np.floor(np.array(case["fractions"]) * (n - 1) + 1e-6) + 1
    fractions, counts = mode_function(model.tree_)
    ours = counts[np.searchsorted(fractions, rows_in_set / n + 1e-9) - 1]
    np.testing.assert_array_equal(ours, case["components"])


def test_classical_olive_table():
    areas = pd.factorize(load_olive_oil().target)[0]
    table = pd.crosstab(areas, PDFCluster.published().fit_predict(olive_oil_components()))
    assert table.to_numpy().tolist() == [[321, 0, 2], [0, 98, 0], [0, 45, 106]]


@pytest.mark.parametrize("seed", range(8))
def test_cell_weights_improve_the_olives(seed):
    model = PDFCluster.published(2, random_state=seed).fit(olive_oil_components())
    assert (model.n_clusters_, model.interaction_order_) == (3, 2)
    assert adjusted_rand_score(load_olive_oil().target, model.labels_) >= 0.92


def test_both_solvers_give_the_same_weights():
    X = np.random.default_rng(0).normal(size=(150, 3))
    ipf, glm = (PDFCluster.published(2, solver=s).fit(X).weights_ for s in ("ipf", "glm"))
    assert ipf.std() > 0.01
    np.testing.assert_allclose(ipf, glm, rtol=0.02)


def test_valley_size_is_the_largest_single_pool():
    profiles = np.log([[3, 1, 3, 2, 4], [1, 2, 3, 2, 1], [4, 1, 1, 2, 1]])
    np.testing.assert_allclose(graphs.valley_size(profiles), [2 / 16, 0, 2 / 11])


def test_skipping_pairs_keeps_the_valley_tree():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(70, 2)) + 4 * rng.integers(0, 2, (70, 2))

    def log_density(rows):
        return np.log(np.exp(-2 * ((rows[:, None] - X) ** 2).sum(axis=2)).sum(axis=1))

    every = [
        (i, j)
        for i, j in combinations(range(70), 2)
        if graphs.valley_size(log_density(np.linspace(X[i], X[j], 10))[None])[0] <= 0.1
    ]
    few = np.column_stack(graphs.valley_edges(X, log_density(X), log_density))
    full, short = (cluster_tree(log_density(X), edges) for edges in (every, few))
    assert len(full) > 3
    for field in ("level_low", "level_high", "mass", "mode"):
        assert dict(full.nodes(field)) == dict(short.nodes(field))


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        ((50, 2), {"interaction_order": 2}, "order"),
        ((50, 40), {"interaction_order": 2}, "cells"),
        ((5000, 6), {}, "delaunay graph .* too large"),
        ((5000, 9), {}, "valley graph .* too large"),
        ((200_001, 1), {}, "past its limit"),
    ],
)
def test_impossible_jobs_are_refused(shape, settings, message):
    with pytest.raises(ValueError, match=message):
        PDFCluster.published(**settings).fit(np.random.default_rng(0).normal(size=shape))


def test_nominal_columns_are_refused():
    with pytest.raises(ValueError, match=r"\['colour'\] are nominal"):
        PDFCluster.published().fit(pd.DataFrame({"x": [1.0, 2, 3], "colour": list("aab")}))
