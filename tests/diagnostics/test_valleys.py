"""The evidence between clusters, and the pictures of it and of the clusters."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import sparse, stats
from scipy.optimize import check_grad
from sklearn.datasets import make_blobs, make_circles
from sklearn.neighbors import NearestCentroid

from pdfclust import PDFCluster, load, plot, save
from pdfclust.diagnostics import valleys
from pdfclust.diagnostics.borders import cluster_partings
from pdfclust.plot.plane import _hiding


def new_axes():
    return Figure(layout="constrained").subplots()


def two_groups(shift, n_rows=2000, seed=0):
    return np.random.default_rng(seed).normal(np.outer(np.arange(n_rows) % 2, shift))


def test_the_depth_is_that_of_the_true_density():
    (found,) = valleys(PDFCluster().fit(two_groups([4, 0, 0], 5000))).itertuples()
    true = 1 - 2 * stats.norm.pdf(2) / (stats.norm.pdf(0) + stats.norm.pdf(4))
    assert true - 0.15 < found.depth < true + 0.05  # smoothing fills a valley a little
    assert (found.along, found.columns) == ("line", ("x0",))
    assert found.valley > 8 and found.strength > 1


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.integers(0, 99), st.sampled_from([5, 30, 100]))
def test_columns_share_a_direction_as_their_squared_shifts_in_any_units(seed, n_columns):
    rng = np.random.default_rng(seed)
    shift, (first, second) = np.zeros(n_columns), rng.permutation(n_columns)[:2]
    shift[[first, second]] = 8, 5
    if n_columns > 40:  # components need more than two columns to go by
        shift[shift == 0] = 0.4
    X = two_groups(shift, seed=seed) * 10.0 ** rng.integers(-3, 4, n_columns)
    (found,) = valleys(PDFCluster().fit(X)).itertuples()
    assert found.columns[:2] == (f"x{first}", f"x{second}")
    if n_columns < 40:
        np.testing.assert_allclose(found.shares[:2], [64 / 89, 25 / 89], atol=0.1)


def test_categories_are_named_and_their_ties_make_no_valley():
    rng, group = np.random.default_rng(0), np.arange(1500) % 2
    agreeing = {name: np.where(rng.random(1500) < 0.9, group, 1 - group) for name in "abcdef"}
    X = pd.DataFrame(agreeing).astype("category").assign(idle=rng.normal(size=1500))
    model = PDFCluster().fit(X)
    between, within = valleys(model, cluster=0).itertuples()
    assert between.valley > 5 and set(between.columns) < set("abcdef")
    assert within.other == 0 and within.valley < 4 and within.strength < 1


def test_the_words_of_a_sparse_matrix_are_named():
    rates = np.full((600, 300), 0.05)
    rates[::2, :5] = rates[1::2, 5:10] = 3
    model = PDFCluster().fit(sparse.csr_array(np.random.default_rng(0).poisson(rates)))
    assert set(valleys(model)["columns"][0]) < {f"x{j}" for j in range(10)}


def test_rings_are_parted_along_the_walk():
    X, _ = make_circles(800, noise=0.05, factor=0.4, random_state=0)
    (found,) = valleys(PDFCluster().fit(X)).itertuples()
    assert (found.along, found.columns) == ("walk", ()) and found.valley > 5


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (two_groups(np.zeros(20)), {}),
        (two_groups(np.zeros(2)).round(), {}),
        (np.random.default_rng(0).uniform(0, 24, (2000, 1)), {"periodic": {0: 24}}),
    ],
)
def test_one_cluster_gives_its_rejected_split(X, options):
    model = PDFCluster(**options).fit(X)
    (found,) = valleys(model).itertuples()
    assert found.cluster == found.other == 0
    assert found.strength == model.mode_strengths_[1] < 1 and found.valley < 4
    assert plot.valleys(model, ax=new_axes()).get_title().startswith("Rejected split")


def test_a_pair_has_the_strength_of_the_first_cut_that_parts_it():
    X = two_groups([0, 0], 2400) + np.c_[np.resize([0, 5, 15, 21, 40, 47], 2400), np.zeros(2400)]
    model = PDFCluster().fit(X)
    parting, inside = cluster_partings(model), model.modes_
    assert len(inside) == 6
    cuts = [model.cut(k).predict(inside) for k in range(1, 7)]
    for one, other in combinations(range(6), 2):
        first = next(k for k, labels in enumerate(cuts) if labels[one] != labels[other])
        assert parting[one, other] == model.mode_strengths_[first]


def test_a_saved_model_keeps_its_evidence(tmp_path):
    model = PDFCluster().fit(two_groups([6, 0]).round())
    save(model, tmp_path / "m")
    pd.testing.assert_frame_equal(valleys(load(tmp_path / "m")), valleys(model))


def test_a_single_mode_has_no_valley_and_a_wrong_cluster_is_refused():
    model = PDFCluster().fit(np.ones((5, 2)))
    assert valleys(model).shape == (0, 8)
    assert "no split" in plot.valleys(model, ax=new_axes()).texts[0].get_text()
    with pytest.raises(ValueError, match="cluster"):
        valleys(model, cluster=1)


def test_the_plot_holds_the_rows_on_their_sides():
    ax = plot.valleys(PDFCluster().fit(two_groups([9, 0], 600)), ax=new_axes())
    total, own = (patch.get_data() for patch in ax.patches)
    assert total.values.sum() == pytest.approx(600, abs=15)
    assert own.values.sum() == own.values[own.edges[:-1] < 0].sum() == pytest.approx(300, abs=8)


@pytest.fixture(scope="module")
def many():
    X, _ = make_blobs(3500, 384, centers=70, random_state=0)
    return PDFCluster().fit(X), X


def test_the_faintest_of_many_borders_are_shown(many):
    ax = plot.valleys(many[0], ax=new_axes())
    faintest = valleys(many[0]).head(6).itertuples()
    assert [panel.get_title().split(":")[0] for panel in ax.child_axes] == [
        f"{border.cluster} | {border.other}" for border in faintest
    ]


def test_the_map_numbers_70_clusters_without_overlap(many):
    ax = plot.cluster_map(*many, ax=new_axes())
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert sorted(int(text.get_text()) for text in ax.texts) == list(range(70))
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_the_map_parts_close_clusters_beside_far_ones():
    centres = np.zeros((5, 10))
    centres[[0, 1, 2, 3], [0, 1, 2, 3]] = 60, 60, 9, 9
    X, _ = make_blobs(1500, centers=centres, random_state=0)
    dots = plot.cluster_map(PDFCluster(5).fit(X), X, ax=new_axes()).collections[0]
    shade = np.unique(dots.get_facecolors(), axis=0, return_inverse=True)[1]
    places = np.asarray(dots.get_offsets())
    assert NearestCentroid().fit(places, shade).score(places, shade) > 0.98


def test_the_planes_gradient():
    rng = np.random.default_rng(0)
    means, start = 3 * rng.normal(size=(7, 5)), rng.normal(size=10)
    value, gradient = (lambda flat, part=part: _hiding(flat, means)[part] for part in (0, 1))
    assert check_grad(value, gradient, start) < 1e-5


def test_a_place_is_drawn_whole_across_the_date_line():
    rng = np.random.default_rng(0)
    longitude = (rng.normal(np.repeat([180, 150], 200), 2) + 180) % 360 - 180
    X = pd.DataFrame({"lat": rng.normal(-20, 2, 400), "depth": rng.random(400), "lon": longitude})
    ax = plot.cluster_map(PDFCluster(geographic=("lat", "lon")).fit(X), X, ax=new_axes())
    across, up = np.asarray(ax.collections[0].get_offsets()).T
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("lon", "lat")
    np.testing.assert_allclose(np.sort(across), np.sort(longitude % 360))
    np.testing.assert_allclose(np.sort(up), np.sort(X["lat"]))
    assert ax.xaxis.get_major_formatter()(185) == "-175"


@pytest.mark.parametrize("seed", range(3))
def test_the_mode_function_of_many_normal_columns_shows_their_one_group(seed):
    model = PDFCluster().fit(two_groups(np.zeros(20), seed=seed))
    shares, counts = plot.mode_function(model, ax=new_axes()).lines[0].get_data()
    assert counts.max() == 1 and shares[counts.argmax()] < 0.01
