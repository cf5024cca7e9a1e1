"""Fitting and labelling on a real cluster of two worker processes."""

import os
import runpy
from decimal import Decimal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from folders import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from pdfclust import PDFCluster, load, save
from pdfclust.diagnostics import stability
from pdfclust.io import fit_dask, predict_dask
from pdfclust.io.dask import priority
from pdfclust.io.dask.objects import with_levels_restored

RNG = np.random.default_rng(0)
GROUP = np.repeat([0, 1, 2], [30_000, 20_000, 10_000])  # so that no partition sees them all
X = RNG.normal(size=(len(GROUP), 3)) + 6 * np.eye(3)[GROUP]
FRAME = pd.DataFrame(X[::10], columns=list("abc"), index=np.arange(6000) * 2).assign(
    site=np.array(["007", "7", "x"])[GROUP[::10]],
    size=pd.Categorical.from_codes(GROUP[::10], ["S", "M", "L"], ordered=True),
    count=pd.array(RNG.poisson(3, 6000), "Int64"),
    flag=GROUP[::10] == 1,
)


@pytest.fixture(scope="module", autouse=True)
def client():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, scheduler_kwargs={"dashboard": False}, **local) as cluster,
        Client(cluster) as client,
    ):
        assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
        yield client


def test_labels_agree_with_a_fit_in_memory(tmp_path):
    array = da.from_array(X, chunks=(7000, 2))
    model = fit_dask(PDFCluster(), array, sample_size=8000)
    assert len(model.labels_) == 8000
    labels = predict_dask(model, array)
    assert labels.chunks == array.chunks[:1]
    assert adjusted_rand_score(labels.compute(), PDFCluster().fit_predict(X)) >= 0.99
    save(model, tmp_path / "m")
    assert_array_equal(labels.compute(), load(tmp_path / "m").predict(X))


def test_the_scheduler_does_not_change_the_fit():
    array = da.from_array(X, chunks=7000)
    on_cluster = fit_dask(PDFCluster(), array, sample_size=2000)
    with dask.config.set(scheduler="synchronous"):
        alone = fit_dask(PDFCluster(), array, sample_size=2000)
    assert_array_equal(alone.log_density_, on_cluster.log_density_)


def test_a_small_mixed_weighted_frame_is_fitted_as_in_memory():
    weights = RNG.integers(0, 4, len(FRAME)) * (np.arange(len(FRAME)) >= 1000)
    frame = dd.from_pandas(FRAME.assign(w=weights), npartitions=6)
    expected = PDFCluster().fit(FRAME, sample_weight=weights)
    for rows, given_weights in [(frame, "w"), (frame[list(FRAME)], frame["w"])]:
        model = fit_dask(PDFCluster(), rows, sample_weight=given_weights)
        assert model.columns_ == expected.columns_
        labels = frame.assign(cluster=predict_dask(model, frame)).compute()["cluster"]
        pd.testing.assert_series_equal(
            labels, pd.Series(expected.labels_, FRAME.index, name="cluster")
        )


def test_some_columns_of_many_parquet_files(tmp_path):
    weights = np.arange(len(FRAME)) % 3
    dd.from_pandas(FRAME.assign(w=weights), npartitions=12).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    expected = PDFCluster().fit(FRAME[["a", "b"]], sample_weight=weights)
    for columns, given_weights in [(["a", "b", "w"], "w"), (["a", "b"], frame["w"])]:
        model = fit_dask(PDFCluster(), frame[columns], sample_weight=given_weights)
        labelled = frame.assign(cluster=predict_dask(model, frame)).compute()
        assert_array_equal(labelled["cluster"], expected.labels_)


def test_weights_steer_the_sample():
    weights = da.from_array(np.array([0.0, 1.0, 50.0])[GROUP], chunks=11_000)
    array = da.from_array(X, chunks=7000)
    model = fit_dask(PDFCluster(), array, sample_weight=weights, sample_size=4000)
    assert model.modes_.argmax(axis=1).tolist() == [2, 1]


def test_tied_rows_and_empty_partitions():
    frame = dd.from_pandas(pd.DataFrame(X.round(), columns=list("abc")), npartitions=9)
    frame = frame[frame["a"] < 3]
    model = fit_dask(PDFCluster(), frame, sample_size=5000)
    labels = predict_dask(model, frame).compute()
    assert model.n_clusters_ == 2
    assert adjusted_rand_score(GROUP[labels.index], labels) > 0.98


def test_labelling_is_lazy_and_keeps_the_cut_it_was_given():
    model = PDFCluster().fit(X[::100])
    labels = predict_dask(model, da.from_array(np.r_[X[::100], [[np.inf] * 3]], chunks=600))
    expected = model.labels_
    model.cut(1)
    assert_array_equal(labels.blocks[0].compute(), expected)
    with pytest.raises(ValueError, match="infinity"):
        labels.compute()


def test_bad_input_is_named():
    frame = dd.from_pandas(FRAME, npartitions=3)
    with pytest.raises(ValueError, match=r"partition 1: Column 'count' holds a missing .* row 5"):
        holed = FRAME.assign(count=FRAME["count"].mask(np.arange(6000) == 2005))
        fit_dask(PDFCluster.published(), dd.from_pandas(holed, npartitions=3), sample_size=10)
    with pytest.raises(ValueError, match="every sample_weight is zero"):
        fit_dask(PDFCluster(), frame.assign(w=0), sample_weight="w")
    with pytest.raises(ValueError, match="one value per row"):
        fit_dask(PDFCluster(), frame, sample_weight=da.ones(6000, chunks=100))
    with pytest.raises(TypeError, match="must be a Dask"):
        fit_dask(PDFCluster(), X)
    with pytest.raises(ValueError, match="names 'b', which is not among"):
        predict_dask(PDFCluster().fit(FRAME[::20]), frame.drop(columns="b"))


SMALL = pd.DataFrame(X[::200, :2], columns=["a", "b"])
OBJECTS = {
    "Decimal": [Decimal(f"{value:.3f}") for value in X[::200, 2]],
    "whole Decimal": [Decimal(int(value)) for value in X[::200, 2]],
    "floats": pd.Series(X[::200, 2], dtype=object),
    "flags": pd.Series(GROUP[::200] == 1, dtype=object),
    "mixed levels": pd.Categorical(np.array([1, "1", "x"], object)[GROUP[::200]]),
}


@pytest.mark.parametrize("case", OBJECTS)
@pytest.mark.parametrize("source", ["pandas", "delayed"])
def test_columns_of_objects_are_read_as_in_memory(case, source):
    table = SMALL.assign(c=OBJECTS[case])
    frame = dd.from_pandas(table, npartitions=3)
    if source == "delayed":
        frame = dd.from_delayed([dask.delayed(table[:100]), dask.delayed(table[100:])])
    model, expected = fit_dask(PDFCluster(), frame[frame["a"] < 99]), PDFCluster().fit(table)
    assert model.columns_ == expected.columns_
    assert_array_equal(model.log_density_, expected.log_density_)
    assert_array_equal(predict_dask(model, frame).compute(), expected.labels_)


def test_mixed_levels_that_dask_has_made_text():
    table = pd.DataFrame({"c": np.array([1, 2.5, "x"], object)[GROUP[::200]]})
    frame = dd.from_pandas(table, npartitions=3)
    with pytest.raises(ValueError, match="'c' holds mixed"):
        fit_dask(PDFCluster(), frame)
    model = PDFCluster().fit(table.astype("category"))
    assert_array_equal(predict_dask(model, frame).compute(), model.labels_)
    restored = with_levels_restored(frame.compute(), model.columns_)
    assert restored["c"].tolist() == table["c"].tolist()
    table = table.replace({2.5: "1"})
    with pytest.raises(ValueError, match="'c' has levels that are equal as text"):
        predict_dask(PDFCluster().fit(table.astype("category")), dd.from_pandas(table)).compute()


def test_numbers_that_are_text_for_good_are_refused():
    frame = dd.from_pandas(SMALL.assign(c=OBJECTS["Decimal"]), npartitions=3).persist()
    with pytest.raises(ValueError, match="'c' holds numbers as text"):
        fit_dask(PDFCluster(), frame)


def test_categories_that_differ_by_partition():
    table = SMALL.assign(c=GROUP[::200])

    def fit(*dtypes):
        halves = table[:150], table[150:]
        parts = [half.astype({"c": dtype}) for half, dtype in zip(halves, dtypes, strict=True)]
        return fit_dask(
            PDFCluster(), dd.from_map(lambda at: parts[at], [0, 1], enforce_metadata=False)
        )

    expected = PDFCluster().fit(table.astype({"c": "category"}))
    assert fit("category", "category").columns_ == expected.columns_
    for dtypes in [("category", int), [pd.CategoricalDtype(ordered=True)] * 2]:
        with pytest.raises(ValueError, match="'c' has other levels"):
            fit(*dtypes)


def test_stability_runs_on_the_dask_backend():
    model = PDFCluster().fit(X[::200])
    with get_task_stream() as stream, parallel_config("dask"):
        found = stability(model, X[::200], n_resamples=4, n_jobs=-1)
    assert any("_refit" in str(task["key"]) for task in stream.data)
    assert_array_equal(found.rows, stability(model, X[::200], n_resamples=4).rows)


def test_the_simulation_study_runs_on_the_dask_backend():
    study = runpy.run_path(str(ROOT / "examples/azzalini_simulation.py"))
    with get_task_stream() as stream, parallel_config("dask", n_jobs=-1):
        found = study["run_study"](study["TINY_DESIGN"], 1, 0)
    assert stream.data
    assert found.equals(study["run_study"](study["TINY_DESIGN"], 1, 0))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 9), max_size=12), min_size=1), st.integers(1, 20))
def test_merging_samples_equals_sampling_the_whole(parts, size):
    weights = np.concatenate(parts).astype(float)
    rows, cuts = np.arange(len(weights)), np.cumsum([len(part) for part in parts])[:-1]
    whole = priority.draw(rows, weights, size, np.random.default_rng(0))
    rng = np.random.default_rng(0)
    pieces = [priority.draw(some, weights[some], size, rng) for some in np.split(rows, cuts)]
    for one, other in zip(whole, priority.merge(pieces, size), strict=True):
        assert_array_equal(one, other)


def test_the_sample_is_unbiased():
    weights, total, rng = np.array([0, 1, 1, 2, 3, 5, 8, 40.0]), np.zeros(8), RNG
    for _ in range(8000):
        rows, counts = priority.finish(priority.draw(np.arange(8), weights, 4, rng), 4)
        total[rows] += counts / 8000
    assert_allclose(total, weights, rtol=0.1)
