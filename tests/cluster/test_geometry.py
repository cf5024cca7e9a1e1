"""Places, cycles, metrics and sparse matrices."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from commands import fails, run, written
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import euclidean_distances, haversine_distances

from pdfclust import PDFCluster, diagnostics, load, plot, save
from pdfclust.cluster.projection import fit_projection

PLACE = {"geographic": ("lat", "lon")}


def places(centres, n=300, spread=3.0, seed=0):
    """Round groups on the sphere, `spread` degrees wide."""
    lat, lon = np.radians(centres).repeat(n, axis=0).T
    middle = np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    x, y, z = np.random.default_rng(seed).normal(middle, np.radians(spread)).T
    degrees = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return pd.DataFrame(degrees.T, columns=["lat", "lon"]), np.arange(len(centres)).repeat(n)


def hours(centres, n=600):
    truth = np.arange(len(centres)).repeat(n)
    hour = np.random.default_rng(0).normal(np.array(centres)[truth], 1.5) % 24
    return pd.DataFrame({"hour": hour}), truth


def documents(n=900, n_words=3000):
    """Counts of words from three topics, in texts of very different lengths."""
    rng = np.random.default_rng(0)
    truth, common = np.arange(n) % 3, rng.dirichlet(np.full(n_words, 0.1))
    topics = 0.5 * common + 0.5 * rng.dirichlet(np.full(n_words, 0.03), 3)
    lengths = rng.lognormal(4, 0.8, n).astype(int) + 20
    return sparse.csr_array(rng.multinomial(lengths, topics[truth])), truth


WORLD, REGION = places([(-20, 180), (90, 0), (10, 40), (-89, 100)])


@pytest.mark.parametrize("decimals", [8, 0])
def test_groups_across_the_date_line_and_at_the_poles(decimals):
    model = PDFCluster(**PLACE).fit(WORLD.round(decimals))
    assert adjusted_rand_score(REGION, model.labels_) == 1
    assert all((mode == WORLD.round(decimals)).all(axis=1).any() for mode in model.modes_)


def test_lifted_places_lie_a_chord_apart():
    model = PDFCluster(**PLACE).fit(WORLD)
    chords = 2 * 6371.0088 * np.sin(haversine_distances(np.radians(WORLD[::40])) / 2)
    assert_allclose(euclidean_distances(model._lift(WORLD[::40])), chords, atol=1e-3)


def test_districts_of_a_city():
    frame, truth = places([(48.85, 2.3), (48.86, 2.32), (48.84, 2.33)], spread=0.002)
    assert adjusted_rand_score(truth, PDFCluster(**PLACE).fit_predict(frame)) > 0.98


def test_a_place_beside_other_columns_and_with_gaps():
    frame, truth = places([(-20, 180), (-20, 180), (35, 140)])
    rng = np.random.default_rng(1)
    frame["depth"] = rng.normal(np.array([80, 550, 80])[truth], 30)
    assert adjusted_rand_score(truth, PDFCluster(**PLACE).fit_predict(frame)) == 1
    frame.loc[300:400, "lon"] = frame.loc[500:550, "lat"] = frame.loc[800:, "depth"] = np.nan
    assert adjusted_rand_score(truth, PDFCluster(**PLACE).fit_predict(frame)) == 1


@pytest.mark.parametrize("step", [1e-9, 1])
@pytest.mark.parametrize("centres", [[0], [0, 12], [23, 7, 15]])
def test_a_group_around_midnight_is_one(centres, step):
    frame, truth = hours(centres)
    labels = PDFCluster(periodic={"hour": 24}).fit_predict((frame / step).round() * step)
    assert adjusted_rand_score(truth, labels) > 0.95


@pytest.mark.parametrize("period", [4, 7, 24])
def test_an_even_cycle_of_whole_numbers_makes_no_clusters(period):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"t": rng.integers(0, period, 3000), "x": rng.normal(size=3000)})
    assert PDFCluster(periodic={"t": period}).fit(frame).n_clusters_ == 1
    assert PDFCluster(periodic={"t": period}).fit(frame[["t"]]).n_clusters_ == 1


def test_offsets_units_and_order_do_not_matter():
    frame = places([(0, 175), (8, -175), (-6, -172)], n=150)[0].assign(
        hour=hours([0, 4, 8], 150)[0]["hour"], day=np.arange(450) % 7
    )
    labels = PDFCluster(4, **PLACE, periodic={"hour": 24, "day": 7}).fit_predict(frame)
    other = frame.assign(lon=(frame["lon"] + 77) % 360, hour=60 * frame["hour"] + 500)
    model = PDFCluster(4, **PLACE, periodic={"day": 7, "hour": 1440})
    assert_array_equal(model.fit_predict(other.iloc[::-1, ::-1])[::-1], labels)


def test_profiles_and_the_report_keep_the_users_units():
    frame, truth = hours([23.5, 12])
    means = diagnostics.profile(frame, truth, periodic={"hour": 24})["inside"]
    assert_allclose(means, [23.5, 12], atol=0.2)
    means = diagnostics.profile(WORLD, REGION, **PLACE).set_index(["cluster", "column"])["inside"]
    assert abs(means[0, "lon"]) > 179
    assert diagnostics.density_silhouette(WORLD, REGION, **PLACE).min() > 0
    assert "<h1>4 clusters" in plot.report(PDFCluster(**PLACE).fit(WORLD), WORLD)


def test_euclidean_keeps_the_units():
    rng = np.random.default_rng(0)
    wide, narrow = rng.integers(0, 2, (2, 800))
    X = np.c_[rng.normal(10 * wide), rng.normal(10 * narrow) / 1000]
    assert PDFCluster().fit(X).n_clusters_ == 4
    for turned in (X, 5e6 + X @ [[0.6, 0.8], [-0.8, 0.6]]):
        assert adjusted_rand_score(wide, PDFCluster(metric="euclidean").fit_predict(turned)) == 1


@pytest.mark.parametrize("d", [3, 30, 300])
def test_cosine_ignores_the_length_of_a_row(d):
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 3
    X = rng.normal(12 * np.eye(3, d)[truth])
    lengths = rng.lognormal(0, 2, (600, 1))
    model = PDFCluster(metric="cosine").fit(X * lengths)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert_array_equal(PDFCluster(metric="cosine").fit_predict(X), model.labels_)
    X[rng.random(X.shape) < 0.1] = np.nan
    assert adjusted_rand_score(truth, model.fit_predict(X * lengths)) > 0.8


@pytest.mark.parametrize("metric", ["auto", "cosine"])
def test_topics_in_counts_of_words(metric):
    counts, truth = documents()
    model = PDFCluster(metric=metric).fit(counts)
    assert adjusted_rand_score(truth, model.labels_) > 0.98
    assert_array_equal(model.predict(counts.toarray()), model.labels_)
    assert_array_equal(model.predict_proba(counts[5:6]), model.predict_proba(counts)[5:6])
    assert_array_equal(model.predict(model.modes_), np.arange(3))
    assert_array_equal(PDFCluster(metric="cosine").fit_predict(counts.toarray()), model.labels_)


def test_order_and_weights_of_a_sparse_matrix():
    counts, rng = documents(300, 500)[0], np.random.default_rng(0)
    weights = rng.integers(0, 3, 300)
    rows = rng.permutation(np.arange(300).repeat(weights))
    labels = PDFCluster(5).fit(counts, sample_weight=weights).labels_
    assert_array_equal(
        PDFCluster(5).fit_predict(counts[rows][:, rng.permutation(500)]), labels[rows]
    )


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
def test_a_narrow_sparse_matrix_is_its_dense_table(kind, form):
    X = documents(150, 20)[0].toarray()
    model = PDFCluster().fit(kind(X).asformat(form))
    assert_array_equal(model.predict_proba(kind(X)), PDFCluster().fit(X).predict_proba(X))


def test_float_noise_in_a_sparse_matrix_is_as_in_its_dense_table():
    first, second = np.random.default_rng(0).normal(20, 0.4, (2, 2000, 1)).round(1)
    X = sparse.csr_array(first - second)
    before = X.copy()
    assert_array_equal(PDFCluster().fit(X).log_density_, PDFCluster().fit(X.toarray()).log_density_)
    assert (before != X).nnz == 0


def test_a_long_narrow_sparse_matrix_is_never_made_dense():
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=100_000)
    numbers = sparse.csr_array(rng.normal(size=(100_000, 2)) + 9 * group[:, None])
    long = sparse.hstack([numbers, sparse.csr_array((100_000, 120))]).tocsr()
    model = PDFCluster().fit(long[:500].toarray())
    tracemalloc.start()
    assert adjusted_rand_score(group, model.predict(long)) > 0.99
    assert adjusted_rand_score(group, model.fit_predict(long)) > 0.99
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * np.prod(long.shape) / 2


def test_a_wide_sparse_matrix_is_never_made_dense():
    counts, truth = documents()
    wide = sparse.hstack([counts, sparse.csr_array((900, 50_000))]).tocsr()
    PDFCluster().fit(counts)
    tracemalloc.start()
    labels = PDFCluster(metric="cosine").fit_predict(wide)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert adjusted_rand_score(truth, labels) > 0.98
    assert peak < 8 * np.prod(wide.shape) / 8


def test_the_projection_finds_the_principal_components():
    X = documents(300, 400)[0].astype(float)
    projection = fit_projection(X, np.ones(300), is_cosine=False)
    exact = PCA(3, svd_solver="full").fit(X.toarray()[:, projection.source]).components_
    assert subspace_angles(projection.basis[:, :3], exact.T).max() < 1e-3


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (WORLD.assign(hour=np.arange(1200) % 24), {**PLACE, "periodic": {"hour": 24}}),
        (WORLD, {"metric": "euclidean"}),
        (WORLD, {"metric": "cosine"}),
        (documents(300, 500)[0], {}),
    ],
)
def test_saved_and_loaded(X, options, tmp_path):
    model = PDFCluster(**options).fit(X)
    save(model, tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.cut(2).modes_, model.cut(2).modes_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"geographic": ("lon", "lat")}, "'lon' holds .* latitude lies from -90 to 90"),
        ({"geographic": ("lat", "metres")}, "'metres' holds 500000 at row 0"),
        ({"geographic": ("lat", "long")}, "names 'long'.*mean 'lon'"),
        ({"geographic": "lat"}, "two columns"),
        ({"geographic": ("lat", "lat")}, "'lat' is named twice"),
        ({**PLACE, "periodic": {"lon": 360}}, "'lon' is named twice"),
        ({"periodic": {"lon": 0}}, "period of column 'lon'"),
        ({"periodic": {"name": 7}}, "'name' is nominal"),
        ({"periodic": ["lon"]}, "must map columns"),
        ({"metric": "euclidean"}, "'name' holds categories"),
        ({"metric": "manhattan"}, "metric must be one of"),
        ({"recipe": "published", **PLACE}, "geographic is not a setting"),
    ],
)
def test_bad_settings_are_named(options, message):
    frame = WORLD.assign(metres=5e5, name="a")
    with pytest.raises(ValueError, match=message):
        PDFCluster(**options).fit(frame)


def test_bad_rows_are_named():
    with pytest.raises(ValueError, match="'lat' holds 95 at row 0"):
        PDFCluster(**PLACE).fit(WORLD).predict(WORLD.assign(lat=95))
    with pytest.raises(ValueError, match="'lon' cannot be geographic or periodic with"):
        PDFCluster(metric="cosine", **PLACE).fit(WORLD)
    with pytest.raises(ValueError, match=r"'x1' holds a missing value \(NaN\), first at row 2"):
        PDFCluster().fit(sparse.csr_array([[1, 0], [0, 0], [0, np.nan]]))


def test_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    WORLD.assign(hour=np.arange(1200) % 24).to_csv("in.csv", index=False)
    options = "--geographic", "lat,lon", "--periodic", "hour=24"
    summary = run("cluster", "in.csv", *options, "--save", "m")
    assert "lat continuous; latitude" in summary and "wraps at 24" in summary
    labels = written()["cluster"]
    assert adjusted_rand_score(REGION, labels) == 1
    run("predict", "m", "in.csv")
    assert_array_equal(written()["cluster"], labels)
    run("cluster", "in.csv", "--metric", "cosine", "--save", "m")
    assert load("m").metric == "cosine"
    assert "LAT,LON" in fails("cluster", "in.csv", "--geographic", "lat")
    assert "'hour', 'day', is no number" in fails("cluster", "in.csv", "--periodic", "hour=day")
    assert "'hour' is in --geo" in fails("cluster", "in.csv", *options, "--exclude", "hour")
