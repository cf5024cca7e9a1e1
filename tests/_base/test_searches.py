"""The quick searches and products, against SciPy's and NumPy's exact ones."""

import tracemalloc
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_info

from pdfclust import PDFCluster
from pdfclust._base.districts import Districts, find_centres
from pdfclust._base.moments import column_quantiles
from pdfclust._base.neighbours import find_nearest_others
from pdfclust._base.products import multiply

seeded = settings(derandomize=True, deadline=None, max_examples=20)
seeds = st.integers(0, 10**6)


def groups(rng, n_rows, n_axes, spread=1.0):
    centres = rng.normal(0, 3, (8, n_axes))
    return centres[np.arange(n_rows) % 8] + spread * rng.normal(size=(n_rows, n_axes))


@seeded
@given(seeds, st.integers(1, 41), st.integers(1, 700), st.sampled_from([1e-30, 1, 1e30]))
def test_visiting_every_district_finds_the_nearest_point(seed, n_axes, n_points, unit):
    rng = np.random.default_rng(seed)
    points, rows = np.split(groups(rng, n_points + 50, n_axes) * unit, [n_points])
    found, squares = Districts(points, find_centres(points, n_points // 40 + 1, 2), 99).nearest(
        rows
    )
    assert_allclose(np.sqrt(squares), KDTree(points).query(rows)[0], rtol=1e-3)
    assert_allclose(squares, ((rows - points[found]) ** 2).sum(axis=1))


@pytest.mark.parametrize("spread", [1, 1e-5])
@pytest.mark.parametrize("n_axes", [2, 5, 30])
def test_a_few_districts_give_a_near_point_and_always_a_rows_own(n_axes, spread):
    points, rows = np.split(groups(np.random.default_rng(0), 5000, n_axes, spread), [4000])
    search, own = Districts(points, find_centres(points, 60, 2), 3), np.arange(4000)
    assert_array_equal(search.nearest(points)[0], own)
    assert (search.nearest(points, skipped=own)[0] != own).all()
    assert np.mean(np.sqrt(search.nearest(rows)[1]) / KDTree(points).query(rows)[0]) < 1.03


def test_a_far_row_finds_a_point_on_its_own_side():
    points = np.random.default_rng(0).normal(size=(2000, 1)) + 9 * (np.arange(2000) % 2)[:, None]
    found, _ = Districts(points, find_centres(points, 30, 2), 2).nearest(
        np.array([[1e90], [-1e90]])
    )
    assert points[found[0]] > 8 and points[found[1]] < 1


@pytest.mark.parametrize(("n_points", "least_share"), [(300, 1), (2000, 1), (8000, 0.98)])
@pytest.mark.parametrize("n_axes", [3, 12, 40])
def test_neighbours_are_scipys(n_axes, n_points, least_share):
    points = groups(np.random.default_rng(0), n_points, n_axes) + 1e4
    others, squares = find_nearest_others(points, 14)
    exact = KDTree(points).query(points, 15)[1][:, 1:]
    assert (others[:, :, None] == exact[:, None]).any(axis=2).mean() > least_share - 1e-3
    assert_allclose(squares, ((points[others] - points[:, None]) ** 2).sum(axis=2))
    assert (np.diff(squares) >= 0).all()


def test_neighbours_among_equal_points():
    others, squares = find_nearest_others(np.zeros((4000, 12)), 14)
    assert not squares.any()
    assert (others != np.arange(4000)[:, None]).all()


@seeded
@given(seeds, st.integers(1, 70), st.integers(1, 9))
def test_a_product_is_numpys_whatever_the_batch(seed, n_columns, n_results):
    rng = np.random.default_rng(seed)
    rows, matrix = rng.normal(size=(11, n_columns)), rng.normal(size=(n_columns, n_results))
    product = multiply(rows, matrix)
    assert_allclose(product, rows @ matrix, atol=1e-12)
    assert_array_equal([multiply(row[None], matrix)[0] for row in rows], product)


@seeded
@given(seeds, st.integers(1, 40), st.booleans())
def test_column_quantiles_are_numpys(seed, n_columns, is_weighted):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((101, n_columns)) < 0.2, np.nan, rng.normal(size=(101, n_columns)))
    weights = rng.integers(1, 1 + 3 * is_weighted, 101, endpoint=True)
    expected = np.nanquantile(values.repeat(weights, 0), [0.5, 1], axis=0, method="inverted_cdf")
    assert_array_equal(column_quantiles(values, weights * 1.0, [0.5, 1], None), expected)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"periodic": {0: 7}}])
@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame])
def test_single_precision_gives_the_result_of_its_doubles(table, options):
    X = groups(np.random.default_rng(0), 600, 150).astype(np.float32)
    X[::50, 3] = np.nan
    model, expected = (
        PDFCluster(**options).fit(table(X)),
        PDFCluster(**options).fit(X.astype(float)),
    )
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.modes_, expected.modes_, strict=True)
    assert_array_equal(model.predict_proba(table(X)), expected.predict_proba(X.astype(float)))


@pytest.mark.parametrize("metric", ["auto", "cosine"])
def test_embeddings_are_not_copied(metric):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200_000, 200), np.float32)
    X[::2] += 1
    PDFCluster(metric=metric).fit(X[:6000])
    tracemalloc.start()
    labels = PDFCluster(metric=metric, n_jobs=2).fit_predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert adjusted_rand_score(np.arange(200_000) % 2, labels) == 1
    assert peak < X.nbytes


def test_components_from_part_of_a_long_table_do_not_depend_on_its_order():
    rng = np.random.default_rng(0)
    X, rows = groups(rng, 3000, 140), rng.permutation(3000)
    with patch("pdfclust.cluster.projection._LEARNING_ROWS", 500):
        model, other = (PDFCluster(metric="cosine").fit(each) for each in (X, X[rows]))
    assert model.n_clusters_ == 8
    assert_allclose(other.log_density_, model.log_density_[rows], rtol=1e-5)


def test_texture_does_not_make_the_sample_grow_and_grow():
    noise = sparse.random_array((150_000, 20), density=0.06, format="csr", rng=0)
    assert len(PDFCluster().fit(noise)._landscape.points) < 40_000


def test_a_patch_is_not_believed_against_two_samples():
    X = groups(np.random.default_rng(0), 100_000, 4, spread=0.2)
    with patch("pdfclust.cluster.default.recipe.hides_clusters", return_value=True):
        assert len(PDFCluster().fit(X)._landscape.points) == 20_000


def test_a_fit_gives_blas_its_threads_back():
    PDFCluster().fit([[0.0], [1.0]])
    before = threadpool_info()
    with pytest.raises(ValueError, match="infinity"):
        PDFCluster().fit([[0.0], [np.inf]])
    assert threadpool_info() == before
